// Single- and double-precision arithmetic.
#include "emu/lower/floats.h"

#include <fenv.h>

// These read `flushes` and `is_double` where they are used.
#define SINGLE(name) (is_double ? EMU_NO_OPCODE : flushes ? EMU_##name##_ftz : EMU_##name##_f32)
#define EITHER(name) (is_double ? EMU_##name##_f64 : flushes ? EMU_##name##_ftz : EMU_##name##_f32)

enum emu_rounding emu_take_rounding(struct emu_lowering *lowering) {
    switch (EMU_TAKE_ANY(lowering, PTX_MOD_RN, PTX_MOD_RZ, PTX_MOD_RM, PTX_MOD_RP)) {
    case PTX_MOD_RZ: return EMU_TOWARD_ZERO;
    case PTX_MOD_RM: return EMU_DOWNWARD;
    case PTX_MOD_RP: return EMU_UPWARD;
    default: return EMU_NEAREST_EVEN;
    }
}

emu_value emu_rounded(struct emu_lowering *lowering, enum emu_rounding rounding, emu_value result) {
    if (rounding == EMU_NEAREST_EVEN || lowering->refused) return result;
    struct emu_step *step = emu_last_step(lowering->node);
    step->argument.rounded.opcode = (uint16_t)step->opcode;
    step->argument.rounded.mode = rounding == EMU_TOWARD_ZERO ? FE_TOWARDZERO
                                  : rounding == EMU_UPWARD    ? FE_UPWARD
                                                              : FE_DOWNWARD;
    step->opcode = EMU_rounded;
    return result;
}

emu_value emu_clamp_f32(struct emu_lowering *lowering, emu_value value) {
    if (emu_take(lowering, PTX_MOD_RELU)) value = EMU_APPLY(lowering, EMU_relu_f32, value);
    return emu_take(lowering, PTX_MOD_SAT) ? EMU_APPLY(lowering, EMU_sat_f32, value) : value;
}

static emu_value magnitude_f32(struct emu_lowering *lowering, emu_value value) {
    return EMU_APPLY(lowering, EMU_and_32, value, emu_word(lowering, INT32_MAX));
}

emu_value emu_extreme_f32(struct emu_lowering *lowering, emu_value a, emu_value b, bool flushes) {
    const bool is_double = false, is_min = lowering->instruction->opcode == PTX_OP_MIN;
    enum emu_opcode opcode = emu_take(lowering, PTX_MOD_PROPAGATE_NAN)
                                 ? (is_min ? SINGLE(min_nan) : SINGLE(max_nan))
                                 : (is_min ? SINGLE(min) : SINGLE(max));
    if (!emu_take(lowering, PTX_MOD_ABS)) return EMU_APPLY(lowering, opcode, a, b);
    return EMU_APPLY(lowering, opcode, magnitude_f32(lowering, a), magnitude_f32(lowering, b));
}

// The sources, and what decides the operation on them.
struct arithmetic {
    emu_value a, b, c;
    bool is_double, flushes;
};

static emu_value approximation(struct emu_lowering *lowering, struct arithmetic in) {
    bool is_double = in.is_double, flushes = in.flushes;
    switch (lowering->instruction->opcode) {
    case PTX_OP_DIV: return EMU_APPLY(lowering, SINGLE(div_approx), in.a, in.b);
    case PTX_OP_RCP:
        if (is_double) return EMU_APPLY(lowering, EMU_rcp_coarse_f64, in.a);
        return EMU_APPLY(lowering, SINGLE(div), emu_word(lowering, 0x3f800000), in.a);
    case PTX_OP_SQRT: return EMU_APPLY(lowering, SINGLE(sqrt), in.a);
    case PTX_OP_RSQRT:
        return EMU_APPLY(lowering, is_double && flushes ? EMU_rsqrt_coarse_f64 : EITHER(rsqrt), in.a);
    case PTX_OP_EX2: return EMU_APPLY(lowering, SINGLE(ex2), in.a);
    case PTX_OP_LG2: return EMU_APPLY(lowering, SINGLE(lg2), in.a);
    case PTX_OP_SIN: return EMU_APPLY(lowering, SINGLE(sin), in.a);
    case PTX_OP_COS: return EMU_APPLY(lowering, SINGLE(cos), in.a);
    case PTX_OP_TANH: return EMU_APPLY(lowering, EMU_tanh_f32, in.a);
    default: return 0;
    }
}

