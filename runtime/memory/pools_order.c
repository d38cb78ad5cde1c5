// Allocation and freeing in stream order.
//
// An allocation has its memory as soon as the call returns, so only tools need work in the stream for it.
#include "runtime/arithmetic.h"
#include "runtime/graph/stream_capture.h"
#include "runtime/memory/pools_parts.h"
#include "runtime/parts.h"
#include "runtime/scheduler.h"

enum { MOST_SEARCHED = 256 }; // of the queued frees, for those of one stream

#define LARGEST_SIZE (UINT64_C(1) << 48)

// Tells the tools of an allocation.
struct arrival {
    struct gpgpu_work work;
    struct gpgpu_allocator *allocator;
    uint64_t address;
    struct gpgpu_moment moment;
};

// A free. It takes over the allocation's hold on the piece, which is NULL for memory that is in no pool.
struct departure {
    struct gpgpu_work work;
    struct gpgpu_pools *pools;
    struct piece *piece;
    uint64_t address;
    struct gpgpu_moment moment;
    uint64_t credit; // how much of what the pool needs is still for this
    bool is_listed, has_run;
    LIST_ENTRY(departure) link;
};

struct gpgpu_moment gpgpu_moment_in(const struct gpgpu_pools *pools, struct gpgpu_stream_attributes stream,
                                    uint64_t size) {
    return (struct gpgpu_moment){size, stream.id, gpgpu_site_in(pools->observers, stream)};
}

// Freeing

static void unlist(struct departure *departure) {
    if (departure->is_listed) LIST_REMOVE(departure, link);
    departure->is_listed = false;
}

static uint64_t cost_of(const struct pool *pool, uint64_t size) {
    return pool->role == IMPORTED_POOL ? 0 : gpgpu_allocator_cost(size);
}

static void depart(struct departure *departure) {
    struct gpgpu_pools *pools = departure->pools;
    if (!departure->piece) {
        gpgpu_allocator_free_doomed(pools->allocator, departure->address, departure->moment);
        return;
    }
    gpgpu_allocator_tell(pools->allocator, departure->address, departure->moment, true);
    departure->piece->pool->needed -= departure->credit;
    departure->has_run = true;
    unlist(departure);
    gpgpu_piece_release(pools, departure->piece);
}

static struct gpgpu_job *run_departure(struct gpgpu_job *job) {
    struct departure *departure = (struct departure *)job;
    struct gpgpu_pools *pools = departure->pools;
    pthread_mutex_lock(&pools->lock);
    depart(departure);
    pthread_mutex_unlock(&pools->lock);
    return gpgpu_work_finish(&departure->work);
}

// Takes the allocation from the program.
static void give_up(struct departure *departure, struct piece *piece) {
    departure->piece = piece;
    departure->moment.size = piece->size;
    departure->credit = cost_of(piece->pool, piece->size);
    if (departure->credit) piece->pool->attributes[GPGPU_POOL_USED] -= piece->size;
    piece->size = 0;
}

// Only now is the free sure to come before whatever the stream is given next.
static void offer(struct departure *departure) {
    if (departure->has_run || !departure->credit) return;
    LIST_INSERT_HEAD(&departure->piece->pool->departures, departure, link);
    departure->is_listed = true;
    gpgpu_piece_offer(departure->piece, departure->moment.stream);
}

static enum gpgpu_status queue_departure(struct gpgpu_context *context, uint64_t stream,
                                         struct departure *departure) {
    struct gpgpu_pools *pools = context->pools;
    gpgpu_scheduler_throttle(context->scheduler, stream);
    enum gpgpu_status status =
        gpgpu_scheduler_submit(context->scheduler, stream, gpgpu_work_retain(&departure->work));
    pthread_mutex_lock(&pools->lock);
    if (!status)
        offer(departure);
    else
        depart(departure);
    pthread_mutex_unlock(&pools->lock);
    return status;
}

static enum gpgpu_status free_in_stream(struct gpgpu_context *context, uint64_t stream,
                                        struct departure *departure) {
    struct gpgpu_pools *pools = context->pools;
    uint64_t address = departure->address;
    pthread_mutex_lock(&pools->lock);
    struct piece *piece = gpgpu_piece_at(pools, address);
    bool is_graphs = piece && piece->is_claimed;
    bool is_pools = piece && piece->size && piece->pool->role != GRAPH_POOL;
    if (is_pools) give_up(departure, piece);
    pthread_mutex_unlock(&pools->lock);
    if (is_graphs) {
        enum gpgpu_status status = gpgpu_graph_memory_free(context, address, stream);
        if (!status) gpgpu_graph_memory_set_claimed(context, address, false);
        return status;
    }
    if (is_pools || gpgpu_allocator_doom(pools->allocator, address))
        return queue_departure(context, stream, departure);
    return gpgpu_memory_refuse_free(context, address);
}

