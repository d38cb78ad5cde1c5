// The runtime API's launches, function attributes and occupancy.
#include "libcuda_shim/common/function.h"
#include "libcuda_shim/common/registry.h"

static enum abi_error launch(const struct shim_call *call, uint64_t function, struct abi_dim3 grid,
                             struct abi_dim3 block, void **arguments, size_t dynamic_shared,
                             uint64_t stream) {
    struct shim_launch request = {function, stream, grid, block, dynamic_shared, .arguments = arguments};
    return shim_launch(call, &request);
}

static enum abi_error launch_cooperative(const struct shim_call *call, uint64_t function,
                                         struct abi_dim3 grid, struct abi_dim3 block, void **arguments,
                                         size_t dynamic_shared, uint64_t stream) {
    struct shim_launch request = {
        function, stream, grid, block, dynamic_shared, .arguments = arguments, .cooperative = true};
    return shim_launch(call, &request);
}

static struct shim_launch configured(const struct abi_cudart_launch *config, uint64_t function) {
    return (struct shim_launch){.function = function,
                                .stream = config->stream,
                                .grid = config->grid,
                                .block = config->block,
                                .dynamic_shared = config->dynamic_shared,
                                .attributes = config->attributes,
                                .attribute_count = config->attribute_count};
}

static enum abi_error launch_configured(const struct shim_call *call, const struct abi_cudart_launch *config,
                                        uint64_t function, void **arguments) {
    if (!config) return ABI_ERROR_INVALID_VALUE;
    struct shim_launch request = configured(config, function);
    request.arguments = arguments;
    return shim_launch(call, &request);
}

static enum abi_error ask(const struct shim_call *call, shim_cluster_query *query, int *answer,
                          uint64_t function, const struct abi_cudart_launch *config) {
    if (!config) return ABI_ERROR_INVALID_VALUE;
    struct shim_launch request = configured(config, function);
    return query(call, answer, &request);
}

// A cudaKernel_t is the kernel's host address, so it stays valid across resets and needs no module yet.
static enum abi_error get_kernel(uint64_t *kernel, uint64_t function) {
    return shim_registry_has_kernel(function) ? SHIM_STORE(kernel, function)
                                              : ABI_ERROR_INVALID_DEVICE_FUNCTION;
}

static enum abi_error get_function(const struct shim_call *call, uint64_t *handle, uint64_t function) {
    if (!handle) return ABI_ERROR_INVALID_VALUE;
    return shim_registry_has_kernel(function) ? shim_registry_kernel(call, function, handle)
                                              : ABI_ERROR_INVALID_DEVICE_FUNCTION;
}

static enum abi_error get_attributes(const struct shim_call *call, struct abi_function_attributes *attributes,
                                     uint64_t function) {
    if (!attributes) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_kernel_attributes kernel;
    enum abi_error error = shim_function_describe(call, function, &kernel);
    if (error) return error;
    *attributes = (struct abi_function_attributes){
        .static_shared = kernel.static_shared,
        .constant_size = kernel.constant_size,
        .local_size = kernel.local_size,
        .max_threads_per_block = (int)kernel.max_threads_per_block,
        .registers = (int)kernel.registers,
        .ptx_version = (int)kernel.ptx_target,
        .binary_version = (int)kernel.binary_target,
        .max_dynamic_shared = (int)kernel.max_dynamic_shared,
        .shared_carveout = kernel.shared_carveout,
        .cluster_required = kernel.needs_cluster,
        .cluster_width = (int)kernel.cluster.shape.x,
        .cluster_height = (int)kernel.cluster.shape.y,
        .cluster_depth = (int)kernel.cluster.shape.z,
        .cluster_policy = kernel.cluster.policy,
        .cluster_non_portable = kernel.cluster.non_portable,
    };
    return ABI_SUCCESS;
}

SHIM_STREAM_CALL(CUDART, cudaLaunchKernel, PTSZ,
                 (uint64_t function, struct abi_dim3 grid, struct abi_dim3 block, void **arguments,
                  size_t dynamic_shared, uint64_t stream),
                 launch(call, function, grid, block, arguments, dynamic_shared, stream));
