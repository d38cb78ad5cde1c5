#include "emu/ops/lanewise.h"

// A rule compares affine values by their bounds, which settles most guards for the whole gang at once.
#define DECISION(name) \
    EMU_INLINE enum emu_verdict name(const struct emu_gang *gang, struct emu_sources in, uint32_t size)

DECISION(undecided) {
    (void)gang, (void)in, (void)size;
    return EMU_VARIES;
}

DECISION(decide_less) {
    return emu_is_less(gang, in.a, in.b, size, true);
}

DECISION(decide_below) {
    return emu_is_less(gang, in.a, in.b, size, false);
}

DECISION(decide_equal) {
    struct emu_bounds a, b;
    bool known = emu_bounds(gang, in.a, size, true, &a) && emu_bounds(gang, in.b, size, true, &b);
    return known && (a.greatest < b.least || b.greatest < a.least) ? EMU_NEVER : EMU_VARIES;
}

#define EMU_COMPARISON(name, rule, T, meaning)                                                               \
    EMU_MEANING(name, s32, T, T, none, -(s32)(meaning))                                                      \
    EMU_HANDLER(name) {                                                                                      \
        struct emu_sources in = emu_sources(gang, op, 2);                                                    \
        enum emu_verdict verdict = EMU_VARIES;                                                               \
        if (in.all_forms & EMU_UNIFORM)                                                                      \
            verdict = name##_of((T##_bits)in.a->terms[0], (T##_bits)in.b->terms[0], 0) & 1;                  \
        else if (in.all_forms & EMU_AFFINE)                                                                  \
            verdict = rule(gang, in, sizeof(T##_bits));                                                      \
        emu_mask holds = (emu_mask){0} - (verdict == EMU_ALWAYS);                                            \
        if (verdict == EMU_VARIES) {                                                                         \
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