enum gpgpu_status gpgpu_memory_free_in_stream(struct gpgpu_context *context, uint64_t address,
                                              uint64_t stream) {
    struct gpgpu_stream_attributes attributes;
    enum gpgpu_status status = gpgpu_stream_attributes(context, stream, &attributes);
    if (status || !address) return status;
    struct gpgpu_node node = {GPGPU_NODE_FREE, .address = address};
    if (gpgpu_stream_capture_takes(context, stream, &node, &status)) return status;
    if ((status = gpgpu_stream_capture_check_unsafe(context))) return status;

    struct departure *departure = gpgpu_work_create(sizeof *departure, GPGPU_WORK_BRIEF, run_departure);
    if (!departure) return GPGPU_OUT_OF_MEMORY;
    departure->pools = context->pools;
    departure->address = address;
    departure->moment = gpgpu_moment_in(context->pools, attributes, 0);
    status = free_in_stream(context, stream, departure);
    gpgpu_work_release(&departure->work);
    if (!status && !attributes.is_inner) gpgpu_scheduler_settle(context->scheduler);
    return status;
}

bool gpgpu_pools_free(struct gpgpu_pools *pools, uint64_t address) {
    pthread_mutex_lock(&pools->lock);
    struct piece *piece = gpgpu_piece_at(pools, address);
    bool is_freed = piece && piece->size && piece->pool->role != GRAPH_POOL;
    if (is_freed) {
        struct departure departure = {
            .pools = pools, .address = address, .moment.site = gpgpu_host_site(pools->observers)};
        give_up(&departure, piece);
        depart(&departure);
    }
    pthread_mutex_unlock(&pools->lock);
    return is_freed;
}

// Allocating

// Lets queued frees pay for up to `size` bytes: those of one stream, or with `stream_id` 0 of any.
static uint64_t draw(struct pool *pool, uint64_t size, uint64_t stream_id) {
    uint64_t drawn = 0;
    unsigned passed = 0;
    for (struct departure *departure = LIST_FIRST(&pool->departures), *next;
         departure && drawn < size && passed < MOST_SEARCHED; departure = next) {
        next = LIST_NEXT(departure, link);
        if (stream_id && departure->moment.stream != stream_id) {
            passed++;
            continue;
        }
        uint64_t part = gpgpu_min(departure->credit, size - drawn);
        drawn += part;
        departure->credit -= part;
        if (!departure->credit) unlist(departure);
    }
    pool->needed -= drawn;
    return drawn;
}

static bool pay(struct gpgpu_pools *pools, struct pool *pool, uint64_t cost, uint64_t stream_id) {
    uint64_t drawn = draw(pool, cost, stream_id);
    if (gpgpu_pools_need(pools, pool, cost)) return true;
    // A GPU would make the stream wait for those frees. Here the allocation lies elsewhere, so it need not.
    return pool->attributes[GPGPU_POOL_ADDS_DEPENDENCIES] && draw(pool, cost - drawn, 0) &&
           gpgpu_pools_need(pools, pool, cost);
}

static enum gpgpu_status allocate(struct gpgpu_pools *pools, struct pool *pool, uint64_t size,
                                  uint64_t stream_id, uint64_t *address) {
    if (pool->role == IMPORTED_POOL || pool->role == GRAPH_POOL) return GPGPU_INVALID_VALUE;
    if (size > LARGEST_SIZE || !pay(pools, pool, cost_of(pool, size), stream_id)) return GPGPU_OUT_OF_MEMORY;
    struct piece *piece = gpgpu_piece_reuse(pool, size, stream_id);
    if (!piece) {
        gpgpu_pieces_evict(pools, pool);
        piece = gpgpu_piece_create(pools, pool, size, pool->access, 0);
    }
    if (!piece) {
        pool->needed -= cost_of(pool, size);
        return GPGPU_NOT_READY;
    }
    piece->size = size;
    piece->id = gpgpu_allocator_next_id(pools->allocator);
    gpgpu_pools_count_use(pool, size);
    *address = piece->span.address;
    return GPGPU_OK;
}

