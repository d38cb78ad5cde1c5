// Ranges of global memory that do not overlap, by address. One that is freed stays until its bytes are
// reused.
//
// A table is a list that only these functions change. It starts as all zeros, and owns its memory.
#pragma once

#include "emu/check/memory/objects.h"

void emu_allocations_clear(struct emu_objects *table);
// Replaces all that it overlaps. False when the host has no memory.
bool emu_allocations_add(struct emu_objects *table, struct emu_object object);
void emu_allocations_forget(struct emu_objects *table, uint64_t address, uint64_t size);
// The one that holds the address, or is empty and starts there; else NULL. Valid until the table changes.
struct emu_object *emu_allocations_find(const struct emu_objects *table, uint64_t address);
