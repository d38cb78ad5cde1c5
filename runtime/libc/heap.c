#include "runtime/libc/heap.h"

#include "runtime/arithmetic.h"

#include <stdlib.h>

enum {
    GRAIN = 16,
    SPARE_FACTOR = 8,
    LEAST_SPARE = 16 << 20,
    MOST_SPARE = 1 << 30,
    // A moved block has as much again free on each side, within these bounds.
    NARROWEST_MARGIN = 64,
    WIDEST_MARGIN = 64 << 10,
};

struct block {
    struct gpgpu_span span;
    uint64_t size; // as it was asked for
    bool is_moved;
};

struct move {
    struct gpgpu_span span;
    struct block *block;
};

uint64_t gpgpu_heap_spare_size(uint64_t size) {
    return gpgpu_min(gpgpu_max(size * SPARE_FACTOR, LEAST_SPARE), MOST_SPARE);
}

void gpgpu_heap_open(struct gpgpu_heap *heap, uint64_t address, uint64_t size, uint64_t spare_size) {
    pthread_mutex_lock(&heap->lock);
    heap->address = address;
    heap->size = size;
    heap->spare_size = spare_size;
    pthread_mutex_unlock(&heap->lock);
}

bool gpgpu_heap_is_open(struct gpgpu_heap *heap) {
    pthread_mutex_lock(&heap->lock);
    bool open = heap->address != 0;
    pthread_mutex_unlock(&heap->lock);
    return open;
}

uint64_t gpgpu_heap_close(struct gpgpu_heap *heap) {
    pthread_mutex_lock(&heap->lock);
    gpgpu_spans_free(&heap->blocks);
    gpgpu_spans_free(&heap->moved);
    gpgpu_quarantine_clear(&heap->quarantine);
    uint64_t address = heap->address;
    heap->address = heap->size = heap->spare_size = 0;
    pthread_mutex_unlock(&heap->lock);
    return address;
}

// Returns where the block is then.
static uint64_t try_to_move(struct gpgpu_heap *heap, struct block *block, uint64_t alignment) {
    uint64_t low = heap->address + heap->size, size = block->span.size, address;
    struct gpgpu_placing placing = {low, low + heap->spare_size, size, alignment,
                                    gpgpu_min(gpgpu_max(size, NARROWEST_MARGIN), WIDEST_MARGIN)};
    struct move *move = malloc(sizeof *move);
    if (!move || !gpgpu_quarantine_place(&heap->quarantine, placing, &address)) {
        free(move);
        return block->span.address;
    }
    *move = (struct move){{.address = address, .size = size}, block};
    gpgpu_spans_insert(&heap->moved, &move->span);
    block->is_moved = true;
    return address;
}

static uint64_t place(struct gpgpu_heap *heap, uint64_t size, uint64_t alignment) {
    if (size > heap->size || alignment > heap->size) return 0;
    uint64_t rounded = gpgpu_round_up(gpgpu_max(size, 1), GRAIN), room;
    if (!gpgpu_spans_find_room(&heap->blocks, heap->address, heap->address + heap->size,
                               rounded + alignment - GRAIN, &room))
        return 0;
    struct block *block = malloc(sizeof *block);
    if (!block) return 0;
    *block = (struct block){{.address = gpgpu_round_up(room, alignment), .size = rounded}, .size = size};
    gpgpu_spans_insert(&heap->blocks, &block->span);
    return heap->spare_size ? try_to_move(heap, block, alignment) : block->span.address;
}

uint64_t gpgpu_heap_allocate(struct gpgpu_heap *heap, uint64_t size, uint64_t alignment) {
    if (!alignment || (alignment & (alignment - 1))) return 0;
    pthread_mutex_lock(&heap->lock);
    uint64_t address = place(heap, size, gpgpu_max(alignment, GRAIN));
    pthread_mutex_unlock(&heap->lock);
    return address;
}

// Finds the block that malloc gave this address for, and undoes any move.
static struct block *take_back(struct gpgpu_heap *heap, uint64_t address) {
    struct block *block = (struct block *)gpgpu_spans_at(&heap->blocks, address);
    if (block) return block->is_moved ? NULL : block;
    struct move *move = (struct move *)gpgpu_spans_at(&heap->moved, address);
    if (!move) return NULL;
    block = move->block;
    gpgpu_spans_remove(&heap->moved, &move->span);
    gpgpu_quarantine_hold(&heap->quarantine, address);
    free(move);
    return block;
}

bool gpgpu_heap_free(struct gpgpu_heap *heap, uint64_t address, uint64_t *size) {
    pthread_mutex_lock(&heap->lock);
    struct block *block = take_back(heap, address);
    if (block) gpgpu_spans_remove(&heap->blocks, &block->span);
    pthread_mutex_unlock(&heap->lock);
    if (!block) return false;
    if (size) *size = block->size;
    free(block);
    return true;
}

bool gpgpu_heap_restore(struct gpgpu_heap *heap, uint64_t address, uint64_t size) {
    struct block *block = malloc(sizeof *block);
    if (!block) return false;
    *block = (struct block){{.address = address, .size = size}, .size = size};
    pthread_mutex_lock(&heap->lock);
    gpgpu_spans_insert(&heap->blocks, &block->span);
    pthread_mutex_unlock(&heap->lock);
    return true;
}
