// Rules out the lanes of a warp for which a condition is false, all at once and without making values.
//
// It knows literals, indices and scalars in registers, and works only where C's conversions change nothing:
// on integers that fit an int, and on comparisons of floats. Whatever else it meets leaves lanes in doubt.
#include "emu/lane_bits.h"
#include "runtime/debug/values/names.h"
#include "runtime/debug/values/syntax.h"

#include <string.h>

#define EACH_LANE(lane) for (size_t lane = 0; lane < EMU_WARP_SIZE; lane++)

enum { LARGEST_EXACT_IN_FLOAT = 1 << 24 };

struct row {
    bool is_float, is_unsigned;
    uint32_t magnitudes; // of the integers, or-ed together; the top bit says that one is negative
    union {
        int32_t integers[EMU_WARP_SIZE];
        double floats[EMU_WARP_SIZE];
    };
};

// Lanes in neither mask are in doubt.
struct verdict {
    uint32_t is_true, is_false;
};

static bool has_negatives(const struct row *row) {
    return row->magnitudes >> 31;
}

// `values` are already extended by their own signs.
static bool take_integers(struct row *row, const int64_t *values, bool is_unsigned) {
    uint64_t outside = 0;
    uint32_t magnitudes = 0;
    EACH_LANE (lane) {
        outside |= ((uint64_t)values[lane] + (UINT64_C(1) << 31)) >> 32;
        row->integers[lane] = (int32_t)values[lane];
        magnitudes |= (uint32_t)values[lane];
    }
    row->is_float = false;
    row->is_unsigned = is_unsigned;
    row->magnitudes = magnitudes;
    return !outside && !(is_unsigned && has_negatives(row));
}

static bool take_bits(struct row *row, const struct debug_type *type, uint64_t *bits) {
    if (type->kind == DEBUG_TYPE_FLOAT && type->size >= sizeof(float)) {
        row->is_float = true;
        EACH_LANE (lane) {
            float single;
            memcpy(&single, &(uint32_t){(uint32_t)bits[lane]}, sizeof single);
            row->floats[lane] = single;
        }
        if (type->size == sizeof(double)) memcpy(row->floats, bits, sizeof row->floats);
        return true;
    }
    if (!debug_is_integer(type) || type->size > sizeof *bits || !type->size) return false;
    uint64_t mask = UINT64_MAX >> (64 - 8 * type->size), sign = type->is_signed ? mask / 2 + 1 : 0;
    EACH_LANE (lane)
        bits[lane] = ((bits[lane] & mask) ^ sign) - sign;
    return take_integers(row, (const int64_t *)bits, !type->is_signed && type->size >= sizeof(int));
}

static bool take_literal(struct debug_evaluation *evaluation, const struct debug_node *node,
                         struct row *row) {
    uint64_t bits[EMU_WARP_SIZE];
    EACH_LANE (lane)
        bits[lane] = node->bits;
    if (!take_bits(row, evaluation->types->basic[node->basic == DEBUG_FLOAT ? DEBUG_DOUBLE : node->basic],
                   bits))
        return false;
    if (node->basic == DEBUG_FLOAT)
        EACH_LANE (lane)
            row->floats[lane] = (float)row->floats[lane];
    return true;
}

// `member` is NULL, or what follows the name and a dot.
static bool take_name(struct debug_evaluation *evaluation, const char *name, const char *member,
                      struct row *row) {
    const struct debug_binding *binding = debug_find_binding(evaluation, name);
    if (!binding || !binding->type) return false;
    const struct emu_machine *machine = evaluation->scope->machine;
    const struct debug_type *type = binding->type->plain;
    const struct debug_home *home = &binding->home;
    uint64_t bits[EMU_WARP_SIZE];
    if (binding->kind == DEBUG_BOUND_TO_SPECIAL) {
        unsigned axis = member ? (unsigned)(*member - 'x') : 0;
        if (member && (type->kind != DEBUG_TYPE_STRUCT || axis > 2 || member[1])) return false;
        return emu_machine_read_warp_special(machine, binding->special, (unsigned)binding->number + axis,
                                             bits) &&
               take_bits(row, member ? evaluation->types->basic[DEBUG_UNSIGNED] : type, bits);
    }
    bool is_register = binding->kind == DEBUG_BOUND_TO_HOME && home->kind == DEBUG_IN_REGISTERS &&
                       home->length == 1 && !home->offset && type->size <= home->stride;
    return is_register && !member && emu_machine_read_warp_register(machine, home->copies[0], bits) &&
           take_bits(row, type, bits);
}

// A negative int beside an unsigned one would change its value.
static bool mix_safely(const struct row *left, const struct row *right) {
    return !left->is_float && !right->is_float &&
           !((left->is_unsigned || right->is_unsigned) && (has_negatives(left) || has_negatives(right)));
}

static bool calculate(enum debug_operator operation, struct row *left, const struct row *right) {
    const int32_t *a = left->integers, *b = right->integers;
    int64_t results[EMU_WARP_SIZE];
    if (!mix_safely(left, right)) return false;
    if (operation == DEBUG_DIVIDE || operation == DEBUG_REMAINDER)
        EACH_LANE (lane)
            if (b[lane] <= 0) return false;
    switch (operation) {
#define LANEWISE(meaning)        \
    EACH_LANE (lane)             \
        results[lane] = meaning; \
    break
    case DEBUG_OR: LANEWISE(a[lane] | b[lane]);
    case DEBUG_XOR: LANEWISE(a[lane] ^ b[lane]);
    case DEBUG_AND: LANEWISE(a[lane] & b[lane]);
    case DEBUG_ADD: LANEWISE((int64_t)a[lane] + b[lane]);
    case DEBUG_SUBTRACT: LANEWISE((int64_t)a[lane] - b[lane]);
    case DEBUG_MULTIPLY: LANEWISE((int64_t)a[lane] * b[lane]);
    case DEBUG_DIVIDE: LANEWISE(a[lane] / b[lane]);
    case DEBUG_REMAINDER: LANEWISE(a[lane] % b[lane]);
#undef LANEWISE
    default: return false;
    }
    return take_integers(left, results, left->is_unsigned || right->is_unsigned);
}

