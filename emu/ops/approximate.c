// Taylor series on a reduced range. They have no branches, so they vectorise, and no fused operations, so the
// baseline computes the same.
#include "emu/ops/lanewise.h"

// Adding this leaves a float's nearest integer in its low bits.
#define ROUNDER 0x1.8p23F

// A NaN stays one.
EMU_INLINE float clamp(float value, float least, float greatest) {
    value = value < least ? least : value;
    return value > greatest ? greatest : value;
}

EMU_INLINE float power_of_two(float x) {
    x = clamp(x, -152, 129);
    float rounded = x + ROUNDER, f = x - (rounded - ROUNDER);
    float tail = 1.5252734e-5F * f + 1.5403530e-4F;
    tail = (tail * f + 1.3333558e-3F) * f + 9.6181291e-3F;
    tail = ((tail * f + 5.5504109e-2F) * f + 2.4022651e-1F) * f + 6.9314718e-1F;
    // In two steps, since the whole power may be outside a float's exponents.
    s32 whole = (s32)(bits_of_float(rounded) - bits_of_float(ROUNDER)), half = whole >> 1;
    return (1 + tail * f) * float_of((u32)(half + 127) << 23) *
           float_of(((u32)whole - (u32)half + 127) << 23);
}

// With x = m * 2^e and m near 1, this is e + 2 atanh((m - 1) / (m + 1)) / ln 2.
EMU_INLINE float binary_logarithm(float x) {
    bool tiny = x < 0x1p-126F;
    u32 bits = bits_of_float(x * (tiny ? 0x1p24F : 1));
    s32 exponent = (s32)(bits - bits_of_float(0.70710678F)) >> 23;
    float m = float_of(bits - ((u32)exponent << 23)), s = (m - 1) / (m + 1), z = s * s;
    float series = (((0.32059890F * z + 0.41219858F) * z + 0.57707802F) * z + 0.96179669F) * z + 2.88539008F;
    float result = (float)(exponent - (tiny ? 24 : 0)) + s * series;
    result = x < INFINITY ? result : x;
    result = x < 0 ? NAN : result;
    return x == 0 ? -INFINITY : result;
}

// x less the nearest multiple of pi, which is taken in three parts so that the products are exact.
EMU_INLINE float reduce_angle(float x, u32 *sign) {
    float rounded = x * 0.31830989F + ROUNDER, turns = rounded - ROUNDER;
    *sign = bits_of_float(rounded) << 31;
    return clamp(x - turns * 3.140625F - turns * 9.67502594e-4F - turns * 1.50995799e-7F, -1.6F, 1.6F);
}

EMU_INLINE float sine(float x) {
    u32 sign;
    float r = reduce_angle(x, &sign), z = r * r;
    float series = ((1.6059044e-10F * z - 2.5052108e-8F) * z + 2.7557319e-6F) * z - 1.9841270e-4F;
    series = ((series * z + 8.3333333e-3F) * z - 1.6666667e-1F) * z + 1;
    return float_of(bits_of_float(clamp(r * series, -1, 1)) ^ sign);
}

EMU_INLINE float cosine(float x) {
    u32 sign;
    float r = reduce_angle(x, &sign), z = r * r;
    float series = ((2.0876757e-9F * z - 2.7557319e-7F) * z + 2.4801587e-5F) * z - 1.3888889e-3F;
    series = ((series * z + 4.1666667e-2F) * z - 0.5F) * z + 1;
    return float_of(bits_of_float(series) ^ sign);
}

EMU_INLINE float hyperbolic_tangent(float x) {
    float z = x * x, size = fabsf(x);
    float near_zero = size * ((0.13333333F * z - 0.33333333F) * z + 1);
    float elsewhere = 1 - 2 / (power_of_two(size * 2.88539008F) + 1);
    return copysignf(size < 0.125F ? near_zero : elsewhere, x);
}

// The upper word of a double, with a subnormal flushed.
EMU_INLINE u64 coarse(u64 bits) {
    return bits & (bits & bits_of_double(INFINITY) ? UINT64_MAX << 32 : F64_SIGN);
}

EMU_INLINE u64 coarse_result(double value) {
    return isnan(value) ? (u64)F32_NAN << 32 : coarse(bits_of_double(value));
}

#include "emu/ops/approximate.def"
