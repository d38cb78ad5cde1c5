// nvcc: -arch=compute_80
// Integer arithmetic, comparisons and carry chains.
#include "tests/e2e/isa/table.h"

using wide = __int128;
using unsigned_wide = unsigned __int128;

template <class T> T high_half(T a, T b) {
    return T(unsigned_wide(a) * unsigned_wide(b) >> 8 * sizeof(T));
}

template <class T> f64 division_tolerance(T a, T b) {
    return b == 0 || wide(a) / b != T(wide(a) / b) ? UNSPECIFIED : EXACT;
}

template <class T> T shifted_right(T a, u32 count) {
    return T(wide(a) >> std::min(count, 64u));
}

static s64 low_24(s32 value) {
    return s32(u32(value) << 8) >> 8;
}

// clang-format off
#define ARITHMETIC(T) \
    BINARY(T, T, "add." #T, wide(a) + b) \
    BINARY(T, T, "sub." #T, wide(a) - b) \
    BINARY(T, T, "mul.lo." #T, u64(a) * u64(b)) \
    BINARY(T, T, "mul.hi." #T, high_half(a, b)) \
    TERNARY(T, T, "mad.lo." #T, u64(a) * u64(b) + u64(c)) \
    TERNARY(T, T, "mad.hi." #T, wide(high_half(a, b)) + c) \
    BINARY(T, T, "min." #T, std::min(a, b)) \
    BINARY(T, T, "max." #T, std::max(a, b)) \
    ASM_WITHIN(T, T, T, T, "div." #T " %0, %1, %2;", b ? wide(a) / b : 0, division_tolerance(a, b)) \
    ASM_WITHIN(T, T, T, T, "rem." #T " %0, %1, %2;", b ? wide(a) % b : 0, division_tolerance(a, b)) \
    ASM(T, T, amount, T, "shr." #T " %0, %1, %2;", shifted_right(a, b)) \
    COMPARE(T, "setp.lt." #T, a < b) \
    COMPARE(T, "setp.ge." #T, a >= b)
ARITHMETIC(s16) ARITHMETIC(u16) ARITHMETIC(s32) ARITHMETIC(u32) ARITHMETIC(s64) ARITHMETIC(u64)

#define SIGNED(T) \
    UNARY(T, T, "neg." #T, -wide(a)) \
    UNARY(T, T, "abs." #T, a < 0 ? -wide(a) : a)
SIGNED(s16) SIGNED(s32) SIGNED(s64)

#define WIDENING(D, T) \
    BINARY(D, T, "mul.wide." #T, D(a) * D(b)) \
    ASM(D, T, T, D, "mad.wide." #T " %0, %1, %2, %3;", wide(a) * b + c)
WIDENING(s32, s16) WIDENING(u32, u16) WIDENING(s64, s32) WIDENING(u64, u32)

// Constant operands, which take other paths than registers do.
ASM(s32, s32, s32, s32, "mad.lo.s32 %0, %1, -12, %2;", s64(a) * -12 + b)
ASM(s64, s32, s32, s32, "mul.wide.s32 %0, %1, 4;", s64(a) * 4)
ASM(u64, u32, u32, u32, "mul.wide.u32 %0, %1, 0x80000000U;", u64(a) << 31)
ASM(s32, s32, s32, s32, "sub.s32 %0, 5, %1;", 5 - s64(a))
ASM(s32, s32, s32, s32, "div.s32 %0, %1, -8;", a / -8)
ASM(u32, u32, u32, u32, "rem.u32 %0, %1, 32;", a % 32)
ASM(u32, u32, u32, u32, "shl.b32 %0, %1, 32;", 0)
ASM(s32, s32, s32, s32, "shr.s32 %0, %1, 40;", a >> 31)
ASM(u32, u32, u32, u32, "add.u32 %0, %1, WARP_SZ;", a + 32)

BINARY(s32, s32, "add.sat.s32", clamped<s32>(wide(a) + b))
BINARY(s32, s32, "sub.sat.s32", clamped<s32>(wide(a) - b))
TERNARY(s32, s32, "mad.hi.sat.s32", clamped<s32>(wide(high_half(a, b)) + c))
BINARY(s32, s32, "mul24.lo.s32", low_24(a) * low_24(b))
BINARY(u32, u32, "mul24.hi.u32", u64(a & 0xffffff) * (b & 0xffffff) >> 16)
TERNARY(s32, s32, "sad.s32", std::abs(s64(a) - b) + c)

COMPARE(u32, "setp.eq.b32", a == b)
COMPARE(u64, "setp.ne.b64", a != b)
COMPARE(s32, "setp.le.s32", a <= b)
COMPARE(s64, "setp.gt.s64", a > b)
COMPARE(u32, "setp.lo.u32", a < b)
COMPARE(u32, "setp.ls.u32", a <= b)
COMPARE(u64, "setp.hi.u64", a > b)
COMPARE(u16, "setp.hs.u16", a >= b)
ASM(u32, s32, s32, s32,
    "{.reg .pred p, q, r; .reg .u32 t; setp.lt.s32 r, %3, 0; setp.gt.and.s32 p|q, %1, %2, !r;"
    "selp.u32 t, 1, 0, p; selp.u32 %0, 2, t, q;}", c < 0 ? 0 : a > b ? 1 : 2)
ASM(u32, s32, s32, s32,
    "{.reg .pred q, r; setp.lt.s32 r, %3, 0; setp.gt.xor.s32 _|q, %1, %2, r; selp.u32 %0, 1, 0, q;}",
    !(a > b) ^ (c < 0))
ASM(u64, u64, u64, s32, "{.reg .pred p; setp.lt.s32 p, %3, 0; selp.b64 %0, %1, %2, p;}", c < 0 ? a : b)
ASM(u32, u32, u32, s32,
    "{.reg .pred p; setp.lt.s32 p, %3, 0; mov.u32 %0, %1; @!p add.u32 %0, %0, %2; @p not.b32 %0, %0;}",
    c < 0 ? ~a : a + b)

// Carry chains. After a subtraction the flag is 1 when there was no borrow.
#define CARRIES(T) \
    ASM(T, T, T, T, "{.reg ." #T " t; add.cc." #T " t, %1, %2; addc." #T " %0, %3, 0;}", c + (T(a + b) < a)) \
    ASM(T, T, T, T, "{.reg ." #T " t; sub.cc." #T " t, %1, %2; subc." #T " %0, %3, 0;}", c - (a < b)) \
    ASM(T, T, T, T, "{.reg ." #T " t; sub.cc." #T " t, %1, %2; addc." #T " %0, %3, 0;}", c + (a >= b)) \
    ASM(T, T, T, T, "{.reg ." #T " t; add.cc." #T " t, %1, %2; subc." #T " %0, %3, 0;}", c - (T(a + b) >= a)) \
    ASM(T, T, T, T, \
        "{.reg ." #T " t; add.cc." #T " t, %3, %3; addc.cc." #T " t, %1, %2; addc." #T " %0, 0, 0;}", \
        (wide(a) + b + (T(c + c) < c)) >> 8 * sizeof(T)) \
    ASM(T, T, T, T, \
        "{.reg ." #T " t; sub.cc." #T " t, 9, %3; subc.cc." #T " t, %1, %2; subc." #T " %0, 0, 0;}", \
        -(wide(a) - b - (9 < c) < 0)) \
    ASM(T, T, T, T, "{.reg ." #T " t; mad.lo.cc." #T " t, %1, %2, %3; madc.hi." #T " %0, %1, %2, 0;}", \
        (unsigned_wide(a) * b + c) >> 8 * sizeof(T)) \
    ASM(T, T, T, T, "{.reg ." #T " t; mad.hi.cc." #T " t, %1, %2, %3; madc.lo." #T " %0, %1, %2, 0;}", \
        a * b + (T(high_half(a, b) + c) < c))
CARRIES(u32) CARRIES(u64)
