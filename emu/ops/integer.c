#include "emu/ops/lanewise.h"

EMU_INLINE s32 saturate_s32(s64 value) {
    return (s32)LEAST(GREATEST(value, INT32_MIN), INT32_MAX);
}

// A double holds any 32-bit quotient closely enough to truncate, and hosts divide doubles in vectors.
EMU_INLINE u32 divide_u32(u32 a, u32 b) {
    u32 quotient = (u32)((double)a / (double)(b + (b == 0)));
    return quotient | -(u32)(b == 0);
}

EMU_INLINE u32 divide_s32(s32 a, s32 b) {
    s32 safe = (u32)b + 1 < 2 ? 1 : b;
    u32 quotient = (u32)(s32)((double)a / (double)safe);
    return (b == -1 ? -quotient : quotient) | -(u32)(b == 0);
}

EMU_INLINE u32 field(u32 word, unsigned start, unsigned width, u32 is_signed) {
    u32 sign = is_signed << (width - 1);
    return ((word >> start & ((1U << width) - 1)) ^ sign) - sign;
}

EMU_INLINE u32 dot_product(u32 a, u32 b, u32 signs, unsigned a_width) {
    u32 sum = 0;
    for (unsigned index = 0; index < 32 / a_width; index++)
        sum += field(a, index * a_width, a_width, signs & 1) * field(b, index * 8, 8, signs >> 1 & 1);
    return sum;
}

#include "emu/ops/integer.def"
