// The functions that nvcc's generated code calls to register device code, and to configure a <<<>>> launch.
#include "libcuda_shim/common/registry.h"

#include <stdlib.h>

SHIM_FUNCTION(CUDART, struct shim_binary *, __cudaRegisterFatBinary,
              (const struct abi_fatbin_wrapper *wrapper)) {
    return shim_registry_add_binary(wrapper);
}

// Modules load when they are first used, so the end of registration has nothing to start.
SHIM_FUNCTION(CUDART, void, __cudaRegisterFatBinaryEnd, (void)) {
}

SHIM_FUNCTION(CUDART, void, __cudaUnregisterFatBinary, (struct shim_binary * binary)) {
    shim_registry_remove_binary(binary);
}

// The three hooks below are passed more than they declare, but only what the PTX itself says.
SHIM_FUNCTION(CUDART, void, __cudaRegisterFunction,
              (struct shim_binary * binary, const void *host, const char *name)) {
    shim_registry_add_symbol(binary, SHIM_SYMBOL_KERNEL, host, name, 0);
}

SHIM_FUNCTION(CUDART, void, __cudaRegisterVar,
              (struct shim_binary * binary, const void *host, const char *name)) {
    shim_registry_add_symbol(binary, SHIM_SYMBOL_VARIABLE, host, name, 0);
}

SHIM_FUNCTION(CUDART, void, __cudaRegisterManagedVar,
              (struct shim_binary * binary, void **pointer, const char *name, const char *source_name,
               int is_extern, size_t size)) {
    (void)source_name;
    (void)is_extern;
    shim_registry_add_symbol(binary, SHIM_SYMBOL_MANAGED, pointer, name, size);
}

// Host code calls this before it touches a managed variable, until it answers true.
SHIM_FUNCTION(CUDART, bool, __cudaInitModule, (struct shim_binary * binary)) {
    struct shim_call call = {.name = "__cudaInitModule", .api = SHIM_CUDART};
    enum abi_error obstacle = shim_call_begin(&call, SHIM_NEEDS_CONTEXT);
    enum abi_error error = shim_registry_bind_managed(&call, binary);
    return shim_call_end(&call, obstacle ? obstacle : error) == ABI_SUCCESS;
}

// It returns a pointer, so the usual refusal would not do.
SHIM_FUNCTION(CUDART13, void *, __cudaGetProcAddress, (void)) {
    shim_refuse_entry(SHIM_CUDART13, "__cudaGetProcAddress");
    return NULL;
}
SHIM_REFUSED(CUDART13, __cudaGetProcAddress, "");

// A stack, because a launch's arguments are computed after its push, and may launch kernels themselves.
struct configuration {
    struct abi_dim3 grid, block;
    size_t dynamic_shared;
    uint64_t stream;
    struct configuration *below;
};
static _Thread_local struct configuration *configurations;

static enum abi_error push(struct configuration configuration) {
    struct configuration *top = malloc(sizeof *top);
    if (!top) return ABI_ERROR_OUT_OF_MEMORY;
    *top = configuration;
    top->below = configurations;
    configurations = top;
    return ABI_SUCCESS;
}

static enum abi_error pop(struct abi_dim3 *grid, struct abi_dim3 *block, size_t *dynamic_shared,
                          uint64_t *stream) {
    struct configuration *top = configurations;
    if (!top) return ABI_ERROR_MISSING_CONFIGURATION;
    if (!grid || !block || !dynamic_shared || !stream) return ABI_ERROR_INVALID_VALUE;
    *grid = top->grid;
    *block = top->block;
    *dynamic_shared = top->dynamic_shared;
    *stream = top->stream;
    configurations = top->below;
    free(top);
    return ABI_SUCCESS;
}

SHIM_CALL(CUDART, __cudaPushCallConfiguration, NOTHING,
          (struct abi_dim3 grid, struct abi_dim3 block, size_t dynamic_shared, uint64_t stream),
          push((struct configuration){grid, block, dynamic_shared, stream, NULL}));
SHIM_CALL(CUDART, __cudaPopCallConfiguration, NOTHING,
          (struct abi_dim3 * grid, struct abi_dim3 *block, size_t *dynamic_shared, uint64_t *stream),
          pop(grid, block, dynamic_shared, stream));
