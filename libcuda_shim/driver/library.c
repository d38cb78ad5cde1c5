// The driver API's libraries and their kernels.
#include "libcuda_shim/common/library.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/function.h"
#include "runtime/module.h"

static enum abi_error get_function(const struct shim_call *call, uint64_t *function, uint64_t kernel) {
    return function ? shim_kernel_on_device(call, kernel, (int)call->device, function)
                    : ABI_ERROR_INVALID_VALUE;
}

static enum abi_error get_library(const struct shim_call *call, uint64_t *library, uint64_t kernel) {
    uint64_t function;
    struct gpgpu_kernel_identity identity;
    enum abi_error error = shim_kernel_on_device(call, kernel, 0, &function);
    if (!error) error = shim_function_identify(call, function, &identity);
    return error ? error : SHIM_STORE(library, gpgpu_library_of(identity.module));
}

static enum abi_error get_attribute(const struct shim_call *call, int *value, int attribute, uint64_t kernel,
                                    int device) {
    uint64_t function;
    struct gpgpu_kernel_attributes attributes;
    enum abi_error error = shim_kernel_on_device(call, kernel, device, &function);
    if (!error) error = shim_error(gpgpu_library_kernel_attributes(call->gpu, function, &attributes));
    return error ? error : shim_function_attribute(&attributes, attribute, value);
}

static enum abi_error prefer_cache(const struct shim_call *call, uint64_t kernel, unsigned config,
                                   int device) {
    uint64_t function;
    enum abi_error error = shim_kernel_on_device(call, kernel, device, &function);
    return error ? error : shim_function_prefer(call, function, config, ABI_CACHE_CONFIG_LAST);
}

SHIM_CALL(DRIVER, cuLibraryLoadData, INIT,
          (uint64_t * library, const void *image, const unsigned *jit_keys, void **jit_values,
           unsigned jit_count, const unsigned *keys, void **values, unsigned count),
          shim_library_load(call, library, shim_code_in_memory(image),
                            (struct shim_jit_options){jit_count, jit_keys, jit_values},
                            (struct shim_jit_options){count, keys, values}));
SHIM_NOTE(DRIVER, cuLibraryLoadData, SHIM_LIBRARY_NOTE);
SHIM_CALL(DRIVER, cuLibraryLoadFromFile, INIT,
          (uint64_t * library, const char *path, const unsigned *jit_keys, void **jit_values,
           unsigned jit_count, const unsigned *keys, void **values, unsigned count),
          shim_library_load_file(call, library, path,
                                 (struct shim_jit_options){jit_count, jit_keys, jit_values},
                                 (struct shim_jit_options){count, keys, values}));
SHIM_NOTE(DRIVER, cuLibraryLoadFromFile, SHIM_LIBRARY_NOTE);
SHIM_CALL(DRIVER, cuLibraryUnload, INIT, (uint64_t library), shim_library_unload(call, library));
SHIM_CALL(DRIVER, cuLibraryGetModule, CONTEXT, (uint64_t * module, uint64_t library),
          shim_library_module(call, module, library));
SHIM_CALL(DRIVER, cuLibraryGetKernel, INIT, (uint64_t * kernel, uint64_t library, const char *name),
          shim_library_kernel(call, kernel, library, name));
SHIM_CALL(DRIVER, cuLibraryGetKernelCount, INIT, (unsigned *count, uint64_t library),
          shim_library_kernel_count(call, count, library));
SHIM_CALL(DRIVER, cuLibraryEnumerateKernels, INIT, (uint64_t * kernels, unsigned room, uint64_t library),
          shim_library_kernels(call, kernels, room, library));
SHIM_CALL(DRIVER, cuLibraryGetGlobal, CONTEXT,
          (uint64_t * address, size_t *size, uint64_t library, const char *name),
          shim_library_global(call, address, size, library, name));
SHIM_CALL(DRIVER, cuLibraryGetManaged, INIT,
          (uint64_t * address, size_t *size, uint64_t library, const char *name),
          shim_library_managed(call, address, size, library, name));
SHIM_CALL(DRIVER, cuLibraryGetUnifiedFunction, INIT, (void **function, uint64_t library, const char *name),
          shim_library_unified_function(call, function, library, name));
SHIM_NOTE(DRIVER, cuLibraryGetUnifiedFunction, "finds none, as the device has no unified function pointers");

SHIM_CALL(DRIVER, cuKernelGetFunction, CONTEXT, (uint64_t * function, uint64_t kernel),
          get_function(call, function, kernel));
SHIM_CALL(DRIVER, cuKernelGetLibrary, INIT, (uint64_t * library, uint64_t kernel),
          get_library(call, library, kernel));
SHIM_CALL(DRIVER, cuKernelGetName, INIT, (const char **name, uint64_t kernel),
          kernel ? shim_function_name(call, name, kernel) : ABI_ERROR_INVALID_VALUE);
SHIM_CALL(DRIVER, cuKernelGetParamInfo, CONTEXT,
          (uint64_t kernel, size_t index, size_t *offset, size_t *size),
          shim_function_parameter(call, kernel, index, offset, size));
SHIM_CALL(DRIVER, cuKernelGetAttribute, INIT, (int *value, int attribute, uint64_t kernel, int device),
          get_attribute(call, value, attribute, kernel, device));
SHIM_CALL(DRIVER, cuKernelSetAttribute, INIT, (int attribute, int value, uint64_t kernel, int device),
          shim_kernel_set_attribute(call, kernel, attribute, value, device));
SHIM_CALL(DRIVER, cuKernelSetCacheConfig, INIT, (uint64_t kernel, unsigned config, int device),
          prefer_cache(call, kernel, config, device));
SHIM_HINT(DRIVER, cuKernelSetCacheConfig, "");
