// Comparison and selection.
#include "emu/lower/floats.h"

enum relation { EQUAL, UNEQUAL, LESS, LESS_OR_EQUAL, UNORDERED };

// Every comparison is one of a few relations, perhaps with its sources swapped or its result inverted.
struct comparison {
    enum ptx_modifier name;
    enum relation relation;
    bool swaps, inverts;
};

static const struct comparison integer_comparisons[] = {
    {PTX_MOD_EQ, EQUAL, false, false}, {PTX_MOD_NE, EQUAL, false, true}, {PTX_MOD_LT, LESS, false, false},
    {PTX_MOD_GT, LESS, true, false},   {PTX_MOD_GE, LESS, false, true},  {PTX_MOD_LE, LESS, true, true},
    {PTX_MOD_LO, LESS, false, false},  {PTX_MOD_HI, LESS, true, false},  {PTX_MOD_HS, LESS, false, true},
    {PTX_MOD_LS, LESS, true, true},
};

static const struct comparison float_comparisons[] = {
    {PTX_MOD_EQ, EQUAL, false, false},         {PTX_MOD_NEU, EQUAL, false, true},
    {PTX_MOD_NE, UNEQUAL, false, false},       {PTX_MOD_EQU, UNEQUAL, false, true},
    {PTX_MOD_LT, LESS, false, false},          {PTX_MOD_GEU, LESS, false, true},
    {PTX_MOD_GT, LESS, true, false},           {PTX_MOD_LEU, LESS, true, true},
    {PTX_MOD_LE, LESS_OR_EQUAL, false, false}, {PTX_MOD_GTU, LESS_OR_EQUAL, false, true},
    {PTX_MOD_GE, LESS_OR_EQUAL, true, false},  {PTX_MOD_LTU, LESS_OR_EQUAL, true, true},
    {PTX_MOD_NAN, UNORDERED, false, false},    {PTX_MOD_NUM, UNORDERED, false, true},
};

static enum emu_opcode opcode_for(struct emu_lowering *lowering, enum relation relation, enum ptx_type type) {
    static const enum emu_opcode floats[][3] = {
        [EQUAL] = {EMU_eq_f32, EMU_eq_ftz, EMU_eq_f64},
        [UNEQUAL] = {EMU_ne_f32, EMU_ne_ftz, EMU_ne_f64},
        [LESS] = {EMU_lt_f32, EMU_lt_ftz, EMU_lt_f64},
        [LESS_OR_EQUAL] = {EMU_le_f32, EMU_le_ftz, EMU_le_f64},
        [UNORDERED] = {EMU_nan_f32, EMU_nan_ftz, EMU_nan_f64},
    };
    if (!emu_is_float(type)) return relation == EQUAL ? EMU_BY_WIDTH(eq, type) : EMU_BY_INTEGER(lt, type);
    return floats[relation][type == PTX_F64 ? 2 : type == PTX_F32 && emu_take(lowering, PTX_MOD_FTZ)];
}

static emu_value comparable(struct emu_lowering *lowering, unsigned operand, unsigned half) {
    enum ptx_type type = lowering->operands[operand].type;
    if (!emu_half_type(type)) return emu_whole_operand(lowering, operand);
    emu_value halves = emu_operand(lowering, operand);
    if (emu_half_type(type) == PTX_F16 && emu_take(lowering, PTX_MOD_FTZ))
        halves = EMU_APPLY(lowering, EMU_flush_f16x2, halves);
    return emu_widen_half(lowering, type, halves, half);
}

// Compares operands 1 and 2, or one half of each.
static emu_value compare(struct emu_lowering *lowering, unsigned half) {
    enum ptx_type type = lowering->operands[1].type;
    const struct comparison *table = emu_is_float(type) ? float_comparisons : integer_comparisons;
    size_t count = emu_is_float(type) ? PTX_COUNT(float_comparisons) : PTX_COUNT(integer_comparisons);
    emu_value a = comparable(lowering, 1, half), b = comparable(lowering, 2, half);
    for (const struct comparison *entry = table; entry < table + count; entry++) {
        if (!emu_take(lowering, entry->name)) continue;
        emu_value holds = EMU_APPLY(lowering, opcode_for(lowering, entry->relation, type),
                                    entry->swaps ? b : a, entry->swaps ? a : b);
        emu_set_argument(lowering, entry->inverts ? UINT32_MAX : 0);
        return holds;
    }
    emu_refuse(lowering);
    return emu_constant(lowering, EMU_PREDICATE, false);
}

static emu_value combined(struct emu_lowering *lowering, emu_value holds) {
    enum ptx_modifier logic = EMU_TAKE_ANY(lowering, PTX_MOD_AND, PTX_MOD_OR, PTX_MOD_XOR);
    if (!logic) return holds;
    enum emu_opcode opcode = logic == PTX_MOD_AND  ? EMU_and_predicate
                             : logic == PTX_MOD_OR ? EMU_or_predicate
                                                   : EMU_xor_predicate;
    return EMU_APPLY(lowering, opcode, holds, emu_operand(lowering, 3));
}

