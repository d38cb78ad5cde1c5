// Matrices in memory: ldmatrix, stmatrix, wmma.load and wmma.store.
//
// Tiles whose lines are 16 bytes of memory move whole. For the others, each lane moves its own elements with
// ordinary loads and stores. What depends only on the lane and the stride is later hoisted.
#include "emu/lower/addresses.h"
#include "emu/lower/matrix.h"

enum { LINE_BYTES = 16, WORD_BYTES = 4 };

struct transfer {
    bool is_store;
    struct emu_address address;
    emu_value values[EMU_LONGEST_FRAGMENT];

    // For wmma.
    struct emu_fragment fragment;
    bool is_crosswise; // the fragment's lines run across those of memory
    emu_value pitch;   // bytes from one line of memory to the next
};

// The lanes that give the addresses of so many tiles.
static uint32_t addressing_lanes(unsigned tiles) {
    return UINT32_MAX >> (EMU_WARP_SIZE - tiles * EMU_TILE_LINES);
}

// `requirement` checks a generic address in `lanes`. The space of a named variable is known already.
static void require_space(struct emu_lowering *lowering, struct emu_address address,
                          enum emu_opcode requirement, uint32_t lanes) {
    if (address.space == PTX_GENERIC) {
        EMU_APPLY(lowering, requirement, emu_generic_address(lowering, address));
        emu_set_argument(lowering, lanes);
    } else if (address.space != PTX_SHARED &&
               (address.space != PTX_GLOBAL || requirement == EMU_require_shared)) {
        emu_refuse_because(lowering, "this matrix cannot be in the .%s space", ptx_space_name(address.space));
    }
}

// An access of 16 bytes or less for each lane, and up to four registers.
static struct emu_step *add_access(struct emu_lowering *lowering, bool is_store, struct emu_address address,
                                   unsigned element, unsigned count, emu_value *values, unsigned registers) {
    struct emu_step *step =
        emu_add_access(lowering, address, is_store ? EMU_ACCESS_WRITE : EMU_ACCESS_READ, element, count);
    for (unsigned index = 0; index < registers; index++) {
        if (is_store)
            step->sources[1 + index] = values[index];
        else
            values[index] = step->results[index];
    }
    return step;
}

static void transpose_tiles(struct emu_lowering *lowering, emu_value *values, unsigned count) {
    for (unsigned index = 0; index < count; index++)
        values[index] = EMU_APPLY(lowering, EMU_transpose_tile, values[index]);
}

static void move_tiles(struct emu_lowering *lowering, const struct transfer *transfer,
                       struct emu_address lines, unsigned alignment, emu_value *values, unsigned count) {
    bool is_store = transfer->is_store;
    if (transfer->is_crosswise && is_store) transpose_tiles(lowering, values, count);
    struct emu_step *step =
        add_access(lowering, is_store, lines, WORD_BYTES, EMU_MOST_RESULTS, values, count);
    step->opcode = is_store ? EMU_store_tiles : EMU_load_tiles;
    step->result_count = (uint8_t)(is_store ? 0 : count);
    step->source_count = (uint8_t)(is_store ? 1 + count : 1);
    step->argument.access.element = (uint8_t)alignment;
    step->argument.access.count = (uint8_t)(LINE_BYTES / alignment);
    emu_observe_access_by(lowering, addressing_lanes(count));
    if (transfer->is_crosswise && !is_store) transpose_tiles(lowering, values, count);
}

void emu_lower_tile_transfer(struct emu_lowering *lowering, bool is_store) {
    enum ptx_modifier number = EMU_TAKE_ANY(lowering, PTX_MOD_X1, PTX_MOD_X2, PTX_MOD_X4);
    unsigned count = number == PTX_MOD_X4 ? 4 : number == PTX_MOD_X2 ? 2 : 1;
    emu_gather_warp(lowering);
    struct transfer transfer = {is_store, emu_address_operand(lowering, &lowering->operands[!is_store]),
                                .is_crosswise = emu_take(lowering, PTX_MOD_TRANS)};
    require_space(lowering, transfer.address, EMU_require_shared, addressing_lanes(count));
    if (is_store) emu_read_fragment(lowering, 1, transfer.values, count);
    move_tiles(lowering, &transfer, transfer.address, LINE_BYTES, transfer.values, count);
    if (!is_store) emu_write_fragment(lowering, transfer.values, count);
}

