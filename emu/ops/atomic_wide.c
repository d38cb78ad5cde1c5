// Atomics on more than 64 bits: those of .b128, and the check that comes before a vector's.
#include "emu/ops/transfer.h"

typedef unsigned __int128 quad;

static quad exchange(quad *memory, quad new) {
    quad old = 0;
    for (quad seen; (seen = __sync_val_compare_and_swap(memory, old, new)) != old;)
        old = seen;
    return old;
}

static quad quad_source(struct emu_gang *gang, const struct emu_op *op, unsigned first, uint32_t lane) {
    return (quad)emu_lane(gang, emu_source(gang, op, first + 1), lane) << 64 |
           emu_lane(gang, emu_source(gang, op, first), lane);
}

static const struct emu_op *update_quads(struct emu_gang *gang, const struct emu_op *op, bool compares) {
    struct emu_register *low = emu_result(gang, op, 0), *high = emu_result(gang, op, 1);
    for (const uint8_t *end, *lane = emu_lane_list(gang, gang->active, &end); lane < end; lane++) {
        struct emu_place place;
        if (!emu_locate(gang, op, *lane, op->argument.access, emu_lane_address(gang, op, *lane), &place))
            return NULL;
        quad *memory = (quad *)place.host, b = quad_source(gang, op, 1, *lane);
        quad old = compares ? __sync_val_compare_and_swap(memory, b, quad_source(gang, op, 3, *lane))
                            : exchange(memory, b);
        emu_set_row_lane(low->rows, *lane, 8, (uint64_t)old);
        emu_set_row_lane(high->rows, *lane, 8, (uint64_t)(old >> 64));
    }
    emu_set_lanes(low, 8);
    emu_set_lanes(high, 8);
    return emu_finish(gang, op);
}

EMU_HANDLER(atom_cas_128) {
    return update_quads(gang, op, true);
}

EMU_HANDLER(atom_exch_128) {
    return update_quads(gang, op, false);
}

EMU_HANDLER(check_access) {
    for (const uint8_t *end, *lane = emu_lane_list(gang, gang->active, &end); lane < end; lane++) {
        struct emu_place place;
        if (!emu_locate(gang, op, *lane, op->argument.access, emu_lane_address(gang, op, *lane), &place))
            return NULL;
    }
    return op + 1;
}
