// The last error of each thread, which each static copy of the runtime keeps apart, as NVIDIA's do. Otherwise
// a failure that one library has dealt with would make the next give up: CUB does so without a word.
#pragma once

#include "libcuda_shim/abi/errors.h"

#include <stdbool.h>

// Ends the runtime call named `entry`. ABI_SUCCESS leaves the last error as it is.
void shim_last_error_keep(const char *entry, enum abi_error error);

// The last error of the copy through which `entry` was called, or else the sticky one, which cannot be
// cleared.
enum abi_error shim_last_error(const char *entry, bool clear);
