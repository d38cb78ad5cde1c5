// nvcc:
// nvcc: -G
// 64-bit and 128-bit integers as the compiler lowers them: carry chains, long shifts and division routines.
#include "tests/e2e/isa/table.h"

using s128 = __int128;
using u128 = unsigned __int128;

BOTH inline u128 join(u64 high, u64 low) {
    return u128(high) << 64 | low;
}

BOTH inline u64 fold(u128 value) {
    return u64(value >> 64) * 0x9e3779b97f4a7c15 ^ u64(value);
}

BOTH inline u64 power_modulo(u64 base, u64 exponent, u64 modulus) {
    u64 result = 1;
    for (; exponent; exponent /= 2, base = u128(base) * base % modulus)
        if (exponent & 1) result = u128(result) * base % modulus;
    return result;
}

// clang-format off
#define SAME(D, expression) CALL(D, u64, u64, expression, expression, EXACT)
SAME(u64, fold(join(a, b) + join(c, a)))
SAME(u64, fold(join(a, b) - join(b, c)))
SAME(u64, fold(-join(a, b)))
SAME(u64, fold(join(a, b) * join(c, a)))
SAME(u64, fold(s128(s64(a)) * s64(b)))
SAME(u64, fold(join(a, b) / (join(c >> 40, b) | 1)))
SAME(u64, fold(s128(join(a, b)) % (s128(s64(c)) * 4 + 2)))
SAME(u64, fold(join(a, c) << b % 128))
SAME(u64, fold(s128(join(a, c)) >> b % 128))
SAME(u32, (s128(join(a, b)) < s128(join(b, c))) + 2 * (join(a, b) >= join(a, c)))
SAME(f64, f64(s128(join(a, b))))
SAME(u64, power_modulo(a, b % 16, c | 3))
SAME(u64, a / 1000000007 + s64(b) % 10 + a % (b | 1))
CALL(u64, u64, u64, __umul64hi(a, b), u128(a) * b >> 64, EXACT)
CALL(s64, s64, s64, __mul64hi(a, b), s128(a) * b >> 64, EXACT)