// div.full may be off by 2 ulp, which leaves room to give the exact quotient.
static emu_value rounded_arithmetic(struct emu_lowering *lowering, struct arithmetic in) {
    bool is_double = in.is_double, flushes = in.flushes;
    switch (lowering->instruction->opcode) {
    case PTX_OP_ADD: return EMU_APPLY(lowering, EITHER(add), in.a, in.b);
    case PTX_OP_SUB: return EMU_APPLY(lowering, EITHER(sub), in.a, in.b);
    case PTX_OP_MUL: return EMU_APPLY(lowering, EITHER(mul), in.a, in.b);
    case PTX_OP_FMA:
    case PTX_OP_MAD: return EMU_APPLY(lowering, EITHER(fma), in.a, in.b, in.c);
    case PTX_OP_DIV: emu_take(lowering, PTX_MOD_FULL); return EMU_APPLY(lowering, EITHER(div), in.a, in.b);
    case PTX_OP_SQRT: return EMU_APPLY(lowering, EITHER(sqrt), in.a);
    case PTX_OP_RCP: {
        // The manual has no .ftz on an f64 here. ptxas accepts it, and makes the same code as without.
        emu_take(lowering, PTX_MOD_FTZ);
        emu_value one =
            is_double ? emu_constant(lowering, EMU_WIDE, 0x3ff0000000000000) : emu_word(lowering, 0x3f800000);
        return EMU_APPLY(lowering, EITHER(div), one, in.a);
    }
    default: return 0;
    }
}

static emu_value exact_arithmetic(struct emu_lowering *lowering, struct arithmetic in) {
    enum ptx_type type = lowering->type;
    emu_value sign =
        emu_constant(lowering, emu_class_of_type(type), UINT64_C(1) << (ptx_type_bits(type) - 1));
    bool is_double = in.is_double, flushes = in.flushes;
    emu_value a = in.a;
    if (lowering->instruction->opcode == PTX_OP_NEG) return EMU_APPLY(lowering, EITHER(neg), a);
    if (lowering->instruction->opcode == PTX_OP_ABS) return EMU_APPLY(lowering, EITHER(abs), a);
    if (lowering->instruction->opcode == PTX_OP_COPYSIGN)
        return EMU_APPLY(lowering, EMU_BY_WIDTH(choose, type), a, in.b, sign);
    if (in.is_double)
        return EMU_APPLY(lowering, lowering->instruction->opcode == PTX_OP_MIN ? EMU_min_f64 : EMU_max_f64, a,
                         in.b);
    emu_value result = emu_extreme_f32(lowering, a, in.b, in.flushes);
    if (emu_take(lowering, PTX_MOD_XORSIGN))
        return EMU_APPLY(lowering, EMU_with_sign_f32, result, EMU_APPLY(lowering, EMU_xor_32, a, in.b));
    return in.c ? emu_extreme_f32(lowering, result, in.c, in.flushes) : result;
}

// Mixed-precision forms have halves among their sources.
static emu_value source(struct emu_lowering *lowering, unsigned index) {
    if (index >= lowering->instruction->operand_count) return 0;
    enum ptx_type half = emu_half_type(lowering->operands[index].type);
    emu_value value = emu_operand(lowering, index);
    return half ? emu_widen_half(lowering, half, value, 0) : value;
}

bool emu_lower_float(struct emu_lowering *lowering) {
    if (lowering->type != PTX_F32 && lowering->type != PTX_F64) return false;
    bool is_exact = false;
    switch (lowering->instruction->opcode) {
    case PTX_OP_NEG:
    case PTX_OP_ABS:
    case PTX_OP_COPYSIGN:
    case PTX_OP_MIN:
    case PTX_OP_MAX: is_exact = true; break;
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_MUL:
    case PTX_OP_FMA:
    case PTX_OP_MAD:
    case PTX_OP_DIV:
    case PTX_OP_RCP:
    case PTX_OP_SQRT:
    case PTX_OP_RSQRT:
    case PTX_OP_EX2:
    case PTX_OP_LG2:
    case PTX_OP_SIN:
    case PTX_OP_COS:
    case PTX_OP_TANH: break;
    default: return false;
    }
    bool is_double = lowering->type == PTX_F64, is_approximate = emu_take(lowering, PTX_MOD_APPROX);
    struct arithmetic in = {source(lowering, 1), source(lowering, 2), source(lowering, 3), is_double,
                            (!is_double || is_approximate) && emu_take(lowering, PTX_MOD_FTZ)};
    emu_value result = is_exact         ? exact_arithmetic(lowering, in)
                       : is_approximate ? approximation(lowering, in)
                                        : emu_rounded(lowering, emu_take_rounding(lowering),
                                                      rounded_arithmetic(lowering, in));
    if (result)
        emu_write(lowering, &lowering->operands[0], is_double ? result : emu_clamp_f32(lowering, result));
    return result != 0;
}
