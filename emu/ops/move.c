#include "emu/ops/lanewise.h"

#include "emu/ops/move.def"

EMU_HANDLER(move_predicate) {
    emu_write_predicate(gang, op, emu_source(gang, op, 0)->predicate);
    return op + 1;
}

EMU_INLINE const struct emu_op *select_lanes(struct emu_gang *gang, const struct emu_op *op, uint32_t size) {
    struct emu_sources in = emu_sources(gang, op, 2);
    struct emu_register *result = emu_result(gang, op, 0);
    const emu_mask *predicate = &emu_source(gang, op, 2)->predicate;
    if (in.any_form & EMU_AFFINE) {
        const struct emu_register *only = !emu_mask_warps(gang->active & ~*predicate)  ? in.a
                                          : !emu_mask_warps(gang->active & *predicate) ? in.b
                                                                                       : NULL;
        if (only && only->form & EMU_AFFINE) {
            emu_copy_affine(gang, result, size, only);
            return emu_finish(gang, op);
        }
        if (emu_is_unspread(gang, in.any_form)) return emu_spread_and_retry(gang, op, 0, 2);
    }
    struct emu_rows chosen = emu_rows(in.a), other = emu_rows(in.b);
    EMU_EACH_BIT (warp, gang->warps)
        emu_blend_row(emu_result_row(result, warp, size), emu_row(chosen, warp, size),
                      emu_row(other, warp, size), (*predicate)[warp], size);
    emu_set_lanes(result, size);
    return emu_finish(gang, op);
}

EMU_HANDLER(select_32) {
    return select_lanes(gang, op, 4);
}

EMU_HANDLER(select_64) {
    return select_lanes(gang, op, 8);
}
