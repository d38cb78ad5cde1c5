// Fragments, and the instructions that compute with them: mma, wmma.mma and movmatrix.
#include "emu/lower/matrix.h"

#include "emu/lower/floats.h"
#include "emu/ops/product.h"

struct emu_matrix_shape emu_take_shape(struct emu_lowering *lowering) {
#define SHAPE(m, n, k)              \
    {                               \
        PTX_MOD_M##m##N##n##K##k, { \
            m, n, k                 \
        }                           \
    }
    static const struct {
        enum ptx_modifier modifier;
        struct emu_matrix_shape shape;
    } shapes[] = {
        SHAPE(8, 8, 4),    SHAPE(8, 8, 16),  SHAPE(8, 8, 32),   SHAPE(8, 8, 128), SHAPE(16, 8, 4),
        SHAPE(16, 8, 8),   SHAPE(16, 8, 16), SHAPE(16, 8, 32),  SHAPE(16, 8, 64), SHAPE(16, 8, 128),
        SHAPE(16, 8, 256), SHAPE(16, 16, 8), SHAPE(16, 16, 16), SHAPE(32, 8, 16), SHAPE(8, 32, 16),
    };
#undef SHAPE
    for (size_t index = 0; index < PTX_COUNT(shapes); index++)
        if (emu_take(lowering, shapes[index].modifier)) return shapes[index].shape;
    return (struct emu_matrix_shape){0};
}

// The hardware computes m8n32k16 as its transpose, m32n8k16, with A and B in each other's place.
static bool is_transposed(struct emu_matrix_shape shape) {
    return shape.n > shape.m;
}

struct emu_fragment emu_fragment_of(enum emu_matrix matrix, struct emu_matrix_shape shape,
                                    enum ptx_type type) {
    unsigned bits = ptx_type_bits(type);
    struct emu_fragment fragment = {type, matrix == EMU_MATRIX_A, .run = bits < 32 ? 32 / bits : 1,
                                    .width = 1};
    unsigned length = shape.k;
    if (matrix == EMU_ACCUMULATOR) {
        fragment.by_rows = !is_transposed(shape);
        fragment.run = 2;
        fragment.width = bits < 32 ? 1 : 2;
        length = fragment.by_rows ? shape.n : shape.m;
    }
    fragment.bands = (fragment.by_rows ? shape.m : shape.n) / EMU_TILE_LINES;
    fragment.depth = length / (EMU_LINE_LANES * fragment.run);
    // The hardware multiplies two bands of its left factor by one of its right.
    bool is_right = matrix == (is_transposed(shape) ? EMU_MATRIX_A : EMU_MATRIX_B);
    fragment.woven = is_right || fragment.bands == 1 ? 1 : 2;
    return fragment;
}

unsigned emu_tile_register(const struct emu_fragment *fragment, unsigned band, unsigned step) {
    unsigned woven = fragment->woven;
    return ((band / woven * fragment->depth + step) * woven + band % woven) * fragment->width;
}

void emu_gather_warp(struct emu_lowering *lowering) {
    EMU_TAKE_ANY(lowering, PTX_MOD_SYNC, PTX_MOD_ALIGNED);
    emu_sync_warp(lowering);
    EMU_APPLY(lowering, EMU_require_whole_warps, 0);
}

void emu_read_fragment(struct emu_lowering *lowering, unsigned operand, emu_value *values, unsigned count) {
    for (unsigned index = 0; index < count; index++)
        values[index] = emu_read(lowering, emu_item(&lowering->operands[operand], index));
}

// Backwards, so that the repeats, which nothing reads as a rule, are the ones that get copies.
void emu_write_fragment(struct emu_lowering *lowering, const emu_value *values, unsigned count) {
    for (unsigned index = EMU_LONGEST_FRAGMENT; index-- > 0;)
        emu_write(lowering, emu_item(&lowering->operands[0], index), values[index % count]);
}

