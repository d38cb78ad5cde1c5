// Turns a row's meaning for one lane into a handler. The loop over lanes, and all choice of form, is here
// alone.
#pragma once

#include "emu/ops/affine.h"
#include "emu/ops/lane_types.h"

// A row with fewer than three sources sees its first again in place of the others.
struct emu_sources {
    const struct emu_register *a, *b, *c;
    uint32_t all_forms, any_form;
    unsigned count;
};

EMU_INLINE struct emu_sources emu_sources(struct emu_gang *gang, const struct emu_op *op, unsigned count) {
    const struct emu_register *a = emu_source(gang, op, 0), *b = emu_source(gang, op, count > 1 ? 1 : 0),
                              *c = emu_source(gang, op, count > 2 ? 2 : 0);
    return (struct emu_sources){a, b, c, a->form & b->form & c->form, a->form | b->form | c->form, count};
}

#define EMU_IS_SOURCE(type) (sizeof(type##_bits) > sizeof(none_bits))

// `name`_of gives the bits of the result for the bits of the sources; other rows may use it too.
#define EMU_MEANING(name, D, A, B, C, meaning)                                         \
    EMU_INLINE D##_bits name##_of(A##_bits a_bits, B##_bits b_bits, C##_bits c_bits) { \
        __attribute__((unused)) A a = A##_decode(a_bits);                              \
        __attribute__((unused)) B b = B##_decode(b_bits);                              \
        __attribute__((unused)) C c = C##_decode(c_bits);                              \
        return D##_encode(meaning);                                                    \
    }

#define EMU_AFFINE(name, rule, D, A, B, C, meaning)                                                         \
    EMU_MEANING(name, D, A, B, C, meaning)                                                                  \
    EMU_HANDLER(name) {                                                                                     \
        struct emu_sources in = emu_sources(gang, op, 1U + EMU_IS_SOURCE(B) + EMU_IS_SOURCE(C));            \
        struct emu_register *result = emu_result(gang, op, 0);                                              \
        if (in.all_forms & EMU_UNIFORM) {                                                                   \
            D##_bits bits =                                                                                 \
                name##_of((A##_bits)in.a->terms[0], (B##_bits)in.b->terms[0], (C##_bits)in.c->terms[0]);    \
            emu_set_uniform(result, gang->last_warp, sizeof bits, bits);                                    \
        } else if (!(in.all_forms & EMU_AFFINE) ||                                                          \
                   !rule(gang, result, sizeof(D##_bits), in.a, in.b, in.c)) {                               \
            if (emu_is_unspread(gang, in.any_form)) return emu_spread_and_retry(gang, op, 0, in.count);     \
            struct emu_rows a_rows = emu_rows(in.a), b_rows = emu_rows(in.b), c_rows = emu_rows(in.c);      \
            EMU_EACH_BIT (warp, gang->warps) {                                                              \
                const A##_bits *a = emu_row(a_rows, warp, sizeof *a);                                       \
                const B##_bits *b = EMU_IS_SOURCE(B) ? emu_row(b_rows, warp, sizeof *b) : NULL;             \
                const C##_bits *c = EMU_IS_SOURCE(C) ? emu_row(c_rows, warp, sizeof *c) : NULL;             \
                D##_bits *d = emu_result_row(result, warp, sizeof *d);                                      \
                EMU_EACH_LANE (lane, EMU_WARP_SIZE)                                                         \
                    d[lane] =                                                                               \
                        name##_of(a[lane], EMU_IS_SOURCE(B) ? b[lane] : 0, EMU_IS_SOURCE(C) ? c[lane] : 0); \
            }                                                                                               \
            emu_set_lanes(result, sizeof(D##_bits));                                                        \
        }                                                                                                   \
        return emu_finish(gang, op);                                                                        \
    }

#define EMU_UNARY(name, D, A, meaning) EMU_AFFINE(name, no_rule, D, A, none, none, meaning)
#define EMU_BINARY(name, D, A, B, meaning) EMU_AFFINE(name, no_rule, D, A, B, none, meaning)
#define EMU_TERNARY(name, D, A, B, C, meaning) EMU_AFFINE(name, no_rule, D, A, B, C, meaning)
