// Libraries and their kernels, for both APIs. They belong to no context, and last until they are unloaded.
#pragma once

#include "libcuda_shim/common/jit.h"

// `load` has the library's own options, in the form of the JIT's.
enum abi_error shim_library_load(const struct shim_call *call, uint64_t *library, struct shim_code code,
                                 struct shim_jit_options jit, struct shim_jit_options load);
enum abi_error shim_library_load_file(const struct shim_call *call, uint64_t *library, const char *path,
                                      struct shim_jit_options jit, struct shim_jit_options load);
enum abi_error shim_library_unload(const struct shim_call *call, uint64_t library);

// Its module on the call's device.
enum abi_error shim_library_module(const struct shim_call *call, uint64_t *module, uint64_t library);
enum abi_error shim_library_kernel(const struct shim_call *call, uint64_t *kernel, uint64_t library,
                                   const char *name);
enum abi_error shim_library_kernel_count(const struct shim_call *call, unsigned *count, uint64_t library);
enum abi_error shim_library_kernels(const struct shim_call *call, uint64_t *kernels, unsigned room,
                                    uint64_t library);

// One of the two results may be left out.
enum abi_error shim_library_global(const struct shim_call *call, uint64_t *address, size_t *size,
                                   uint64_t library, const char *name);
enum abi_error shim_library_managed(const struct shim_call *call, uint64_t *address, size_t *size,
                                    uint64_t library, const char *name);
enum abi_error shim_library_unified_function(const struct shim_call *call, void *const *function,
                                             uint64_t library, const char *name);

// The runtime's handle for a CUkernel or cudaKernel_t on a device that the program names.
enum abi_error shim_kernel_on_device(const struct shim_call *call, uint64_t kernel, int device,
                                     uint64_t *function);
enum abi_error shim_kernel_set_attribute(const struct shim_call *call, uint64_t kernel, int attribute,
                                         int value, int device);

#define SHIM_LIBRARY_NOTE                                                                                  \
    "JIT options as for `cuModuleLoadDataEx`; unified tables are refused; contexts on one device share a " \
    "library's variables"
