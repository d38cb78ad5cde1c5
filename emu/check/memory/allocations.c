#include "emu/check/memory/allocations.h"

#include <stdlib.h>
#include <string.h>

// An empty range still has its address to itself.
static uint64_t end_of(uint64_t address, uint64_t size) {
    return address + (size ? size : 1);
}

static size_t first_ending_after(const struct emu_objects *table, uint64_t address) {
    size_t low = 0, high = table->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (end_of(table->items[middle].start, table->items[middle].size) > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

// Leaves `room` places where the ranges that overlap were, and returns the first.
static size_t replace(struct emu_objects *table, uint64_t address, uint64_t size, size_t room) {
    size_t first = first_ending_after(table, address), end = first;
    while (end < table->count && table->items[end].start < end_of(address, size))
        end++;
    if (end != first + room)
        memmove(table->items + first + room, table->items + end, (table->count - end) * sizeof *table->items);
    table->count = table->count - (end - first) + room;
    return first;
}

void emu_allocations_clear(struct emu_objects *table) {
    free(table->items);
    *table = (struct emu_objects){0};
}

bool emu_allocations_add(struct emu_objects *table, struct emu_object object) {
    if (!emu_objects_make_room(table)) return false;
    table->items[replace(table, object.start, object.size, 1)] = object;
    return true;
}

void emu_allocations_forget(struct emu_objects *table, uint64_t address, uint64_t size) {
    replace(table, address, size, 0);
}

struct emu_object *emu_allocations_find(const struct emu_objects *table, uint64_t address) {
    size_t index = first_ending_after(table, address);
    return index < table->count && table->items[index].start <= address ? &table->items[index] : NULL;
}
