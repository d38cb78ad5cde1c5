// The heap behind malloc in kernels. Its records are in host memory, where no kernel can damage them.
//
// The caller owns the heap and the device memory that it hands out. Safe from any thread.
#pragma once

#include "runtime/memory/quarantine.h"

#include <pthread.h>

struct gpgpu_heap {
    pthread_mutex_t lock;
    uint64_t address, size; // 0 while it is closed
    struct gpgpu_spans blocks;

    // Under the checkers, spare addresses follow the heap's own. A block still takes its usual place, so that
    // malloc fails exactly when it would in a plain run, but moves to a spare one while there is room.
    uint64_t spare_size;
    struct gpgpu_spans moved;
    struct gpgpu_quarantine quarantine;
};

// How many spare bytes the checkers want for a heap of this size.
uint64_t gpgpu_heap_spare_size(uint64_t size);

void gpgpu_heap_open(struct gpgpu_heap *heap, uint64_t address, uint64_t size, uint64_t spare_size);
bool gpgpu_heap_is_open(struct gpgpu_heap *heap);
// Forgets every block. Returns the address that it was opened with, or 0.
uint64_t gpgpu_heap_close(struct gpgpu_heap *heap);

// Aligned to at least 16 bytes. 0 when there is no room, or the alignment is not a power of two.
uint64_t gpgpu_heap_allocate(struct gpgpu_heap *heap, uint64_t size, uint64_t alignment);
// False unless a block starts at `address`. Gives the size that it was asked for with, unless `size` is NULL.
bool gpgpu_heap_free(struct gpgpu_heap *heap, uint64_t address, uint64_t *size);

// Takes a block that is free, as another process had it. False when the host has no memory.
bool gpgpu_heap_restore(struct gpgpu_heap *heap, uint64_t address, uint64_t size);
