// nvcc: -arch=compute_80
// Logic, shifts, bit fields and packing. The expected values are worked out one bit at a time.
#include "tests/e2e/isa/table.h"

template <class T> bool bit(T value, int position) {
    return u64(value) >> position & 1;
}

template <class T> int count_ones(T a) {
    int count = 0;
    for (int i = 0; i < 8 * sizeof(T); i++)
        count += bit(a, i);
    return count;
}

// -1 if there is none.
template <class T> int highest_differing_from_sign(T a) {
    int i = 8 * sizeof(T) - 1;
    while (i >= 0 && bit(a, i) == (a < 0))
        i--;
    return i;
}

template <class T> int shift_to_top(T a) {
    int found = highest_differing_from_sign(a);
    return found < 0 ? -1 : 8 * sizeof(T) - 1 - found;
}

template <class T> T reversed(T a) {
    T result = 0;
    for (int i = 0; i < 8 * sizeof(T); i++)
        result = result << 1 | bit(a, i);
    return result;
}

template <class T> T extracted(T a, uint8_t start, uint8_t length) {
    const int top = 8 * sizeof(T) - 1;
    bool fill = T(-1) < 0 && length && bit(a, std::min(start + length - 1, top));
    u64 result = 0;
    for (int i = 0; i <= top; i++)
        result |= u64(i < length && start + i <= top ? bit(a, start + i) : fill) << i;
    return result;
}

template <class T> T inserted(T field, T base, uint8_t start, uint8_t length) {
    for (int i = 0; i < length && start + i < 8 * sizeof(T); i++)
        if (bit(base, start + i) != bit(field, i)) base ^= T(1) << (start + i);
    return base;
}

static u32 mask_of(u32 start, u32 width) {
    u32 mask = 0;
    for (u64 i = start; i < 32 && i < u64(start) + width; i++)
        mask |= 1u << i;
    return mask;
}

static u32 nth_one(u32 mask, int base, int offset) {
    if (offset == 0) return bit(mask, base) ? base : -1;
    for (int i = base, left = std::abs(offset); i >= 0 && i<32; i += offset> 0 ? 1 : -1)
        if (bit(mask, i) && --left == 0) return i;
    return -1;
}

// Each nibble of the selector picks a byte, or with its top bit that byte's sign.
static u32 permuted(u32 a, u32 b, u32 selector) {
    u32 result = 0;
    for (int i = 0; i < 4; i++, selector >>= 4) {
        int8_t byte = (u64(b) << 32 | a) >> 8 * (selector & 7);
        result |= u32(uint8_t(selector & 8 ? byte >> 7 : byte)) << 8 * i;
    }
    return result;
}

static u32 permuted(u32 a, u32 b, u32 c, std::vector<u32> selectors) {
    return permuted(a, b, selectors[c & 3]);
}

// clang-format off
#define LOGIC(T, B) \
    BINARY(T, T, "and." B, a & b) \
    BINARY(T, T, "or." B, a | b) \
    BINARY(T, T, "xor." B, a ^ b) \
    UNARY(T, T, "not." B, ~a) \
    ASM(T, T, amount, T, "shl." B " %0, %1, %2;", b < 64 ? u64(a) << b : 0) \
    ASM(T, T, amount, T, "shr." B " %0, %1, %2;", b < 64 ? u64(a) >> b : 0)
LOGIC(u16, "b16") LOGIC(u32, "b32") LOGIC(u64, "b64")
ASM(u32, u32, u32, u32, "lop3.b32 %0, %1, %2, %3, 0xca;", (a & b) | (~a & c))
ASM(u32, s32, s32, s32,
    "{.reg .pred p, q, r; setp.lt.s32 p, %1, 0; setp.lt.s32 q, %2, 0; setp.lt.s32 r, %3, 0; not.pred q, q;"
    "xor.pred p, p, q; or.pred q, q, r; and.pred r, p, q; mov.pred p, r; selp.u32 %0, 1, 0, p;}",
    ((a < 0) ^ (b >= 0)) && (b >= 0 || c < 0))

#define COUNTS(T, B) \
    UNARY(u32, T, "popc." B, count_ones(a)) \
    UNARY(u32, T, "clz." B, 8 * sizeof(T) - 1 - highest_differing_from_sign(a)) \
    UNARY(T, T, "brev." B, reversed(a)) \
    ASM(T, T, amount, amount, "{.reg ." B " t; not." B " t, %1; bfi." B " %0, %1, t, %2, %3;}", \
        inserted<T>(a, ~a, b, c))
