// Maps the host addresses by which a program names its kernels and variables to their modules.
//
// The registry owns the binaries and their symbols. Names belong to the program, and last until it
// unregisters.
#pragma once

#include "libcuda_shim/common/call.h"

enum { SHIM_REGISTRY_BUCKET_BITS = 11 };

struct shim_registry {
    struct shim_symbol *buckets[1 << SHIM_REGISTRY_BUCKET_BITS];
    bool has_lost_symbols; // for want of memory, which is then the error for any that is not found
};

enum shim_symbol_kind {
    SHIM_SYMBOL_KERNEL,
    SHIM_SYMBOL_VARIABLE,
    SHIM_SYMBOL_MANAGED, // its host address is that of the pointer through which host code reaches it
};

// These take a NULL binary, which shim_registry_add_binary gives when memory runs out, and lose its symbols.
struct shim_binary *shim_registry_add_binary(const struct abi_fatbin_wrapper *wrapper);
void shim_registry_add_symbol(struct shim_binary *binary, enum shim_symbol_kind kind, const void *host,
                              const char *name, size_t size);
void shim_registry_remove_binary(struct shim_binary *binary);

// Points host code at the binary's managed variables.
enum abi_error shim_registry_bind_managed(const struct shim_call *call, struct shim_binary *binary);

bool shim_registry_has_kernel(uint64_t host);

// The runtime's handle for a kernel's host address, which is also its cudaKernel_t, or for a CUkernel
// or CUfunction. All but the last stand for the kernel on the call's device.
enum abi_error shim_registry_kernel(const struct shim_call *call, uint64_t function, uint64_t *kernel);
// The other way: the host address, or the handle itself for a kernel that has none.
uint64_t shim_registry_host_of(uint64_t kernel, unsigned device);
enum abi_error shim_registry_variable(const struct shim_call *call, uint64_t host, uint64_t *address,
                                      uint64_t *size);