// `width` bits of the lane's number from bit `first` on, times `scale`.
static emu_value lane_field(struct emu_lowering *lowering, unsigned first, unsigned width, unsigned scale) {
    emu_value lane = emu_special(lowering, PTX_SPECIAL_LANEID, 0);
    if (first) lane = EMU_APPLY(lowering, EMU_shr_u32, lane, emu_word(lowering, first));
    lane = EMU_APPLY(lowering, EMU_and_32, lane, emu_word(lowering, (1U << width) - 1));
    return scale == 1 ? lane : EMU_APPLY(lowering, EMU_mul_32, lane, emu_word(lowering, scale));
}

// `from`, so many lines further on.
static emu_value skip_lines(struct emu_lowering *lowering, const struct transfer *transfer, emu_value from,
                            emu_value lines) {
    enum emu_class class = emu_value_class(lowering, transfer->pitch);
    return EMU_APPLY(lowering, class == EMU_WIDE ? EMU_mad_64 : EMU_mad_32, transfer->pitch,
                     emu_resize(lowering, lines, class), emu_resize(lowering, from, class));
}

// Each lane's address, from its line of memory and its byte in that.
static struct emu_address address_of(struct emu_lowering *lowering, const struct transfer *transfer,
                                     emu_value line, emu_value byte) {
    struct emu_address address = transfer->address;
    address.base = EMU_APPLY(lowering, address.space == PTX_SHARED ? EMU_add_32 : EMU_add_64, address.base,
                             skip_lines(lowering, transfer, byte, line));
    return address;
}

// A line of memory, and a byte in it.
struct spot {
    unsigned line, byte;
};

// Of the tile that starts at a register.
static struct spot corner_of(const struct transfer *transfer, unsigned first_register) {
    const struct emu_fragment *fragment = &transfer->fragment;
    unsigned line = 0, element = 0, bits = ptx_type_bits(fragment->type);
    for (unsigned band = 0; band < fragment->bands; band++)
        for (unsigned step = 0; step < fragment->depth; step++)
            if (emu_tile_register(fragment, band, step) == first_register)
                line = band * EMU_TILE_LINES, element = step * EMU_LINE_LANES * fragment->run;
    return transfer->is_crosswise ? (struct spot){element, line * bits / 8}
                                  : (struct spot){line, element * bits / 8};
}

// Gives lanes 8n to 8n + 7 byte n of the table.
static emu_value by_tile(struct emu_lowering *lowering, uint32_t table) {
    emu_value shifted =
        EMU_APPLY(lowering, EMU_shr_u32, emu_word(lowering, table), lane_field(lowering, 3, 2, 8));
    return EMU_APPLY(lowering, EMU_and_32, shifted, emu_word(lowering, 0xff));
}

// A GPU reads global memory a word to a lane, so it needs no more alignment than that.
static void move_by_tiles(struct emu_lowering *lowering, struct transfer *transfer) {
    unsigned total = emu_fragment_registers(&transfer->fragment);
    unsigned count = total < EMU_MOST_RESULTS ? total : EMU_MOST_RESULTS;
    for (unsigned first = 0; first < total; first += count) {
        uint32_t lines = 0, bytes = 0;
        for (unsigned index = 0; index < count; index++) {
            struct spot corner = corner_of(transfer, first + index);
            lines |= corner.line << 8 * index, bytes |= corner.byte << 8 * index;
        }
        emu_value line =
            EMU_APPLY(lowering, EMU_add_32, by_tile(lowering, lines), lane_field(lowering, 0, 3, 1));
        move_tiles(lowering, transfer, address_of(lowering, transfer, line, by_tile(lowering, bytes)),
                   WORD_BYTES, transfer->values + first, count);
    }
}

// Moves `count` neighbouring elements, which lie at `spot` from each lane's own address.
static void move_elements(struct emu_lowering *lowering, const struct transfer *transfer,
                          struct emu_address own, struct spot spot, emu_value *values, unsigned count) {
    if (spot.line) own.base = skip_lines(lowering, transfer, own.base, emu_word(lowering, spot.line));
    own.offset += spot.byte;
    add_access(lowering, transfer->is_store, own, ptx_type_bits(transfer->fragment.type) / 8, count, values,
               count);
    emu_observe_access(lowering);
}

