// Loads and stores one lane at a time, in any space.
#include "emu/ops/transfer.h"

void emu_list_lanes(struct emu_gang *gang) {
    // The positions of the set bits of each nibble, a byte apiece.
    static const uint32_t positions[16] = {0,      0,        0x01,     0x0100,    0x02,   0x0200,
                                           0x0201, 0x020100, 0x03,     0x0300,    0x0301, 0x030100,
                                           0x0302, 0x030200, 0x030201, 0x03020100};
    uint8_t *end = gang->list;
    EMU_EACH_BIT (warp, emu_mask_warps(gang->listed)) {
        uint32_t lanes = gang->listed[warp];
        for (uint32_t first = 0; first < EMU_WARP_SIZE; first += 4) {
            uint32_t nibble = lanes >> first & 15;
            uint32_t four = positions[nibble] + (warp * EMU_WARP_SIZE + first) * 0x01010101;
            memcpy(end, &four, sizeof four);
            end += __builtin_popcount(nibble);
        }
    }
    gang->list_length = (uint32_t)(end - gang->list);
}

void emu_miss_listed_lanes(struct emu_gang *gang, const uint8_t *first) {
    gang->missed = (emu_mask){0};
    for (const uint8_t *lane = first; lane < gang->list + gang->list_length; lane++)
        gang->missed[*lane / EMU_WARP_SIZE] |= 1U << *lane % EMU_WARP_SIZE;
}

static bool transfer_lane(struct emu_gang *gang, const struct emu_op *op, const struct emu_cargo *cargo,
                          struct emu_transfer shape, uint32_t lane) {
    _Alignas(EMU_WIDEST_ACCESS) uint8_t bytes[EMU_WIDEST_ACCESS];
    uint64_t address = emu_lane_address(gang, op, lane);
    if (shape.is_store) {
        for (unsigned index = 0; index < shape.count; index++)
            emu_poke(bytes, index, shape.element, emu_lane(gang, cargo->registers[index], lane));
        return emu_write_memory(gang, op, lane, op->argument.access, address, bytes);
    }
    if (!emu_read_memory(gang, op, lane, op->argument.access, address, bytes)) return false;
    for (unsigned index = 0; index < shape.count; index++)
        emu_set_row_lane(cargo->registers[index]->rows, lane, emu_lane_size(shape),
                         emu_peek(bytes, index, shape.element));
    return true;
}

const struct emu_op *emu_finish_transfer_slowly(struct emu_gang *gang, const struct emu_op *op) {
    struct emu_access access = op->argument.access;
    struct emu_transfer shape = {access.kind == EMU_ACCESS_WRITE, 0, access.element, access.count};
    struct emu_cargo cargo = emu_cargo(gang, op, shape);
    EMU_EACH_BIT (warp, gang->warps)
        EMU_EACH_BIT (lane, gang->missed[warp])
            if (!transfer_lane(gang, op, &cargo, shape, warp * EMU_WARP_SIZE + lane)) return NULL;
    return emu_finish_transfer(gang, op, &cargo, shape);
}

EMU_HANDLER(transfer_whole) {
    gang->missed = gang->active;
    return emu_finish_transfer_slowly(gang, op);
}
