// Matrix products. Each unpacks a warp's registers, multiplies dense 8x8 tiles a row at a time, and repacks.
//
// A sum starts from C and takes its products in order of k, so every host variant gives the same bits.
#include "emu/ops/product.h"

#include "emu/ops/handler.h"
#include "emu/ops/lane_types.h"
#include "emu/ops/rounding.h"
#include "emu/ops/small_float.h"

enum {
    SIDE = 8, // of a tile
    QUAD = 4, // the lanes that share a line
    LONGEST_RUN = 8,
    MOST_SOURCES = 3 * EMU_DEEPEST_BAND + 4,
};

#define TF32_BITS UINT32_C(0xffffe000)
#define EACH_ROW(row) _Pragma("GCC unroll 8") for (size_t row = 0; row < SIDE; row++)

// One element from each lane.
typedef float plane[EMU_WARP_SIZE];
typedef float tile_row __attribute__((vector_size(SIDE * sizeof(float))));

union tile {
    tile_row rows[SIDE];
    float cells[SIDE * SIDE]; // lane l holds cells 2l and 2l + 1
};

// A register's lanes in one warp.
union lanes {
    _Alignas(32) u32 narrow[EMU_WARP_SIZE];
    double wide[EMU_WARP_SIZE];
};

typedef const union lanes *const *sources;

// Element `index` of a register. Every type that is multiplied here is exact in a float.
EMU_INLINE float element_of(enum ptx_type type, u32 word, unsigned index) {
    switch (type) {
    case PTX_F16: return widen_half(word >> 16 * index);
    case PTX_BF16: return bf16_decode(word >> 16 * index);
    case PTX_TF32: return float_of(word & TF32_BITS);
    case PTX_E4M3: return widen_e4m3(word >> 8 * index);
    case PTX_E5M2: return widen_half(word >> 8 * index << 8);
    case PTX_U8: return (float)(s32)(word >> 8 * index & 0xff);
    case PTX_S8: return (float)((s32)(word << (24 - 8 * index)) >> 24);
    case PTX_U4: return (float)(s32)(word >> 4 * index & 0xf);
    case PTX_S4: return (float)((s32)(word << (28 - 4 * index)) >> 28);
    default: return float_of(word);
    }
}

EMU_INLINE unsigned unpack_as(enum ptx_type type, unsigned run, plane *planes, const u32 *words) {
    for (unsigned index = 0; index < run; index++)
        EMU_EACH_LANE (lane, EMU_WARP_SIZE)
            planes[index][lane] = element_of(type, words[lane], index);
    return run;
}

// Fills a plane for each element of the register, and returns how many those are.
static unsigned unpack(enum ptx_type type, plane *planes, const u32 *words) {
    switch (type) {
    case PTX_F16: return unpack_as(PTX_F16, 2, planes, words);
    case PTX_BF16: return unpack_as(PTX_BF16, 2, planes, words);
    case PTX_TF32: return unpack_as(PTX_TF32, 1, planes, words);
    case PTX_E4M3: return unpack_as(PTX_E4M3, 4, planes, words);
    case PTX_E5M2: return unpack_as(PTX_E5M2, 4, planes, words);
    case PTX_U8: return unpack_as(PTX_U8, 4, planes, words);
    case PTX_S8: return unpack_as(PTX_S8, 4, planes, words);
    case PTX_U4: return unpack_as(PTX_U4, 8, planes, words);
    case PTX_S4: return unpack_as(PTX_S4, 8, planes, words);
    default: return unpack_as(PTX_F32, 1, planes, words);
    }
}

// B comes by columns, and the product needs its rows: this puts the same lane of every quad side by side.
#define GATHER_ROWS(rows, lanes)                                        \
    EMU_EACH_LANE (column, SIDE) {                                      \
        (rows)[column] = (lanes)[QUAD * column];                        \
        (rows)[SIDE + column] = (lanes)[QUAD * column + 1];             \
        (rows)[2 * (size_t)SIDE + column] = (lanes)[QUAD * column + 2]; \
        (rows)[3 * (size_t)SIDE + column] = (lanes)[QUAD * column + 3]; \
    }

// A band of B. Each plane holds four of its rows.
struct columns {
    _Alignas(32) plane planes[EMU_DEEPEST_BAND][LONGEST_RUN];
};