// A register of four bytes, one from each of four lines.
static emu_value load_bytes(struct emu_lowering *lowering, const struct transfer *transfer,
                            struct emu_address own, struct spot spot) {
    emu_value word = 0, byte = 0;
    for (unsigned index = 0; index < WORD_BYTES; index++, spot.line++) {
        move_elements(lowering, transfer, own, spot, &byte, 1);
        word =
            index ? EMU_APPLY(lowering, EMU_mad_32, byte, emu_word(lowering, 1U << 8 * index), word) : byte;
    }
    return word;
}

static void move_by_lanes(struct emu_lowering *lowering, struct transfer *transfer) {
    const struct emu_fragment *fragment = &transfer->fragment;
    unsigned size = ptx_type_bits(fragment->type) / 8;
    bool is_crosswise = transfer->is_crosswise;
    emu_value line = lane_field(lowering, 2, 3, is_crosswise ? size : 1);
    emu_value run = lane_field(lowering, 0, 2, is_crosswise ? fragment->run : fragment->run * size);
    struct emu_address own =
        address_of(lowering, transfer, is_crosswise ? run : line, is_crosswise ? line : run);
    for (unsigned first = 0; first < emu_fragment_registers(fragment); first += fragment->width) {
        struct spot spot = corner_of(transfer, first);
        emu_value *values = transfer->values + first;
        if (!is_crosswise)
            move_elements(lowering, transfer, own, spot, values, fragment->run);
        else if (size == 1)
            *values = load_bytes(lowering, transfer, own, spot);
        else
            for (unsigned index = 0; index < fragment->run; index++, spot.line++)
                move_elements(lowering, transfer, own, spot, values + index, 1);
    }
}

// Checks the address and the stride, which by default leaves no gap between lines. Returns it in bytes.
static emu_value read_pitch(struct emu_lowering *lowering, const struct transfer *transfer) {
    const struct emu_fragment *fragment = &transfer->fragment;
    unsigned bits = ptx_type_bits(fragment->type), per_byte = bits < 8 ? 8 / bits : 1;
    unsigned length = transfer->is_crosswise ? fragment->bands * EMU_TILE_LINES
                                             : fragment->depth * EMU_LINE_LANES * fragment->run;
    emu_value stride =
        lowering->instruction->operand_count > 2 ? emu_operand(lowering, 2) : emu_word(lowering, length);
    EMU_APPLY(lowering, EMU_require_one_matrix, transfer->address.base, stride);
    emu_set_argument(lowering, per_byte);
    require_space(lowering, transfer->address, EMU_require_not_local, 1);

    if (per_byte > 1)
        stride = EMU_APPLY(lowering, EMU_shr_u32, stride, emu_word(lowering, __builtin_ctz(per_byte)));
    return EMU_APPLY(lowering, transfer->address.space == PTX_SHARED ? EMU_mul_32 : EMU_mul_wide_u32, stride,
                     emu_word(lowering, bits * per_byte / 8));
}

void emu_lower_wmma_transfer(struct emu_lowering *lowering, bool is_store) {
    enum ptx_modifier name = EMU_TAKE_ANY(lowering, PTX_MOD_A, PTX_MOD_B, PTX_MOD_C, PTX_MOD_D);
    enum emu_matrix matrix = name == PTX_MOD_A   ? EMU_MATRIX_A
                             : name == PTX_MOD_B ? EMU_MATRIX_B
                                                 : EMU_ACCUMULATOR;
    struct emu_fragment fragment = emu_fragment_of(matrix, emu_take_shape(lowering), lowering->type);
    bool by_rows = EMU_TAKE_ANY(lowering, PTX_MOD_ROW, PTX_MOD_COL) == PTX_MOD_ROW;
    emu_gather_warp(lowering);
    struct transfer transfer = {is_store, emu_address_operand(lowering, &lowering->operands[!is_store]),
                                .fragment = fragment, .is_crosswise = by_rows != fragment.by_rows};
    transfer.pitch = read_pitch(lowering, &transfer);
    if (lowering->refused) return;

    unsigned count = emu_fragment_registers(&fragment), bits = ptx_type_bits(fragment.type);
    if (is_store) emu_read_fragment(lowering, 1, transfer.values, count);
    if (transfer.is_crosswise ? bits == 16 : bits * fragment.run == 32)
        move_by_tiles(lowering, &transfer);
    else
        move_by_lanes(lowering, &transfer);
    if (!is_store) emu_write_fragment(lowering, transfer.values, count);
}
