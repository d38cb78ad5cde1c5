#include "runtime/handles.h"

#include <stdlib.h>

// From the top, a handle is how often its slot has been used, the slot's index, and the table's kind.
enum { KIND_BITS = 5, USE_SHIFT = 32, MOST_SLOTS = 1 << (USE_SHIFT - KIND_BITS) };

struct gpgpu_handle_slot {
    void *object; // NULL when free
    uint32_t uses;
    uint32_t next_free;
};

static uint32_t index_of(uint64_t handle) {
    return (uint32_t)handle >> KIND_BITS;
}

static uint64_t handle_at(const struct gpgpu_handles *table, uint32_t index) {
    return (uint64_t)table->slots[index].uses << USE_SHIFT | index << KIND_BITS | table->kind;
}

static void add_free_slot(struct gpgpu_handles *table) {
    if (table->count == table->capacity) {
        uint32_t capacity = table->capacity ? table->capacity * 2 : 16;
        void *slots =
            capacity <= MOST_SLOTS ? reallocarray(table->slots, capacity, sizeof *table->slots) : NULL;
        if (!slots) return;
        table->slots = slots;
        table->capacity = capacity;
    }
    table->slots[table->count] = (struct gpgpu_handle_slot){0};
    table->first_free = ++table->count;
}

uint64_t gpgpu_handles_add(struct gpgpu_handles *table, void *object) {
    if (!table->first_free) add_free_slot(table);
    if (!table->first_free) return 0;
    uint32_t index = table->first_free - 1;
    struct gpgpu_handle_slot *slot = &table->slots[index];
    table->first_free = slot->next_free;
    slot->object = object;
    slot->uses++;
    return handle_at(table, index);
}

void *gpgpu_handles_find(const struct gpgpu_handles *table, uint64_t handle) {
    uint32_t index = index_of(handle);
    return index < table->count && handle_at(table, index) == handle ? table->slots[index].object : NULL;
}

void *gpgpu_handles_remove(struct gpgpu_handles *table, uint64_t handle) {
    void *object = gpgpu_handles_find(table, handle);
    if (!object) return NULL;
    struct gpgpu_handle_slot *slot = &table->slots[index_of(handle)];
    slot->object = NULL;
    if (slot->uses < INT32_MAX) {
        slot->next_free = table->first_free;
        table->first_free = index_of(handle) + 1;
    }
    return object;
}

uint64_t gpgpu_handle_as(uint64_t handle, enum gpgpu_handle_kind from, enum gpgpu_handle_kind to) {
    return handle % (1 << KIND_BITS) == from ? handle - from + to : 0;
}

uint64_t gpgpu_handles_next(const struct gpgpu_handles *table, uint64_t previous) {
    for (uint32_t index = previous ? index_of(previous) + 1 : 0; index < table->count; index++)
        if (table->slots[index].object) return handle_at(table, index);
    return 0;
}

void gpgpu_handles_free(struct gpgpu_handles *table) {
    free(table->slots);
    *table = (struct gpgpu_handles){.kind = table->kind};
}