static bool negate(struct row *row) {
    if (row->is_float) {
        EACH_LANE (lane)
            row->floats[lane] = -row->floats[lane];
        return true;
    }
    struct row operand = *row;
    *row = (struct row){0};
    return calculate(DEBUG_SUBTRACT, row, &operand);
}

static bool find_row(struct debug_evaluation *evaluation, const struct debug_node *node, struct row *row) {
    const struct debug_node *first = node->operands[0];
    struct row right;
    switch (node->kind) {
    case DEBUG_NODE_NUMBER: return take_literal(evaluation, node, row);
    case DEBUG_NODE_NAME: return take_name(evaluation, node->text, NULL, row);
    case DEBUG_NODE_MEMBER:
        return first->kind == DEBUG_NODE_NAME && take_name(evaluation, first->text, node->text, row);
    case DEBUG_NODE_PREFIX: return node->sign == '-' && find_row(evaluation, first, row) && negate(row);
    case DEBUG_NODE_BINARY:
        return find_row(evaluation, first, row) && find_row(evaluation, node->operands[1], &right) &&
               calculate(node->operation, row, &right);
    default: return false;
    }
}

static bool make_floats(struct row *row) {
    if (row->is_float) return true;
    int32_t integers[EMU_WARP_SIZE];
    memcpy(integers, row->integers, sizeof integers);
    bool is_exact = true;
    EACH_LANE (lane) {
        is_exact &= integers[lane] >= -LARGEST_EXACT_IN_FLOAT && integers[lane] <= LARGEST_EXACT_IN_FLOAT;
        row->floats[lane] = integers[lane];
    }
    return is_exact;
}

// The lanes in which left < right, or left == right.
static uint32_t lanes_where(const struct row *left, const struct row *right, bool as_floats, bool is_less) {
    uint32_t lanes = 0;
    if (as_floats)
        EACH_LANE (lane)
            lanes |= emu_lane_bits[lane] & -(uint32_t)(is_less ? left->floats[lane] < right->floats[lane]
                                                               : left->floats[lane] == right->floats[lane]);
    else if (is_less)
        EACH_LANE (lane)
            lanes |= emu_lane_bits[lane] & -(uint32_t)(left->integers[lane] < right->integers[lane]);
    else
        EACH_LANE (lane)
            lanes |= emu_lane_bits[lane] & -(uint32_t)(left->integers[lane] == right->integers[lane]);
    return lanes;
}

static struct verdict compare(enum debug_operator operation, struct row *left, struct row *right) {
    bool as_floats = left->is_float || right->is_float;
    if (as_floats ? !make_floats(left) || !make_floats(right) : !mix_safely(left, right))
        return (struct verdict){0};
    uint32_t lanes = 0;
    if (operation != DEBUG_LESS && operation != DEBUG_GREATER)
        lanes = lanes_where(left, right, as_floats, false);
    if (operation == DEBUG_LESS || operation == DEBUG_AT_MOST)
        lanes |= lanes_where(left, right, as_floats, true);
    if (operation == DEBUG_GREATER || operation == DEBUG_AT_LEAST)
        lanes |= lanes_where(right, left, as_floats, true);
    return operation == DEBUG_UNEQUAL ? (struct verdict){~lanes, lanes} : (struct verdict){lanes, ~lanes};
}

static struct verdict judge(struct debug_evaluation *evaluation, const struct debug_node *node);

// A lane whose left side is in doubt stays so, since evaluating that might fail or assign.
static struct verdict judge_both(struct debug_evaluation *evaluation, const struct debug_node *node) {
    struct verdict left = judge(evaluation, node->operands[0]);
    bool is_and = node->operation == DEBUG_LOGICAL_AND;
    if (!(is_and ? left.is_true : left.is_false)) return left;
    struct verdict right = judge(evaluation, node->operands[1]);
    return is_and ? (struct verdict){left.is_true & right.is_true,
                                     left.is_false | (left.is_true & right.is_false)}
                  : (struct verdict){left.is_true | (left.is_false & right.is_true),
                                     left.is_false & right.is_false};
}

static struct verdict judge(struct debug_evaluation *evaluation, const struct debug_node *node) {
    if (node->kind == DEBUG_NODE_PREFIX && node->sign == '!') {
        struct verdict operand = judge(evaluation, node->operands[0]);
        return (struct verdict){operand.is_false, operand.is_true};
    }
    enum debug_operator operation = node->kind == DEBUG_NODE_BINARY ? node->operation : DEBUG_NO_OPERATOR;
    if (operation == DEBUG_LOGICAL_AND || operation == DEBUG_LOGICAL_OR) return judge_both(evaluation, node);
    struct row left, right;
    if (operation >= DEBUG_EQUAL && operation <= DEBUG_AT_LEAST)
        return find_row(evaluation, node->operands[0], &left) &&
                       find_row(evaluation, node->operands[1], &right)
                   ? compare(operation, &left, &right)
                   : (struct verdict){0};
    right = (struct row){0};
    return find_row(evaluation, node, &left) ? compare(DEBUG_UNEQUAL, &left, &right) : (struct verdict){0};
}

uint32_t debug_false_lanes(struct debug_evaluation *evaluation, const struct debug_node *condition) {
    return judge(evaluation, condition).is_false;
}
