// Turns the wrapper that nvcc puts around a program's device code into a module of the runtime's.
#pragma once

#include "libcuda_shim/common/call.h"

// The wrapper's fatbins must last until the module is unregistered.
enum abi_error shim_wrapper_register(const struct abi_fatbin_wrapper *wrapper, uint64_t *module);