// A fragment, and the values in its registers.
struct held {
    struct emu_fragment fragment;
    emu_value values[EMU_LONGEST_FRAGMENT];
};

static struct held read_matrix(struct emu_lowering *lowering, enum emu_matrix matrix,
                               struct emu_matrix_shape shape, enum ptx_type type) {
    struct held held = {.fragment = emu_fragment_of(matrix, shape, type)};
    emu_read_fragment(lowering, 1 + matrix, held.values, emu_fragment_registers(&held.fragment));
    return held;
}

// These two return the end of the list.
static emu_value *list_tile(emu_value *list, const struct held *held, unsigned band, unsigned step) {
    for (unsigned index = 0; index < held->fragment.width; index++)
        *list++ = held->values[emu_tile_register(&held->fragment, band, step) + index];
    return list;
}

static emu_value *list_band(emu_value *list, const struct held *held, unsigned band) {
    for (unsigned step = 0; step < held->fragment.depth; step++)
        list = list_tile(list, held, band, step);
    return list;
}

static struct emu_step *add_product(struct emu_lowering *lowering, enum emu_opcode opcode,
                                    union emu_product product, emu_value *results, unsigned result_count,
                                    unsigned source_count) {
    struct emu_step *step = emu_add_step(lowering, opcode, result_count, source_count);
    step->argument.number = product.bits;
    for (unsigned index = 0; index < result_count; index++)
        results[index] = step->results[index] = emu_temporary(lowering, emu_operations[opcode].result);
    return step;
}

// An operation has four results at most, so a larger product is made in parts, as on the hardware.
static void multiply_tiles(struct emu_lowering *lowering, struct emu_matrix_shape shape,
                           union emu_product product) {
    struct held a = read_matrix(lowering, EMU_MATRIX_A, shape, product.a),
                b = read_matrix(lowering, EMU_MATRIX_B, shape, product.b),
                c = read_matrix(lowering, EMU_ACCUMULATOR, shape, product.c),
                d = {.fragment = emu_fragment_of(EMU_ACCUMULATOR, shape, product.d)};
    const struct held *left = is_transposed(shape) ? &b : &a, *right = is_transposed(shape) ? &a : &b;
    unsigned bands = d.fragment.woven, depth = left->fragment.depth;
    product.a = (uint8_t)left->fragment.type, product.b = (uint8_t)right->fragment.type;
    product.bands = bands & 3, product.depth = depth & 7;
    enum emu_opcode opcode = product.d == PTX_F64   ? EMU_product_double
                             : product.d == PTX_S32 ? EMU_product_integer
                                                    : EMU_product_float;
    for (unsigned first = 0; first < d.fragment.bands; first += bands)
        for (unsigned column = 0; column < d.fragment.depth; column++) {
            emu_value *results = &d.values[emu_tile_register(&d.fragment, first, column)];
            struct emu_step *step = add_product(lowering, opcode, product, results, bands * d.fragment.width,
                                                depth + bands * (depth + c.fragment.width));
            emu_value *sources = list_band(step->sources, right, column);
            for (unsigned band = first; band < first + bands; band++)
                sources = list_tile(list_band(sources, left, band), &c, band, column);
        }
    emu_write_fragment(lowering, d.values, emu_fragment_registers(&d.fragment));
}

static void multiply_quad_pairs(struct emu_lowering *lowering, union emu_product product) {
    enum { FACTOR_REGISTERS = 2, FIRST_OF_C = 2 * FACTOR_REGISTERS };
    unsigned c_count = product.c == PTX_F16 ? 4 : 8, d_count = product.d == PTX_F16 ? 4 : 8;
    emu_value sources[FIRST_OF_C + EMU_LONGEST_FRAGMENT], results[EMU_LONGEST_FRAGMENT];
    emu_read_fragment(lowering, 1, sources, FACTOR_REGISTERS);
    emu_read_fragment(lowering, 2, sources + FACTOR_REGISTERS, FACTOR_REGISTERS);
    emu_read_fragment(lowering, 3, sources + FIRST_OF_C, c_count);
    for (unsigned first = 0; first < d_count; first += EMU_MOST_RESULTS) {
        product.first_result = first & 7;
        struct emu_step *step = add_product(lowering, EMU_product_quad_pairs, product, results + first,
                                            EMU_MOST_RESULTS, FIRST_OF_C + c_count);
        for (unsigned index = 0; index < step->source_count; index++)
            step->sources[index] = sources[index];
    }
    emu_write_fragment(lowering, results, d_count);
}

