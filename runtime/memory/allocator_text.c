// How messages name an address.
#include "runtime/memory/allocator_parts.h"

#include <inttypes.h>
#include <string.h>

static uint64_t distance(const struct gpgpu_allocation *allocation, uint64_t address) {
    if (holds(allocation, address)) return 0;
    return address < allocation->address ? allocation->address - address
                                         : address - (allocation->address + allocation->size - 1);
}

static const struct block *nearest_block(struct gpgpu_allocator *allocator, uint64_t address) {
    const struct block *best = NULL;
    for (const struct area *area = allocator->areas; area != allocator->areas + AREA_COUNT; area++) {
        const struct block *sides[] = {as_block(gpgpu_spans_before(&area->blocks, address)),
                                       as_block(gpgpu_spans_after(&area->blocks, address))};
        for (int side = 0; side < 2; side++)
            if (sides[side] &&
                (!best || distance(&sides[side]->allocation, address) < distance(&best->allocation, address)))
                best = sides[side];
    }
    return best;
}

static const struct gpgpu_allocation *freed_at(const struct gpgpu_allocator *allocator, uint64_t address) {
    for (unsigned age = 1; age <= REMEMBERED_FREES; age++) {
        const struct gpgpu_allocation *freed =
            &allocator->freed[(allocator->free_count - age) % REMEMBERED_FREES];
        if (holds(freed, address)) return freed;
    }
    return NULL;
}

const char *gpgpu_memory_kind_name(enum gpgpu_memory_kind kind) {
    switch (kind) {
    case GPGPU_MEMORY_DEVICE: return "device";
    case GPGPU_MEMORY_MANAGED: return "managed";
    case GPGPU_MEMORY_PINNED: return "pinned";
    default: return "registered";
    }
}

static void relate(char *text, uint64_t address, const struct gpgpu_allocation *allocation,
                   const char *note) {
    uint64_t offset = address - allocation->address;
    const char *relation = "into";
    if (address < allocation->address) {
        relation = "before";
        offset = -offset;
    } else if (offset >= allocation->size) {
        relation = "past the end of";
        offset -= allocation->size;
    }
    snprintf(text, GPGPU_DESCRIPTION_SIZE,
             "0x%" PRIx64 " is %" PRIu64 " bytes %s the %" PRIu64 "-byte %s allocation at 0x%" PRIx64
             "%s%.150s%s",
             address, offset, relation, allocation->size, gpgpu_memory_kind_name(allocation->kind),
             allocation->address, note ? " (" : "", note ? note : "", note ? ")" : "");
}

static const char *note_on(const struct block *block) {
    struct gpgpu_access access = block->allocation.access;
    switch (block->allocation.origin) {
    case GPGPU_FROM_POOL: return "from a memory pool or a graph";
    case GPGPU_FROM_PROCESS: return "another process's";
    case GPGPU_FROM_MAPPING:
        if (!access.readers) return "a mapping that cuMemSetAccess has given no access to";
        return access.writers ? "a mapping, open only to those that cuMemSetAccess names"
                              : "a read-only mapping";
    default: return block->purpose;
    }
}

static void relate_to_block(const struct gpgpu_allocator *allocator, char *text, uint64_t address,
                            const struct block *block) {
    relate(text, address, &block->allocation, note_on(block));
    if (allocator->device_count == 1 || block->range.locks != gpgpu_owned_by(block->allocation.device))
        return;
    size_t length = strlen(text);
    snprintf(text + length, GPGPU_DESCRIPTION_SIZE - length,
             " on device %u, which other devices reach only with peer access", block->allocation.device);
}

static void describe(struct gpgpu_allocator *allocator, uint64_t address, char *text) {
    const struct block *nearest = nearest_block(allocator, address);
    const struct gpgpu_allocation *freed = block_at(allocator, address) ? NULL : freed_at(allocator, address);
    if (freed)
        relate(text, address, freed, "already freed");
    else if (nearest && distance(&nearest->allocation, address) <= allocator->host.capacity * SPARE_ADDRESSES)
        relate_to_block(allocator, text, address, nearest);
    else
        snprintf(text, GPGPU_DESCRIPTION_SIZE, "0x%" PRIx64 " is far from every allocation: %s", address,
                 address < (1U << 20) ? "it looks like a null pointer"
                                      : "it may be ordinary host memory, or a pointer that was never set");
}

void gpgpu_allocator_describe(struct gpgpu_allocator *allocator, uint64_t address,
                              char text[GPGPU_DESCRIPTION_SIZE]) {
    pthread_mutex_lock(&allocator->lock);
    describe(allocator, address, text);
    pthread_mutex_unlock(&allocator->lock);
}

bool gpgpu_allocator_describe_hidden(struct gpgpu_allocator *allocator, uint64_t address,
                                     char text[GPGPU_DESCRIPTION_SIZE]) {
    // A region never changes its place once it is reserved.
    if (allocator->host_access || !(gpgpu_region_holds(&allocator->areas[DEVICE_AREA].region, address) ||
                                    gpgpu_region_holds(&allocator->areas[VIRTUAL_AREA].region, address)))
        return false;
    if (pthread_mutex_trylock(&allocator->lock) != 0) {
        snprintf(text, GPGPU_DESCRIPTION_SIZE, "0x%" PRIx64 " is a device address", address);
        return true;
    }
    describe(allocator, address, text);
    pthread_mutex_unlock(&allocator->lock);
    return true;
}
