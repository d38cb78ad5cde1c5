// Memory that comes and goes in stream order: pools, and the allocation nodes of graphs.
//
// The context owns both, and they outlast a reset. No call here waits for the device, but an allocation that
// can be met in no other way.
#pragma once

#include "runtime/memory.h"

// Graphs. A node's address is fixed when the node is made, and can be found from then on, so that other nodes
// can be checked against it. The memory is allocated and freed there any number of times.

// `peers` has a bit for each other device that may use the memory. The caller gets one reference.
enum gpgpu_status gpgpu_graph_memory_reserve(struct gpgpu_context *context, unsigned device, uint64_t size,
                                             uint32_t peers, uint64_t *address);
// False unless the address came from gpgpu_graph_memory_reserve, and is still in use.
bool gpgpu_graph_memory_retain(struct gpgpu_context *context, uint64_t address);
// The address goes once it has no reference and no claim, and is not allocated.
void gpgpu_graph_memory_release(struct gpgpu_context *context, uint64_t address);

// What the two kinds of node do: these queue work in a stream, which may be an inner one. Allocating what is
// allocated frees it first, and freeing what is free does nothing.
enum gpgpu_status gpgpu_graph_memory_allocate(struct gpgpu_context *context, uint64_t address,
                                              uint64_t stream);
enum gpgpu_status gpgpu_graph_memory_free(struct gpgpu_context *context, uint64_t address, uint64_t stream);

// A claim is the host's view, which runs ahead of the streams. Launching a graph claims what it will leave
// allocated, and drops the claim on what it will free. The program can free only what is claimed, which drops
// the claim too.
bool gpgpu_graph_memory_is_claimed(struct gpgpu_context *context, uint64_t address);
void gpgpu_graph_memory_set_claimed(struct gpgpu_context *context, uint64_t address, bool is_claimed);

// The pool that counts a device's graph memory, for gpgpu_memory_pool_get, _set and _trim.
enum gpgpu_status gpgpu_graph_memory_pool(struct gpgpu_context *context, unsigned device, uint64_t *pool);

// Allocating and freeing

// With `pool` 0 it is the current pool of the stream's device. A size of 0 gives the address 0.
enum gpgpu_status gpgpu_memory_allocate_in_stream(struct gpgpu_context *context, uint64_t pool, uint64_t size,
                                                  uint64_t stream, uint64_t *address);
// Takes ordinary device memory too. The address 0 frees nothing.
enum gpgpu_status gpgpu_memory_free_in_stream(struct gpgpu_context *context, uint64_t address,
                                              uint64_t stream);

// Pools. A number that is not a pool's handle is GPGPU_INVALID_VALUE.

struct gpgpu_pool_properties {
    enum gpgpu_memory_kind kind; // pinned just when it is the host's and not managed
    unsigned device;             // or GPGPU_HOST
    bool is_shareable;
    uint64_t limit; // of its size, or 0
};

enum gpgpu_status gpgpu_memory_pool_create(struct gpgpu_context *context,
                                           struct gpgpu_pool_properties properties, uint64_t *pool);
// Returns at once. Its allocations stay good until they are freed.
enum gpgpu_status gpgpu_memory_pool_destroy(struct gpgpu_context *context, uint64_t pool);
enum gpgpu_status gpgpu_memory_pool_describe(struct gpgpu_context *context, uint64_t pool,
                                             struct gpgpu_pool_properties *properties,
                                             struct gpgpu_access *access);
// Holds for the allocations that the pool has made too.
enum gpgpu_status gpgpu_memory_pool_grant(struct gpgpu_context *context, uint64_t pool,
                                          struct gpgpu_grant grant);

// The default or the current pool of a kind and a place.
enum gpgpu_status gpgpu_memory_pool_find(struct gpgpu_context *context, enum gpgpu_memory_kind kind,
                                         unsigned device, bool current, uint64_t *pool);
enum gpgpu_status gpgpu_memory_pool_make_current(struct gpgpu_context *context, enum gpgpu_memory_kind kind,
                                                 unsigned device, uint64_t pool);

enum gpgpu_pool_attribute {
    GPGPU_POOL_FOLLOWS_EVENTS,
    GPGPU_POOL_IS_OPPORTUNISTIC,
    GPGPU_POOL_ADDS_DEPENDENCIES,
    GPGPU_POOL_RELEASE_THRESHOLD, // a wait for the device trims the pool to this
    GPGPU_POOL_RESERVED,          // cannot be set
    GPGPU_POOL_MOST_RESERVED,     // can be set only to 0, which starts it afresh
    GPGPU_POOL_USED,              // likewise, these two
    GPGPU_POOL_MOST_USED,
    GPGPU_POOL_ATTRIBUTE_COUNT,
};

enum gpgpu_status gpgpu_memory_pool_get(struct gpgpu_context *context, uint64_t pool,
                                        enum gpgpu_pool_attribute attribute, uint64_t *value);
enum gpgpu_status gpgpu_memory_pool_set(struct gpgpu_context *context, uint64_t pool,
                                        enum gpgpu_pool_attribute attribute, uint64_t value);
// Gives back what the pool does not need, down to `kept` bytes.
enum gpgpu_status gpgpu_memory_pool_trim(struct gpgpu_context *context, uint64_t pool, uint64_t kept);

// Other processes. The descriptors are the caller's to close. An imported pool allocates nothing.

struct gpgpu_pool_pointer {
    uint64_t token, offset, size;
};

enum gpgpu_status gpgpu_memory_pool_export(struct gpgpu_context *context, uint64_t pool, int *descriptor);
enum gpgpu_status gpgpu_memory_pool_import(struct gpgpu_context *context, int descriptor, uint64_t *pool);
enum gpgpu_status gpgpu_memory_pool_export_pointer(struct gpgpu_context *context, uint64_t address,
                                                   struct gpgpu_pool_pointer *pointer);
// The address is freed like any other of a pool's, and only once however often it is imported.
enum gpgpu_status gpgpu_memory_pool_import_pointer(struct gpgpu_context *context, uint64_t pool,
                                                   struct gpgpu_pool_pointer pointer, uint64_t *address);
