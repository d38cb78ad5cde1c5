// Integer arithmetic, and carry chains.
#include "emu/lower/lowering.h"

static emu_value constant(struct emu_lowering *lowering, uint64_t bits) {
    return emu_constant(lowering, emu_class_of_type(lowering->type), bits);
}

static bool is_pair(enum ptx_type type) {
    return type == PTX_U16X2 || type == PTX_S16X2;
}

// A 32-bit operation on each half of the sources.
static emu_value on_halves(struct emu_lowering *lowering, enum emu_opcode opcode, emu_value a, emu_value b) {
    enum ptx_type half = emu_is_signed(lowering->type) ? PTX_S16 : PTX_U16;
    enum emu_opcode shift = EMU_BY_INTEGER(shr, half);
    emu_value sixteen = emu_word(lowering, 16);
    emu_value a_low = emu_extend(lowering, a, half), b_low = emu_extend(lowering, b, half);
    emu_value a_high = EMU_APPLY(lowering, shift, a, sixteen),
              b_high = EMU_APPLY(lowering, shift, b, sixteen);
    emu_value low = EMU_APPLY(lowering, opcode, a_low, b_low);
    return EMU_APPLY(lowering, EMU_join_halves, low, EMU_APPLY(lowering, opcode, a_high, b_high));
}

static emu_value combine(struct emu_lowering *lowering, enum emu_opcode opcode, emu_value a, emu_value b) {
    return is_pair(lowering->type) ? on_halves(lowering, opcode, a, b) : EMU_APPLY(lowering, opcode, a, b);
}

// a + b + carry, setting the flag if the instruction has .cc.
static emu_value add_with_carry(struct emu_lowering *lowering, emu_value a, emu_value b, emu_value carry) {
    emu_value sum = EMU_APPLY(lowering, EMU_BY_WIDTH(add_carry, lowering->type), a, b, carry);
    if (emu_take(lowering, PTX_MOD_CC))
        emu_assign(lowering, lowering->carry,
                   EMU_APPLY(lowering, EMU_BY_WIDTH(carry_of, lowering->type), a, b, carry));
    return sum;
}

static emu_value add(struct emu_lowering *lowering, emu_value a, emu_value b, bool carries_in) {
    if (carries_in || emu_take(lowering, PTX_MOD_CC))
        return add_with_carry(lowering, a, b, carries_in ? lowering->carry : emu_word(lowering, 0));
    if (lowering->type == PTX_S32 && emu_take(lowering, PTX_MOD_SAT))
        return EMU_APPLY(lowering, EMU_add_sat_s32, a, b);
    return combine(lowering, EMU_BY_WIDTH(add, lowering->type), a, b);
}

// As in the hardware this adds the complement, so the flag is 1 when there was no borrow.
static emu_value subtract(struct emu_lowering *lowering, emu_value a, emu_value b, bool carries_in) {
    if (carries_in || emu_take(lowering, PTX_MOD_CC))
        return add_with_carry(lowering, a, EMU_APPLY(lowering, EMU_BY_WIDTH(not, lowering->type), b),
                              carries_in ? lowering->carry : emu_word(lowering, 1));
    if (lowering->type == PTX_S32 && emu_take(lowering, PTX_MOD_SAT))
        return EMU_APPLY(lowering, EMU_sub_sat_s32, a, b);
    return combine(lowering, EMU_BY_WIDTH(sub, lowering->type), a, b);
}

static emu_value product(struct emu_lowering *lowering) {
    enum ptx_type type = lowering->type;
    if (emu_take(lowering, PTX_MOD_LO)) {
        emu_value a = emu_operand(lowering, 1);
        return EMU_APPLY(lowering, EMU_BY_WIDTH(mul, type), a, emu_operand(lowering, 2));
    }
    emu_value a = emu_whole_operand(lowering, 1), b = emu_whole_operand(lowering, 2);
    bool wide = EMU_TAKE_ANY(lowering, PTX_MOD_WIDE, PTX_MOD_HI) == PTX_MOD_WIDE;
    if (ptx_type_bits(type) == 16) {
        emu_value whole = EMU_APPLY(lowering, EMU_mul_32, a, b);
        return wide ? whole : EMU_APPLY(lowering, EMU_shr_u32, whole, emu_word(lowering, 16));
    }
    if (wide) return EMU_APPLY(lowering, emu_is_signed(type) ? EMU_mul_wide_s32 : EMU_mul_wide_u32, a, b);
    return EMU_APPLY(lowering, EMU_BY_INTEGER(mul_hi, type), a, b);
}

static emu_value multiply_add(struct emu_lowering *lowering, bool carries_in) {
    emu_value c = emu_operand(lowering, 3);
    if (!carries_in && !emu_take(lowering, PTX_MOD_CC) && emu_take(lowering, PTX_MOD_LO)) {
        emu_value a = emu_operand(lowering, 1);
        return EMU_APPLY(lowering, EMU_BY_WIDTH(mad, lowering->type), a, emu_operand(lowering, 2), c);
    }
    emu_value multiplied = product(lowering);
    if (emu_take(lowering, PTX_MOD_WIDE))
        return EMU_APPLY(lowering, EMU_BY_WIDTH(add, lowering->operands[3].type), multiplied, c);
    return add(lowering, multiplied, c, carries_in);
}

