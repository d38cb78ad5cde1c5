// Remembers which context each allocation, stream, module and the like was made under, so that they end with
// it.
#pragma once

#include "libcuda_shim/common/call.h"

enum shim_resource_kind {
    SHIM_RESOURCE_MEMORY,
    SHIM_RESOURCE_REGISTRATION,
    SHIM_RESOURCE_STREAM,
    SHIM_RESOURCE_EVENT,
    SHIM_RESOURCE_MODULE,
    SHIM_RESOURCE_ARRAY,
    SHIM_RESOURCE_TEXTURE,
    SHIM_RESOURCE_SURFACE,
};

// Gives the call's context something just made, named by its handle or address. On failure it is destroyed.
enum abi_error shim_resource_adopt(const struct shim_call *call, enum shim_resource_kind kind,
                                   uint64_t handle);

// Destroys something that was adopted, under whichever context.
enum abi_error shim_resource_destroy(const struct shim_call *call, enum shim_resource_kind kind,
                                     uint64_t handle);
// Memory that was never adopted, such as a pool's, is freed all the same.
enum abi_error shim_resource_free_in_stream(const struct shim_call *call, uint64_t address, uint64_t stream);
void shim_resources_destroy(struct gpgpu_context *gpu, const struct shim_context *owner);

// What was never adopted, such as a default stream or a module's variable, counts as the current context's.
struct shim_context *shim_resource_owner(enum shim_resource_kind kind, uint64_t handle);