// A's layout comes first, then B's. They may be the same modifier twice, which emu_take would take once.
static void take_layouts(struct emu_lowering *lowering, union emu_product *product) {
    bool is_first = true;
    for (unsigned index = 0; index < lowering->instruction->modifier_count; index++) {
        enum ptx_modifier modifier = lowering->instruction->modifiers[index];
        if (modifier != PTX_MOD_ROW && modifier != PTX_MOD_COL) continue;
        lowering->taken |= 1U << index;
        if (is_first) product->a_by_rows = modifier == PTX_MOD_ROW;
        product->b_by_columns = modifier == PTX_MOD_COL;
        is_first = false;
    }
}

// wmma's fragments are the same whichever way they lay in memory, so only mma.m8n8k4 heeds the layouts.
static void lower_product(struct emu_lowering *lowering) {
    const uint8_t *types = lowering->instruction->types;
    union emu_product product = {.d = types[0], .a = PTX_F16, .b = PTX_F16, .c = types[1]};
    if (lowering->instruction->type_count == 4)
        product.a = types[1], product.b = types[2], product.c = types[3];
    product.rounding = emu_take_rounding(lowering) & 7;
    product.saturates = emu_take(lowering, PTX_MOD_SATFINITE);
    product.is_xor = EMU_TAKE_ANY(lowering, PTX_MOD_XOR, PTX_MOD_AND, PTX_MOD_POPC) == PTX_MOD_XOR;
    take_layouts(lowering, &product);
    struct emu_matrix_shape shape = emu_take_shape(lowering);
    emu_gather_warp(lowering);
    if (product.a == PTX_F16 && shape.k == 4)
        multiply_quad_pairs(lowering, product);
    else
        multiply_tiles(lowering, shape, product);
}

// Sparse and block-scaled products have further operands.
static bool is_dense(const struct ptx_instruction *instruction) {
    return instruction->operand_count == 4 && !ptx_has_modifier(instruction, PTX_MOD_KIND_F8F6F4);
}

bool emu_lower_matrix(struct emu_lowering *lowering) {
    switch (lowering->instruction->opcode) {
    case PTX_OP_MMA:
        if (!is_dense(lowering->instruction)) return false;
        lower_product(lowering);
        return true;
    case PTX_OP_WMMA:
        if (emu_take(lowering, PTX_MOD_MMA))
            lower_product(lowering);
        else
            emu_lower_wmma_transfer(lowering,
                                    EMU_TAKE_ANY(lowering, PTX_MOD_LOAD, PTX_MOD_STORE) == PTX_MOD_STORE);
        return true;
    case PTX_OP_LDMATRIX:
    case PTX_OP_STMATRIX:
        if (!emu_take(lowering, PTX_MOD_M8N8)) return false;
        emu_lower_tile_transfer(lowering, lowering->instruction->opcode == PTX_OP_STMATRIX);
        return true;
    case PTX_OP_MOVMATRIX:
        EMU_TAKE_ANY(lowering, PTX_MOD_M8N8, PTX_MOD_TRANS);
        emu_gather_warp(lowering);
        emu_write(lowering, &lowering->operands[0],
                  EMU_APPLY(lowering, EMU_transpose_tile, emu_operand(lowering, 1)));
        return true;
    default: return false;
    }
}