static void unpack_columns(union emu_product product, struct columns *columns, sources b) {
    for (unsigned step = 0; step < product.depth; step++) {
        union lanes words;
        GATHER_ROWS(words.narrow, b[step]->narrow)
        unpack(product.b, columns->planes[step], words.narrow);
    }
}

// Adds to the tile the product of one register of A and the matching rows of B.
static void accumulate(union tile *tile, enum ptx_type type, const union lanes *a, plane *b) {
    _Alignas(32) plane planes[LONGEST_RUN];
    unsigned run = unpack(type, planes, a->narrow);
    tile_row sums[SIDE];
    EACH_ROW(row) sums[row] = tile->rows[row];
    for (size_t lane = 0; lane < QUAD; lane++)
        for (size_t index = 0; index < run; index++) {
            const float *column_of_a = &planes[index][lane];
            tile_row row_of_b = ((const tile_row *)b[index])[lane];
            EACH_ROW(row) sums[row] += column_of_a[QUAD * row] * row_of_b;
        }
    EACH_ROW(row) tile->rows[row] = sums[row];
}

// Returns how many registers it read.
static unsigned unpack_tile(enum ptx_type type, union tile *tile, sources c) {
    _Alignas(32) plane halves[2];
    const float *even = (const float *)c[0], *odd = type == PTX_F16 ? halves[1] : (const float *)c[1];
    if (type == PTX_F16) unpack(type, halves, c[0]->narrow), even = halves[0];
    EMU_EACH_LANE (lane, EMU_WARP_SIZE)
        tile->cells[2 * lane] = even[lane], tile->cells[2 * lane + 1] = odd[lane];
    return type == PTX_F16 ? 1 : 2;
}

// Each lane's two cells make one register of .f16, or two of .f32. Returns how many.
static unsigned pack_tile(enum ptx_type type, union lanes *d, const union tile *tile) {
    const float *cells = tile->cells;
    if (type == PTX_F16) {
        EMU_EACH_LANE (lane, EMU_WARP_SIZE)
            d[0].narrow[lane] = f16_encode(cells[2 * lane]) | f16_encode(cells[2 * lane + 1]) << 16;
        return 1;
    }
    EMU_EACH_LANE (lane, EMU_WARP_SIZE) {
        d[0].narrow[lane] = f32_encode(cells[2 * lane]);
        d[1].narrow[lane] = f32_encode(cells[2 * lane + 1]);
    }
    return 2;
}

static void multiply_floats(union emu_product product, union lanes *d, sources in) {
    struct columns columns;
    unpack_columns(product, &columns, in);
    in += product.depth;
    for (unsigned band = 0; band < product.bands; band++) {
        sources a = in, c = in + product.depth;
        union tile tile;
        in = c + unpack_tile(product.c, &tile, c);
        for (unsigned step = 0; step < product.depth; step++)
            accumulate(&tile, product.a, a[step], columns.planes[step]);
        d += pack_tile(product.d, d, &tile);
    }
}

// As `accumulate`, for single bits.
static void count_bits(union tile *tile, bool is_xor, const u32 *a, const u32 *b) {
    for (size_t row = 0; row < SIDE; row++)
        for (size_t column = 0; column < SIDE; column++) {
            int count = 0;
            for (size_t lane = 0; lane < QUAD; lane++) {
                u32 left = a[QUAD * row + lane], right = b[QUAD * column + lane];
                count += __builtin_popcount(is_xor ? left ^ right : left & right);
            }
            tile->cells[SIDE * row + column] += (float)count;
        }
}

EMU_INLINE u32 add_to_total(u32 total, float sum, bool saturates) {
    u32 addend = (u32)(s32)sum, wrapped = total + addend;
    bool overflows = (s32)((total ^ wrapped) & (addend ^ wrapped)) < 0;
    return saturates && overflows ? INT32_MAX + (total >> 31) : wrapped;
}

