// A list of objects. It starts as all zeros, and its holder frees the items.
#pragma once

#include "emu/check/memory/object.h"

struct emu_objects {
    struct emu_object *items;
    size_t count, capacity;
};

// Makes room for one more. False when the host has no memory.
bool emu_objects_make_room(struct emu_objects *objects);
// The one that holds the address, or else the nearest.
struct emu_object emu_objects_nearest(const struct emu_objects *objects, uint64_t address);
