// Pools, and allocations from them, in other processes.
#include "runtime/memory/pools_parts.h"
#include "runtime/parts.h"

#include <unistd.h>

enum gpgpu_status gpgpu_memory_pool_export(struct gpgpu_context *context, uint64_t pool, int *descriptor) {
    struct pool *found;
    enum gpgpu_status status = gpgpu_pools_acquire(context, pool, &found);
    if (status) return status;
    bool can_export = found->file.token && found->role == CREATED_POOL;
    status = can_export ? gpgpu_shared_file_export(&found->file, descriptor) : GPGPU_INVALID_VALUE;
    if (!status) found->was_exported = true;
    pthread_mutex_unlock(&context->pools->lock);
    return status;
}

enum gpgpu_status gpgpu_memory_pool_import(struct gpgpu_context *context, int descriptor, uint64_t *pool) {
    struct gpgpu_shared_file file;
    struct gpgpu_shared_label label = {.use = GPGPU_SHARES_POOL};
    enum gpgpu_status status = gpgpu_context_error(context);
    if (!status) status = gpgpu_shared_file_import(&file, descriptor, &label);
    if (status) return status;
    bool is_hosts = label.kind == GPGPU_MEMORY_PINNED;
    struct gpgpu_pool_properties properties = {
        .kind = is_hosts ? GPGPU_MEMORY_PINNED : GPGPU_MEMORY_DEVICE,
        .device = is_hosts ? GPGPU_HOST : label.device % gpgpu_context_device_count(context),
        .is_shareable = true,
    };
    return gpgpu_pools_open(context->pools, IMPORTED_POOL, properties, file, pool);
}

enum gpgpu_status gpgpu_memory_pool_export_pointer(struct gpgpu_context *context, uint64_t address,
                                                   struct gpgpu_pool_pointer *pointer) {
    struct gpgpu_pools *pools = context->pools;
    pthread_mutex_lock(&pools->lock);
    const struct piece *piece = gpgpu_piece_at(pools, address);
    bool can_export =
        piece && piece->size && (piece->pool->was_exported || piece->pool->role == IMPORTED_POOL);
    if (can_export) {
        *pointer = (struct gpgpu_pool_pointer){piece->pool->file.token, piece->extent.address, piece->size};
        gpgpu_allocator_expose(pools->allocator, address);
    }
    pthread_mutex_unlock(&pools->lock);
    return can_export ? GPGPU_OK : GPGPU_INVALID_VALUE;
}

static struct piece *find_imported(const struct gpgpu_pools *pools, const struct pool *pool,
                                   struct gpgpu_pool_pointer pointer) {
    for (struct gpgpu_span *span = gpgpu_spans_after(&pools->pieces, 0); span;
         span = gpgpu_spans_after(&pools->pieces, span->address)) {
        struct piece *piece = (struct piece *)span;
        if (piece->pool == pool && piece->extent.address == pointer.offset && piece->size == pointer.size)
            return piece;
    }
    return NULL;
}

static enum gpgpu_status import_pointer(struct gpgpu_pools *pools, struct pool *pool,
                                        struct gpgpu_pool_pointer pointer, uint64_t *address) {
    if (pool->role != IMPORTED_POOL || pointer.token != pool->file.token || !pointer.size ||
        pointer.size > INT64_MAX || pointer.offset < GPGPU_SHARED_START ||
        pointer.offset % (uint64_t)getpagesize() ||
        !gpgpu_shared_file_holds(&pool->file, pointer.offset, gpgpu_allocator_reach(pointer.size)))
        return GPGPU_INVALID_VALUE;
    struct piece *piece = find_imported(pools, pool, pointer);
    if (piece) {
        *address = piece->span.address;
        return GPGPU_OK;
    }
    piece = gpgpu_piece_create(pools, pool, pointer.size, pool->access, pointer.offset);
    if (!piece) return GPGPU_OUT_OF_MEMORY;
    piece->size = pointer.size;
    piece->id = gpgpu_allocator_next_id(pools->allocator);
    *address = piece->span.address;
    gpgpu_allocator_tell(
        pools->allocator, *address,
        (struct gpgpu_moment){.size = piece->size, .site = gpgpu_host_site(pools->observers)}, false);
    return GPGPU_OK;
}

enum gpgpu_status gpgpu_memory_pool_import_pointer(struct gpgpu_context *context, uint64_t pool,
                                                   struct gpgpu_pool_pointer pointer, uint64_t *address) {
    gpgpu_guard_install(&context->guard);
    struct pool *found;
    enum gpgpu_status status = gpgpu_pools_acquire(context, pool, &found);
    if (status) return status;
    status = import_pointer(context->pools, found, pointer, address);
    pthread_mutex_unlock(&context->pools->lock);
    return status;
}
