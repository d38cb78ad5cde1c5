#include "emu/ops/lanewise.h"

#define BOTH_HALVES(meaning, a, b, c) (meaning(a, b, c) | meaning((a) >> 16, (b) >> 16, (c) >> 16) << 16)

// What `sum` = a + b lost in rounding (Knuth's two-sum).
#define SUM_ERROR(a, b, sum) (((a) - ((sum) - ((sum) - (a)))) + ((b) - ((sum) - (a))))

// Rounds to odd: an inexact result gets its last bit set, so that rounding it again cannot see a false tie.
EMU_INLINE float make_odd(float rounded, bool is_above, bool is_below) {
    u32 bits = bits_of_float(rounded);
    u32 overshot = (u32)((s32)bits < 0 ? is_below : is_above);
    return float_of((bits - overshot) | (u32)(is_above | is_below));
}

// The product of two halves is exact in a float. The error of an infinite sum is NaN, which changes nothing.
EMU_INLINE float fused_for_f16(float a, float b, float c) {
    float product = a * b, sum = product + c, error = SUM_ERROR(product, c, sum);
    return make_odd(sum, (error < 0), (error > 0));
}

// That of two bfloats may be outside a float's range.
EMU_INLINE float fused_for_bf16(float a, float b, float c) {
    double product = (double)a * b, sum = product + c;
    float rounded = (float)sum;
    double error = (sum - rounded) + SUM_ERROR(product, (double)c, sum);
    return make_odd(rounded, (error < 0), (error > 0));
}

EMU_INLINE u32 canonical_half(u32 half, u32 infinity) {
    return (half & 0x7fff) > infinity ? HALF_NAN : half & 0xffff;
}

// The NaN that marks an element outside a tensor has the same bits in both formats, and either sign.
EMU_INLINE u32 zero_if_outside(u32 result, u32 a, u32 b) {
    enum { OUTSIDE = 0x7ff7 };
    return (a & 0x7fff) == OUTSIDE || (b & 0x7fff) == OUTSIDE ? 0 : result & 0xffff;
}

#include "emu/ops/half.def"
