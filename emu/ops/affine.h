// Rules that keep a value in affine form. Each gets sources that are all affine, and says whether it gave a
// result.
//
// Sums and multiples are exact under wraparound. Whatever depends on a value's size first proves that it does
// not wrap anywhere in the gang, and otherwise leaves the work to the lanes.
#pragma once

#include "emu/ops/handler.h"

#define EMU_RULE(name)                                                         \
    EMU_INLINE bool name(const struct emu_gang *gang __attribute__((unused)),  \
                         struct emu_register *result __attribute__((unused)),  \
                         uint32_t size __attribute__((unused)),                \
                         const struct emu_register *a __attribute__((unused)), \
                         const struct emu_register *b __attribute__((unused)), \
                         const struct emu_register *c __attribute__((unused)))

struct emu_bounds {
    int64_t least, greatest;
};

// How far the value can be from its first term. False when that is too far to be worth knowing.
EMU_INLINE bool emu_reach(const struct emu_gang *gang, const struct emu_register *value, uint32_t size,
                          struct emu_bounds *reach) {
    *reach = (struct emu_bounds){0, 0};
    if (value->form & EMU_UNIFORM) return true;
    const uint32_t *extent = gang->shape.extent;
    uint64_t x = value->terms[1], y = value->terms[2], z = value->terms[3];
    if (size == 4) x = (uint32_t)x, y = (uint32_t)y, z = (uint32_t)z;
    if (EMU_LIKELY((x | y | z) <= INT32_MAX)) {
        reach->greatest = (int64_t)(x * extent[0] + y * extent[1] + z * extent[2]);
        return true;
    }
    bool small = true;
    for (unsigned axis = 0; axis < 3; axis++) {
        int32_t step = (int32_t)value->terms[axis + 1];
        int64_t distance = (int64_t)step * extent[axis];
        small &= size == 4 || (int64_t)value->terms[axis + 1] == step;
        reach->least += distance < 0 ? distance : 0;
        reach->greatest += distance < 0 ? 0 : distance;
    }
    return small;
}

// False when the value may wrap. Unsigned values are shifted down by half their range, which keeps their
// order.
EMU_INLINE bool emu_bounds(const struct emu_gang *gang, const struct emu_register *value, uint32_t size,
                           bool is_signed, struct emu_bounds *bounds) {
    uint64_t bits = value->terms[0] ^ (is_signed ? 0 : UINT64_C(1) << (8 * size - 1));
    int64_t base = size == 8 ? (int64_t)bits : (int32_t)bits;
    if (!emu_reach(gang, value, size, bounds) ||
        __builtin_add_overflow(base, bounds->least, &bounds->least) ||
        __builtin_add_overflow(base, bounds->greatest, &bounds->greatest))
        return false;
    return size == 8 || (bounds->least >= INT32_MIN && bounds->greatest <= INT32_MAX);
}

EMU_INLINE emu_terms emu_scale(emu_terms terms, uint64_t factor, uint32_t size) {
    return size == 8 ? terms * factor : (emu_terms)((emu_mask)terms * (uint32_t)factor);
}

EMU_INLINE bool emu_widen_terms(const struct emu_gang *gang, const struct emu_register *value, bool is_signed,
                                emu_terms *wide) {
    struct emu_bounds bounds;
    const emu_terms half = {is_signed ? UINT64_C(1) << 31 : 0, 1U << 31, 1U << 31, 1U << 31};
    *wide = ((value->terms & UINT32_MAX) ^ half) - half;
    return value->form & EMU_UNIFORM || emu_bounds(gang, value, 4, is_signed, &bounds);
}

// a * b + addend. A product is affine when one factor is uniform.
EMU_INLINE bool emu_multiply_add(struct emu_register *result, uint32_t size, const struct emu_register *a,
                                 emu_terms left, const struct emu_register *b, emu_terms right,
                                 emu_terms addend) {
    if (b->form & EMU_UNIFORM)
        emu_set_affine(result, size, emu_scale(left, right[0], size) + addend);
    else if (a->form & EMU_UNIFORM)
        emu_set_affine(result, size, emu_scale(right, left[0], size) + addend);
    else
        return false;
    return true;
}

EMU_INLINE bool emu_multiply_add_wide(const struct emu_gang *gang, struct emu_register *result,
                                      bool is_signed, const struct emu_register *a,
                                      const struct emu_register *b, emu_terms addend) {
    emu_terms left, right;
    return emu_widen_terms(gang, a, is_signed, &left) && emu_widen_terms(gang, b, is_signed, &right) &&
           emu_multiply_add(result, 8, a, left, b, right, addend);
}

EMU_INLINE bool emu_copy_affine(const struct emu_gang *gang, struct emu_register *result, uint32_t size,
                                const struct emu_register *value) {
    if (value->form & EMU_UNIFORM)
        emu_set_uniform(result, gang->last_warp, size, value->terms[0]);
    else
        emu_set_affine(result, size, value->terms);
    return true;
}

EMU_INLINE bool emu_widen_affine(const struct emu_gang *gang, struct emu_register *result, bool is_signed,
                                 const struct emu_register *value) {
    emu_terms wide;
    if (!emu_widen_terms(gang, value, is_signed, &wide)) return false;
    emu_set_affine(result, 8, wide);
    return true;
}