static bool compares_pairs(const struct emu_lowering *lowering) {
    return lowering->operands[1].type == PTX_F16X2 || lowering->operands[1].type == PTX_BF16X2;
}

static void lower_setp(struct emu_lowering *lowering) {
    const struct ptx_operand *first = emu_item(&lowering->operands[0], 0),
                             *second = emu_item(&lowering->operands[0], 1);
    emu_value holds = compare(lowering, 0), other = 0;
    if (second)
        other = combined(lowering, compares_pairs(lowering) ? compare(lowering, 1)
                                                            : EMU_APPLY(lowering, EMU_not_predicate, holds));
    emu_write(lowering, first, combined(lowering, holds));
    emu_write(lowering, second, other);
}

static emu_value lower_set(struct emu_lowering *lowering) {
    enum ptx_type half = emu_half_type(lowering->type);
    uint32_t truth = half == PTX_F16             ? 0x3c00
                     : half == PTX_BF16          ? 0x3f80
                     : lowering->type == PTX_F32 ? 0x3f800000
                                                 : UINT32_MAX;
    emu_value results[2] = {0};
    // The manual allows .ftz with any source here; it means nothing to integers and doubles.
    if (half == PTX_F16) emu_take(lowering, PTX_MOD_FTZ);
    for (unsigned index = 0; index < (compares_pairs(lowering) ? 2 : 1); index++)
        results[index] = emu_select(lowering, combined(lowering, compare(lowering, index)),
                                    emu_word(lowering, truth), emu_word(lowering, 0));
    return results[1] ? EMU_APPLY(lowering, EMU_join_halves, results[0], results[1]) : results[0];
}

static emu_value lower_slct(struct emu_lowering *lowering) {
    enum ptx_type type = lowering->operands[3].type;
    emu_value sign = emu_operand(lowering, 3);
    emu_value holds = type == PTX_F32 ? EMU_APPLY(lowering, opcode_for(lowering, LESS_OR_EQUAL, type),
                                                  emu_word(lowering, 0), sign)
                                      : EMU_APPLY(lowering, EMU_lt_s32, emu_word(lowering, UINT32_MAX), sign);
    return emu_select(lowering, holds, emu_operand(lowering, 1), emu_operand(lowering, 2));
}

// Whether `size`, the bits of a float without its sign, is from `least` up to but not including `end`.
static emu_value is_between(struct emu_lowering *lowering, emu_value size, uint64_t least, uint64_t end) {
    enum emu_class class = emu_class_of_type(lowering->type);
    return EMU_APPLY(lowering, EMU_BY_INTEGER(lt, lowering->type),
                     emu_add_constant(lowering, size, -(int64_t)least),
                     emu_constant(lowering, class, end - least));
}

static emu_value lower_testp(struct emu_lowering *lowering) {
    bool is_double = lowering->type == PTX_F64;
    uint64_t normal = UINT64_C(1) << (is_double ? 52 : 23), sign = UINT64_C(1) << (is_double ? 63 : 31),
             infinity = sign - normal;
    emu_value size = EMU_APPLY(lowering, EMU_BY_WIDTH(and, lowering->type), emu_operand(lowering, 1),
                               emu_constant(lowering, emu_class_of_type(lowering->type), sign - 1));
    if (emu_take(lowering, PTX_MOD_FINITE)) return is_between(lowering, size, 0, infinity);
    if (emu_take(lowering, PTX_MOD_INFINITE)) return is_between(lowering, size, infinity, infinity + 1);
    if (emu_take(lowering, PTX_MOD_NUMBER)) return is_between(lowering, size, 0, infinity + 1);
    if (emu_take(lowering, PTX_MOD_NOTANUMBER)) return is_between(lowering, size, infinity + 1, sign);
    if (emu_take(lowering, PTX_MOD_SUBNORMAL)) return is_between(lowering, size, 1, normal);
    emu_take(lowering, PTX_MOD_NORMAL); // which includes zero
    return EMU_APPLY(lowering, EMU_or_predicate, is_between(lowering, size, normal, infinity),
                     is_between(lowering, size, 0, 1));
}

bool emu_lower_compare(struct emu_lowering *lowering) {
    emu_value result;
    switch (lowering->instruction->opcode) {
    case PTX_OP_SETP: lower_setp(lowering); return true;
    case PTX_OP_SET: result = lower_set(lowering); break;
    case PTX_OP_SELP:
        result = emu_select(lowering, emu_operand(lowering, 3), emu_operand(lowering, 1),
                            emu_operand(lowering, 2));
        break;
    case PTX_OP_SLCT: result = lower_slct(lowering); break;
    case PTX_OP_TESTP: result = lower_testp(lowering); break;
    default: return false;
    }
    emu_write(lowering, &lowering->operands[0], result);
    return true;
}
