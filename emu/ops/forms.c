// Changes between the forms that a register's value can take.
#include "emu/ops/handler.h"

EMU_INLINE void spread_rows(const struct emu_gang *gang, struct emu_register *value, uint32_t warps,
                            uint32_t size) {
    const struct emu_gang_shape *shape = &gang->shape;
    uint64_t base = value->terms[0], by_x = value->terms[1], by_y = value->terms[2], by_z = value->terms[3];
    bool only_x = (by_y | by_z) == 0;
    EMU_EACH_BIT (warp, warps) {
        void *row = emu_result_row(value, warp, size);
        size_t first = (size_t)warp * EMU_WARP_SIZE;
        const uint32_t *x = shape->lane_index[0] + first, *y = shape->lane_index[1] + first,
                       *z = shape->lane_index[2] + first;
        if (only_x)
            EMU_EACH_LANE (lane, EMU_WARP_SIZE)
                emu_set_row_lane(row, lane, size, base + by_x * x[lane]);
        else
            EMU_EACH_LANE (lane, EMU_WARP_SIZE)
                emu_set_row_lane(row, lane, size, base + by_x * x[lane] + by_y * y[lane] + by_z * z[lane]);
    }
}

void emu_spread(struct emu_gang *gang, struct emu_register *value, uint32_t warps) {
    warps &= value->form;
    if (!warps) return;
    if (value->form & EMU_IS_WIDE)
        spread_rows(gang, value, warps, 8);
    else
        spread_rows(gang, value, warps, 4);
    value->form &= ~warps;
}

const struct emu_op *emu_spread_and_retry(struct emu_gang *gang, const struct emu_op *op, unsigned first,
                                          unsigned end) {
    for (unsigned index = first; index < end; index++)
        emu_spread(gang, emu_source(gang, op, index), gang->warps);
    return op;
}

static bool are_same_affine(const struct emu_register *a, const struct emu_register *b) {
    return a->form & b->form & EMU_AFFINE && !emu_mask_warps((emu_mask)(a->terms ^ b->terms));
}

EMU_INLINE void merge(struct emu_gang *gang, struct emu_register *target, struct emu_register *fresh,
                      uint32_t size) {
    if (EMU_UNLIKELY(target->form & EMU_AFFINE)) {
        if (are_same_affine(target, fresh)) return;
        uint32_t live = emu_mask_warps(gang->live);
        if (target->form & EMU_UNIFORM)
            EMU_EACH_BIT (warp, live)
                emu_copy_row(emu_result_row(target, warp, size), target->rows + target->shared_row, size);
        else
            emu_spread(gang, target, live);
    }
    if (emu_is_unspread(gang, fresh->form)) emu_spread(gang, fresh, gang->warps);
    struct emu_rows rows = emu_rows(fresh);
    EMU_EACH_BIT (warp, gang->warps) {
        void *row = emu_result_row(target, warp, size);
        emu_blend_row(row, emu_row(rows, warp, size), row, gang->active[warp], size);
    }
    emu_set_lanes(target, size);
}

const struct emu_op *emu_merge_results(struct emu_gang *gang, const struct emu_op *op) {
    for (unsigned index = 0; index < op->result_count; index++) {
        if (op->results[index] == EMU_SINK) continue;
        struct emu_register *target = emu_register(gang, op->results[index]);
        struct emu_register *fresh = emu_register(gang, gang->scratch[index]);
        if (fresh->form & EMU_IS_WIDE)
            merge(gang, target, fresh, 8);
        else
            merge(gang, target, fresh, 4);
    }
    return op + 1;
}