// The lesser or the greater, where it is the same one in every lane, as for an index clamped away from the
// borders.
EMU_INLINE bool emu_choose_affine(const struct emu_gang *gang, struct emu_register *result, uint32_t size,
                                  bool is_signed, const struct emu_register *a, const struct emu_register *b,
                                  bool want_less) {
    struct emu_bounds left, right;
    if (!emu_bounds(gang, a, size, is_signed, &left) || !emu_bounds(gang, b, size, is_signed, &right))
        return false;
    bool is_less = left.greatest <= right.least;
    return (is_less || left.least >= right.greatest) &&
           emu_copy_affine(gang, result, size, is_less == want_less ? a : b);
}

// Splitting a flat index into row and column mostly finds the whole gang in one row. This gives that row or
// the column, for a value and a divisor that are not negative, so signed and unsigned agree.
EMU_INLINE bool emu_divide_affine(const struct emu_gang *gang, struct emu_register *result, uint32_t size,
                                  const struct emu_register *value, int64_t divisor, bool want_remainder) {
    struct emu_bounds bounds;
    if (divisor <= 0 || !emu_bounds(gang, value, size, true, &bounds) || bounds.least < 0 ||
        bounds.greatest - bounds.least >= divisor)
        return false;
    int64_t quotient = bounds.least / divisor;
    if (bounds.greatest - quotient * divisor >= divisor) return false;
    if (want_remainder)
        emu_set_affine(result, size, value->terms - (emu_terms){(uint64_t)(quotient * divisor)});
    else
        emu_set_uniform(result, gang->last_warp, size, (uint64_t)quotient);
    return true;
}

// A uniform value as a signed number, and otherwise -1.
EMU_INLINE int64_t emu_uniform_number(const struct emu_register *value, uint32_t size) {
    return !(value->form & EMU_UNIFORM) ? -1
           : size == 8                  ? (int64_t)value->terms[0]
                                        : (int32_t)value->terms[0];
}

EMU_RULE(no_rule) {
    return false;
}

EMU_RULE(keep_terms) {
    return emu_copy_affine(gang, result, size, a);
}

EMU_RULE(add_terms) {
    emu_set_affine(result, size, a->terms + b->terms);
    return true;
}

EMU_RULE(subtract_terms) {
    emu_set_affine(result, size, a->terms - b->terms);
    return true;
}

EMU_RULE(multiply_terms) {
    return emu_multiply_add(result, size, a, a->terms, b, b->terms, (emu_terms){0});
}

EMU_RULE(multiply_add_terms) {
    return emu_multiply_add(result, size, a, a->terms, b, b->terms, c->terms);
}

EMU_RULE(shift_terms) {
    if (!(b->form & EMU_UNIFORM) || (uint32_t)b->terms[0] >= 8 * size) return false;
    emu_set_affine(result, size, a->terms << (uint32_t)b->terms[0]);
    return true;
}

// Compilers write `or` for an addition that cannot carry.
EMU_RULE(or_terms) {
    uint64_t any = a->terms[0] | a->terms[1] | a->terms[2] | a->terms[3];
    uint64_t low_zeros = (any & -any) - 1, small = size == 8 ? b->terms[0] : (uint32_t)b->terms[0];
    return b->form & EMU_UNIFORM && !(small & ~low_zeros) && add_terms(gang, result, size, a, b, c);
}

EMU_RULE(quotient_of_terms) {
    return emu_divide_affine(gang, result, size, a, emu_uniform_number(b, size), false);
}

EMU_RULE(remainder_of_terms) {
    return emu_divide_affine(gang, result, size, a, emu_uniform_number(b, size), true);
}

EMU_RULE(shift_terms_down) {
    int64_t count = emu_uniform_number(b, size);
    return count >= 0 && count < 63 && emu_divide_affine(gang, result, size, a, INT64_C(1) << count, false);
}

EMU_RULE(mask_terms) {
    uint64_t end = (uint64_t)emu_uniform_number(b, size) + 1;
    return !(end & (end - 1)) && emu_divide_affine(gang, result, size, a, (int64_t)end, true);
}

EMU_RULE(complement_terms) {
    emu_set_affine(result, size, -a->terms - (emu_terms){1});
    return true;
}

#define EMU_SIGNED_RULES(sign, is_signed)                                            \
    EMU_RULE(widen_##sign) {                                                         \
        return emu_widen_affine(gang, result, is_signed, a);                         \
    }                                                                                \
    EMU_RULE(multiply_wide_##sign) {                                                 \
        return emu_multiply_add_wide(gang, result, is_signed, a, b, (emu_terms){0}); \
    }                                                                                \
    EMU_RULE(multiply_add_wide_##sign) {                                             \
        return emu_multiply_add_wide(gang, result, is_signed, a, b, c->terms);       \
    }                                                                                \
    EMU_RULE(least_##sign) {                                                         \
        return emu_choose_affine(gang, result, size, is_signed, a, b, true);         \
    }                                                                                \
    EMU_RULE(greatest_##sign) {                                                      \
        return emu_choose_affine(gang, result, size, is_signed, a, b, false);        \
    }
EMU_SIGNED_RULES(signed, true)
EMU_SIGNED_RULES(unsigned, false)
