// The structures of CUDA's graph calls. One without an API in its name is the same in both.
#pragma once

#include "libcuda_shim/abi/pools.h"

// cudaKernelNodeParams and CUDA_KERNEL_NODE_PARAMS_v1
struct abi_kernel_node {
    uint64_t function;
    struct abi_dim3 grid, block;
    unsigned dynamic_shared;
    void *const *arguments;
    void *const *extra;
};

// CUDA_KERNEL_NODE_PARAMS
struct abi_driver_kernel_node {
    struct abi_kernel_node launch;
    uint64_t kernel, context; // read only if there is no function
};

// cudaMemsetParams and CUDA_MEMSET_NODE_PARAMS
struct abi_fill_node {
    uint64_t address;
    size_t pitch;
    unsigned value, value_size;
    size_t count, height;
};

// cudaHostNodeParams and CUDA_HOST_NODE_PARAMS
struct abi_host_node {
    void (*function)(void *data);
    void *data;
};

// cudaMemAllocNodeParams and CUDA_MEM_ALLOC_NODE_PARAMS
struct abi_allocation_node {
    struct abi_pool_properties pool;
    const struct abi_access *accesses;
    size_t access_count, size;
    uint64_t address;
};

// CUDA_BATCH_MEM_OP_NODE_PARAMS
struct abi_batch_node {
    uint64_t context;
    unsigned count;
    const void *operations;
    unsigned flags;
};

// cudaChildGraphNodeParams and CUDA_CHILD_GRAPH_NODE_PARAMS
struct abi_child_node {
    uint64_t graph;
    unsigned ownership;
};

// CUDA_CONDITIONAL_NODE_PARAMS, and cudaConditionalNodeParams without the context
struct abi_conditional_node {
    uint64_t condition;
    unsigned type, body_count;
    const uint64_t *bodies;
    uint64_t context;
};

// cudaGraphNodeParams and CUgraphNodeParams. The runtime API has zeros in place of the contexts.
struct abi_node {
    unsigned type;
    int reserved[3];
    union {
        uint64_t words[29];
        struct abi_driver_kernel_node kernel;
        struct {
            int flags, reserved;
            uint64_t context;
            union {
                struct abi_cudart_copy_3d cudart;
                struct abi_driver_copy_3d driver;
            };
        } copy;
        struct {
            struct abi_fill_node rows;
            uint64_t context;
        } fill;
        struct abi_host_node host;
        struct abi_child_node child;
        uint64_t event;
        struct abi_allocation_node allocation;
        uint64_t address;
        struct abi_batch_node batch;
        struct abi_conditional_node conditional;
    };
    uint64_t last_reserved;
};

// cudaGraphInstantiateParams and CUDA_GRAPH_INSTANTIATE_PARAMS
struct abi_instantiation {
    uint64_t flags, upload_stream;
    uint64_t bad_node;
    unsigned result;
};

// cudaGraphExecUpdateResultInfo and CUgraphExecUpdateResultInfo
struct abi_update_result {
    unsigned result;
    uint64_t bad_node, bad_dependency;
};
