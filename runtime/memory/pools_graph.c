// The memory of graphs' allocation nodes. It is reserved at the launch, and more is if launches overlap.
//
// A piece has a hold for each reference, for its claim, for its allocation, and for each piece of queued
// work.
#include "runtime/memory/pools_parts.h"
#include "runtime/message.h"
#include "runtime/parts.h"
#include "runtime/scheduler.h"

#include <inttypes.h>

struct change {
    struct gpgpu_work work;
    struct gpgpu_pools *pools;
    struct piece *piece;
    struct gpgpu_moment moment;
    bool allocates;
};

static struct pool *graph_pool(struct gpgpu_pools *pools, unsigned device) {
    struct pool *pool = gpgpu_handles_find(&pools->handles, pools->graph_pools[device]);
    if (pool) return pool;
    pool = gpgpu_pools_add(pools, GRAPH_POOL,
                           (struct gpgpu_pool_properties){.kind = GPGPU_MEMORY_DEVICE, .device = device});
    if (!pool) return NULL;
    pool->attributes[GPGPU_POOL_RELEASE_THRESHOLD] = UINT64_MAX;
    pools->graph_pools[device] = pool->handle;
    return pool;
}

enum gpgpu_status gpgpu_graph_memory_pool(struct gpgpu_context *context, unsigned device, uint64_t *pool) {
    pthread_mutex_lock(&context->pools->lock);
    const struct pool *found = graph_pool(context->pools, device);
    if (found) *pool = found->handle;
    pthread_mutex_unlock(&context->pools->lock);
    return found ? GPGPU_OK : GPGPU_OUT_OF_MEMORY;
}

enum gpgpu_status gpgpu_graph_memory_reserve(struct gpgpu_context *context, unsigned device, uint64_t size,
                                             uint32_t peers, uint64_t *address) {
    if (!size) return GPGPU_INVALID_VALUE;
    if (size > context->options.memory_size) return GPGPU_OUT_OF_MEMORY;
    gpgpu_guard_install(&context->guard);
    struct gpgpu_pools *pools = context->pools;
    uint32_t users = peers | 1U << device;
    pthread_mutex_lock(&pools->lock);
    struct pool *pool = graph_pool(pools, device);
    const struct piece *piece =
        pool ? gpgpu_piece_create(pools, pool, size, (struct gpgpu_access){users, users}, 0) : NULL;
    if (piece) *address = piece->span.address;
    pthread_mutex_unlock(&pools->lock);
    return piece ? GPGPU_OK : GPGPU_OUT_OF_MEMORY;
}

// Locks the pools, whether or not it finds one.
static struct piece *lock_piece(struct gpgpu_pools *pools, uint64_t address) {
    pthread_mutex_lock(&pools->lock);
    struct piece *piece = gpgpu_piece_at(pools, address);
    return piece && piece->pool->role == GRAPH_POOL ? piece : NULL;
}

static struct piece *hold(struct gpgpu_pools *pools, uint64_t address) {
    struct piece *piece = lock_piece(pools, address);
    if (piece) piece->holds++;
    pthread_mutex_unlock(&pools->lock);
    return piece;
}

bool gpgpu_graph_memory_retain(struct gpgpu_context *context, uint64_t address) {
    return hold(context->pools, address) != NULL;
}

void gpgpu_graph_memory_release(struct gpgpu_context *context, uint64_t address) {
    struct piece *piece = lock_piece(context->pools, address);
    if (piece) gpgpu_piece_release(context->pools, piece);
    pthread_mutex_unlock(&context->pools->lock);
}

bool gpgpu_graph_memory_is_claimed(struct gpgpu_context *context, uint64_t address) {
    const struct piece *piece = lock_piece(context->pools, address);
    bool is_claimed = piece && piece->is_claimed;
    pthread_mutex_unlock(&context->pools->lock);
    return is_claimed;
}

static void claim(struct gpgpu_pools *pools, struct piece *piece) {
    piece->is_claimed = true;
    piece->holds++;
    piece->pool->claimed += gpgpu_allocator_cost(piece->span.size);
    gpgpu_pools_cover_claims(pools, piece->pool);
}