// No sum of products reaches 2^24, so floats hold them exactly. Only adding C can overflow.
static void multiply_integers(union emu_product product, union lanes *d, sources in) {
    struct columns columns;
    sources b = in, a = in + product.depth;
    bool is_bits = product.a == PTX_B1, saturates = product.saturates;
    if (!is_bits) unpack_columns(product, &columns, b);
    for (unsigned band = 0; band < product.bands; band++, a += product.depth + 2, d += 2) {
        union tile tile = {0};
        for (unsigned step = 0; step < product.depth; step++) {
            if (is_bits)
                count_bits(&tile, product.is_xor, a[step]->narrow, b[step]->narrow);
            else
                accumulate(&tile, product.a, a[step], columns.planes[step]);
        }
        const u32 *even = a[product.depth]->narrow, *odd = a[product.depth + 1]->narrow;
        EMU_EACH_LANE (lane, EMU_WARP_SIZE) {
            d[0].narrow[lane] = add_to_total(even[lane], tile.cells[2 * lane], saturates);
            d[1].narrow[lane] = add_to_total(odd[lane], tile.cells[2 * lane + 1], saturates);
        }
    }
}

// One register of a tile of doubles holds its even columns, and the other its odd ones. This makes the one
// of the given parity. Returns whether a sum is NaN.
EMU_INLINE bool accumulate_doubles(double *restrict d, const double *c, const double *a, const double *b,
                                   size_t parity, bool orders_nans) {
    _Alignas(32) double rows_of_b[QUAD][QUAD];
    for (size_t k = 0; k < QUAD; k++)
        for (size_t column = 0; column < QUAD; column++)
            rows_of_b[k][column] = b[QUAD * (2 * column + parity) + k];
    EACH_ROW(row) {
        _Pragma("GCC unroll 1") EMU_EACH_LANE (column, QUAD) {
            double sum = c[QUAD * row + column];
            for (size_t k = 0; k < QUAD; k++) {
                double left = a[QUAD * row + k], right = rows_of_b[k][column];
                if (orders_nans) right = after(left, right), sum = after(right, sum);
                sum = fma(left, right, sum);
            }
            d[QUAD * row + column] = sum;
        }
    }
    u64 has_nan = 0;
    _Pragma("GCC unroll 1") EMU_EACH_LANE (lane, EMU_WARP_SIZE) has_nan |= isnan(d[lane]) ? UINT64_MAX : 0;
    return has_nan;
}

// Choosing among NaNs costs more than the arithmetic, so it is done only once one has come out.
EMU_INLINE void step_doubles(union lanes *d, const double *even, const double *odd, const double *a,
                             const double *b) {
    for (size_t parity = 0; parity < 2; parity++)
        if (EMU_UNLIKELY(accumulate_doubles(d[parity].wide, parity ? odd : even, a, b, parity, false)))
            accumulate_doubles(d[parity].wide, parity ? odd : even, a, b, parity, true);
}

static void multiply_doubles(union emu_product product, union lanes *d, sources in) {
    sources b = in, a = in + product.depth;
    for (unsigned band = 0; band < product.bands; band++, a += product.depth + 2, d += 2) {
        const double *even = a[product.depth]->wide, *odd = a[product.depth + 1]->wide;
        union lanes so_far[2];
        for (unsigned step = 0; step < product.depth; step++) {
            if (step) memcpy(so_far, d, sizeof so_far), even = so_far[0].wide, odd = so_far[1].wide;
            // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): lowering gives a source for each step
            step_doubles(d, even, odd, a[step]->wide, b[step]->wide);
        }
    }
}

// Volta's m8n8k4 is four products at once. Each belongs to a quad of the lower half of the warp, which has
// lines 0 to 3, and the same quad of the upper half.
EMU_INLINE size_t pair_lane(size_t pair, size_t line, size_t within_quad) {
    return line / QUAD * (EMU_WARP_SIZE / 2) + pair * QUAD + within_quad;
}

// Element k of a row of A or a column of B. A lane holds either a whole line, or one k of four lines.
EMU_INLINE float pair_factor(plane *planes, bool by_lines, size_t pair, size_t line, size_t k) {
    return by_lines ? planes[k][pair_lane(pair, line, line % QUAD)]
                    : planes[line % QUAD][pair_lane(pair, line, k)];
}

EMU_INLINE float *pair_cell(plane *planes, enum ptx_type type, size_t pair, size_t row, size_t column) {
    if (type == PTX_F16) return &planes[column][pair_lane(pair, row, row % QUAD)];
    return &planes[(column & 5) + (row & 2)][pair_lane(pair, row, (row & 1) + (column & 2))];
}

