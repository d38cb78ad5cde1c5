// The structures of CUDA's ABI for work in streams: batches, copies between devices, and a stream's
// attributes.
#pragma once

#include "libcuda_shim/abi/types.h"

// CUstreamBatchMemOpParams
struct abi_signal {
    unsigned operation;
    unsigned fence_flags; // of a barrier or a flush, which have nothing else
    uint64_t address, value;
    unsigned flags;
    uint64_t reserved[2];
};

// cudaMemcpyAttributes and CUmemcpyAttributes
struct abi_copy_attributes {
    unsigned source_order;
    struct abi_location source_hint, destination_hint;
    unsigned flags;
};

// cudaMemcpy3DOperand and CUmemcpy3DOperand. Sizes and positions count elements.
struct abi_copy_operand {
    unsigned type;
    uint64_t handle; // an address or an array
    union {
        struct {
            size_t row_length, height; // 0 for those of the box
            struct abi_location hint;
        } memory;
        struct abi_position position; // in the array
    };
};

// cudaMemcpy3DBatchOp and CUDA_MEMCPY3D_BATCH_OP
struct abi_batched_box {
    struct abi_copy_operand source, destination;
    struct abi_extent extent;
    unsigned source_order, flags;
};

// cudaMemcpy3DPeerParms
struct abi_cudart_peer_copy {
    struct abi_cudart_side source;
    int source_device;
    struct abi_cudart_side destination;
    int destination_device;
    struct abi_extent extent;
};

// cudaAccessPolicyWindow and CUaccessPolicyWindow
struct abi_access_policy {
    uint64_t address;
    size_t size;
    float hit_ratio;
    unsigned on_hit, on_miss;
};

// cudaLaunchMemSyncDomainMap and CUlaunchMemSyncDomainMap
struct abi_domain_map {
    uint8_t local, remote;
};

// The members of cudaStreamAttrValue and CUstreamAttrValue that streams have.
union abi_stream_attribute {
    struct abi_access_policy access_policy;
    struct abi_domain_map domain_map;
    int number;
};
