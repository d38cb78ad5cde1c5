// Keeps the memory of finished blocks for the next launch. The C library would give it back to the kernel,
// and the page faults that followed would cost more than a small launch does.
//
// The caller owns a recycler, which any number of threads and launches may share.
#pragma once

#include <stddef.h>

struct emu_recycler;

// NULL when the host has no memory.
struct emu_recycler *emu_recycler_create(void);
void emu_recycler_destroy(struct emu_recycler *recycler);

// Zeroed memory, aligned to a cache line; NULL when the host has none. The recycler may be NULL.
void *emu_recycler_take(struct emu_recycler *recycler, size_t size);
void emu_recycler_give(struct emu_recycler *recycler, void *memory);