static void multiply_quad_pairs(union emu_product product, union lanes *d, sources in) {
    _Alignas(32) plane a[QUAD], b[QUAD], c[SIDE], sums[SIDE];
    for (size_t index = 0; index < 2; index++) {
        unpack(PTX_F16, &a[2 * index], in[index]->narrow);
        unpack(PTX_F16, &b[2 * index], in[2 + index]->narrow);
    }
    in += 4;
    for (size_t filled = 0; filled < SIDE; in++)
        filled += unpack(product.c, &c[filled], (*in)->narrow);

    for (size_t pair = 0; pair < QUAD; pair++) {
        union tile tile;
        for (size_t cell = 0; cell < PTX_COUNT(tile.cells); cell++)
            tile.cells[cell] = *pair_cell(c, product.c, pair, cell / SIDE, cell % SIDE);
        for (size_t k = 0; k < QUAD; k++) {
            tile_row row_of_b = {0};
            EACH_ROW(column) row_of_b[column] = pair_factor(b, product.b_by_columns, pair, column, k);
            EACH_ROW(row) tile.rows[row] += pair_factor(a, product.a_by_rows, pair, row, k) * row_of_b;
        }
        for (size_t cell = 0; cell < PTX_COUNT(tile.cells); cell++)
            *pair_cell(sums, product.d, pair, cell / SIDE, cell % SIDE) = tile.cells[cell];
    }

    for (size_t index = 0; index < EMU_MOST_RESULTS; index++) {
        const float *even = sums[2 * index], *odd = sums[2 * index + 1];
        const float *single = sums[product.first_result + index];
        if (product.d == PTX_F16)
            EMU_EACH_LANE (lane, EMU_WARP_SIZE)
                d[index].narrow[lane] = f16_encode(even[lane]) | f16_encode(odd[lane]) << 16;
        else
            EMU_EACH_LANE (lane, EMU_WARP_SIZE)
                d[index].narrow[lane] = f32_encode(single[lane]);
    }
}

typedef void multiplier(union emu_product product, union lanes *d, sources in);

// A result may be the same register as a source, so each warp's results are written after all is read.
EMU_INLINE const struct emu_op *run_product(struct emu_gang *gang, const struct emu_op *op,
                                            multiplier *multiply, uint32_t size) {
    const uint32_t *offsets = gang->details[emu_pc(gang, op)].sources;
    struct emu_rows rows[MOST_SOURCES];
    unsigned count = op->source_count;
    for (unsigned index = 0; index < count; index++) {
        struct emu_register *source = emu_register(gang, offsets[index]);
        if (emu_is_unspread(gang, source->form)) emu_spread(gang, source, gang->warps);
        rows[index] = emu_rows(source);
    }
    EMU_EACH_BIT (warp, gang->warps) {
        const union lanes *in[MOST_SOURCES];
        union lanes d[EMU_MOST_RESULTS];
        for (unsigned index = 0; index < count; index++)
            in[index] = emu_row(rows[index], warp, size);
        multiply((union emu_product){.bits = op->argument.number}, d, in);
        for (unsigned index = 0; index < op->result_count; index++)
            emu_copy_row(emu_result_row(emu_result(gang, op, index), warp, size), &d[index], size);
    }
    for (unsigned index = 0; index < op->result_count; index++)
        emu_set_lanes(emu_result(gang, op, index), size);
    return emu_finish(gang, op);
}

EMU_HANDLER(product_float) {
    return run_product(gang, op, multiply_floats, 4);
}

EMU_HANDLER(product_integer) {
    return run_product(gang, op, multiply_integers, 4);
}

EMU_HANDLER(product_quad_pairs) {
    return run_product(gang, op, multiply_quad_pairs, 4);
}

// A function of its own, so that no compiler moves the arithmetic across a change of mode.
static __attribute__((noinline)) const struct emu_op *run_doubles(struct emu_gang *gang,
                                                                  const struct emu_op *op) {
    return run_product(gang, op, multiply_doubles, 8);
}

EMU_HANDLER(product_double) {
    static const int modes[] = {
        [EMU_TOWARD_ZERO] = FE_TOWARDZERO, [EMU_DOWNWARD] = FE_DOWNWARD, [EMU_UPWARD] = FE_UPWARD};
    unsigned rounding = (union emu_product){.bits = op->argument.number}.rounding;
    if (rounding == EMU_NEAREST_EVEN) return run_doubles(gang, op);
    set_rounding(modes[rounding]);
    const struct emu_op *next = run_doubles(gang, op);
    set_rounding(FE_TONEAREST);
    return next;
}
