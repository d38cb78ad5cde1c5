// cvt. A source is first made a whole integer, an f32 or an f64, exactly; that is then rounded once.
#include "emu/lower/floats.h"

// A value on its way, and which of s32, u32, s64, u64, f32 and f64 it is by now.
struct number {
    emu_value value;
    enum ptx_type type;
};

static bool is_wide(enum ptx_type type) {
    return ptx_type_bits(type) == 64;
}

static bool is_byte_float(enum ptx_type type) {
    return type == PTX_E4M3X2 || type == PTX_E5M2X2;
}

static bool is_pair(enum ptx_type type) {
    return type == PTX_F16X2 || type == PTX_BF16X2 || is_byte_float(type);
}

static bool is_known(enum ptx_type type) {
    if (!emu_is_float(type)) return ptx_type_bits(type) >= 8 && ptx_type_bits(type) <= 64;
    return type == PTX_F32 || type == PTX_F64 || type == PTX_TF32 || emu_half_type(type) ||
           is_byte_float(type);
}

// `index` picks the lower or upper member of a pair.
static struct number read_number(struct emu_lowering *lowering, unsigned operand, unsigned index) {
    enum ptx_type type = lowering->instruction->types[1];
    if (!emu_is_float(type)) {
        enum ptx_type whole = is_wide(type) ? type : emu_is_signed(type) ? PTX_S32 : PTX_U32;
        return (struct number){emu_whole_operand(lowering, operand), whole};
    }
    emu_value value = emu_operand(lowering, operand);
    if (type == PTX_F64) return (struct number){value, PTX_F64};
    if (emu_half_type(type)) value = emu_widen_half(lowering, type, value, index);
    if (is_byte_float(type) && index) value = EMU_APPLY(lowering, EMU_shr_u32, value, emu_word(lowering, 8));
    if (type == PTX_E4M3X2) value = EMU_APPLY(lowering, EMU_f32_of_e4m3, value);
    // An e5m2 is the upper byte of an f16.
    if (type == PTX_E5M2X2)
        value = emu_widen_half(lowering, PTX_F16,
                               EMU_APPLY(lowering, EMU_shl_32, value, emu_word(lowering, 8)), 0);
    // Whatever the manual says, a GPU rounds a subnormal away from zero to an f16 even with .ftz.
    if (type == PTX_F32 && emu_take(lowering, PTX_MOD_FTZ) && lowering->type != PTX_F16)
        value = EMU_APPLY(lowering, EMU_flush_f32, value);
    return (struct number){value, PTX_F32};
}

static emu_value round_to_whole(struct emu_lowering *lowering, struct number number, bool truncates_later) {
    bool wide = is_wide(number.type);
    switch (EMU_TAKE_ANY(lowering, PTX_MOD_RNI, PTX_MOD_RZI, PTX_MOD_RMI, PTX_MOD_RPI)) {
    case PTX_MOD_RNI: return EMU_APPLY(lowering, wide ? EMU_nearest_f64 : EMU_nearest_f32, number.value);
    case PTX_MOD_RMI: return EMU_APPLY(lowering, wide ? EMU_floor_f64 : EMU_floor_f32, number.value);
    case PTX_MOD_RPI: return EMU_APPLY(lowering, wide ? EMU_ceil_f64 : EMU_ceil_f32, number.value);
    case PTX_MOD_RZI:
        return truncates_later ? number.value
                               : EMU_APPLY(lowering, wide ? EMU_trunc_f64 : EMU_trunc_f32, number.value);
    default: return number.value;
    }
}

// To the range of an integer of `width` bits, where that is narrower than the number's own.
static emu_value saturate(struct emu_lowering *lowering, struct number number, unsigned width,
                          bool is_signed) {
    enum emu_class class = emu_class_of_type(number.type);
    unsigned own_bits = ptx_type_bits(number.type) - emu_is_signed(number.type), bits = width - is_signed;
    emu_value value = number.value;
    if (emu_is_signed(number.type) && (!is_signed || bits < own_bits))
        value = EMU_APPLY(lowering, EMU_BY_INTEGER(max, number.type), value,
                          emu_constant(lowering, class, is_signed ? UINT64_MAX << bits : 0));
    if (bits < own_bits)
        value = EMU_APPLY(lowering, EMU_BY_INTEGER(min, number.type), value,
                          emu_constant(lowering, class, ~(UINT64_MAX << bits)));
    return value;
}

