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
    EMU_IS_WIDE = 1 << 9,
    EMU_UNIFORM = INT32_MIN, // affine with only a first term; one row serves every warp
};

struct emu_register {
    union {
        emu_terms terms;
        emu_mask predicate; // all that a predicate register has
    };
    uint32_t form;
    // The offset of a uniform value's row, and otherwise 0. That row is the last, which is the last to be
    // overwritten when an operation's result is also its source.
    uint32_t shared_row;
    _Alignas(64) uint8_t rows[]; // 32 lanes for each warp
};

static inline uint32_t emu_register_bytes(enum emu_class class, unsigned warps) {
    if (class == EMU_PREDICATE) return sizeof(struct emu_register);
    return (uint32_t)sizeof(struct emu_register) + warps * EMU_WARP_SIZE * (class == EMU_WIDE ? 8U : 4U);
}

// Where the lanes of a source are. Fetched once, ahead of the loop over warps.
struct emu_rows {
    const uint8_t *first;
    size_t ignore_warp; // all ones for a uniform value
};

EMU_INLINE struct emu_rows emu_rows(const struct emu_register *source) {
    const uint8_t *first = source->rows + source->shared_row;
    __asm__("" : "+r"(first)); // or the compiler would add the parts again for each warp
    return (struct emu_rows){first, (size_t)((int32_t)source->form >> 31)};
}

EMU_INLINE const void *emu_row(struct emu_rows rows, size_t warp, uint32_t size) {
    return rows.first + (warp * EMU_WARP_SIZE * size & ~rows.ignore_warp);
}

EMU_INLINE void *emu_result_row(struct emu_register *result, size_t warp, uint32_t size) {
    return result->rows + warp * EMU_WARP_SIZE * size;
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

// A host vector full of one value.
EMU_INLINE emu_mask emu_repeat(uint64_t bits, uint32_t size) {
    return size == 8 ? (emu_mask)((emu_terms){0} + bits) : (emu_mask){0} + (uint32_t)bits;
}

EMU_INLINE void emu_set_form(struct emu_register *result, uint32_t form, uint32_t size) {
    result->form = form | (size == 8 ? EMU_IS_WIDE : 0U);
    result->shared_row = 0;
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
    void *row = emu_result_row(result, last_warp, size);
    for (unsigned part = 0; part < size; part++)
        ((emu_mask *)row)[part] = emu_repeat(bits, size);
}
