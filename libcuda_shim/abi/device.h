// How CUDA's ABI describes a device.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum abi_device_attribute {
#define ABI_DEVICE_ATTRIBUTE(value, name) ABI_DEVICE_##name = value,
#include "libcuda_shim/abi/device_attributes.def"
#undef ABI_DEVICE_ATTRIBUTE
    ABI_DEVICE_ATTRIBUTE_END,
};

// How cudaDeviceProp begins in every version.
struct abi_device_identity {
    char name[256];
    uint8_t uuid[16];
    char luid[8];
    unsigned luid_node_mask;
    size_t memory_size;
};

// ABI_IN_12_##versions(...) keeps its arguments for the rows of device_properties.def that CUDA 12 has.
#define ABI_IN_12_BOTH(...) __VA_ARGS__
#define ABI_IN_12_ONLY_12(...) __VA_ARGS__
#define ABI_IN_12_ONLY_13(...)
#define ABI_IN_13_BOTH(...) __VA_ARGS__
#define ABI_IN_13_ONLY_12(...)
#define ABI_IN_13_ONLY_13(...) __VA_ARGS__

struct abi_device_properties_12 {
    struct abi_device_identity identity;
#define ABI_PROPERTY(versions, type, name, dimension, ...) ABI_IN_12_##versions(type name dimension;)
#include "libcuda_shim/abi/device_properties.def"
#undef ABI_PROPERTY
    int reserved[63];
};

struct abi_device_properties_13 {
    struct abi_device_identity identity;
#define ABI_PROPERTY(versions, type, name, dimension, ...) ABI_IN_13_##versions(type name dimension;)
#include "libcuda_shim/abi/device_properties.def"
#undef ABI_PROPERTY
    int reserved[56];
};