static emu_value integer_of_integer(struct emu_lowering *lowering, struct number number, enum ptx_type type) {
    if (emu_take(lowering, PTX_MOD_SAT))
        number.value = saturate(lowering, number, ptx_type_bits(type), emu_is_signed(type));
    if (is_wide(type) && number.type == PTX_S32) return EMU_APPLY(lowering, EMU_widen_s32, number.value);
    return emu_resize(lowering, number.value, emu_class_of_type(type));
}

static emu_value integer_of_float(struct emu_lowering *lowering, struct number number, enum ptx_type type) {
    bool is_signed = emu_is_signed(type), from_double = is_wide(number.type);
    unsigned width = ptx_type_bits(type);
    emu_value value = round_to_whole(lowering, number, true);
    emu_take(lowering, PTX_MOD_SAT); // it always does
    if (width == 64)
        return EMU_APPLY(lowering, is_signed ? EMU_s64_of_f64 : EMU_u64_of_f64,
                         from_double ? value : EMU_APPLY(lowering, EMU_f64_of_f32, value));
    if (width == 32 && !is_signed)
        return EMU_APPLY(lowering, from_double ? EMU_u32_of_f64 : EMU_u32_of_f32, value);
    struct number whole = {EMU_APPLY(lowering, from_double ? EMU_s32_of_f64 : EMU_s32_of_f32, value),
                           PTX_S32};
    emu_value result = saturate(lowering, whole, width, is_signed);
    if (width == 32 || !from_double) return result;
    return emu_select(lowering, EMU_APPLY(lowering, EMU_nan_f64, value, value),
                      emu_word(lowering, 1U << (width - 1)), result);
}

static emu_value double_of(struct emu_lowering *lowering, struct number number, enum emu_rounding rounding) {
    if (emu_is_float(number.type))
        return is_wide(number.type) ? number.value : EMU_APPLY(lowering, EMU_f64_of_f32, number.value);
    emu_value result = EMU_APPLY(lowering, EMU_BY_INTEGER(f64_of, number.type), number.value);
    return is_wide(number.type) ? emu_rounded(lowering, rounding, result) : result;
}

static emu_value single_of(struct emu_lowering *lowering, struct number number, enum emu_rounding rounding) {
    if (number.type == PTX_F32) return number.value;
    if (number.type == PTX_U32 && rounding != EMU_NEAREST_EVEN)
        number = (struct number){emu_resize(lowering, number.value, EMU_WIDE), PTX_S64};
    enum emu_opcode opcode = number.type == PTX_F64 ? EMU_f32_of_f64 : EMU_BY_INTEGER(f32_of, number.type);
    return emu_rounded(lowering, rounding, EMU_APPLY(lowering, opcode, number.value));
}

static union emu_small_float format_of(enum ptx_type type) {
    switch (type) {
    case PTX_TF32: return (union emu_small_float){.exponent_bits = 8, .mantissa_bits = 10};
    case PTX_E4M3X2:
        return (union emu_small_float){.exponent_bits = 4, .mantissa_bits = 3, .lacks_infinity = 1};
    case PTX_E5M2X2: return (union emu_small_float){.exponent_bits = 5, .mantissa_bits = 2};
    case PTX_F16:
    case PTX_F16X2: return (union emu_small_float){.exponent_bits = 5, .mantissa_bits = 10};
    default: return (union emu_small_float){.exponent_bits = 8, .mantissa_bits = 7};
    }
}

