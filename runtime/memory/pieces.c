// Where the pools' allocations lie.
//
// A freed piece stays within kernels' reach for a while, as on a GPU. Under the checkers it goes at once, and
// its addresses into quarantine.
#include "runtime/memory/pools_parts.h"

#include <stdlib.h>

enum {
    MOST_IDLE = 256,
    MOST_SEARCHED = 2 * MOST_IDLE,
    ALWAYS_FITS = 4096, // a piece may be twice the size that is asked for, and this much more
};

struct piece *gpgpu_piece_at(const struct gpgpu_pools *pools, uint64_t address) {
    return (struct piece *)gpgpu_spans_at(&pools->pieces, address);
}

static bool has_extents(const struct pool *pool) {
    return pool->file.token && pool->role != IMPORTED_POOL;
}

static bool find_extent(const struct pool *pool, struct gpgpu_span *extent) {
    return gpgpu_spans_find_room(&pool->extents, GPGPU_SHARED_START, INT64_MAX, extent->size,
                                 &extent->address) &&
           gpgpu_shared_file_grow(&pool->file, extent->address, extent->size);
}

struct piece *gpgpu_piece_create(struct gpgpu_pools *pools, struct pool *pool, uint64_t size,
                                 struct gpgpu_access access, uint64_t offset) {
    struct piece *piece = malloc(sizeof *piece);
    if (!piece) return NULL;
    *piece = (struct piece){.span.size = size,
                            .pool = pool,
                            .holds = 1,
                            .extent = {.address = offset, .size = gpgpu_allocator_reach(size)}};
    bool has_room = !has_extents(pool) || find_extent(pool, &piece->extent);
    struct gpgpu_request request = {
        .kind = pool->properties.kind,
        .device = pool->properties.device == GPGPU_HOST ? 0 : pool->properties.device,
        .size = size,
        .spare = size,
        .is_shareable = pool->properties.is_shareable,
        .origin = GPGPU_FROM_POOL,
        .owner = pool->role == GRAPH_POOL ? 0 : pool->handle,
        .access = access,
        .backing = {pool->file, piece->extent.address, .is_shared = pool->role == IMPORTED_POOL},
    };
    if (!has_room || gpgpu_allocator_allocate(pools->allocator, request, &piece->span.address)) {
        free(piece);
        return NULL;
    }
    gpgpu_spans_insert(&pools->pieces, &piece->span);
    if (has_extents(pool)) gpgpu_spans_insert(&pool->extents, &piece->extent);
    pool->piece_count++;
    return piece;
}

static void withdraw(struct piece *piece) {
    struct pool *pool = piece->pool;
    if (!piece->is_spare) return;
    TAILQ_REMOVE(&pool->spares, piece, link);
    piece->is_spare = false;
    if (piece->holds) return;
    pool->idle_count--;
    pool->idle_size -= piece->span.size;
}

void gpgpu_piece_offer(struct piece *piece, uint64_t stream_id) {
    struct pool *pool = piece->pool;
    TAILQ_INSERT_HEAD(&pool->spares, piece, link);
    piece->is_spare = true;
    piece->stream_id = stream_id;
    if (piece->holds) return;
    pool->idle_count++;
    pool->idle_size += piece->span.size;
}

struct piece *gpgpu_piece_reuse(struct pool *pool, uint64_t size, uint64_t stream_id) {
    struct piece *best = NULL, *piece = TAILQ_FIRST(&pool->spares);
    for (unsigned searched = 0; piece && searched < MOST_SEARCHED;
         searched++, piece = TAILQ_NEXT(piece, link)) {
        uint64_t room = piece->span.size;
        if ((piece->holds && piece->stream_id != stream_id) || room < size || room > 2 * size + ALWAYS_FITS)
            continue;
        if (!best || room < best->span.size) best = piece;
        if (room == size) break;
    }
    if (!best) return NULL;
    withdraw(best);
    best->holds++;
    return best;
}

void gpgpu_piece_remove(struct gpgpu_pools *pools, struct piece *piece) {
    struct pool *pool = piece->pool;
    withdraw(piece);
    gpgpu_allocator_release(pools->allocator, piece->span.address);
    gpgpu_spans_remove(&pools->pieces, &piece->span);
    if (has_extents(pool)) {
        gpgpu_spans_remove(&pool->extents, &piece->extent);
        gpgpu_shared_file_discard(&pool->file, piece->extent.address, piece->extent.size);
    }
    pool->piece_count--;
    free(piece);
}

static uint64_t surplus(const struct pool *pool) {
    return pool->attributes[GPGPU_POOL_RESERVED] - pool->needed;
}

void gpgpu_pieces_evict(struct gpgpu_pools *pools, struct pool *pool) {
    for (struct piece *piece = TAILQ_LAST(&pool->spares, spares), *newer;
         piece && (pool->idle_count > MOST_IDLE || pool->idle_size > surplus(pool)); piece = newer) {
        newer = TAILQ_PREV(piece, spares, link);
        if (!piece->holds) gpgpu_piece_remove(pools, piece);
    }
}

void gpgpu_piece_release(struct gpgpu_pools *pools, struct piece *piece) {
    struct pool *pool = piece->pool;
    if (piece->holds == 1) withdraw(piece);
    if (--piece->holds == 0) {
        bool is_kept = !pools->observers->host && (pool->role == DEFAULT_POOL || pool->role == CREATED_POOL);
        // Its memory has paid for other pieces. With a host far ahead, many such could be in place at once.
        if (is_kept && piece->span.size > surplus(pool))
            gpgpu_allocator_discard(pools->allocator, piece->span.address);
        if (is_kept)
            gpgpu_piece_offer(piece, 0);
        else
            gpgpu_piece_remove(pools, piece);
    }
    gpgpu_pools_relax(pools, pool);
}
