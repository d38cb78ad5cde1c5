// A stream's attributes, for both APIs. They only steer performance, so they are checked and kept.
#pragma once

#include "libcuda_shim/abi/streams.h"
#include "libcuda_shim/common/call.h"

enum abi_error shim_stream_attribute(const struct shim_call *call, uint64_t stream, unsigned attribute,
                                     union abi_stream_attribute *value);
enum abi_error shim_stream_set_attribute(const struct shim_call *call, uint64_t stream, unsigned attribute,
                                         const union abi_stream_attribute *value);
enum abi_error shim_stream_copy_attributes(const struct shim_call *call, uint64_t destination,
                                           uint64_t source);