static emu_value product_24(struct emu_lowering *lowering) {
    enum ptx_type type = lowering->type;
    emu_value factors[2], start = emu_word(lowering, 0), length = emu_word(lowering, 24);
    for (unsigned index = 0; index < 2; index++)
        factors[index] =
            EMU_APPLY(lowering, EMU_BY_INTEGER(bfe, type), emu_operand(lowering, 1 + index), start, length);
    if (EMU_TAKE_ANY(lowering, PTX_MOD_LO, PTX_MOD_HI) == PTX_MOD_LO)
        return EMU_APPLY(lowering, EMU_mul_32, factors[0], factors[1]);
    emu_value whole = EMU_APPLY(lowering, emu_is_signed(type) ? EMU_mul_wide_s32 : EMU_mul_wide_u32,
                                factors[0], factors[1]);
    return EMU_APPLY(lowering, EMU_low_word, EMU_APPLY(lowering, EMU_shr_u64, whole, emu_word(lowering, 16)));
}

// For operations where the upper bits of a narrow source matter.
static emu_value on_whole_operands(struct emu_lowering *lowering, enum emu_opcode opcode) {
    emu_value a = emu_whole_operand(lowering, 1);
    return combine(lowering, opcode, a, emu_whole_operand(lowering, 2));
}

static emu_value extreme(struct emu_lowering *lowering, enum emu_opcode opcode) {
    emu_value result = on_whole_operands(lowering, opcode);
    return emu_take(lowering, PTX_MOD_RELU) ? combine(lowering, EMU_max_s32, result, constant(lowering, 0))
                                            : result;
}

static emu_value absolute_difference(struct emu_lowering *lowering) {
    emu_value greater = on_whole_operands(lowering, EMU_BY_INTEGER(max, lowering->type));
    return subtract(lowering, greater, on_whole_operands(lowering, EMU_BY_INTEGER(min, lowering->type)),
                    false);
}

static emu_value dot_product(struct emu_lowering *lowering, enum emu_opcode opcode) {
    const uint8_t *types = lowering->instruction->types;
    emu_value a = emu_operand(lowering, 1), b = emu_operand(lowering, 2);
    if (EMU_TAKE_ANY(lowering, PTX_MOD_HI, PTX_MOD_LO) == PTX_MOD_HI)
        b = EMU_APPLY(lowering, EMU_shr_u32, b, emu_word(lowering, 16));
    return EMU_APPLY(lowering, opcode, a, b,
                     emu_word(lowering, emu_is_signed(types[0]) + 2U * emu_is_signed(types[1])));
}

// Those that add their fourth operand to something.
static emu_value accumulate(struct emu_lowering *lowering, emu_value term) {
    return add(lowering, term, emu_operand(lowering, 3), false);
}

static emu_value compute(struct emu_lowering *lowering) {
    enum ptx_type type = lowering->type;
    enum ptx_opcode opcode = lowering->instruction->opcode;
    switch (opcode) {
    case PTX_OP_ADD:
    case PTX_OP_ADDC:
        return add(lowering, emu_operand(lowering, 1), emu_operand(lowering, 2), opcode == PTX_OP_ADDC);
    case PTX_OP_SUB:
    case PTX_OP_SUBC:
        return subtract(lowering, emu_operand(lowering, 1), emu_operand(lowering, 2), opcode == PTX_OP_SUBC);
    case PTX_OP_NEG: return subtract(lowering, constant(lowering, 0), emu_operand(lowering, 1), false);
    case PTX_OP_MUL: return product(lowering);
    case PTX_OP_MAD:
    case PTX_OP_MADC: return multiply_add(lowering, opcode == PTX_OP_MADC);
    case PTX_OP_MUL24: return product_24(lowering);
    case PTX_OP_MAD24: return accumulate(lowering, product_24(lowering));
    case PTX_OP_SAD: return accumulate(lowering, absolute_difference(lowering));
    case PTX_OP_DP4A: return accumulate(lowering, dot_product(lowering, EMU_dot_4));
    case PTX_OP_DP2A: return accumulate(lowering, dot_product(lowering, EMU_dot_2));
    case PTX_OP_DIV: return on_whole_operands(lowering, EMU_BY_INTEGER(div, type));
    case PTX_OP_REM: return on_whole_operands(lowering, EMU_BY_INTEGER(rem, type));
    case PTX_OP_MIN: return extreme(lowering, EMU_BY_INTEGER(min, type));
    case PTX_OP_MAX: return extreme(lowering, EMU_BY_INTEGER(max, type));
    case PTX_OP_ABS: return EMU_APPLY(lowering, EMU_BY_WIDTH(abs, type), emu_whole_operand(lowering, 1));
    default: return 0;
    }
}

bool emu_lower_integer(struct emu_lowering *lowering) {
    enum ptx_type_class class = ptx_type_class(lowering->type);
    emu_value result = class == PTX_CLASS_SIGNED || class == PTX_CLASS_UNSIGNED ? compute(lowering) : 0;
    if (result) emu_write(lowering, &lowering->operands[0], result);
    return result != 0;
}
