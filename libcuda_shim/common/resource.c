#include "libcuda_shim/common/resource.h"

#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/memo.h"
#include "libcuda_shim/common/process.h"
#include "runtime/event.h"
#include "runtime/image.h"
#include "runtime/memory.h"
#include "runtime/memory/pools.h"
#include "runtime/module.h"

#include <search.h>
#include <stdlib.h>

struct resource {
    enum shim_resource_kind kind;
    uint64_t handle;
    struct shim_context *owner;
    struct resource *next; // only while its owner is being destroyed
};

static int compare(const void *left, const void *right) {
    const struct resource *a = left, *b = right;
    if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
    return (a->handle > b->handle) - (a->handle < b->handle);
}

static enum gpgpu_status destroy(struct gpgpu_context *gpu, enum shim_resource_kind kind, uint64_t handle) {
    switch (kind) {
    case SHIM_RESOURCE_MEMORY:
        return gpgpu_memory_free(gpu, handle,
                                 GPGPU_MEMORY_DEVICE | GPGPU_MEMORY_MANAGED | GPGPU_MEMORY_PINNED);
    case SHIM_RESOURCE_REGISTRATION: return gpgpu_memory_unregister(gpu, (void *)handle);
    case SHIM_RESOURCE_STREAM: return gpgpu_stream_destroy(gpu, handle);
    case SHIM_RESOURCE_EVENT: return gpgpu_event_destroy(gpu, handle);
    case SHIM_RESOURCE_MODULE: return gpgpu_module_unload(gpu, handle);
    case SHIM_RESOURCE_ARRAY: return gpgpu_array_destroy(gpu, handle);
    case SHIM_RESOURCE_TEXTURE:
    case SHIM_RESOURCE_SURFACE: return gpgpu_image_destroy(gpu, handle, kind == SHIM_RESOURCE_SURFACE);
    }
    return GPGPU_INVALID_VALUE;
}

static bool remember(struct resource *resource) {
    struct resource **node = tsearch(resource, &shim_process_lock()->resources, compare);
    bool kept = node && *node == resource;
    if (node) (*node)->owner = resource->owner;
    shim_process_unlock();
    if (!kept) free(resource);
    return node != NULL; // NOLINT(clang-analyzer-unix.Malloc): the tree keeps the resource
}

// Hands the record to the caller; NULL if there is none.
static struct resource *forget(enum shim_resource_kind kind, uint64_t handle) {
    struct resource key = {.kind = kind, .handle = handle};
    void **tree = &shim_process_lock()->resources;
    struct resource **node = tfind(&key, tree, compare);
    struct resource *resource = node ? *node : NULL;
    if (resource) tdelete(&key, tree, compare);
    shim_process_unlock();
    return resource;
}

enum abi_error shim_resource_adopt(const struct shim_call *call, enum shim_resource_kind kind,
                                   uint64_t handle) {
    struct resource *resource = malloc(sizeof *resource);
    if (resource) *resource = (struct resource){kind, handle, call->context, NULL};
    if (resource && remember(resource)) return ABI_SUCCESS;
    destroy(call->gpu, kind, handle);
    return ABI_ERROR_OUT_OF_MEMORY;
}

// A resource is forgotten before it is destroyed: once an address is free, another thread may be given it.
static struct resource *set_aside(enum shim_resource_kind kind, uint64_t handle) {
    struct resource *resource = forget(kind, handle);
    if (resource) shim_memos_drop(handle);
    return resource;
}

static enum abi_error conclude(struct resource *resource, enum gpgpu_status status) {
    if (status != GPGPU_OK && resource)
        remember(resource);
    else
        free(resource);
    return shim_error(status);
}

enum abi_error shim_resource_destroy(const struct shim_call *call, enum shim_resource_kind kind,
                                     uint64_t handle) {
    struct resource *resource = set_aside(kind, handle);
    return conclude(resource, destroy(call->gpu, kind, handle));
}

enum abi_error shim_resource_free_in_stream(const struct shim_call *call, uint64_t address, uint64_t stream) {
    struct resource *resource = set_aside(SHIM_RESOURCE_MEMORY, address);
    return conclude(resource, gpgpu_memory_free_in_stream(call->gpu, address, stream));
}

struct harvest {
    const struct shim_context *owner;
    struct resource *first;
};

static void collect(const void *node, VISIT visit, void *data) {
    struct harvest *harvest = data;
    struct resource *resource = *(struct resource *const *)node;
    if ((visit != postorder && visit != leaf) || resource->owner != harvest->owner) return;
    resource->next = harvest->first;
    harvest->first = resource;
}

void shim_resources_destroy(struct gpgpu_context *gpu, const struct shim_context *owner) {
    struct harvest harvest = {owner, NULL};
    void **tree = &shim_process_lock()->resources;
    twalk_r(*tree, collect, &harvest);
    for (const struct resource *resource = harvest.first; resource; resource = resource->next)
        tdelete(resource, tree, compare);
    shim_process_unlock();

    // What a sticky error keeps from being destroyed now goes when the device is reset.
    for (struct resource *resource = harvest.first, *next; resource; resource = next) {
        next = resource->next;
        if (resource->kind == SHIM_RESOURCE_MEMORY) gpgpu_memory_abandon(gpu, resource->handle);
        if (resource->kind == SHIM_RESOURCE_ARRAY) gpgpu_array_abandon(gpu, resource->handle);
        shim_memos_drop(resource->handle);
        destroy(gpu, resource->kind, resource->handle);
        free(resource);
    }
}

struct shim_context *shim_resource_owner(enum shim_resource_kind kind, uint64_t handle) {
    struct resource key = {.kind = kind, .handle = handle};
    struct resource **node = tfind(&key, &shim_process_lock()->resources, compare);
    struct shim_context *owner = node ? (*node)->owner : shim_context_current();
    shim_process_unlock();
    return owner;
}
