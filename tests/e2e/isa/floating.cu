// nvcc: -arch=compute_86
// Single and double precision: every rounding, .ftz and .sat, comparisons, and the approximations.
#include "tests/e2e/isa/table.h"

// Whether a result that rounds up to the least normal number is flushed is not specified.
static f64 unless_borderline(f32 d) {
    return std::fabs(d) == FLT_MIN ? UNSPECIFIED : EXACT;
}

// The manual's bound, and a little for the rounding of the expected value itself.
static f64 relative(f32 d, f64 log2_error) {
    return std::isfinite(d) ? std::fabs(d) * std::exp2(log2_error) + ulps(d, 1) : EXACT;
}

static f64 sine_tolerance(f32 a) {
    if (!std::isfinite(a)) return EXACT;
    return std::fabs(a) <= 2 * M_PI     ? std::exp2(-20.4)
           : std::fabs(a) <= 100 * M_PI ? std::exp2(-14.7)
                                        : UNSPECIFIED;
}

// clang-format off
#define ROUNDINGS(T, suffix, mode) \
    BINARY(T, T, "add" suffix "." #T, ROUNDED(mode, a + b)) \
    BINARY(T, T, "sub" suffix "." #T, ROUNDED(mode, a - b)) \
    BINARY(T, T, "mul" suffix "." #T, ROUNDED(mode, a * b)) \
    BINARY(T, T, "div" suffix "." #T, ROUNDED(mode, a / b)) \
    TERNARY(T, T, "fma" suffix "." #T, ROUNDED(mode, std::fma(a, b, c))) \
    UNARY(T, T, "rcp" suffix "." #T, ROUNDED(mode, 1 / a)) \
    UNARY(T, T, "sqrt" suffix "." #T, ROUNDED(mode, std::sqrt(a)))
#define BOTH_PRECISIONS(suffix, mode) ROUNDINGS(f32, suffix, mode) ROUNDINGS(f64, suffix, mode)
EACH_ROUNDING(BOTH_PRECISIONS)

#define PLAIN(T) \
    BINARY(T, T, "add." #T, a + b) \
    TERNARY(T, T, "mad.rn." #T, std::fma(a, b, c)) \
    UNARY(T, T, "abs." #T, std::fabs(a)) \
    UNARY(T, T, "neg." #T, -a) \
    BINARY(T, T, "min." #T, least(a, b)) \
    BINARY(T, T, "max." #T, greatest(a, b)) \
    BINARY(T, T, "copysign." #T, std::copysign(b, a)) \
    ASM(T, T, T, T, "{.reg ." #T " t; mul.rn." #T " t, %1, %2; neg." #T " t, t; fma.rn." #T " %0, %1, %2, t;}", \
        std::fma(a, b, -(a * b))) \
    ASM(T, T, T, T, "{.reg ." #T " t; mul.rn." #T " t, %1, %2; add.rn." #T " %0, t, %3;}", a * b + c) \
    COMPARE(T, "setp.eq." #T, a == b) \
    COMPARE(T, "setp.ne." #T, a < b || a > b) \
    COMPARE(T, "setp.lt." #T, a < b) \
    COMPARE(T, "setp.ge." #T, a >= b) \
    COMPARE(T, "setp.neu." #T, a != b) \
    COMPARE(T, "setp.gtu." #T, !(a <= b)) \
    COMPARE(T, "setp.nan." #T, a != a || b != b)
PLAIN(f32) PLAIN(f64)
COMPARE(f32, "setp.le.f32", a <= b)
COMPARE(f32, "setp.gt.f32", a > b)
COMPARE(f32, "setp.equ.f32", !(a < b || a > b))
COMPARE(f32, "setp.ltu.f32", !(a >= b))
COMPARE(f64, "setp.leu.f64", !(a > b))
COMPARE(f64, "setp.geu.f64", !(a < b))
COMPARE(f64, "setp.num.f64", a == a && b == b)
COMPARE(f32, "setp.lt.ftz.f32", flushed(a) < flushed(b))
ASM(f32, f32, f32, f32, "fma.rn.f32 %0, %1, 0f3FC00000, -0.25;", std::fma(a, 1.5f, -0.25f))
ASM(f64, f64, f64, f64, "sub.f64 %0, 0dC008000000000000, %1;", -3.0 - a)
ASM(f32, f32, f32, f32, "add.f32 %0, %1, 0f00000000;", ROUNDED(FE_TONEAREST, a + 0.f))

#define FLUSHING(text, result) ASM_WITHIN(f32, f32, f32, f32, text, flushed(result), unless_borderline(d))
FLUSHING("add.ftz.f32 %0, %1, %2;", flushed(a) + flushed(b))
FLUSHING("mul.ftz.f32 %0, %1, %2;", flushed(a) * flushed(b))
FLUSHING("sub.rm.ftz.f32 %0, %1, %2;", ROUNDED(FE_DOWNWARD, flushed(a) - flushed(b)))
FLUSHING("div.rn.ftz.f32 %0, %1, %2;", flushed(a) / flushed(b))
FLUSHING("fma.rp.ftz.f32 %0, %1, %2, %3;", ROUNDED(FE_UPWARD, std::fma(flushed(a), flushed(b), flushed(c))))
FLUSHING("sqrt.rn.ftz.f32 %0, %1;", std::sqrt(flushed(a)))
FLUSHING("neg.ftz.f32 %0, %1;", -a)
FLUSHING("abs.ftz.f32 %0, %1;", std::fabs(a))
FLUSHING("min.ftz.f32 %0, %1, %2;", least(flushed(a), flushed(b)))

BINARY(f32, f32, "add.sat.f32", saturated(a + b))
BINARY(f32, f32, "mul.rz.sat.f32", saturated(ROUNDED(FE_TOWARDZERO, a * b)))
TERNARY(f32, f32, "fma.rn.sat.f32", saturated(std::fma(a, b, c)))
BINARY(f32, f32, "max.NaN.f32", a != a || b != b ? NAN : greatest(a, b))
BINARY(f32, f32, "min.xorsign.abs.f32",
       std::copysign(least(std::fabs(a), std::fabs(b)), std::signbit(a) != std::signbit(b) ? -1.f : 1.f))

#define APPROXIMATE(opcode, result, tolerance) ASM_WITHIN(f32, f32, f32, f32, opcode " %0, %1;", result, tolerance)
APPROXIMATE("rcp.approx.f32", 1.0 / a, ulps(d, 1))
APPROXIMATE("rcp.approx.ftz.f32", flushed(1.0 / flushed(a)), std::fabs(d) > FLT_MIN ? ulps(d, 1) : FLT_MIN)
APPROXIMATE("sqrt.approx.f32", std::sqrt(f64(a)), relative(d, -23))
APPROXIMATE("rsqrt.approx.f32", 1 / std::sqrt(f64(a)), relative(d, -22.9))
APPROXIMATE("rsqrt.approx.ftz.f32", 1 / std::sqrt(f64(flushed(a))), relative(d, -22.9))
APPROXIMATE("ex2.approx.f32", std::exp2(f64(a)), ulps(d, 2))
APPROXIMATE("ex2.approx.ftz.f32", flushed(std::exp2(f64(a))), d ? ulps(d, 2) : EXACT)
APPROXIMATE("lg2.approx.f32", std::log2(f64(a)), a > 0.5f && a < 2 ? 0x1.4p-22 : relative(d, -22))
APPROXIMATE("sin.approx.f32", std::sin(f64(a)), sine_tolerance(a))
APPROXIMATE("cos.approx.ftz.f32", std::cos(f64(a)), sine_tolerance(a))
APPROXIMATE("tanh.approx.f32", std::tanh(f64(a)), relative(d, -11))
ASM_WITHIN(f32, f32, f32, f32, "div.full.f32 %0, %1, %2;", f64(a) / b, ulps(d, 2))
ASM_WITHIN(f32, f32, f32, f32, "div.approx.f32 %0, %1, %2;", f64(a) / b,
           std::fabs(b) >= FLT_MIN && std::fabs(b) <= 0x1p126 && std::fabs(d) < 0x1p127 ? ulps(d, 2) : UNSPECIFIED)
ASM_WITHIN(f64, f64, f64, f64, "rsqrt.approx.f64 %0, %1;", 1 / std::sqrt(a), std::isfinite(d) ? d * 0x1p-20 : EXACT)
ASM_WITHIN(f64, f64, f64, f64, "rcp.approx.ftz.f64 %0, %1;", 1 / a,
           std::fabs(a) > 1e-300 && std::fabs(a) < 1e300 ? std::fabs(d) * 0x1p-18 : UNSPECIFIED)
