// The part of CUDA's driver API that the runner calls, found by name in whichever library is being graded.
#pragma once

#include "libcuda_shim/abi/errors.h"
#include "libcuda_shim/abi/types.h"

#include <stdbool.h>

// Handles and device addresses are uint64_t, as in libcuda_shim/abi.
#define DRIVER_FUNCTIONS(X)                                                                            \
    X(cuInit, (unsigned))                                                                              \
    X(cuGetErrorName, (int, const char **))                                                            \
    X(cuDeviceGet, (int *, int))                                                                       \
    X(cuDeviceGetName, (char *, int, int))                                                             \
    X(cuDeviceGetAttribute, (int *, int, int))                                                         \
    X(cuCtxCreate_v2, (uint64_t *, unsigned, int))                                                     \
    X(cuCtxDestroy_v2, (uint64_t))                                                                     \
    X(cuCtxSynchronize, (void))                                                                        \
    X(cuModuleLoadDataEx, (uint64_t *, const void *, unsigned, int *, void **))                        \
    X(cuModuleGetFunction, (uint64_t *, uint64_t, const char *))                                       \
    X(cuModuleGetGlobal_v2, (uint64_t *, size_t *, uint64_t, const char *))                            \
    X(cuModuleUnload, (uint64_t))                                                                      \
    X(cuFuncSetAttribute, (uint64_t, int, int))                                                        \
    X(cuMemAlloc_v2, (uint64_t *, size_t))                                                             \
    X(cuMemAllocPitch_v2, (uint64_t *, size_t *, size_t, size_t, unsigned))                            \
    X(cuMemFree_v2, (uint64_t))                                                                        \
    X(cuMemcpyHtoD_v2, (uint64_t, const void *, size_t))                                               \
    X(cuMemcpyDtoH_v2, (void *, uint64_t, size_t))                                                     \
    X(cuMemcpy3D_v2, (const struct abi_driver_copy_3d *))                                              \
    X(cuLaunchKernel, (uint64_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                       uint64_t, void **, void **))                                                    \
    X(cuLaunchKernelEx, (const struct abi_driver_launch *, uint64_t, void **, void **))                \
    X(cuArray3DCreate_v2, (uint64_t *, const void *))                                                  \
    X(cuArrayDestroy, (uint64_t))                                                                      \
    X(cuMipmappedArrayCreate, (uint64_t *, const void *, unsigned))                                    \
    X(cuMipmappedArrayGetLevel, (uint64_t *, uint64_t, unsigned))                                      \
    X(cuMipmappedArrayDestroy, (uint64_t))                                                             \
    X(cuTexObjectCreate, (uint64_t *, const void *, const void *, const void *))                       \
    X(cuTexObjectDestroy, (uint64_t))                                                                  \
    X(cuSurfObjectCreate, (uint64_t *, const void *))                                                  \
    X(cuSurfObjectDestroy, (uint64_t))

struct driver {
#define DRIVER_MEMBER(name, parameters) int(*name) parameters;
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
#undef DRIVER_MEMBER
    int device;
    unsigned target; // 90 for sm_90
    char name[256];
    uint64_t context;
    uint64_t workspace; // device memory that lasts from case to case
    size_t workspace_size;
};

// False, with a message, when there is no such library or it has no device. A function that it lacks is NULL.
bool driver_open(struct driver *driver, const char *library);
// Replaces the context, which a failed launch has spoilt.
bool driver_restart(struct driver *driver);
void driver_close(struct driver *driver);
const char *driver_error_name(const struct driver *driver, int error);

// The result of a call.
#define DRIVER_CALL(driver, name, ...) ((driver)->name ? (driver)->name(__VA_ARGS__) : ABI_ERROR_NOT_FOUND)
