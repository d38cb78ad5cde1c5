// Numbers that stand for objects, so that a stale or made-up one is noticed instead of followed.
//
// The caller owns the objects, and does any locking. A table starts zeroed but for its kind.
#pragma once

#include <stdint.h>

enum gpgpu_handle_kind {
    GPGPU_STREAM_HANDLE,
    GPGPU_EVENT_HANDLE,
    GPGPU_GRAPH_HANDLE,
    GPGPU_NODE_HANDLE,
    GPGPU_EXECUTABLE_HANDLE,
    GPGPU_CONDITION_HANDLE,
    GPGPU_USER_OBJECT_HANDLE,
    GPGPU_POOL_HANDLE,
    GPGPU_PHYSICAL_HANDLE,
    GPGPU_MODULE_HANDLE,
    GPGPU_KERNEL_HANDLE,
    GPGPU_LIBRARY_HANDLE,
    GPGPU_LIBRARY_KERNEL_HANDLE,
    GPGPU_LINK_HANDLE,
    GPGPU_ARRAY_HANDLE,
};

struct gpgpu_handles {
    enum gpgpu_handle_kind kind;
    struct gpgpu_handle_slot *slots;
    uint32_t count, capacity;
    uint32_t first_free; // an index plus 1, or 0
};

// 0 when the host has no memory.
uint64_t gpgpu_handles_add(struct gpgpu_handles *table, void *object);
// Both return the object, or NULL for a number that is not in the table.
void *gpgpu_handles_find(const struct gpgpu_handles *table, uint64_t handle);
void *gpgpu_handles_remove(struct gpgpu_handles *table, uint64_t handle);

// One object may go by handles of two kinds. This gives its other one; 0 if the handle is not of kind `from`.
uint64_t gpgpu_handle_as(uint64_t handle, enum gpgpu_handle_kind from, enum gpgpu_handle_kind to);

// Visits the table: the first handle after `previous`, which starts at 0 and may have been removed; else 0.
uint64_t gpgpu_handles_next(const struct gpgpu_handles *table, uint64_t previous);
void gpgpu_handles_free(struct gpgpu_handles *table);
