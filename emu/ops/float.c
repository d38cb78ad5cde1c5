#include "emu/ops/lanewise.h"
#include "emu/ops/rounding.h"

// These put -0 below +0, and give b when either is NaN.
EMU_INLINE float least_float(float a, float b) {
    return float_of(bits_of_float(LEAST(a, b)) | (a == b ? bits_of_float(a) : 0));
}

EMU_INLINE float greatest_float(float a, float b) {
    return float_of(bits_of_float(GREATEST(a, b)) & (a == b ? bits_of_float(a) : UINT32_MAX));
}

EMU_INLINE double least_double(double a, double b) {
    return double_of(bits_of_double(LEAST(a, b)) | (a == b ? bits_of_double(a) : 0));
}

EMU_INLINE double greatest_double(double a, double b) {
    return double_of(bits_of_double(GREATEST(a, b)) & (a == b ? bits_of_double(a) : UINT64_MAX));
}

#include "emu/ops/float.def"

extern emu_handler *const EMU_PER_VARIANT(emu_handlers)[EMU_OPCODE_COUNT];

// The arithmetic is behind a pointer, so no compiler can move it across the change of mode.
EMU_HANDLER(rounded) {
    set_rounding(op->argument.rounded.mode);
    const struct emu_op *next = EMU_PER_VARIANT(emu_handlers)[op->argument.rounded.opcode](gang, op);
    set_rounding(FE_TONEAREST);
    return next;
}
