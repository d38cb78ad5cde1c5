#include "emu/check/memory/objects.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 16 };

bool emu_objects_make_room(struct emu_objects *objects) {
    if (objects->count < objects->capacity) return true;
    size_t capacity = objects->capacity ? 2 * objects->capacity : FIRST_CAPACITY;
    struct emu_object *items = realloc(objects->items, capacity * sizeof *items);
    if (!items) return false;
    objects->items = items;
    objects->capacity = capacity;
    return true;
}

struct emu_object emu_objects_nearest(const struct emu_objects *objects, uint64_t address) {
    struct emu_object nearest = {0};
    for (size_t index = 0; index < objects->count; index++)
        emu_keep_nearer(&nearest, objects->items[index], address);
    return nearest;
}
