// What the files that implement pools.h share. All of it is under the pools' lock.
//
// A pool keeps two books. Its figures say what a GPU would need, and count against the device's memory. Its
// pieces are the allocator's blocks, which cost only the pages that are touched. So an allocation can be paid
// for with frees that are still queued, even when it fits in none of their pieces.
#pragma once

#include "runtime/handles.h"
#include "runtime/memory/allocator.h"
#include "runtime/memory/pools.h"
#include "runtime/spans.h"
#include "runtime/stream.h"

#include <sys/queue.h>

struct piece {
    struct gpgpu_span span; // its size is the most that the piece can hold
    struct pool *pool;
    uint64_t size, id;        // of the allocation that the program has there; the size is 0 while it has none
    unsigned holds;           // that allocation, queued work, and a graph's references
    struct gpgpu_span extent; // in a shareable pool's file

    // While it can be used again: at once if nothing holds it, and else only by the stream that frees it.
    bool is_spare;
    uint64_t stream_id;
    TAILQ_ENTRY(piece) link;

    bool is_claimed; // see gpgpu_graph_memory_is_claimed
};

enum pool_role { DEFAULT_POOL, CREATED_POOL, IMPORTED_POOL, GRAPH_POOL };

struct pool {
    uint64_t handle; // 0 once it is destroyed: it then goes with its last piece
    enum pool_role role;
    struct gpgpu_pool_properties properties;
    struct gpgpu_access access;
    uint64_t attributes[GPGPU_POOL_ATTRIBUTE_COUNT];
    uint64_t needed;  // by the allocations, and by the queued frees that none has drawn on yet
    uint64_t claimed; // by graphs' launches, which may not have run yet

    size_t piece_count, idle_count;
    uint64_t idle_size;                // of the pieces that nothing holds
    TAILQ_HEAD(spares, piece) spares;  // the latest first
    LIST_HEAD(, departure) departures; // the queued frees that can be drawn on, the latest first

    struct gpgpu_shared_file file; // if it is shareable
    struct gpgpu_spans extents;
    bool was_exported;
};

// The pools of one place: a device or the host, for ordinary or for managed memory.
struct pool_slot {
    uint64_t default_pool, current_pool; // 0 until they are needed
};

struct gpgpu_pools {
    pthread_mutex_t lock;
    struct gpgpu_allocator *allocator;
    struct gpgpu_observers *observers;
    struct gpgpu_handles handles;
    struct gpgpu_spans pieces;
    struct pool_slot slots[2][GPGPU_HOST + 1];
    uint64_t graph_pools[GPGPU_MOST_DEVICES];
    atomic_bool may_have_surplus; // so the next wait is to trim the pools
};

// NULL when the host has no memory.
struct pool *gpgpu_pools_add(struct gpgpu_pools *pools, enum pool_role role,
                             struct gpgpu_pool_properties properties);
// Adds one for the program, and takes the lock itself. It takes over the file, even if it fails.
enum gpgpu_status gpgpu_pools_open(struct gpgpu_pools *pools, enum pool_role role,
                                   struct gpgpu_pool_properties properties, struct gpgpu_shared_file file,
                                   uint64_t *handle);
// Locks the pools, unless it fails.
enum gpgpu_status gpgpu_pools_acquire(struct gpgpu_context *context, uint64_t handle, struct pool **pool);

// Adds to what the pool needs, if there is memory for that.
bool gpgpu_pools_need(struct gpgpu_pools *pools, struct pool *pool, uint64_t size);
// Reserves what has been claimed, if there is memory for that.
void gpgpu_pools_cover_claims(struct gpgpu_pools *pools, struct pool *pool);
void gpgpu_pools_count_use(struct pool *pool, uint64_t size);
// After the pool has come to need less. It may be gone afterwards.
void gpgpu_pools_relax(struct gpgpu_pools *pools, struct pool *pool);

// The piece that starts at the address, or NULL.
struct piece *gpgpu_piece_at(const struct gpgpu_pools *pools, uint64_t address);
// A piece with one hold, or NULL. `offset` is its place in an imported pool's file.
struct piece *gpgpu_piece_create(struct gpgpu_pools *pools, struct pool *pool, uint64_t size,
                                 struct gpgpu_access access, uint64_t offset);
// A spare piece for work in this stream, with one more hold, or NULL.
struct piece *gpgpu_piece_reuse(struct pool *pool, uint64_t size, uint64_t stream_id);
void gpgpu_piece_offer(struct piece *piece, uint64_t stream_id);
// Drops a hold. The piece and its pool may be gone afterwards.
void gpgpu_piece_release(struct gpgpu_pools *pools, struct piece *piece);
void gpgpu_piece_remove(struct gpgpu_pools *pools, struct piece *piece);
// Removes the oldest idle pieces that the pool has not reserved the memory for.
void gpgpu_pieces_evict(struct gpgpu_pools *pools, struct pool *pool);

struct gpgpu_moment gpgpu_moment_in(const struct gpgpu_pools *pools, struct gpgpu_stream_attributes stream,
                                    uint64_t size);
