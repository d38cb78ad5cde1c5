// nvcc: -arch=compute_90
// Conversions among integers and floating-point formats.
#include "tests/e2e/isa/table.h"

template <class T, class F> T to_integer(F value, int mode) {
    if (value != value) return sizeof(F) == 8 || sizeof(T) == 8 ? T(1ull << (8 * sizeof(T) - 1)) : 0;
    return clamped<T>(std::fmin(std::fmax(ROUNDED(mode, std::nearbyint(value)), -0x1p70), 0x1p70));
}

static u32 to_tf32(f32 value) {
    return (to_bits(value) + 0x1000) & ~0x1fffu;
}

// clang-format off
#define TO_INTEGER(D, A, suffix, mode) UNARY(D, A, "cvt" suffix "i." #D "." #A, to_integer<D>(a, mode))
#define TO_FLOAT(D, A, suffix, mode) UNARY(D, A, "cvt" suffix "." #D "." #A, ROUNDED(mode, D(a)))
#define ROUNDINGS(suffix, mode) \
    TO_INTEGER(s32, f32, suffix, mode) TO_INTEGER(u32, f32, suffix, mode) TO_INTEGER(s64, f32, suffix, mode) \
    TO_INTEGER(s32, f64, suffix, mode) TO_INTEGER(s64, f64, suffix, mode) TO_INTEGER(u64, f64, suffix, mode) \
    TO_FLOAT(f32, s32, suffix, mode) TO_FLOAT(f32, u32, suffix, mode) TO_FLOAT(f32, s64, suffix, mode) \
    TO_FLOAT(f32, u64, suffix, mode) TO_FLOAT(f64, s64, suffix, mode) TO_FLOAT(f64, u64, suffix, mode) \
    TO_FLOAT(f32, f64, suffix, mode) \
    UNARY(f32, f32, "cvt" suffix "i.f32.f32", ROUNDED(mode, std::nearbyint(a))) \
    UNARY(f64, f64, "cvt" suffix "i.f64.f64", ROUNDED(mode, std::nearbyint(a))) \
    UNARY(f16, f32, "cvt" suffix ".f16.f32", HALF.encode(a, mode)) \
    UNARY(bf16, f32, "cvt" suffix ".bf16.f32", BRAIN.encode(a, mode)) \
    UNARY(f16, s32, "cvt" suffix ".f16.s32", HALF.encode(a, mode)) \
    UNARY(s32, f16, "cvt" suffix "i.s32.f16", to_integer<s32>(f32(HALF.decode(a)), mode))
EACH_ROUNDING(ROUNDINGS)

TO_INTEGER(s16, f32, ".rz", FE_TOWARDZERO) TO_INTEGER(u16, f32, ".rn", FE_TONEAREST)
TO_INTEGER(u64, f32, ".rz", FE_TOWARDZERO) TO_INTEGER(u32, f64, ".rz", FE_TOWARDZERO)
TO_FLOAT(f32, s16, ".rn", FE_TONEAREST) TO_FLOAT(f32, u16, ".rn", FE_TONEAREST)
TO_FLOAT(f64, s32, ".rn", FE_TONEAREST) TO_FLOAT(f64, u32, ".rn", FE_TONEAREST)
UNARY(s32, f32, "cvt.rzi.s8.f32", to_integer<int8_t>(a, FE_TOWARDZERO))
UNARY(u32, f32, "cvt.rni.sat.u8.f32", to_integer<uint8_t>(a, FE_TONEAREST))
UNARY(s32, f32, "cvt.rpi.ftz.s32.f32", to_integer<s32>(flushed(a), FE_UPWARD))

UNARY(f64, f32, "cvt.f64.f32", a)
UNARY(f64, f32, "cvt.ftz.f64.f32", flushed(a))
UNARY(f32, f32, "cvt.sat.f32.f32", saturated(a))
UNARY(f32, f32, "cvt.ftz.f32.f32", flushed(a))
UNARY(f32, f64, "cvt.rn.sat.f32.f64", saturated(f32(a)))
UNARY(f32, f16, "cvt.f32.f16", HALF.decode(a))
UNARY(f64, f16, "cvt.f64.f16", HALF.decode(a))
UNARY(f32, bf16, "cvt.f32.bf16", BRAIN.decode(a))
UNARY(f16, f64, "cvt.rn.f16.f64", HALF.encode(a))
UNARY(bf16, f64, "cvt.rn.bf16.f64", BRAIN.encode(a))
UNARY(bf16, u64, "cvt.rn.bf16.u64", BRAIN.encode(a))
UNARY(f16, bf16, "cvt.rn.f16.bf16", HALF.encode(BRAIN.decode(a)))
BINARY(f16x2, f32, "cvt.rn.f16x2.f32", u32(HALF.encode(a)) << 16 | HALF.encode(b))
BINARY(bf16x2, f32, "cvt.rz.bf16x2.f32", u32(BRAIN.encode(a, FE_TOWARDZERO)) << 16 | BRAIN.encode(b, FE_TOWARDZERO))
ASM_WITHIN(f16, f32, f32, f32, "cvt.rn.relu.f16.f32 %0, %1;", HALF.encode(a < 0 ? 0 : a), a == 0 ? DBL_MIN : EXACT)
UNARY(f16, f32, "cvt.rn.satfinite.f16.f32", HALF.encode(std::fabs(a) > 65504 ? std::copysign(65504.f, a) : a))
ASM_WITHIN(u32, f32, f32, f32, "cvt.rna.tf32.f32 %0, %1;", to_tf32(a), a != a ? UNSPECIFIED : EXACT)

#define RESIZE(D, A) UNARY(D, A, "cvt." #D "." #A, a)
#define CLAMP(D, A) UNARY(D, A, "cvt.sat." #D "." #A, clamped<D>(a))
RESIZE(s64, s32) RESIZE(u64, u32) RESIZE(u64, s32) RESIZE(s64, u32) RESIZE(s32, s16) RESIZE(u32, u16)
RESIZE(s64, s16) RESIZE(u32, u64) RESIZE(u16, u32) RESIZE(s16, s64)
CLAMP(s32, s64) CLAMP(u32, s32) CLAMP(s32, u32) CLAMP(u16, s32) CLAMP(s16, u64) CLAMP(u64, s64) CLAMP(u64, s16)

// Registers wider than the instruction's types.
UNARY(s32, s32, "cvt.s32.s8", int8_t(a))
UNARY(s16, s16, "cvt.s16.s8", int8_t(a))
UNARY(s64, s64, "cvt.s64.s32", s32(a))
UNARY(u64, u64, "cvt.u64.u16", u16(a))
UNARY(s32, s32, "cvt.s8.s32", int8_t(a))
UNARY(u32, s32, "cvt.sat.u8.s32", clamped<uint8_t>(a))
UNARY(f32, s32, "cvt.rn.f32.s8", int8_t(a))
