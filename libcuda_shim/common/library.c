#include "libcuda_shim/common/library.h"

#include "libcuda_shim/common/device.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/function.h"
#include "libcuda_shim/common/registry.h"
#include "runtime/module.h"

#include <stdlib.h>

// The image is always copied, so a promise to preserve it changes nothing.
static enum abi_error check_load_options(struct shim_jit_options options) {
    if (options.count > 0 && (!options.keys || !options.values)) return ABI_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < options.count; i++) {
        if (options.keys[i] > ABI_LIBRARY_BINARY_IS_PRESERVED) return ABI_ERROR_INVALID_VALUE;
        if (options.keys[i] == ABI_LIBRARY_HOST_TABLE && options.values[i])
            return shim_refuse("a library with a table of unified functions and data");
    }
    return ABI_SUCCESS;
}

enum abi_error shim_library_load(const struct shim_call *call, uint64_t *library, struct shim_code code,
                                 struct shim_jit_options jit, struct shim_jit_options load) {
    struct shim_jit answers;
    enum abi_error error = library && code.bytes ? check_load_options(load) : ABI_ERROR_INVALID_VALUE;
    if (!error) error = shim_jit_open(&answers, jit);
    if (error) return error;
    char *log;
    enum gpgpu_status status = gpgpu_library_load(call->gpu, code.name, code.bytes, code.size, library, &log);
    return shim_jit_report(&answers, shim_error(status), log);
}

enum abi_error shim_library_load_file(const struct shim_call *call, uint64_t *library, const char *path,
                                      struct shim_jit_options jit, struct shim_jit_options load) {
    struct shim_code code;
    enum abi_error error = shim_code_read(&code, path);
    if (!error) error = shim_library_load(call, library, code, jit, load);
    free((void *)code.bytes);
    return error;
}

enum abi_error shim_library_unload(const struct shim_call *call, uint64_t library) {
    return shim_error(gpgpu_library_unload(call->gpu, library));
}

enum abi_error shim_library_module(const struct shim_call *call, uint64_t *module, uint64_t library) {
    if (!module) return ABI_ERROR_INVALID_VALUE;
    return shim_error(gpgpu_library_module(call->gpu, library, call->device, module));
}

enum abi_error shim_library_kernel(const struct shim_call *call, uint64_t *kernel, uint64_t library,
                                   const char *name) {
    if (!kernel || !name) return ABI_ERROR_INVALID_VALUE;
    uint64_t module;
    enum gpgpu_status status = gpgpu_library_module(call->gpu, library, 0, &module);
    if (!status) status = gpgpu_module_kernel(call->gpu, module, name, kernel);
    if (!status) *kernel = gpgpu_library_kernel(*kernel);
    return shim_error(status);
}

static enum abi_error list_kernels(const struct shim_call *call, uint64_t library, uint64_t *kernels,
                                   unsigned room, unsigned *count) {
    uint64_t module;
    enum gpgpu_status status = gpgpu_library_module(call->gpu, library, 0, &module);
    if (!status) status = gpgpu_module_kernels(call->gpu, module, kernels, room, count);
    for (unsigned i = 0; !status && i < room && i < *count; i++)
        kernels[i] = gpgpu_library_kernel(kernels[i]);
    return shim_error(status);
}

enum abi_error shim_library_kernel_count(const struct shim_call *call, unsigned *count, uint64_t library) {
    return count ? list_kernels(call, library, NULL, 0, count) : ABI_ERROR_INVALID_VALUE;
}

enum abi_error shim_library_kernels(const struct shim_call *call, uint64_t *kernels, unsigned room,
                                    uint64_t library) {
    return kernels ? list_kernels(call, library, kernels, room, &(unsigned){0}) : ABI_ERROR_INVALID_VALUE;
}

typedef enum gpgpu_status variable_search(struct gpgpu_context *context, uint64_t module, const char *name,
                                          uint64_t *address, uint64_t *size);

static enum abi_error find_variable(const struct shim_call *call, variable_search *search, uint64_t *address,
                                    size_t *size, uint64_t library, const char *name) {
    if (!name || (!address && !size)) return ABI_ERROR_INVALID_VALUE;
    uint64_t module, unwanted;
    enum gpgpu_status status = gpgpu_library_module(call->gpu, library, call->device, &module);
    if (!status)
        status = search(call->gpu, module, name, address ? address : &unwanted, size ? size : &unwanted);
    return shim_error(status);
}

enum abi_error shim_library_global(const struct shim_call *call, uint64_t *address, size_t *size,
                                   uint64_t library, const char *name) {
    return find_variable(call, gpgpu_module_variable, address, size, library, name);
}

enum abi_error shim_library_managed(const struct shim_call *call, uint64_t *address, size_t *size,
                                    uint64_t library, const char *name) {
    return find_variable(call, gpgpu_module_managed_variable, address, size, library, name);
}

// This is the answer for a device without unified function pointers.
enum abi_error shim_library_unified_function(const struct shim_call *call, void *const *function,
                                             uint64_t library, const char *name) {
    if (!function || !name) return ABI_ERROR_INVALID_VALUE;
    enum abi_error error = shim_library_module(call, &(uint64_t){0}, library);
    return error ? error : ABI_ERROR_NOT_FOUND;
}

enum abi_error shim_kernel_on_device(const struct shim_call *call, uint64_t kernel, int device,
                                     uint64_t *function) {
    if (!shim_is_device(device)) return ABI_ERROR_INVALID_DEVICE;
    if (!gpgpu_is_library_kernel(kernel) && !shim_registry_has_kernel(kernel))
        return ABI_ERROR_INVALID_HANDLE;
    struct shim_call there = *call;
    there.device = (unsigned)device;
    return shim_registry_kernel(&there, kernel, function);
}

enum abi_error shim_kernel_set_attribute(const struct shim_call *call, uint64_t kernel, int attribute,
                                         int value, int device) {
    uint64_t function;
    enum abi_error error = shim_kernel_on_device(call, kernel, device, &function);
    return error ? error
                 : shim_function_set_attribute(call, function, GPGPU_FOR_LIBRARY_KERNEL, attribute, value);
}
