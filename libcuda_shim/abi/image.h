// The structures of CUDA's ABI for arrays, textures and surfaces.
#pragma once

#include "libcuda_shim/abi/types.h"

// CUDA_ARRAY_DESCRIPTOR
struct abi_array_2d {
    size_t width, height;
    unsigned format, channels;
};

// CUDA_ARRAY3D_DESCRIPTOR
struct abi_array_3d {
    struct abi_extent extent;
    unsigned format, channels, flags;
};

// CUDA_RESOURCE_DESC. Its union overlays like this: an array has only storage, and linear memory's width is
// its size in bytes.
struct abi_driver_resource {
    unsigned type;
    uint64_t storage;
    unsigned format, channels;
    size_t width, height, pitch;
    int reserved[22];
    unsigned flags;
};

// cudaResourceDesc likewise, up to the reserved space that CUDA 13 added.
struct abi_cudart_resource {
    unsigned type;
    uint64_t storage;
    struct abi_channel_format format;
    size_t width, height, pitch;
};

// CUDA_TEXTURE_DESC
struct abi_driver_sampling {
    unsigned address_modes[3], filter, flags, anisotropy, level_filter;
    float level_bias, least_level, most_level, border[4];
    int reserved[12];
};

// cudaTextureDesc
struct abi_cudart_sampling {
    unsigned address_modes[3], filter, read_mode;
    int srgb;
    float border[4];
    int normalized_coordinates;
    unsigned anisotropy, level_filter;
    float level_bias, least_level, most_level;
    int exact_trilinear, seamless;
};

// cudaResourceViewDesc and CUDA_RESOURCE_VIEW_DESC, up to their reserved space.
struct abi_view {
    unsigned format;
    struct abi_extent extent;
    unsigned first_level, last_level, first_layer, last_layer;
};