COUNTS(u32, "b32") COUNTS(u64, "b64")

#define FIELDS(T) \
    UNARY(u32, T, "bfind." #T, highest_differing_from_sign(a)) \
    UNARY(u32, T, "bfind.shiftamt." #T, shift_to_top(a)) \
    ASM(T, T, amount, amount, "bfe." #T " %0, %1, %2, %3;", extracted(a, b, c))
FIELDS(u32) FIELDS(s32) FIELDS(u64) FIELDS(s64)

BINARY(u32, amount, "bmsk.clamp.b32", mask_of(a, b))
BINARY(u32, amount, "bmsk.wrap.b32", mask_of(a % 32, b % 32))
ASM(u32, u32, amount, amount,
    "{.reg .s32 s, t; and.b32 s, %2, 31; and.b32 t, %3, 15; sub.s32 t, t, 7; fns.b32 %0, %1, s, t;}",
    nth_one(a, b & 31, s32(c & 15) - 7))

#define FUNNEL(mode, count) \
    ASM(u32, u32, u32, amount, "shf.l." mode ".b32 %0, %1, %2, %3;", (u64(b) << 32 | a) << (count) >> 32) \
    ASM(u32, u32, u32, amount, "shf.r." mode ".b32 %0, %1, %2, %3;", (u64(b) << 32 | a) >> (count))
FUNNEL("wrap", c % 32) FUNNEL("clamp", std::min(c, 32u))
ASM(u32, u32, u32, u32, "shf.l.wrap.b32 %0, %1, %1, 13;", a << 13 | a >> 19)

TERNARY(u32, u32, "prmt.b32", permuted(a, b, c))
ASM(u32, u32, u32, u32, "prmt.b32 %0, %1, %2, 0x9604;", permuted(a, b, 0x9604))
TERNARY(u32, u32, "prmt.b32.f4e", permuted(a, b, c, {0x3210, 0x4321, 0x5432, 0x6543}))
TERNARY(u32, u32, "prmt.b32.b4e", permuted(a, b, c, {0x5670, 0x6701, 0x7012, 0x0123}))
TERNARY(u32, u32, "prmt.b32.rc8", permuted(a, b, c, {0x0000, 0x1111, 0x2222, 0x3333}))
TERNARY(u32, u32, "prmt.b32.ecl", permuted(a, b, c, {0x3210, 0x3211, 0x3222, 0x3333}))
TERNARY(u32, u32, "prmt.b32.ecr", permuted(a, b, c, {0x0000, 0x1110, 0x2210, 0x3210}))
TERNARY(u32, u32, "prmt.b32.rc16", permuted(a, b, c, {0x1010, 0x3232, 0x1010, 0x3232}))

ASM(u64, u32, u32, u32, "mov.b64 %0, {%1, %2};", u64(b) << 32 | a)
ASM(u32, u16, u16, u16, "mov.b32 %0, {0, %1};", u32(a) << 16)
ASM(u64, u16, u16, u16, "mov.b64 %0, {%1, %2, %3, %1};", u64(a) << 48 | u64(c) << 32 | u32(b) << 16 | a)
ASM(u32, u64, u64, u64, "mov.b64 {_, %0}, %1;", a >> 32)
ASM(u32, u32, u32, u32, "{.reg .b8 w, x, y, z; mov.b32 {w, x, y, z}, %1; mov.b32 %0, {z, y, x, w};}",
    __builtin_bswap32(a))
ASM(u32, u32, u32, u32,
    "{.reg .v2 .u32 v; mov.u32 v.x, %1; mov.u32 v.y, %2; {.reg .u32 v; mov.u32 v, 0;} sub.u32 %0, v.x, v.y;}",
    a - b)

// The same instructions as the compiler uses them.
CALL(s32, s32, s32, __ffs(a), __builtin_ffs(a), EXACT)
CALL(s32, s64, s64, __ffsll(a), __builtin_ffsll(a), EXACT)
CALL(u32, u32, u32, __byte_perm(a, b, c), permuted(a, b, c & 0x7777), EXACT)
CALL(s32, s32, s32, __hadd(a, b), (s64(a) + b) >> 1, EXACT)
CALL(u32, u32, u32, __urhadd(a, b), (u64(a) + b + 1) >> 1, EXACT)
CALL(u64, u64, amount, a << (b & 63) | a >> (-b & 63), a << (b & 63) | a >> (-b & 63), EXACT)
