// The formats of texels, as each API spells them.
#pragma once

#include "emu/image.h"
#include "libcuda_shim/common/call.h"

enum abi_error shim_read_driver_format(unsigned code, unsigned channels, struct emu_format *format);
unsigned shim_driver_format(struct emu_format format);

// `given` may be NULL by mistake.
enum abi_error shim_read_cudart_format(const struct abi_channel_format *given, struct emu_format *format);
struct abi_channel_format shim_cudart_format(struct emu_format format);

// A view that keeps its array's format has a count of 0.
enum abi_error shim_read_view_format(unsigned code, struct emu_format *format);
unsigned shim_view_format(struct emu_format format);
