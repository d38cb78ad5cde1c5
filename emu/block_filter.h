// Chooses the blocks of a grid that run. A filter is a plain value, and suits any grid: what it names outside
// one is ignored.
#pragma once

#include "emu/shape.h"

#include <stdbool.h>

enum { EMU_MOST_BLOCK_RANGES = 128 };

// Both ends are included.
struct emu_block_range {
    bool linear; // block numbers from first[0] to last[0], rather than a box of x, y and z
    uint64_t first[3], last[3];
};

struct emu_block_filter {
    unsigned count;
    struct emu_block_range ranges[EMU_MOST_BLOCK_RANGES];
};

// The grid runs in clusters of the given shape, which divides it and is (1, 1, 1) for lone blocks. Clusters
// are numbered as blocks are, with x changing fastest. This is the lowest number, not below `from`, of one
// that holds a chosen block, or UINT64_MAX. Its cost does not depend on the size of the grid.
uint64_t emu_block_filter_next(const struct emu_block_filter *filter, struct emu_dim3 grid,
                               struct emu_dim3 cluster, uint64_t from);
