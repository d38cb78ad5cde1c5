// The constants and small structures of CUDA's ABI, so that the shim builds without the toolkit.
//
// Handles and addresses are uint64_t throughout. The ABI passes pointers the same way, and it lets the two
// APIs share code although one spells a device address as a pointer and the other as a number.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The releases whose entry points the list holds.
enum { ABI_VERSION_12 = 12090, ABI_VERSION_13 = 13000 };

enum {
#define ABI_CONSTANT(name, value, ...) ABI_##name = value,
#define ABI_CONSTANT_13 ABI_CONSTANT
#include "libcuda_shim/abi/constants.def"
#undef ABI_CONSTANT
#undef ABI_CONSTANT_13
};

// __fatBinC_Wrapper_t
struct abi_fatbin_wrapper {
    int magic, version;
    const void *fatbin;
    const void *const *parts; // with ABI_WRAPPER_LINKED, the fatbins that were linked, then NULL
};

struct abi_dim3 {
    unsigned x, y, z;
};

// cudaLaunchAttribute and CUlaunchAttribute
struct abi_launch_attribute {
    unsigned id;
    union {
        int enabled;
        struct abi_dim3 shape;
        struct {
            uint64_t handle;
            unsigned flags;
        } event;
        uint64_t words[8];
    } value;
};

// cudaLaunchConfig_t
struct abi_cudart_launch {
    struct abi_dim3 grid, block;
    size_t dynamic_shared;
    uint64_t stream;
    const struct abi_launch_attribute *attributes;
    unsigned attribute_count;
};

// CUlaunchConfig
struct abi_driver_launch {
    struct abi_dim3 grid, block;
    unsigned dynamic_shared;
    uint64_t stream;
    const struct abi_launch_attribute *attributes;
    unsigned attribute_count;
};

// cudaFuncAttributes
struct abi_function_attributes {
    size_t static_shared, constant_size, local_size;
    int max_threads_per_block, registers, ptx_version, binary_version, cache_mode_ca;
    int max_dynamic_shared, shared_carveout;
    int cluster_required, cluster_width, cluster_height, cluster_depth, cluster_policy, cluster_non_portable;
    int reserved[16];
};

// cudaPointerAttributes, up to the reserved space that CUDA 13 added.
struct abi_pointer_attributes {
    int type, device;
    uint64_t device_pointer, host_pointer;
};

// cudaMemLocation and CUmemLocation
struct abi_location {
    int type, id;
};

// cudaChannelFormatDesc
struct abi_channel_format {
    int x, y, z, w, kind;
};

// cudaExtent
struct abi_extent {
    size_t width, height, depth;
};

// cudaPos
struct abi_position {
    size_t x, y, z;
};

// cudaPitchedPtr
struct abi_pitched_pointer {
    uint64_t address;
    size_t pitch, width, height;
};

struct abi_cudart_side {
    uint64_t array;
    struct abi_position position;
    struct abi_pitched_pointer pointer;
};

// cudaMemcpy3DParms
struct abi_cudart_copy_3d {
    struct abi_cudart_side source, destination;
    struct abi_extent extent;
    unsigned kind;
};

struct abi_driver_side_2d {
    size_t x, y;
    unsigned type;
    uint64_t host, device, array;
    size_t pitch;
};

// CUDA_MEMCPY2D
struct abi_driver_copy_2d {
    struct abi_driver_side_2d source, destination;
    size_t width, height;
};

struct abi_driver_side_3d {
    struct abi_position position;
    size_t level;
    unsigned type;
    uint64_t host, device, array, reserved;
    size_t pitch, height;
};

// CUDA_MEMCPY3D, and CUDA_MEMCPY3D_PEER, which has each side's context in `reserved`
struct abi_driver_copy_3d {
    struct abi_driver_side_3d source, destination;
    struct abi_extent extent;
};

// CUctxCreateParams
struct abi_context_parameters {
    const void *affinities;
    int affinity_count;
    const void *graphics;
};

// CUdevprop
struct abi_driver_properties {
    int threads_per_block;
    struct abi_dim3 block, grid;
    int shared_per_block, constant_size, warp_size, pitch, registers, clock, texture_alignment;
};
