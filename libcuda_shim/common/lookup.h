// cuGetProcAddress and the runtime API's wrappers of it.
#pragma once

#include "libcuda_shim/common/call.h"

// A name that is not found is no error: `function` becomes NULL, and `status`, which may be NULL, says why.
enum abi_error shim_look_up(const struct shim_call *call, const char *name, shim_function **function,
                            int64_t version, uint64_t flags, int *status);
