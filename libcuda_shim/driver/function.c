// The driver API's launches, function attributes and occupancy.
#include "libcuda_shim/common/function.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/registry.h"
#include "runtime/module.h"

// A CUkernel can be launched, but the cuFunc calls want the function that cuKernelGetFunction gives.
#define FOR_FUNCTION(function, work) (gpgpu_is_library_kernel(function) ? ABI_ERROR_INVALID_HANDLE : (work))
// Some of them have another error for none at all.
#define FOR_GIVEN_FUNCTION(function, work) \
    ((function) ? FOR_FUNCTION(function, work) : ABI_ERROR_INVALID_VALUE)

static uint64_t stream_of(const struct abi_driver_launch *config) {
    return config ? config->stream : 0;
}

static struct shim_launch configured(const struct abi_driver_launch *config, uint64_t function) {
    return (struct shim_launch){.function = function,
                                .stream = config->stream,
                                .grid = config->grid,
                                .block = config->block,
                                .dynamic_shared = config->dynamic_shared,
                                .attributes = config->attributes,
                                .attribute_count = config->attribute_count};
}

static enum abi_error launch(const struct shim_call *call, const struct abi_driver_launch *config,
                             uint64_t function, void **arguments, void **extra) {
    if (!config) return ABI_ERROR_INVALID_VALUE;
    struct shim_launch request = configured(config, function);
    request.arguments = arguments;
    request.extra = extra;
    return shim_launch(call, &request);
}

static enum abi_error ask(const struct shim_call *call, shim_cluster_query *query, int *answer,
                          uint64_t function, const struct abi_driver_launch *config) {
    if (!config) return ABI_ERROR_INVALID_VALUE;
    struct shim_launch request = configured(config, function);
    return query(call, answer, &request);
}

static enum abi_error get_attribute(const struct shim_call *call, int *value, int attribute,
                                    uint64_t function) {
    struct gpgpu_kernel_attributes kernel;
    enum abi_error error = shim_function_describe(call, function, &kernel);
    return error ? error : shim_function_attribute(&kernel, attribute, value);
}

static enum abi_error get_module(const struct shim_call *call, uint64_t *module, uint64_t function) {
    struct gpgpu_kernel_identity kernel;
    enum abi_error error = shim_function_identify(call, function, &kernel);
    return error ? error : SHIM_STORE(module, kernel.module);
}

// Asking about a kernel is what loads it.
static enum abi_error load(const struct shim_call *call, int *state, uint64_t function) {
    struct gpgpu_kernel_attributes kernel;
    enum abi_error error = shim_function_describe(call, function, &kernel);
    return error ? error : SHIM_STORE(state, ABI_FUNCTION_LOADED);
}

typedef size_t shared_for_block(int block_size);

static enum abi_error best_block_size(const struct shim_call *call, int *grid_size, int *block_size,
                                      uint64_t function, shared_for_block *shared_for, size_t dynamic_shared,
                                      int limit, unsigned flags) {
    if (!grid_size || !block_size || flags & ~ABI_OCCUPANCY_FLAGS_MASK) return ABI_ERROR_INVALID_VALUE;
    uint64_t kernel;
    enum abi_error error = shim_registry_kernel(call, function, &kernel);
    if (error) return error;
    return shim_error(gpgpu_kernel_best_block_size(call->gpu, kernel, shared_for, dynamic_shared, limit,
                                                   grid_size, block_size));
}

