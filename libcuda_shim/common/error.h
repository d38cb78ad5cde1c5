// CUDA's error codes: which one a status becomes, and what each is called. The strings are constant.
#pragma once

#include "libcuda_shim/abi/errors.h"
#include "runtime/status.h"

enum abi_error shim_error(enum gpgpu_status status);

// Replaces a code that only the runtime API has with the driver's nearest.
enum abi_error shim_error_for_driver(enum abi_error error);

// NULL when `api` has no such code.
const char *shim_error_name(unsigned api, int error);
const char *shim_error_text(unsigned api, int error);
