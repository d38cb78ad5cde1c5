// What the loads and stores of all spaces share.
#pragma once

#include "emu/ops/handler.h"
#include "emu/run/spaces.h"

#define emu_finish_transfer_slowly EMU_PER_VARIANT(emu_finish_transfer_slowly)

// Serves the lanes in gang->missed one by one, wherever they point, and then finishes the operation.
const struct emu_op *emu_finish_transfer_slowly(struct emu_gang *gang, const struct emu_op *op);

#define emu_list_lanes EMU_PER_VARIANT(emu_list_lanes)
#define emu_miss_listed_lanes EMU_PER_VARIANT(emu_miss_listed_lanes)

// Puts the lanes of gang->listed in gang->list.
void emu_list_lanes(struct emu_gang *gang);
// Sets gang->missed to the listed lanes from `first` on.
void emu_miss_listed_lanes(struct emu_gang *gang, const uint8_t *first);

// Scattered accesses walk a list of their lanes, which mostly serves many operations in a row. A loop over
// the bits of each warp's mask would end at a different count every time, and be mispredicted.
EMU_INLINE const uint8_t *emu_lane_list(struct emu_gang *gang, emu_mask lanes, const uint8_t **end) {
    if (emu_mask_warps(lanes ^ gang->listed)) {
        gang->listed = lanes;
        emu_list_lanes(gang);
    }
    *end = gang->list + gang->list_length;
    return gang->list;
}

// A lane of the gang, from rows that may be uniform. Those are read at their last lane, the last to be
// overwritten.
EMU_INLINE uint64_t emu_rows_lane(struct emu_rows rows, size_t lane, uint32_t size) {
    return emu_row_lane(rows.first + (rows.ignore_warp & (size_t)size * (EMU_WARP_SIZE - 1)),
                        lane & ~rows.ignore_warp, size);
}

// The shape of a transfer. In a handler its fields are constants, and all that depends on them folds away.
struct emu_transfer {
    bool is_store;
    uint32_t address_size, element, count;
};

EMU_INLINE uint32_t emu_lane_size(struct emu_transfer shape) {
    return shape.element == 8 ? 8 : 4;
}

// The registers that are loaded or stored.
struct emu_cargo {
    struct emu_register *registers[EMU_MOST_RESULTS];
    struct emu_rows rows[EMU_MOST_RESULTS];
    uint32_t any_form;
};

EMU_INLINE struct emu_cargo emu_cargo(struct emu_gang *gang, const struct emu_op *op,
                                      struct emu_transfer shape) {
    struct emu_cargo cargo = {0};
    for (unsigned index = 0; index < shape.count; index++) {
        struct emu_register *value =
            shape.is_store ? emu_source(gang, op, 1 + index) : emu_result(gang, op, index);
        cargo.registers[index] = value;
        cargo.rows[index] = shape.is_store ? emu_rows(value) : (struct emu_rows){value->rows, 0};
        cargo.any_form |= shape.is_store ? value->form : 0;
    }
    return cargo;
}

EMU_INLINE void *emu_cargo_row(const struct emu_cargo *cargo, struct emu_transfer shape, unsigned index,
                               uint32_t warp) {
    return (void *)emu_row(cargo->rows[index], warp, emu_lane_size(shape));
}

EMU_INLINE const struct emu_op *emu_finish_transfer(struct emu_gang *gang, const struct emu_op *op,
                                                    const struct emu_cargo *cargo,
                                                    struct emu_transfer shape) {
    if (shape.is_store) return op + 1;
    for (unsigned index = 0; index < shape.count; index++)
        emu_set_lanes(cargo->registers[index], emu_lane_size(shape));
    return emu_finish(gang, op);
}

EMU_INLINE uint64_t emu_peek(const void *memory, size_t index, uint32_t element) {
    switch (element) {
    case 1: return ((const uint8_t *)memory)[index];
    case 2: return ((const uint16_t *)memory)[index];
    default: return emu_row_lane(memory, index, element);
    }
}

EMU_INLINE void emu_poke(void *memory, size_t index, uint32_t element, uint64_t bits) {
    switch (element) {
    case 1: ((uint8_t *)memory)[index] = (uint8_t)bits; break;
    case 2: ((uint16_t *)memory)[index] = (uint16_t)bits; break;
    default: emu_set_row_lane(memory, index, element, bits);
    }
}

// A range, set up to check addresses with one comparison each.
struct emu_target {
    uint8_t *host;
    uint64_t bias;  // what makes an address register's value an offset into the range
    uint64_t slots; // how many accesses fit in it
    uint32_t size, address_size;
};

EMU_INLINE struct emu_target emu_target(const struct emu_gang *gang, const struct emu_op *op, uint32_t size,
                                        uint32_t address_size) {
    const struct emu_range *range = &gang->ranges[op->argument.access.range];
    uint64_t start = address_size == 8 ? range->address : 0;
    return (struct emu_target){range->host, (uint64_t)op->argument.access.offset - start, range->size / size,
                               size, address_size};
}

EMU_INLINE uint64_t emu_target_offset(const struct emu_target *target, uint64_t address) {
    return target->address_size == 8 ? address + target->bias : (uint32_t)(address + target->bias);
}

// Whether `count` accesses in a row fit. Rotating moves the bits of a misaligned offset to the top.
EMU_INLINE bool emu_target_holds(const struct emu_target *target, uint64_t offset, uint64_t count) {
    unsigned shift = (unsigned)__builtin_ctz(target->size);
    uint64_t slot = offset >> shift | offset << (-shift & 63);
    return EMU_LIKELY(slot < target->slots && (count == 1 || count <= target->slots - slot));
}
