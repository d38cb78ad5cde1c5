#include "emu/ops/lane_types.h"
#include "emu/ops/transfer.h"

// The ordinary loads are faster for lanes that are consecutive or all the same. The first chunk is a fair
// sample.
EMU_INLINE bool is_scattered(const struct emu_gang *gang, const struct emu_register *source, uint32_t size,
                             uint32_t stride) {
    if (source->form & EMU_AFFINE) return false;
    size_t warp = emu_lowest(gang->warps), first = warp * EMU_WARP_SIZE;
    uint64_t distance = emu_row_lane(source->rows, first + 7, size) - emu_row_lane(source->rows, first, size);
    return gang->active[warp] != EMU_ALL_LANES || (distance != 0 && distance != UINT64_C(7) * stride);
}

EMU_INLINE const struct emu_op *gather_neighbours(struct emu_gang *gang, const struct emu_op *op,
                                                  struct emu_transfer shape) {
    const struct emu_register *address = emu_source(gang, op, 0);
    struct emu_target target = emu_target(gang, op, shape.element, shape.address_size);
    if (!is_scattered(gang, address, shape.address_size, shape.element) || target.slots < shape.count)
        return op + 1;
    target.slots -= shape.count - 1;
    struct emu_cargo cargo = emu_cargo(gang, op, shape);
    for (const uint8_t *end, *next = emu_lane_list(gang, gang->active, &end); next < end; next++) {
        size_t lane = *next;
        uint64_t offset = emu_target_offset(&target, emu_row_lane(address->rows, lane, shape.address_size));
        if (!emu_target_holds(&target, offset, 1)) return op + 1;
        for (unsigned index = 0; index < shape.count; index++)
            emu_set_row_lane(cargo.registers[index]->rows, lane, shape.element,
                             emu_peek(target.host + offset, index, shape.element));
    }
    return emu_finish_transfer(gang, op, &cargo, shape) + shape.count;
}

EMU_INLINE const struct emu_op *gather_by_count(struct emu_gang *gang, const struct emu_op *op,
                                                uint32_t address_size, uint32_t element) {
    switch (op->result_count) {
    case 2: return gather_neighbours(gang, op, (struct emu_transfer){false, address_size, element, 2});
    case 3: return gather_neighbours(gang, op, (struct emu_transfer){false, address_size, element, 3});
    default: return gather_neighbours(gang, op, (struct emu_transfer){false, address_size, element, 4});
    }
}

EMU_HANDLER(gather_neighbours) {
    if (emu_source(gang, op, 0)->form & EMU_AFFINE) return op + 1;
    bool is_wide = op->argument.access.element == 8;
    if (emu_has_wide_address(op->argument.access))
        return is_wide ? gather_by_count(gang, op, 8, 8) : gather_by_count(gang, op, 8, 4);
    return is_wide ? gather_by_count(gang, op, 4, 8) : gather_by_count(gang, op, 4, 4);
}

// With the base inside the range, an index from 0 up to the range's end is good whether it is signed or not.
// Negative ones are left to the ordinary load.
EMU_INLINE const struct emu_op *gather_by_index(struct emu_gang *gang, const struct emu_op *op,
                                                uint32_t element) {
    const struct emu_register *indices = emu_source(gang, op, 0), *base = emu_source(gang, op, 1);
    if (!(base->form & EMU_UNIFORM) || !is_scattered(gang, indices, 4, 1)) return op + 1;
    struct emu_target target = emu_target(gang, op, element, 8);
    uint64_t start = emu_target_offset(&target, base->terms[0]);
    if (!emu_target_holds(&target, start, 1)) return op + 1;
    uint64_t limit = LEAST(target.slots - start / element, (uint64_t)INT32_MAX);

    struct emu_register *result = emu_result(gang, op, 0);
    const uint8_t *end, *next = emu_lane_list(gang, gang->active, &end), *array = target.host + start;
    _Pragma("GCC unroll 4") for (; next < end; next++) {
        size_t lane = *next, index = emu_row_lane(indices->rows, lane, 4);
        if (EMU_UNLIKELY(index >= limit)) return op + 1;
        emu_set_row_lane(result->rows, lane, element, emu_peek(array, index, element));
    }
    emu_set_lanes(result, element);
    return emu_finish(gang, op) + 2;
}

EMU_HANDLER(gather_by_index) {
    return op->argument.access.element == 8 ? gather_by_index(gang, op, 8) : gather_by_index(gang, op, 4);
}