// The piece may be gone afterwards.
static void drop_claim(struct gpgpu_pools *pools, struct piece *piece) {
    piece->is_claimed = false;
    piece->pool->claimed -= gpgpu_allocator_cost(piece->span.size);
    gpgpu_piece_release(pools, piece);
}

void gpgpu_graph_memory_set_claimed(struct gpgpu_context *context, uint64_t address, bool is_claimed) {
    struct piece *piece = lock_piece(context->pools, address);
    if (piece && is_claimed && !piece->is_claimed)
        claim(context->pools, piece);
    else if (piece && !is_claimed && piece->is_claimed)
        drop_claim(context->pools, piece);
    pthread_mutex_unlock(&context->pools->lock);
}

// The caller has a hold of its own.
static void end(struct gpgpu_pools *pools, struct piece *piece, struct gpgpu_moment moment) {
    if (!piece->size) return;
    moment.size = piece->size;
    gpgpu_allocator_tell(pools->allocator, piece->span.address, moment, true);
    piece->pool->needed -= gpgpu_allocator_cost(piece->size);
    piece->size = 0;
    piece->holds--;
}

bool gpgpu_graph_memory_free_now(struct gpgpu_pools *pools, uint64_t address) {
    struct piece *piece = lock_piece(pools, address);
    bool is_freed = piece && piece->is_claimed;
    if (is_freed) {
        end(pools, piece, (struct gpgpu_moment){.site = gpgpu_host_site(pools->observers)});
        drop_claim(pools, piece);
    }
    pthread_mutex_unlock(&pools->lock);
    return is_freed;
}

static bool begin(struct gpgpu_pools *pools, struct piece *piece, struct gpgpu_moment moment) {
    if (!gpgpu_pools_need(pools, piece->pool, gpgpu_allocator_cost(piece->span.size))) return false;
    moment.size = piece->size = piece->span.size;
    piece->holds++;
    gpgpu_allocator_tell(pools->allocator, piece->span.address, moment, false);
    return true;
}

static struct gpgpu_job *run_change(struct gpgpu_job *job) {
    struct change *change = (struct change *)job;
    struct gpgpu_pools *pools = change->pools;
    uint64_t size = change->piece->span.size;
    pthread_mutex_lock(&pools->lock);
    end(pools, change->piece, change->moment);
    bool has_failed = change->allocates && !begin(pools, change->piece, change->moment);
    gpgpu_piece_release(pools, change->piece);
    pthread_mutex_unlock(&pools->lock);
    if (has_failed && gpgpu_scheduler_fail(change->work.scheduler, GPGPU_OUT_OF_MEMORY))
        gpgpu_message("error: the device has no memory left for a graph's allocation of %" PRIu64
                      " bytes; --memory gives it more",
                      size);
    return gpgpu_work_finish(&change->work);
}

static enum gpgpu_status queue_change(struct gpgpu_context *context, uint64_t address, uint64_t stream,
                                      bool allocates) {
    struct gpgpu_stream_attributes attributes;
    enum gpgpu_status status = gpgpu_stream_attributes(context, stream, &attributes);
    if (status) return status;
    struct piece *piece = hold(context->pools, address);
    if (!piece) return GPGPU_INVALID_VALUE;
    struct change *change = gpgpu_work_create(sizeof *change, GPGPU_WORK_BRIEF, run_change);
    if (change) {
        change->pools = context->pools;
        change->piece = piece;
        change->moment = gpgpu_moment_in(context->pools, attributes, 0);
        change->allocates = allocates;
    }
    status = gpgpu_scheduler_submit(context->scheduler, stream, (struct gpgpu_work *)change);
    if (status) gpgpu_graph_memory_release(context, address);
    return status;
}

enum gpgpu_status gpgpu_graph_memory_allocate(struct gpgpu_context *context, uint64_t address,
                                              uint64_t stream) {
    return queue_change(context, address, stream, true);
}

enum gpgpu_status gpgpu_graph_memory_free(struct gpgpu_context *context, uint64_t address, uint64_t stream) {
    return queue_change(context, address, stream, false);
}