SHIM_STREAM_CALL(CUDART, __cudaLaunchKernel, PTSZ,
                 (uint64_t kernel, struct abi_dim3 grid, struct abi_dim3 block, void **arguments,
                  size_t dynamic_shared, uint64_t stream),
                 launch(call, kernel, grid, block, arguments, dynamic_shared, stream));
SHIM_STREAM_CALL(CUDART, cudaLaunchCooperativeKernel, PTSZ,
                 (uint64_t function, struct abi_dim3 grid, struct abi_dim3 block, void **arguments,
                  size_t dynamic_shared, uint64_t stream),
                 launch_cooperative(call, function, grid, block, arguments, dynamic_shared, stream));
SHIM_STREAM_CALL(CUDART, cudaLaunchKernelExC, PTSZ,
                 (const struct abi_cudart_launch *config, uint64_t function, void **arguments),
                 launch_configured(call, config, function, arguments));
SHIM_NOTE(CUDART, cudaLaunchKernelExC, SHIM_LAUNCH_NOTE);

SHIM_CALL(CUDART, cudaGetKernel, NOTHING, (uint64_t * kernel, uint64_t function),
          get_kernel(kernel, function));
SHIM_CALL(CUDART, __cudaGetKernel, NOTHING, (uint64_t * kernel, uint64_t function),
          get_kernel(kernel, function));
SHIM_CALL(CUDART, cudaGetFuncBySymbol, CONTEXT, (uint64_t * handle, uint64_t function),
          get_function(call, handle, function));

SHIM_CALL(CUDART, cudaFuncGetAttributes, CONTEXT,
          (struct abi_function_attributes * attributes, uint64_t function),
          get_attributes(call, attributes, function));
SHIM_CALL(CUDART, cudaFuncGetName, CONTEXT, (const char **name, uint64_t function),
          shim_function_name(call, name, function));
SHIM_CALL(CUDART, cudaFuncGetParamInfo, CONTEXT,
          (uint64_t function, size_t index, size_t *offset, size_t *size),
          shim_function_parameter(call, function, index, offset, size));
SHIM_CALL(CUDART, cudaFuncSetAttribute, CONTEXT, (uint64_t function, int attribute, int value),
          shim_function_set_attribute(call, function, GPGPU_FOR_FUNCTION, attribute, value));
SHIM_NOTE(CUDART, cudaFuncSetAttribute, "the carveout and the policy for clusters are hints");
SHIM_CALL(CUDART, cudaFuncSetCacheConfig, CONTEXT, (uint64_t function, unsigned config),
          shim_function_prefer(call, function, config, ABI_CACHE_CONFIG_LAST));
SHIM_HINT(CUDART, cudaFuncSetCacheConfig, "");
SHIM_CALL(CUDART, cudaFuncSetSharedMemConfig, CONTEXT, (uint64_t function, unsigned config),
          shim_function_prefer(call, function, config, ABI_BANK_SIZE_LAST));
SHIM_HINT(CUDART, cudaFuncSetSharedMemConfig, "");

SHIM_CALL(CUDART, cudaOccupancyMaxActiveBlocksPerMultiprocessor, CONTEXT,
          (int *blocks, uint64_t function, int block_size, size_t dynamic_shared),
          shim_occupancy(call, blocks, function, block_size, dynamic_shared, 0));
SHIM_CALL(CUDART, cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, CONTEXT,
          (int *blocks, uint64_t function, int block_size, size_t dynamic_shared, unsigned flags),
          shim_occupancy(call, blocks, function, block_size, dynamic_shared, flags));
SHIM_CALL(CUDART, cudaOccupancyAvailableDynamicSMemPerBlock, CONTEXT,
          (size_t * dynamic_shared, uint64_t function, int blocks, int block_size),
          shim_available_shared(call, dynamic_shared, function, blocks, block_size));
SHIM_CALL(CUDART, cudaOccupancyMaxActiveClusters, CONTEXT,
          (int *clusters, uint64_t function, const struct abi_cudart_launch *config),
          ask(call, shim_cluster_occupancy, clusters, function, config));
SHIM_CALL(CUDART, cudaOccupancyMaxPotentialClusterSize, CONTEXT,
          (int *blocks, uint64_t function, const struct abi_cudart_launch *config),
          ask(call, shim_largest_cluster, blocks, function, config));
