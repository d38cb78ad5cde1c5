// The structures of memory pools, virtual memory and IPC, which both APIs lay out alike.
#pragma once

#include "libcuda_shim/abi/types.h"

struct abi_pool_properties {
    unsigned type, handle_types;
    struct abi_location location;
    void *windows_security;
    size_t limit;
    unsigned short usage;
    unsigned char reserved[54];
};

struct abi_access {
    struct abi_location location;
    unsigned flags;
};

struct abi_physical_properties {
    unsigned type, handle_types;
    struct abi_location location;
    void *windows_metadata;
    unsigned char compression, rdma;
    unsigned short usage;
    unsigned char reserved[4];
};

// An IPC handle of either kind, or an exported pointer.
struct abi_opaque {
    char bytes[64];
};