// Clamping first gives the same, since 0 and 1 are exact in every format.
static emu_value small_float_of(struct emu_lowering *lowering, struct number number, enum ptx_type type,
                                enum emu_rounding rounding) {
    union emu_small_float format = format_of(type);
    format.rounding = (emu_take(lowering, PTX_MOD_RNA) ? EMU_NEAREST_AWAY : rounding) & 7;
    format.finite = emu_take(lowering, PTX_MOD_SATFINITE);
    if (number.type == PTX_F32) {
        number.value = emu_clamp_f32(lowering, number.value);
        if (emu_half_type(type) && format.rounding == EMU_NEAREST_EVEN && !format.finite)
            return emu_narrow_to_half(lowering, type, number.value);
    }
    emu_value value = number.type == PTX_S64   ? EMU_APPLY(lowering, EMU_odd_f64_of_s64, number.value)
                      : number.type == PTX_U64 ? EMU_APPLY(lowering, EMU_odd_f64_of_u64, number.value)
                                               : double_of(lowering, number, EMU_NEAREST_EVEN);
    if (emu_take(lowering, PTX_MOD_SAT)) value = EMU_APPLY(lowering, EMU_sat_f64, value);
    value = EMU_APPLY(lowering, EMU_small_of_f64, value, emu_word(lowering, format.bits));
    return type == PTX_TF32 ? EMU_APPLY(lowering, EMU_shl_32, value, emu_word(lowering, 13)) : value;
}

static emu_value float_of(struct emu_lowering *lowering, struct number number, enum ptx_type type) {
    enum emu_rounding rounding = emu_take_rounding(lowering);
    if (emu_is_float(number.type)) number.value = round_to_whole(lowering, number, false);
    if (type == PTX_F64) {
        emu_value value = double_of(lowering, number, rounding);
        return emu_take(lowering, PTX_MOD_SAT) ? EMU_APPLY(lowering, EMU_sat_f64, value) : value;
    }
    if (type != PTX_F32) return small_float_of(lowering, number, type, rounding);
    emu_value value = single_of(lowering, number, rounding);
    return emu_clamp_f32(lowering,
                         emu_take(lowering, PTX_MOD_FTZ) ? EMU_APPLY(lowering, EMU_flush_f32, value) : value);
}

// Its members come from one pair, or from two operands with the upper member first.
static emu_value pair_of(struct emu_lowering *lowering, enum ptx_type type) {
    bool from_pair = is_pair(lowering->instruction->types[1]);
    emu_value upper = float_of(lowering, read_number(lowering, 1, from_pair), type);
    emu_value lower = float_of(lowering, read_number(lowering, from_pair ? 1 : 2, 0), type);
    return emu_join(lowering, lower, upper, ptx_type_bits(type) / 2);
}

static emu_value pack_integers(struct emu_lowering *lowering, enum ptx_type type) {
    emu_value fields[2], rest = lowering->instruction->operand_count > 3 ? emu_operand(lowering, 3) : 0;
    emu_take(lowering, PTX_MOD_SAT);
    for (unsigned index = 0; index < 2; index++)
        fields[index] = saturate(lowering, (struct number){emu_operand(lowering, 1 + index), PTX_S32},
                                 ptx_type_bits(type), emu_is_signed(type));
    if (rest) fields[0] = emu_join(lowering, fields[0], rest, ptx_type_bits(type));
    return emu_join(lowering, fields[1], fields[0], ptx_type_bits(type));
}

static emu_value convert(struct emu_lowering *lowering, enum ptx_type type) {
    if (is_pair(type)) return pair_of(lowering, type);
    struct number number = read_number(lowering, 1, 0);
    if (emu_is_float(type)) return float_of(lowering, number, type);
    emu_value value = emu_is_float(number.type) ? integer_of_float(lowering, number, type)
                                                : integer_of_integer(lowering, number, type);
    const struct ptx_operand *target = &lowering->operands[0];
    bool fills_register = target->kind != PTX_OPERAND_REGISTER ||
                          ptx_type_bits(lowering->routine->function->registers.items[target->index].type) ==
                              ptx_type_bits(type);
    return fills_register ? value : emu_extend(lowering, value, type);
}

bool emu_lower_convert(struct emu_lowering *lowering) {
    if (lowering->instruction->opcode != PTX_OP_CVT) return false;
    if (emu_take(lowering, PTX_MOD_PACK))
        emu_write(lowering, &lowering->operands[0], pack_integers(lowering, lowering->type));
    else if (is_known(lowering->type) && is_known(lowering->instruction->types[1]))
        emu_write_widened(lowering, &lowering->operands[0], convert(lowering, lowering->type));
    else
        return false;
    return true;
}
