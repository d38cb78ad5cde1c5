// nvcc: -arch=compute_90
// Half precision and bfloat16, singly and in pairs.
#include "tests/e2e/isa/table.h"

// a * b + c rounded to odd, which a narrower format can round again without a second error.
static f64 fused(f64 a, f64 b, f64 c) {
    f64 below = ROUNDED(FE_DOWNWARD, std::fma(a, b, c)), above = ROUNDED(FE_UPWARD, std::fma(a, b, c));
    if (below == above) return std::fma(a, b, c);
    return to_bits(below) & 1 ? below : above;
}

template <class Compute>
u32 each_element(const Narrow &format, int count, u32 a, u32 b, u32 c, Compute compute) {
    u32 result = 0;
    for (int shift = 0; shift < 16 * count; shift += 16)
        result |= u32(format.encode(compute(format.decode(a >> shift), format.decode(b >> shift),
                                            format.decode(c >> shift))))
                  << shift;
    return result;
}

static f64 flushed_half(f64 value) {
    return std::fabs(value) < 0x1p-14 ? std::copysign(0.0, value) : value;
}

// clang-format off
// The expression is in the elements `x`, `y` and `z`.
#define EACH(T, format, expression) \
    each_element(format, sizeof(T) / 2, a, b, c, [](f64 x, f64 y, f64 z) -> f64 { return expression; })

#define ARITHMETIC(T, format) \
    BINARY(T, T, "add.rn." #T, EACH(T, format, fused(x, 1, y))) \
    BINARY(T, T, "sub." #T, EACH(T, format, fused(y, -1, x))) \
    BINARY(T, T, "mul." #T, EACH(T, format, x * y)) \
    TERNARY(T, T, "fma.rn." #T, EACH(T, format, fused(x, y, z))) \
    ASM_WITHIN(T, T, T, T, "fma.rn.relu." #T " %0, %1, %2, %3;", \
               EACH(T, format, fused(x, y, z) < 0 ? 0 : fused(x, y, z)), DBL_MIN) \
    UNARY(T, T, "neg." #T, EACH(T, format, -x)) \
    UNARY(T, T, "abs." #T, EACH(T, format, std::fabs(x))) \
    BINARY(T, T, "min." #T, EACH(T, format, least(x, y))) \
    BINARY(T, T, "max.NaN." #T, EACH(T, format, x != x || y != y ? NAN : greatest(x, y)))
ARITHMETIC(f16, HALF) ARITHMETIC(f16x2, HALF) ARITHMETIC(bf16, BRAIN) ARITHMETIC(bf16x2, BRAIN)

BINARY(f16, f16, "add.sat.f16", EACH(f16, HALF, saturated(x + y)))
TERNARY(f16x2, f16x2, "fma.rn.sat.f16x2", EACH(f16x2, HALF, saturated(fused(x, y, z))))
BINARY(f16x2, f16x2, "add.ftz.f16x2", EACH(f16x2, HALF, flushed_half(flushed_half(x) + flushed_half(y))))

COMPARE(f16, "setp.lt.f16", HALF.decode(a) < HALF.decode(b))
COMPARE(f16, "setp.neu.f16", HALF.decode(a) != HALF.decode(b))
COMPARE(bf16, "setp.ge.bf16", BRAIN.decode(a) >= BRAIN.decode(b))
ASM(u32, f16x2, f16x2, f16x2,
    "{.reg .pred p, q; .reg .u32 s, t; setp.gt.f16x2 p|q, %1, %2; selp.u32 s, 1, 0, p; selp.u32 t, 2, 0, q;"
    "or.b32 %0, s, t;}", (HALF.decode(a) > HALF.decode(b)) + 2 * (HALF.decode(a >> 16) > HALF.decode(b >> 16)))
BINARY(f16x2, f16x2, "set.le.f16x2.f16x2", EACH(f16x2, HALF, x <= y))
BINARY(bf16x2, bf16x2, "set.eq.bf16x2.bf16x2", EACH(bf16x2, BRAIN, x == y))

ASM_WITHIN(f16x2, f16x2, f16x2, f16x2, "tanh.approx.f16x2 %0, %1;", EACH(f16x2, HALF, std::tanh(x)), 0x1p-10)
ASM_WITHIN(bf16, bf16, bf16, bf16, "tanh.approx.bf16 %0, %1;", EACH(bf16, BRAIN, std::tanh(x)), 0x1p-7)
ASM_WITHIN(f16, f16, f16, f16, "ex2.approx.f16 %0, %1;", EACH(f16, HALF, std::exp2(x)),
           std::isinf(HALF.decode(d)) ? EXACT : HALF.decode(d) * 0x1p-9 + 0x1p-24)
