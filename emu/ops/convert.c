#include "emu/ops/lanewise.h"
#include "emu/ops/small_float.h"

EMU_INLINE s64 halve_to_odd(u64 value) {
    return (s64)(value >> 1 | (value & 1));
}

// Folds the bits that a double cannot hold into the last one that it can.
EMU_INLINE double odd_double(u64 value) {
    const u64 lost = (1 << 11) - 1;
    return (double)(value >> 53 ? (value | ((value & lost) + lost)) & ~lost : value);
}

EMU_INLINE bool rounds_outward(enum emu_rounding rounding, bool negative, u32 kept, double lost) {
    switch (rounding) {
    case EMU_NEAREST_EVEN: return lost > 0.5 || (lost == 0.5 && kept & 1);
    case EMU_NEAREST_AWAY: return lost >= 0.5;
    case EMU_DOWNWARD: return lost > 0 && negative;
    case EMU_UPWARD: return lost > 0 && !negative;
    default: return false;
    }
}

static u32 narrow(double value, union emu_small_float format) {
    int mantissa_bits = format.mantissa_bits, bias = (1 << (format.exponent_bits - 1)) - 1;
    u32 sign_bit = 1U << (format.exponent_bits + mantissa_bits), nan = sign_bit - 1;
    u32 largest = format.lacks_infinity ? nan - 1 : sign_bit - (1U << mantissa_bits) - 1;
    bool negative = signbit(value);
    if (isnan(value)) return nan;

    int exponent = (int)(bits_of_double(fabs(value)) >> 52) - 1023;
    u32 code = largest + 1;
    if (exponent <= bias + 1) {
        // Subnormals share the least exponent, and a mantissa that rounds up carries into the next.
        exponent = GREATEST(exponent, 1 - bias);
        double units = fabs(value) * double_of((u64)(1023 + mantissa_bits - exponent) << 52);
        code = ((u32)(exponent + bias - 1) << mantissa_bits) + (u32)units;
        code += rounds_outward(format.rounding, negative, code, units - (u32)units);
    }
    if (code > largest) {
        bool overflows = isinf(value) || rounds_outward(format.rounding, negative, 0, 1);
        code = largest + (overflows && !format.finite);
    }
    return code | (negative ? sign_bit : 0);
}

#include "emu/ops/convert.def"
