// Describes one step of a matrix product, D = A * B + C. Lowering passes it as the operation's argument.
//
// A step makes one or two 8x8 tiles of D from one band of eight columns of B, and one band of eight rows of A
// for each. Its sources are B's registers, and then for each band A's registers and C's.
//
// product_quad_pairs is the exception. Its sources are all the registers of A, B and C.
#pragma once

#include <stdint.h>

// The longest band of A or B, in registers.
enum { EMU_DEEPEST_BAND = 4 };

union emu_product {
    struct {
        uint8_t a, b, c, d; // enum ptx_type
        unsigned bands : 2;
        unsigned depth : 3;     // the registers in a band of A or B
        unsigned rounding : 3;  // enum emu_rounding, for .f64
        unsigned saturates : 1; // for integers
        unsigned is_xor : 1;    // for .b1, which otherwise uses .and

        // For product_quad_pairs, whose .f32 result takes two steps.
        unsigned a_by_rows : 1, b_by_columns : 1;
        unsigned first_result : 3;
        unsigned unused : 17;
    };
    uint64_t bits;
};
