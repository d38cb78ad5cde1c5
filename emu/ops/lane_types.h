// The types that rows compute in. Each says how a lane's bits become a C value, and how a value becomes bits.
// So `ftz` flushes on the way in and out, and `f16` is a float that is rounded when it is stored.
#pragma once

#include "emu/run/mask.h"

#include <math.h>
#include <string.h>

#define F32_SIGN UINT32_C(0x80000000)
#define F32_EXPONENT UINT32_C(0x7f800000)
#define F32_NAN UINT32_C(0x7fffffff) // the only one that a GPU's arithmetic gives
#define F64_SIGN (UINT64_C(1) << 63)
#define HALF_NAN UINT32_C(0x7fff)

#define EMU_REINTERPRET(name, from, to)     \
    EMU_INLINE to name(from value) {        \
        to same;                            \
        memcpy(&same, &value, sizeof same); \
        return same;                        \
    }
EMU_REINTERPRET(float_of, uint32_t, float)
EMU_REINTERPRET(bits_of_float, float, uint32_t)
EMU_REINTERPRET(double_of, uint64_t, double)
EMU_REINTERPRET(bits_of_double, double, uint64_t)

EMU_INLINE uint32_t canonical_bits(float value) {
    return isnan(value) ? F32_NAN : bits_of_float(value);
}

EMU_INLINE uint32_t flush_subnormal(uint32_t bits) {
    return bits & F32_EXPONENT ? bits : bits & F32_SIGN;
}

// Lets the first NaN among the operands win, whichever way round the host takes them.
EMU_INLINE double after(double earlier, double value) {
    return isnan(earlier) ? earlier : value;
}

// Shifted into place, a half is a float that is 2^112 too small, unless it is infinite or NaN.
EMU_INLINE float widen_half(uint32_t bits) {
    uint32_t magnitude = (bits & 0x7fff) << 13;
    uint32_t scaled = bits_of_float(float_of(magnitude) * 0x1p112F);
    return float_of(scaled | ((int32_t)magnitude >= 0x7c00 << 13 ? F32_EXPONENT : 0) | (bits & 0x8000) << 16);
}

EMU_INLINE float widen_e4m3(uint32_t bits) {
    return (bits & 0x7f) == 0x7f ? NAN : 256 * widen_half((bits & 0x80) << 8 | (bits & 0x7f) << 7);
}

// To nearest even. Adding 0.5 lets the host round a subnormal half, whose last bit is worth 2^-24.
EMU_INLINE uint32_t narrow_to_half(float value) {
    float size = fabsf(value);
    uint32_t bits = bits_of_float(size);
    uint32_t normal = (bits - (112U << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    uint32_t subnormal = bits_of_float(size + 0.5F) - bits_of_float(0.5F);
    uint32_t half = size < 0x1p-14F ? subnormal : size < 0x1p16F ? normal : 0x7c00;
    return isnan(value) ? HALF_NAN : half | (bits_of_float(value) & F32_SIGN) >> 16;
}

EMU_INLINE uint32_t narrow_to_bfloat(float value) {
    uint32_t bits = bits_of_float(value);
    return isnan(value) ? HALF_NAN : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

#define EMU_LANE_TYPE(name, value_type, bits_type, decode, encode) \
    typedef value_type name;                                       \
    typedef bits_type name##_bits;                                 \
    EMU_INLINE name name##_decode(name##_bits bits) {              \
        return decode;                                             \
    }                                                              \
    EMU_INLINE name##_bits name##_encode(name value) {             \
        return encode;                                             \
    }

EMU_LANE_TYPE(u16, uint32_t, uint32_t, bits & 0xffff, value & 0xffff)
EMU_LANE_TYPE(u32, uint32_t, uint32_t, bits, value)
EMU_LANE_TYPE(s32, int32_t, uint32_t, (int32_t)bits, (uint32_t)value)
EMU_LANE_TYPE(u64, uint64_t, uint64_t, bits, value)
EMU_LANE_TYPE(s64, int64_t, uint64_t, (int64_t)bits, (uint64_t)value)
EMU_LANE_TYPE(f32, float, uint32_t, float_of(bits), canonical_bits(value))
EMU_LANE_TYPE(ftz, float, uint32_t, float_of(flush_subnormal(bits)), flush_subnormal(canonical_bits(value)))
// An f32 whose NaN may have any bits, because only arithmetic and comparisons will read it.
EMU_LANE_TYPE(raw, float, uint32_t, float_of(bits), bits_of_float(value))
EMU_LANE_TYPE(f64, double, uint64_t, double_of(bits), bits_of_double(value))
EMU_LANE_TYPE(f16, float, uint32_t, widen_half(bits), narrow_to_half(value))
EMU_LANE_TYPE(bf16, float, uint32_t, float_of(bits << 16), narrow_to_bfloat(value))
// For a source that a row does not have.
EMU_LANE_TYPE(none, uint8_t, uint8_t, bits, value)

#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define GREATEST(a, b) ((a) > (b) ? (a) : (b))
