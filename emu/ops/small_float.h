// Describes a conversion to a floating-point format of at most 19 bits. Lowering passes it as a constant
// source.
#pragma once

#include <stdint.h>

enum emu_rounding { EMU_NEAREST_EVEN, EMU_TOWARD_ZERO, EMU_DOWNWARD, EMU_UPWARD, EMU_NEAREST_AWAY };

union emu_small_float {
    struct {
        unsigned exponent_bits : 4, mantissa_bits : 4;
        unsigned rounding : 3;       // enum emu_rounding
        unsigned finite : 1;         // what would be infinite becomes the largest number
        unsigned lacks_infinity : 1; // as e4m3 does, whose top exponent holds numbers
        unsigned unused : 19;
    };
    uint32_t bits;
};
