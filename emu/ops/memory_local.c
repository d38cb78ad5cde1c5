// Loads and stores in local memory. It is interleaved by lane, as on a GPU, so when a warp's lanes agree on
// the address, which they mostly do, each word is one row to copy.
#include "emu/ops/transfer.h"

struct stack {
    uint32_t *words; // this warp's part of the first row
    size_t row_lanes;
};

EMU_INLINE uint32_t *row_at(struct stack stack, uint64_t offset) {
    return stack.words + offset / 4 * stack.row_lanes;
}

EMU_INLINE void load_row(void *row, struct stack stack, uint64_t offset, uint32_t element) {
    const uint32_t *low = row_at(stack, offset), *high = low + stack.row_lanes;
    uint32_t shift = offset % 4 * 8, field = element < 4 ? (1U << 8 * element) - 1 : UINT32_MAX;
    EMU_EACH_LANE (lane, EMU_WARP_SIZE) {
        if (element == 8)
            ((uint64_t *)row)[lane] = low[lane] | (uint64_t)high[lane] << 32;
        else
            ((uint32_t *)row)[lane] = element == 4 ? low[lane] : low[lane] >> shift & field;
    }
}

EMU_INLINE void store_row(const void *row, struct stack stack, uint64_t offset, uint32_t element,
                          uint32_t lanes) {
    uint32_t *low = row_at(stack, offset), *high = low + stack.row_lanes;
    if (element == 4 && lanes == EMU_ALL_LANES) {
        emu_copy_row(low, row, 4);
        return;
    }
    uint32_t shift = element < 4 ? offset % 4 * 8 : 0;
    uint32_t field = element < 4 ? ((1U << 8 * element) - 1) << shift : UINT32_MAX;
    EMU_EACH_LANE (lane, EMU_WARP_SIZE) {
        uint64_t bits = emu_row_lane(row, lane, element == 8 ? 8 : 4);
        uint32_t changed = emu_has_lane(lanes, lane) ? field : 0;
        low[lane] = (low[lane] & ~changed) | ((uint32_t)bits << shift & changed);
        if (element == 8) high[lane] = (high[lane] & ~changed) | ((uint32_t)(bits >> 32) & changed);
    }
}

EMU_INLINE void move_lane(struct emu_transfer shape, void *row, struct stack stack, uint64_t offset,
                          uint32_t lane) {
    uint32_t *low = row_at(stack, offset) + lane, *high = low + stack.row_lanes;
    uint32_t size = shape.element == 8 ? 4 : shape.element;
    uint8_t *bytes = (uint8_t *)low + offset % 4;
    if (shape.is_store) {
        uint64_t bits = emu_row_lane(row, lane, emu_lane_size(shape));
        emu_poke(bytes, 0, size, bits);
        if (shape.element == 8) *high = (uint32_t)(bits >> 32);
    } else {
        uint64_t upper = shape.element == 8 ? (uint64_t)*high << 32 : 0;
        emu_set_row_lane(row, lane, emu_lane_size(shape), emu_peek(bytes, 0, size) | upper);
    }
}

// Returns the lanes that it left.
EMU_INLINE uint32_t move_warp(struct emu_gang *gang, struct emu_transfer shape, const struct emu_cargo *cargo,
                              const struct emu_target *target, struct emu_rows addresses, uint32_t warp) {
    struct stack stack = {gang->local + (size_t)warp * EMU_WARP_SIZE, gang->row_lanes};
    const void *row = emu_row(addresses, warp, shape.address_size);
    uint32_t lanes = gang->active[warp];
    uint64_t first = emu_row_lane(row, emu_lowest(lanes), shape.address_size);
    if (addresses.ignore_warp || !(lanes & ~emu_lanes_equal(row, first, shape.address_size))) {
        uint64_t offset = emu_target_offset(target, first);
        if (!emu_target_holds(target, offset, 1)) return lanes;
        for (unsigned index = 0; index < shape.count; index++, offset += shape.element) {
            if (shape.is_store)
                store_row(emu_cargo_row(cargo, shape, index, warp), stack, offset, shape.element, lanes);
            else
                load_row(emu_cargo_row(cargo, shape, index, warp), stack, offset, shape.element);
        }
        return 0;
    }
    for (; lanes; lanes &= lanes - 1) {
        uint32_t lane = emu_lowest(lanes);
        uint64_t offset = emu_target_offset(target, emu_row_lane(row, lane, shape.address_size));
        if (!emu_target_holds(target, offset, 1)) break;
        for (unsigned index = 0; index < shape.count; index++, offset += shape.element)
            move_lane(shape, emu_cargo_row(cargo, shape, index, warp), stack, offset, lane);
    }
    return lanes;
}

EMU_INLINE const struct emu_op *transfer(struct emu_gang *gang, const struct emu_op *op,
                                         struct emu_transfer shape) {
    const struct emu_register *address = emu_source(gang, op, 0);
    struct emu_cargo cargo = emu_cargo(gang, op, shape);
    if (emu_is_unspread(gang, cargo.any_form | address->form))
        return emu_spread_and_retry(gang, op, 0, op->source_count);

    uint32_t size = shape.element * shape.count;
    uint64_t window = shape.address_size == 8 ? EMU_LOCAL_WINDOW : 0;
    struct emu_target target = {NULL, (uint64_t)op->argument.access.offset - window,
                                gang->local_bytes >> __builtin_ctz(size), size, shape.address_size};
    struct emu_rows addresses = emu_rows(address);
    emu_mask missed = {0};
    EMU_EACH_BIT (warp, gang->warps) {
        uint32_t left = move_warp(gang, shape, &cargo, &target, addresses, warp);
        if (EMU_UNLIKELY(left)) missed |= emu_mask_of_warp(warp, left);
    }
    if (!emu_mask_warps(missed)) return emu_finish_transfer(gang, op, &cargo, shape);
    gang->missed = missed;
    return emu_finish_transfer_slowly(gang, op);
}

// The common shapes get code of their own.
EMU_INLINE const struct emu_op *transfer_by_shape(struct emu_gang *gang, const struct emu_op *op,
                                                  bool is_store, uint32_t address_size) {
    struct emu_access access = op->argument.access;
    if (access.element == 4 && access.count == 1)
        return transfer(gang, op, (struct emu_transfer){is_store, address_size, 4, 1});
    if (access.element == 4)
        return transfer(gang, op, (struct emu_transfer){is_store, address_size, 4, access.count});
    if (access.element == 8)
        return transfer(gang, op, (struct emu_transfer){is_store, address_size, 8, access.count});
    return transfer(gang, op,
                    (struct emu_transfer){is_store, address_size, access.element == 1 ? 1 : 2, access.count});
}

// Also takes over from a generic load or store that turns out to be local.
EMU_HANDLER(transfer_local) {
    bool is_generic = op->argument.access.space == PTX_GENERIC;
    if (op->argument.access.kind == EMU_ACCESS_WRITE)
        return is_generic ? transfer_by_shape(gang, op, true, 8) : transfer_by_shape(gang, op, true, 4);
    return is_generic ? transfer_by_shape(gang, op, false, 8) : transfer_by_shape(gang, op, false, 4);
}
