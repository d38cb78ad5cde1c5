// The register file. A register holds one value for each lane of a gang, in the cheapest form that fits.
//
// Most address and loop arithmetic is the same in every lane, or linear in the thread's index. Such a value
// is kept as four terms, and costs one host operation however many warps share it. Its lanes are spread out
// only when an operation needs them.
#pragma once

#include "emu/run/mask.h"

#include <string.h>

// terms[0] + terms[1] * x + terms[2] * y + terms[3] * z, modulo the register's width. x, y and z are a lane's
// thread index, counted from the least in its gang.
typedef uint64_t emu_terms __attribute__((vector_size(32), aligned(32)));

// All zero is a valid register, whose lanes are 0.
enum emu_form {
    EMU_UNSPREAD = (1 << EMU_GANG_WARPS) - 1, // a bit for each warp whose lanes are not filled in
    EMU_AFFINE = 1 << 8,                      // the terms hold the value
    EMU_UNIFORM = 1 << 9,                     // affine with only a first term; one row serves every warp
    EMU_IS_WIDE = 1 << 10,
};

struct emu_register {
    union {
        emu_terms terms;
        emu_mask predicate; // all that a predicate register has
    };
    uint32_t form;
    // A uniform value lies in the last row, which is the last to be overwritten when an operation's result is
    // also its source. Both of these are 0 for any other value.
    uint32_t shared_row;         // its offset
    uint32_t ignore_warp;        // all ones
    _Alignas(64) uint8_t rows[]; // 32 lanes for each warp
};

static inline uint32_t emu_register_bytes(enum emu_class class, unsigned warps) {
    if (class == EMU_PREDICATE) return sizeof(struct emu_register);
    return sizeof(struct emu_register) + warps * EMU_WARP_SIZE * (class == EMU_WIDE ? 8U : 4U);
}

// Where the lanes of a source are. Fetched once, ahead of the loop over warps.
struct emu_rows {
    const uint8_t *first;
    uint32_t ignore_warp;
};

EMU_INLINE struct emu_rows emu_rows(const struct emu_register *source) {
    return (struct emu_rows){source->rows + source->shared_row, source->ignore_warp};
}

EMU_INLINE const void *emu_row(struct emu_rows rows, uint32_t warp, uint32_t size) {
    return __builtin_assume_aligned(rows.first + (warp * EMU_WARP_SIZE * size & ~rows.ignore_warp), 64);
}

EMU_INLINE void *emu_result_row(struct emu_register *result, uint32_t warp, uint32_t size) {
    return __builtin_assume_aligned(result->rows + (size_t)warp * EMU_WARP_SIZE * size, 64);
}

EMU_INLINE uint64_t emu_row_lane(const void *row, size_t lane, uint32_t size) {
    return size == 8 ? ((const uint64_t *)row)[lane] : ((const uint32_t *)row)[lane];
}

EMU_INLINE void emu_set_row_lane(void *row, size_t lane, uint32_t size, uint64_t bits) {
    if (size == 8)
        ((uint64_t *)row)[lane] = bits;
    else
        ((uint32_t *)row)[lane] = (uint32_t)bits;
}

EMU_INLINE void emu_set_form(struct emu_register *result, uint32_t form, uint32_t size) {
    result->form = form | (size == 8 ? EMU_IS_WIDE : 0U);
    result->shared_row = 0;
    result->ignore_warp = 0;
}

// Says that the rows, now written, hold the value.
EMU_INLINE void emu_set_lanes(struct emu_register *result, uint32_t size) {
    emu_set_form(result, 0, size);
}

EMU_INLINE void emu_set_affine(struct emu_register *result, uint32_t size, emu_terms terms) {
    result->terms = terms;
    emu_set_form(result, EMU_AFFINE | EMU_UNSPREAD, size);
}

EMU_INLINE void emu_set_uniform(struct emu_register *result, uint32_t last_warp, uint32_t size,
                                uint64_t bits) {
    result->terms = (emu_terms){bits};
    emu_set_form(result, EMU_AFFINE | EMU_UNIFORM, size);
    result->shared_row = last_warp * EMU_WARP_SIZE * size;
    result->ignore_warp = UINT32_MAX;
    void *row = emu_result_row(result, last_warp, size);
    for (uint32_t lane = 0; lane < EMU_WARP_SIZE; lane++)
        emu_set_row_lane(row, lane, size, bits);
}
