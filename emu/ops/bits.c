#include "emu/ops/lanewise.h"

// PTX shifts by any count, where C would be undefined.
EMU_INLINE u32 shift_left_32(u32 value, u32 count) {
    return value << (count & 31) & -(u32)(count >> 5 == 0);
}

EMU_INLINE u32 shift_right_32(u32 value, u32 count) {
    return value >> (count & 31) & -(u32)(count >> 5 == 0);
}

EMU_INLINE u64 shift_left_64(u64 value, u64 count) {
    return value << (count & 63) & -(u64)(count >> 6 == 0);
}

EMU_INLINE u64 shift_right_64(u64 value, u64 count) {
    return value >> (count & 63) & -(u64)(count >> 6 == 0);
}

// By way of a logical shift, since AVX2 has no arithmetic one at this width.
EMU_INLINE u64 shift_right_signed_64(s64 value, u64 count) {
    u64 sign = -(u64)(value < 0);
    return shift_right_64((u64)value ^ sign, count) ^ sign;
}

// AVX2 has no instruction for either count, and these vectorise where the builtins do not.
EMU_INLINE u32 count_ones(u32 bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    bits = (bits + (bits >> 4)) & 0x0f0f0f0f;
    bits += bits >> 8;
    return (bits + (bits >> 16)) & 0x3f;
}

// The exponent of the value as a float. With no two neighbouring bits set, rounding cannot change it.
EMU_INLINE u32 count_leading_zeros(u32 bits) {
    u32 exponent = bits_of_float((float)(s32)(bits & ~(bits >> 1))) >> 23;
    return (s32)bits < 0 ? 0 : LEAST(158 - exponent, 32);
}

EMU_INLINE u32 reverse_bits(u32 bits) {
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    bits = (bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f);
    return __builtin_bswap32(bits);
}

// Counts set bits from `base`, upwards for a positive `offset` and downwards for a negative one.
static u32 find_nth_set(u32 mask, u32 base, s32 offset) {
    if (offset == 0) return base < 32 && mask >> base & 1 ? base : UINT32_MAX;
    u32 wanted = offset < 0 ? -(u32)offset : (u32)offset;
    for (u32 position = base; position < 32; position += offset < 0 ? UINT32_MAX : 1)
        if (mask >> position & 1 && --wanted == 0) return position;
    return UINT32_MAX;
}

// A field that runs past the top takes the source's sign there.
EMU_INLINE u32 signed_field_32(s32 value, u32 start, u32 length) {
    u32 spare = 32 - LEAST(length, 32);
    return (u32)((s32)shift_left_32((u32)(value >> LEAST(start, 31)), spare) >> LEAST(spare, 31));
}

EMU_INLINE u64 signed_field_64(s64 value, u32 start, u32 length) {
    u32 spare = 64 - LEAST(length, 64);
    return shift_right_signed_64((s64)shift_left_64(shift_right_signed_64(value, start), spare), spare);
}

// Three bits of the selector pick a byte of b:a; the fourth asks for its sign instead.
EMU_INLINE u32 pick_byte(u32 a, u32 b, u32 selector) {
    u32 byte = (selector & 4 ? b : a) >> (selector & 3) * 8 & 0xff;
    return selector & 8 ? -(byte >> 7) & 0xff : byte;
}

#include "emu/ops/bits.def"