// GPGPU_NOT_READY when the memory is there, but no addresses are.
static enum gpgpu_status try_to_allocate(struct gpgpu_context *context, uint64_t handle, uint64_t size,
                                         uint64_t stream_id, uint64_t *address) {
    struct pool *pool;
    enum gpgpu_status status = gpgpu_pools_acquire(context, handle, &pool);
    if (status) return status;
    status = allocate(context->pools, pool, size, stream_id, address);
    pthread_mutex_unlock(&context->pools->lock);
    return status;
}

static struct gpgpu_job *run_arrival(struct gpgpu_job *job) {
    struct arrival *arrival = (struct arrival *)job;
    gpgpu_allocator_tell(arrival->allocator, arrival->address, arrival->moment, false);
    return gpgpu_work_finish(&arrival->work);
}

static enum gpgpu_status queue_arrival(struct gpgpu_context *context, uint64_t stream, uint64_t address,
                                       struct gpgpu_moment moment) {
    struct arrival *arrival = gpgpu_work_create(sizeof *arrival, GPGPU_WORK_BRIEF, run_arrival);
    if (!arrival) return GPGPU_OUT_OF_MEMORY;
    arrival->allocator = context->allocator;
    arrival->address = address;
    arrival->moment = moment;
    return gpgpu_scheduler_submit(context->scheduler, stream, &arrival->work);
}

// A graph's node takes no memory from the pool, only its device and its peers.
static bool is_captured(struct gpgpu_context *context, uint64_t pool, uint64_t size, uint64_t stream,
                        uint64_t *address, enum gpgpu_status *status) {
    struct gpgpu_pool_properties properties;
    struct gpgpu_access access;
    if (!context->stream_captures || gpgpu_memory_pool_describe(context, pool, &properties, &access))
        return false;
    if (properties.kind != GPGPU_MEMORY_DEVICE) {
        *status = gpgpu_stream_capture_forbid(context, stream);
        return *status;
    }
    uint32_t peers = access.writers & ((1U << GPGPU_MOST_DEVICES) - 1) & ~(1U << properties.device);
    struct gpgpu_node node = {GPGPU_NODE_ALLOCATE, .allocation = {properties.device, peers, .size = size}};
    if (!gpgpu_stream_capture_takes(context, stream, &node, status)) return false;
    if (!*status) *address = node.allocation.address;
    return true;
}

enum gpgpu_status gpgpu_memory_allocate_in_stream(struct gpgpu_context *context, uint64_t pool, uint64_t size,
                                                  uint64_t stream, uint64_t *address) {
    struct gpgpu_stream_attributes attributes;
    enum gpgpu_status status = gpgpu_stream_attributes(context, stream, &attributes);
    if (!status && !size) *address = 0;
    if (status || !size) return status;
    if (!pool) status = gpgpu_memory_pool_find(context, GPGPU_MEMORY_DEVICE, attributes.device, true, &pool);
    if (status || is_captured(context, pool, size, stream, address, &status)) return status;
    if ((status = gpgpu_stream_capture_check_unsafe(context))) return status;

    gpgpu_guard_install(&context->guard);
    uint64_t start = 0;
    status = try_to_allocate(context, pool, size, attributes.id, &start);
    if (status == GPGPU_NOT_READY && !attributes.is_inner && !(status = gpgpu_context_synchronize(context)))
        status = try_to_allocate(context, pool, size, attributes.id, &start);
    if (status) return status == GPGPU_NOT_READY ? GPGPU_OUT_OF_MEMORY : status;
    if (context->observers.count)
        status = queue_arrival(context, stream, start, gpgpu_moment_in(context->pools, attributes, size));
    if (status)
        gpgpu_pools_free(context->pools, start);
    else
        *address = start;
    return status;
}

bool gpgpu_pools_describe(struct gpgpu_pools *pools, uint64_t address, struct gpgpu_allocation *allocation) {
    pthread_mutex_lock(&pools->lock);
    const struct piece *piece = gpgpu_piece_at(pools, allocation->address);
    if (piece && piece->size && piece->pool->role != GRAPH_POOL) {
        allocation->size = piece->size;
        allocation->id = piece->id;
    }
    bool is_allocated = piece && (piece->size || piece->pool->role == GRAPH_POOL);
    pthread_mutex_unlock(&pools->lock);
    return is_allocated && address - allocation->address < allocation->size;
}
