// What the matrix instructions share: how a warp's registers hold a matrix.
//
// A fragment is a grid of tiles. A tile has eight lines, which are rows or columns of the matrix. Lanes 4n to
// 4n + 3 hold line n, each a run of neighbouring elements. Eight whole lines are a band. That describes every
// layout in the manual but that of mma.m8n8k4.f16, and those that sm_80 uses for wmma.
#pragma once

#include "emu/lower/lowering.h"

enum { EMU_TILE_LINES = 8, EMU_LINE_LANES = 4, EMU_LONGEST_FRAGMENT = 8 };

enum emu_matrix { EMU_MATRIX_A, EMU_MATRIX_B, EMU_ACCUMULATOR };

struct emu_matrix_shape {
    unsigned m, n, k;
};

struct emu_fragment {
    enum ptx_type type;
    bool by_rows;          // whether its lines are rows
    unsigned run;          // the elements of a tile in each lane
    unsigned width;        // the registers that those take
    unsigned bands, depth; // depth is the count of tiles in a band
    unsigned woven;        // how many bands take turns, tile by tile, in the registers
};

// The instruction's shape, or zeros.
struct emu_matrix_shape emu_take_shape(struct emu_lowering *lowering);
struct emu_fragment emu_fragment_of(enum emu_matrix matrix, struct emu_matrix_shape shape,
                                    enum ptx_type type);
// The first of a tile's registers.
unsigned emu_tile_register(const struct emu_fragment *fragment, unsigned band, unsigned step);

static inline unsigned emu_fragment_registers(const struct emu_fragment *fragment) {
    return fragment->bands * fragment->depth * fragment->width;
}

// For .sync.aligned: waits for the rest of the warp, and faults unless all of it is then here.
void emu_gather_warp(struct emu_lowering *lowering);
void emu_read_fragment(struct emu_lowering *lowering, unsigned operand, emu_value *values, unsigned count);
// To the first operand. Where that has more than `count` registers, the values repeat.
void emu_write_fragment(struct emu_lowering *lowering, const emu_value *values, unsigned count);

// wmma.load and wmma.store.
void emu_lower_wmma_transfer(struct emu_lowering *lowering, bool is_store);
// ldmatrix and stmatrix.
void emu_lower_tile_transfer(struct emu_lowering *lowering, bool is_store);
