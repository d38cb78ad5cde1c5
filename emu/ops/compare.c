#include "emu/ops/lanewise.h"

// A rule compares affine values for the whole gang at once. It returns whether it could.
#define DECISION(name) \
    EMU_INLINE bool name(const struct emu_gang *gang, struct emu_sources in, uint32_t size, emu_mask *holds)

typedef int32_t signed_words __attribute__((vector_size(sizeof(emu_mask))));

// The gang's first `count` lanes.
EMU_INLINE emu_mask first_lanes(uint64_t count) {
    signed_words left =
        (int32_t)LEAST(count, EMU_GANG_LANES) - (signed_words){0, 1, 2, 3, 4, 5, 6, 7} * EMU_WARP_SIZE;
    emu_mask partial = ~(~(emu_mask){0} << ((emu_mask)left & (EMU_WARP_SIZE - 1)));
    return (partial | (emu_mask)(left >= EMU_WARP_SIZE)) & (emu_mask)(left > 0);
}

// Whether `value` is one more in each lane than in the last, and `other` is uniform.
EMU_INLINE bool counts_lanes(const struct emu_gang *gang, const struct emu_register *value,
                             const struct emu_register *other) {
    return gang->shape.is_line && (uint32_t)value->terms[1] == 1 && other->form & EMU_UNIFORM;
}

EMU_INLINE bool decide_order(const struct emu_gang *gang, struct emu_sources in, uint32_t size,
                             bool is_signed, emu_mask *holds) {
    struct emu_bounds a, b;
    if (!emu_bounds(gang, in.a, size, is_signed, &a) || !emu_bounds(gang, in.b, size, is_signed, &b))
        return false;
    if (a.greatest < b.least || a.least >= b.greatest)
        *holds = (emu_mask){0} - (a.greatest < b.least);
    else if (counts_lanes(gang, in.a, in.b))
        *holds = first_lanes((uint64_t)(b.least - a.least));
    else if (counts_lanes(gang, in.b, in.a))
        *holds = ~first_lanes((uint64_t)(a.least - b.least) + 1);
    else
        return false;
    return true;
}

DECISION(undecided) {
    (void)gang, (void)in, (void)size, (void)holds;
    return false;
}

DECISION(decide_less) {
    return decide_order(gang, in, size, true, holds);
}

DECISION(decide_below) {
    return decide_order(gang, in, size, false, holds);
}

DECISION(decide_equal) {
    struct emu_bounds a, b;
    if (!emu_bounds(gang, in.a, size, true, &a) || !emu_bounds(gang, in.b, size, true, &b)) return false;
    if (a.greatest < b.least || b.greatest < a.least) return true;
    if (!counts_lanes(gang, in.a, in.b)) return false;
    uint32_t lane = (uint32_t)(b.least - a.least);
    *holds = emu_mask_of_warp(lane / EMU_WARP_SIZE, 1U << lane % EMU_WARP_SIZE);
    return true;
}

#define EMU_COMPARISON(name, rule, T, meaning)                                                               \
    EMU_MEANING(name, s32, T, T, none, -(s32)(meaning))                                                      \
    EMU_HANDLER(name) {                                                                                      \
        struct emu_sources in = emu_sources(gang, op, 2);                                                    \
        emu_mask holds = {0};                                                                                \
        if (in.all_forms & EMU_UNIFORM) {                                                                    \
            holds += name##_of((T##_bits)in.a->terms[0], (T##_bits)in.b->terms[0], 0);                       \
        } else if (!(in.all_forms & EMU_AFFINE) || !rule(gang, in, sizeof(T##_bits), &holds)) {              \
            if (emu_is_unspread(gang, in.any_form)) return emu_spread_and_retry(gang, op, 0, 2);             \
            struct emu_rows a_rows = emu_rows(in.a), b_rows = emu_rows(in.b);                                \
            EMU_EACH_BIT (warp, gang->warps) {                                                               \
                const T##_bits *a = emu_row(a_rows, warp, sizeof *a), *b = emu_row(b_rows, warp, sizeof *b); \
                _Alignas(32) int32_t flags[EMU_WARP_SIZE];                                                   \
                EMU_EACH_LANE (lane, EMU_WARP_SIZE)                                                          \
                    flags[lane] = (int32_t)name##_of(a[lane], b[lane], 0);                                   \
                holds |= emu_mask_of_warp(warp, emu_pack_lanes(flags));                                      \
            }                                                                                                \
        }                                                                                                    \
        emu_write_predicate(gang, op, holds ^ (uint32_t)op->argument.number);                                \
        return op + 1;                                                                                       \
    }

#include "emu/ops/compare.def"

#define PREDICATE_HANDLER(name, meaning)        \
    EMU_HANDLER(name) {                         \
        emu_write_predicate(gang, op, meaning); \
        return op + 1;                          \
    }
#define SOURCE(index) emu_source(gang, op, index)->predicate

PREDICATE_HANDLER(and_predicate, SOURCE(0) & SOURCE(1))
PREDICATE_HANDLER(or_predicate, SOURCE(0) | SOURCE(1))
PREDICATE_HANDLER(xor_predicate, SOURCE(0) ^ SOURCE(1))
PREDICATE_HANDLER(not_predicate, ~SOURCE(0))
