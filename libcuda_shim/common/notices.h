// Callbacks for a driver's notifications and log entries, for both APIs. Heddle has none of either, since it
// writes its messages to stderr, so a callback is registered and never called.
#pragma once

#include "libcuda_shim/common/call.h"

// `handle` may be NULL in the first.
enum abi_error shim_notices_subscribe(shim_function *callback, const void *data, uint64_t *handle);
enum abi_error shim_notices_of_device(int device, shim_function *callback, const void *data,
                                      uint64_t *handle);
enum abi_error shim_notices_unsubscribe(uint64_t handle);

// `position` may be NULL in the dumps.
enum abi_error shim_log_end(unsigned *position, unsigned flags);
enum abi_error shim_log_to_file(unsigned *position, const char *path, unsigned flags);
enum abi_error shim_log_to_memory(unsigned *position, char *buffer, size_t *size, unsigned flags);

#define SHIM_EMPTY_LOG "the log stays empty: Heddle's messages go to stderr"
