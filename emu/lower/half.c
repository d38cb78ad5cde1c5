// f16 and bf16 arithmetic, on single values and on pairs.
#include "emu/lower/floats.h"

#define BOTH_SIGNS UINT32_C(0x80008000)

#define BY_HALF(name, type)                     \
    ((type) == PTX_F16     ? EMU_##name##_f16   \
     : (type) == PTX_F16X2 ? EMU_##name##_f16x2 \
     : (type) == PTX_BF16  ? EMU_##name##_bf16  \
                           : EMU_##name##_bf16x2)

emu_value emu_widen_half(struct emu_lowering *lowering, enum ptx_type type, emu_value halves,
                         unsigned index) {
    if (emu_half_type(type) == PTX_BF16)
        return index ? EMU_APPLY(lowering, EMU_and_32, halves, emu_word(lowering, 0xffff0000))
                     : EMU_APPLY(lowering, EMU_shl_32, halves, emu_word(lowering, 16));
    if (index) halves = EMU_APPLY(lowering, EMU_shr_u32, halves, emu_word(lowering, 16));
    return EMU_APPLY(lowering, EMU_f32_of_f16, halves);
}

emu_value emu_narrow_to_half(struct emu_lowering *lowering, enum ptx_type type, emu_value single) {
    return EMU_APPLY(lowering, emu_half_type(type) == PTX_BF16 ? EMU_bf16_of_f32 : EMU_f16_of_f32, single);
}

// The instruction's meaning for values widened to f32.
static emu_value meaning_in_f32(struct emu_lowering *lowering, emu_value a, emu_value b) {
    switch (lowering->instruction->opcode) {
    case PTX_OP_MIN:
    case PTX_OP_MAX: return emu_extreme_f32(lowering, a, b, false);
    case PTX_OP_EX2:
        return EMU_APPLY(lowering,
                         emu_half_type(lowering->type) == PTX_BF16 && emu_take(lowering, PTX_MOD_FTZ)
                             ? EMU_ex2_ftz
                             : EMU_ex2_f32,
                         a);
    case PTX_OP_TANH: return EMU_APPLY(lowering, EMU_tanh_f32, a);
    default: return emu_clamp_f32(lowering, a);
    }
}

static emu_value by_way_of_f32(struct emu_lowering *lowering, emu_value a, emu_value b) {
    enum ptx_type type = lowering->type;
    emu_value halves[2] = {0};
    for (unsigned index = 0; index < ptx_type_bits(type) / 16; index++) {
        emu_value wide_a = emu_widen_half(lowering, type, a, index);
        emu_value wide_b = b ? emu_widen_half(lowering, type, b, index) : 0;
        emu_value result = meaning_in_f32(lowering, wide_a, wide_b);
        if (emu_take(lowering, PTX_MOD_XORSIGN)) {
            // Widening an f16 NaN loses its sign; widening a bf16 only moves bits.
            emu_value signs = EMU_APPLY(lowering, EMU_xor_32, a, b);
            result = EMU_APPLY(lowering, EMU_with_sign_f32, result,
                               emu_widen_half(lowering, PTX_BF16, signs, index));
        }
        halves[index] = emu_narrow_to_half(lowering, type, result);
    }
    return halves[1] ? EMU_APPLY(lowering, EMU_join_halves, halves[0], halves[1]) : halves[0];
}

static emu_value flushed(struct emu_lowering *lowering, emu_value halves) {
    bool flushes = emu_half_type(lowering->type) == PTX_F16 && emu_take(lowering, PTX_MOD_FTZ);
    return flushes ? EMU_APPLY(lowering, EMU_flush_f16x2, halves) : halves;
}

static emu_value source(struct emu_lowering *lowering, unsigned index) {
    return flushed(lowering, emu_operand(lowering, index));
}

static emu_value negated(struct emu_lowering *lowering, emu_value halves) {
    return EMU_APPLY(lowering, EMU_xor_32, halves, emu_word(lowering, BOTH_SIGNS));
}

static emu_value canonical(struct emu_lowering *lowering, emu_value halves) {
    uint32_t infinity = emu_half_type(lowering->type) == PTX_BF16 ? 0x7f80 : 0x7c00;
    return EMU_APPLY(lowering, EMU_canonical_halves, halves, emu_word(lowering, infinity));
}

static emu_value arithmetic(struct emu_lowering *lowering, enum emu_opcode opcode) {
    enum ptx_opcode instruction = lowering->instruction->opcode;
    emu_value a = source(lowering, 1), b = source(lowering, 2),
              c = instruction == PTX_OP_FMA ? source(lowering, 3) : 0;
    emu_take(lowering, PTX_MOD_RN);
    emu_value result = flushed(
        lowering, EMU_APPLY(lowering, opcode, a, instruction == PTX_OP_SUB ? negated(lowering, b) : b, c));
    if (emu_take(lowering, PTX_MOD_OOB)) result = EMU_APPLY(lowering, EMU_zero_outside_halves, result, a, b);
    return EMU_TAKE_ANY(lowering, PTX_MOD_SAT, PTX_MOD_RELU) ? by_way_of_f32(lowering, result, 0) : result;
}

static emu_value compute(struct emu_lowering *lowering) {
    enum ptx_type type = lowering->type;
    switch (lowering->instruction->opcode) {
    case PTX_OP_ADD:
    case PTX_OP_SUB: return arithmetic(lowering, BY_HALF(add, type));
    case PTX_OP_MUL: return arithmetic(lowering, BY_HALF(mul, type));
    case PTX_OP_FMA: return arithmetic(lowering, BY_HALF(fma, type));
    case PTX_OP_NEG: return canonical(lowering, negated(lowering, source(lowering, 1)));
    case PTX_OP_ABS:
        return canonical(
            lowering, EMU_APPLY(lowering, EMU_and_32, source(lowering, 1), emu_word(lowering, ~BOTH_SIGNS)));
    case PTX_OP_MIN:
    case PTX_OP_MAX: return by_way_of_f32(lowering, source(lowering, 1), source(lowering, 2));
    case PTX_OP_EX2:
    case PTX_OP_TANH:
        emu_take(lowering, PTX_MOD_APPROX);
        return by_way_of_f32(lowering, emu_operand(lowering, 1), 0);
    default: return 0;
    }
}

bool emu_lower_half(struct emu_lowering *lowering) {
    emu_value result = emu_half_type(lowering->type) ? compute(lowering) : 0;
    if (result) emu_write(lowering, &lowering->operands[0], result);
    return result != 0;
}
