// Lists the allocations for a capture, and brings them back for its replay.
#include "runtime/arithmetic.h"
#include "runtime/memory/allocator_parts.h"

#include <stdlib.h>
#include <string.h>

// Counts them, and stores them too unless `mappings` is NULL.
static size_t list_mappings(const struct gpgpu_allocator *allocator, struct gpgpu_mapping *mappings) {
    size_t count = 0;
    for (const struct area *area = allocator->areas; area != allocator->areas + AREA_COUNT; area++) {
        for (struct gpgpu_span *span = gpgpu_spans_after(&area->blocks, 0); span;
             span = gpgpu_spans_after(&area->blocks, span->address)) {
            const struct block *block = as_block(span);
            if (!block->is_published) continue;
            if (mappings)
                mappings[count] = (struct gpgpu_mapping){block->allocation, block->range.size,
                                                         block->range.host, .purpose = block->purpose};
            count++;
        }
    }
    return count;
}

static int compare_mappings(const void *a, const void *b) {
    const struct gpgpu_mapping *first = a, *second = b;
    return (first->allocation.address > second->allocation.address) -
           (first->allocation.address < second->allocation.address);
}

struct gpgpu_mapping *gpgpu_allocator_list(struct gpgpu_allocator *allocator, size_t *count) {
    pthread_mutex_lock(&allocator->lock);
    struct gpgpu_mapping *mappings = calloc(list_mappings(allocator, NULL) + 1, sizeof *mappings);
    *count = mappings ? list_mappings(allocator, mappings) : 0;
    pthread_mutex_unlock(&allocator->lock);
    if (mappings) qsort(mappings, *count, sizeof *mappings, compare_mappings);
    return mappings;
}

struct gpgpu_allocation *gpgpu_allocator_list_freed(struct gpgpu_allocator *allocator, size_t *count) {
    struct gpgpu_allocation *freed = calloc(REMEMBERED_FREES, sizeof *freed);
    pthread_mutex_lock(&allocator->lock);
    *count = freed ? gpgpu_min(allocator->free_count, REMEMBERED_FREES) : 0;
    for (size_t index = 0; index < *count; index++)
        freed[index] = allocator->freed[(allocator->free_count - *count + index) % REMEMBERED_FREES];
    pthread_mutex_unlock(&allocator->lock);
    return freed;
}

bool gpgpu_allocator_restore(struct gpgpu_allocator *allocator, const struct gpgpu_mapping *mapping) {
    const struct gpgpu_allocation *allocation = &mapping->allocation;
    bool is_heap = mapping->purpose && strcmp(mapping->purpose, GPGPU_HEAP_PURPOSE) == 0;
    struct block block = {
        .span = {.address = allocation->address, .size = mapping->reach},
        .allocation = *allocation,
        .range = {allocation->address, mapping->reach, mapping->host, .read_only = allocation->read_only},
        .purpose = mapping->purpose,
        .use = is_heap ? GPGPU_FOR_HEAP : GPGPU_FOR_BUFFER,
        .is_shared = mapping->is_alias,
    };
    pthread_mutex_lock(&allocator->lock);
    if (!allocator->last_id) allocator->is_restored = true;
    bool added =
        allocator->is_restored && gpgpu_allocator_add(allocator, &allocator->areas[REGISTERED_AREA], &block);
    pthread_mutex_unlock(&allocator->lock);
    return added;
}

void gpgpu_allocator_restore_freed(struct gpgpu_allocator *allocator, const struct gpgpu_allocation *freed) {
    pthread_mutex_lock(&allocator->lock);
    allocator->freed[allocator->free_count++ % REMEMBERED_FREES] = *freed;
    pthread_mutex_unlock(&allocator->lock);
}
