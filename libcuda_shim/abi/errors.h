// cudaError_t and CUresult, as one type.
#pragma once

enum abi_error {
    ABI_SUCCESS = 0,
#define ABI_ERROR(apis, value, driver_name, cudart_name, text) ABI_ERROR_##driver_name = value,
#include "libcuda_shim/abi/errors.def"
#undef ABI_ERROR
};