SHIM_CALL_IN_STREAM(
    cuLaunchKernel,
    (uint64_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
     unsigned block_z, unsigned dynamic_shared, uint64_t stream, void **arguments, void **extra),
    launch(call,
           &(struct abi_driver_launch){
               {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, dynamic_shared, stream, NULL, 0},
           function, arguments, extra));
SHIM_CALL_IN_STREAM(cuLaunchCooperativeKernel,
                    (uint64_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                     unsigned block_y, unsigned block_z, unsigned dynamic_shared, uint64_t stream,
                     void **arguments),
                    shim_launch(call, &(struct shim_launch){function,
                                                            stream,
                                                            {grid_x, grid_y, grid_z},
                                                            {block_x, block_y, block_z},
                                                            dynamic_shared,
                                                            .arguments = arguments,
                                                            .cooperative = true}));
SHIM_CALL_IN(stream_of(config), DRIVER, cuLaunchKernelEx, PTSZ,
             (const struct abi_driver_launch *config, uint64_t function, void **arguments, void **extra),
             launch(call, config, function, arguments, extra));
SHIM_NOTE(DRIVER, cuLaunchKernelEx, SHIM_LAUNCH_NOTE);

SHIM_CALL(DRIVER, cuFuncGetAttribute, CONTEXT, (int *value, int attribute, uint64_t function),
          FOR_FUNCTION(function, get_attribute(call, value, attribute, function)));
SHIM_CALL(DRIVER, cuFuncGetModule, CONTEXT, (uint64_t * module, uint64_t function),
          FOR_GIVEN_FUNCTION(function, get_module(call, module, function)));
SHIM_CALL(DRIVER, cuFuncGetName, CONTEXT, (const char **name, uint64_t function),
          FOR_GIVEN_FUNCTION(function, shim_function_name(call, name, function)));
SHIM_CALL(DRIVER, cuFuncGetParamInfo, CONTEXT,
          (uint64_t function, size_t index, size_t *offset, size_t *size),
          FOR_GIVEN_FUNCTION(function, shim_function_parameter(call, function, index, offset, size)));
SHIM_CALL(DRIVER, cuFuncIsLoaded, CONTEXT, (int *state, uint64_t function), load(call, state, function));
SHIM_CALL(DRIVER, cuFuncLoad, CONTEXT, (uint64_t function), load(call, &(int){0}, function));
SHIM_CALL(DRIVER, cuFuncSetAttribute, CONTEXT, (uint64_t function, int attribute, int value),
          FOR_FUNCTION(function,
                       shim_function_set_attribute(call, function, GPGPU_FOR_FUNCTION, attribute, value)));
SHIM_NOTE(DRIVER, cuFuncSetAttribute, "the carveout and the policy for clusters are hints");
SHIM_CALL(DRIVER, cuFuncSetCacheConfig, CONTEXT, (uint64_t function, unsigned config),
          shim_function_prefer(call, function, config, ABI_CACHE_CONFIG_LAST));
SHIM_HINT(DRIVER, cuFuncSetCacheConfig, "");
SHIM_CALL(DRIVER, cuFuncSetSharedMemConfig, CONTEXT, (uint64_t function, unsigned config),
          shim_function_prefer(call, function, config, ABI_BANK_SIZE_LAST));
SHIM_HINT(DRIVER, cuFuncSetSharedMemConfig, "");

SHIM_CALL(DRIVER, cuOccupancyMaxActiveBlocksPerMultiprocessor, CONTEXT,
          (int *blocks, uint64_t function, int block_size, size_t dynamic_shared),
          shim_occupancy(call, blocks, function, block_size, dynamic_shared, 0));
SHIM_CALL(DRIVER, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, CONTEXT,
          (int *blocks, uint64_t function, int block_size, size_t dynamic_shared, unsigned flags),
          shim_occupancy(call, blocks, function, block_size, dynamic_shared, flags));
SHIM_CALL(DRIVER, cuOccupancyMaxPotentialBlockSize, CONTEXT,
          (int *grid_size, int *block_size, uint64_t function, shared_for_block *shared_for,
           size_t dynamic_shared, int limit),
          best_block_size(call, grid_size, block_size, function, shared_for, dynamic_shared, limit, 0));
SHIM_CALL(DRIVER, cuOccupancyMaxPotentialBlockSizeWithFlags, CONTEXT,
          (int *grid_size, int *block_size, uint64_t function, shared_for_block *shared_for,
           size_t dynamic_shared, int limit, unsigned flags),
          best_block_size(call, grid_size, block_size, function, shared_for, dynamic_shared, limit, flags));
SHIM_CALL(DRIVER, cuOccupancyAvailableDynamicSMemPerBlock, CONTEXT,
          (size_t * dynamic_shared, uint64_t function, int blocks, int block_size),
          shim_available_shared(call, dynamic_shared, function, blocks, block_size));
SHIM_CALL_IN(stream_of(config), DRIVER, cuOccupancyMaxActiveClusters, PLAIN,
             (int *clusters, uint64_t function, const struct abi_driver_launch *config),
             ask(call, shim_cluster_occupancy, clusters, function, config));
SHIM_CALL_IN(stream_of(config), DRIVER, cuOccupancyMaxPotentialClusterSize, PLAIN,
             (int *blocks, uint64_t function, const struct abi_driver_launch *config),
             ask(call, shim_largest_cluster, blocks, function, config));
