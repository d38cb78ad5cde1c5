// The limits and preferences that a program sets for the current context, for both APIs.
#pragma once

#include "libcuda_shim/common/call.h"

enum abi_error shim_limit(const struct shim_call *call, size_t *value, unsigned limit);
enum abi_error shim_set_limit(const struct shim_call *call, unsigned limit, size_t value);

enum abi_error shim_cache_config(const struct shim_call *call, unsigned *config);
enum abi_error shim_set_cache_config(const struct shim_call *call, unsigned config);
// Banks are four bytes wide whatever is asked for, as on every device since Maxwell.
enum abi_error shim_set_bank_size(unsigned config);
