// The driver API's modules.
#include "runtime/module.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/jit.h"
#include "libcuda_shim/common/resource.h"

#include <stdlib.h>
#include <string.h>

static enum abi_error load(const struct shim_call *call, uint64_t *module, struct shim_code code,
                           struct shim_jit_options options) {
    struct shim_jit answers;
    enum abi_error error = module && code.bytes ? shim_jit_open(&answers, options) : ABI_ERROR_INVALID_VALUE;
    if (error) return error;
    char *log;
    error = shim_error(
        gpgpu_module_load(call->gpu, call->device, code.name, code.bytes, code.size, module, &log));
    if (!error) error = shim_resource_adopt(call, SHIM_RESOURCE_MODULE, *module);
    return shim_jit_report(&answers, error, log);
}

static enum abi_error load_file(const struct shim_call *call, uint64_t *module, const char *path) {
    struct shim_code code = {0};
    enum abi_error error = module ? shim_code_read(&code, path) : ABI_ERROR_INVALID_VALUE;
    if (!error) error = load(call, module, code, (struct shim_jit_options){0});
    free((void *)code.bytes);
    return error;
}

static enum abi_error list_functions(const struct shim_call *call, uint64_t module, uint64_t *functions,
                                     unsigned room, unsigned *count) {
    return shim_error(gpgpu_module_kernels(call->gpu, module, functions, room, count));
}

static enum abi_error get_function(const struct shim_call *call, uint64_t *function, uint64_t module,
                                   const char *name) {
    if (!function || !name || !*name) return ABI_ERROR_INVALID_VALUE;
    return shim_error(gpgpu_module_kernel(call->gpu, module, name, function));
}

// One of the two results may be left out.
static enum abi_error get_global(const struct shim_call *call, uint64_t *address, size_t *size,
                                 uint64_t module, const char *name) {
    if (!name || (!address && !size)) return ABI_ERROR_INVALID_VALUE;
    uint64_t unwanted;
    return shim_error(gpgpu_module_variable(call->gpu, module, name, address ? address : &unwanted,
                                            size ? size : &unwanted));
}

static int loading_mode(void) {
    const char *wish = getenv("CUDA_MODULE_LOADING");
    return wish && strcmp(wish, "EAGER") == 0 ? ABI_EAGER_LOADING : ABI_LAZY_LOADING;
}

SHIM_CALL(DRIVER, cuModuleLoad, CONTEXT, (uint64_t * module, const char *path),
          load_file(call, module, path));
SHIM_CALL(DRIVER, cuModuleLoadData, CONTEXT, (uint64_t * module, const void *image),
          load(call, module, shim_code_in_memory(image), (struct shim_jit_options){0}));
SHIM_CALL(DRIVER, cuModuleLoadFatBinary, CONTEXT, (uint64_t * module, const void *image),
          load(call, module, shim_code_in_memory(image), (struct shim_jit_options){0}));
SHIM_CALL(DRIVER, cuModuleLoadDataEx, CONTEXT,
          (uint64_t * module, const void *image, unsigned count, const unsigned *keys, void **values),
          load(call, module, shim_code_in_memory(image), (struct shim_jit_options){count, keys, values}));
SHIM_NOTE(DRIVER, cuModuleLoadDataEx, SHIM_JIT_NOTE);
SHIM_CALL(DRIVER, cuModuleUnload, CONTEXT, (uint64_t module),
          shim_resource_destroy(call, SHIM_RESOURCE_MODULE, module));
SHIM_CALL(DRIVER, cuModuleGetFunction, CONTEXT, (uint64_t * function, uint64_t module, const char *name),
          get_function(call, function, module, name));
SHIM_CALL(DRIVER, cuModuleGetFunctionCount, CONTEXT, (unsigned *count, uint64_t module),
          count ? list_functions(call, module, NULL, 0, count) : ABI_ERROR_INVALID_VALUE);
SHIM_CALL(DRIVER, cuModuleEnumerateFunctions, CONTEXT, (uint64_t * functions, unsigned room, uint64_t module),
          functions ? list_functions(call, module, functions, room, &(unsigned){0})
                    : ABI_ERROR_INVALID_VALUE);
SHIM_CALL(DRIVER, cuModuleGetGlobal_v2, CONTEXT,
          (uint64_t * address, size_t *size, uint64_t module, const char *name),
          get_global(call, address, size, module, name));
SHIM_CALL(DRIVER, cuModuleGetLoadingMode, INIT, (int *mode), SHIM_STORE(mode, loading_mode()));
SHIM_NOTE(DRIVER, cuModuleGetLoadingMode, "follows `CUDA_MODULE_LOADING`, which is a hint");
