// Moves a warp's tiles to and from memory, and checks what the matrix instructions demand of a warp.
#include "emu/ops/handler.h"
#include "emu/run/fault.h"
#include "emu/run/spaces.h"

#include <inttypes.h>

enum { TILE_LINES = 8, LINE_BYTES = 16, TILE_HALVES = 2 * EMU_WARP_SIZE };

EMU_HANDLER(require_whole_warps) {
    emu_mask absent = ~gang->active;
    uint32_t partial = emu_mask_warps(absent) & gang->warps;
    if (EMU_LIKELY(!partial)) return op + 1;
    uint32_t warp = emu_lowest(partial);
    const char *why = absent[warp] & ~gang->present[warp] ? "are past the end of the block"
                      : absent[warp] & gang->live[warp]   ? "did not come here"
                                                          : "have exited";
    return emu_fault(
        gang, op, warp * EMU_WARP_SIZE + emu_lowest(gang->active[warp]), EMU_FAULT_ILLEGAL_INSTRUCTION,
        "a matrix instruction needs all 32 lanes of its warp, but lanes 0x%08x %s", absent[warp], why);
}

// The lanes of a warp that disagree with its first.
EMU_INLINE uint32_t dissenters(struct emu_gang *gang, struct emu_register *value, uint32_t warp) {
    if (value->form & EMU_UNIFORM) return 0;
    if (emu_is_unspread(gang, value->form)) emu_spread(gang, value, gang->warps);
    const uint64_t *wide = emu_result_row(value, warp, 8);
    const uint32_t *narrow = emu_result_row(value, warp, 4);
    return ~(value->form & EMU_IS_WIDE ? emu_lanes_equal(wide, *wide, 8)
                                       : emu_lanes_equal(narrow, *narrow, 4));
}

EMU_HANDLER(require_one_matrix) {
    struct emu_register *address = emu_source(gang, op, 0), *stride = emu_source(gang, op, 1);
    EMU_EACH_BIT (warp, gang->warps) {
        uint32_t first = warp * EMU_WARP_SIZE;
        uint32_t others = dissenters(gang, address, warp) | dissenters(gang, stride, warp);
        if (others)
            return emu_fault(gang, op, first + emu_lowest(others), EMU_FAULT_ILLEGAL_INSTRUCTION,
                             "wmma needs one address and stride for the whole warp, but lanes 0x%08x differ "
                             "from lane 0",
                             others);
        uint64_t elements = emu_lane(gang, stride, first);
        if (elements & (op->argument.number - 1))
            return emu_fault(gang, op, first, EMU_FAULT_MISALIGNED_ADDRESS,
                             "misaligned stride of %" PRIu64 " elements, which do not fill whole bytes",
                             elements);
    }
    return op + 1;
}

EMU_INLINE const struct emu_op *require_space(struct emu_gang *gang, const struct emu_op *op,
                                              unsigned allowed_spaces, const char *wanted) {
    EMU_EACH_BIT (warp, gang->warps)
        EMU_EACH_BIT (index, (uint32_t)op->argument.number) {
            uint32_t lane = warp * EMU_WARP_SIZE + index;
            uint64_t address = emu_lane(gang, emu_source(gang, op, 0), lane);
            enum ptx_space space = emu_space_of(&address);
            if (!(allowed_spaces >> space & 1))
                return emu_fault(gang, op, lane, EMU_FAULT_INVALID_SPACE,
                                 "this matrix must be in %s memory, not at %s address 0x%" PRIx64, wanted,
                                 ptx_space_name(space), address);
        }
    return op + 1;
}

EMU_HANDLER(require_shared) {
    return require_space(gang, op, 1U << PTX_SHARED, "shared");
}

EMU_HANDLER(require_not_local) {
    return require_space(gang, op, ~(1U << PTX_LOCAL), "global or shared");
}

// Finds the line's range for the next ones, or faults.
static __attribute__((noinline)) bool move_line_slowly(struct emu_gang *gang, const struct emu_op *op,
                                                       uint32_t lane, uint64_t address, uint8_t *line) {
    struct emu_access piece = op->argument.access;
    piece.count = 1;
    for (unsigned done = 0; done < LINE_BYTES; done += piece.element)
        if (!(piece.kind == EMU_ACCESS_WRITE
                  ? emu_write_memory(gang, op, lane, piece, address + done, line + done)
                  : emu_read_memory(gang, op, lane, piece, address + done, line + done)))
            return false;
    return true;
}

// Moves the lines whose addresses are in `count` lanes from `first` on. False after a fault.
EMU_INLINE bool move_lines(struct emu_gang *gang, const struct emu_op *op, bool is_store, uint32_t size,
                           const void *addresses, uint32_t first, uint32_t count, uint8_t *lines) {
    struct emu_access access = op->argument.access;
    struct emu_range range = gang->ranges[access.range];
    for (uint32_t index = 0; index < count; index++, lines += LINE_BYTES) {
        uint64_t address = emu_row_lane(addresses, index, size) + (uint64_t)access.offset;
        if (size == 4) address = (uint32_t)address;
        if (EMU_LIKELY(emu_range_holds(&range, address, LINE_BYTES) && !(address & (access.element - 1U)))) {
            uint8_t *memory = range.host + (address - range.address);
            memcpy(is_store ? memory : lines, is_store ? lines : memory, LINE_BYTES);
        } else {
            if (!move_line_slowly(gang, op, first + index, address, lines)) return false;
            range = gang->ranges[access.range];
        }
    }
    return true;
}

// The tiles pass through a buffer, since a result may be the same register as the address.
EMU_INLINE const struct emu_op *move_tiles(struct emu_gang *gang, const struct emu_op *op, bool is_store,
                                           uint32_t size) {
    unsigned count = is_store ? op->source_count - 1U : op->result_count;
    for (unsigned index = 0; index < op->source_count; index++)
        if (emu_is_unspread(gang, emu_source(gang, op, index)->form))
            return emu_spread_and_retry(gang, op, 0, op->source_count);
    struct emu_rows addresses = emu_rows(emu_source(gang, op, 0));
    EMU_EACH_BIT (warp, gang->warps) {
        _Alignas(32) uint32_t tiles[EMU_MOST_RESULTS][EMU_WARP_SIZE];
        for (unsigned index = 0; is_store && index < count; index++)
            emu_copy_row(tiles[index], emu_row(emu_rows(emu_source(gang, op, 1 + index)), warp, 4), 4);
        if (!move_lines(gang, op, is_store, size, emu_row(addresses, warp, size), warp * EMU_WARP_SIZE,
                        count * TILE_LINES, (uint8_t *)tiles))
            return NULL;
        for (unsigned index = 0; !is_store && index < count; index++)
            emu_copy_row(emu_result_row(emu_result(gang, op, index), warp, 4), tiles[index], 4);
    }
    for (unsigned index = 0; index < op->result_count; index++)
        emu_set_lanes(emu_result(gang, op, index), 4);
    return emu_finish(gang, op);
}

EMU_HANDLER(load_tiles) {
    return emu_has_wide_address(op->argument.access) ? move_tiles(gang, op, false, 8)
                                                     : move_tiles(gang, op, false, 4);
}

EMU_HANDLER(store_tiles) {
    return emu_has_wide_address(op->argument.access) ? move_tiles(gang, op, true, 8)
                                                     : move_tiles(gang, op, true, 4);
}

// Rotates the six bits of each element's index by one. Three times, that swaps its row and its column.
EMU_INLINE void riffle(uint16_t *restrict out, const uint16_t *restrict in) {
    EMU_EACH_LANE (index, TILE_HALVES / 2)
        out[2 * index] = in[index], out[2 * index + 1] = in[TILE_HALVES / 2 + index];
}

EMU_HANDLER(transpose_tile) {
    struct emu_register *source = emu_source(gang, op, 0), *result = emu_result(gang, op, 0);
    if (emu_is_unspread(gang, source->form)) return emu_spread_and_retry(gang, op, 0, 1);
    struct emu_rows rows = emu_rows(source);
    EMU_EACH_BIT (warp, gang->warps) {
        _Alignas(32) uint16_t once[TILE_HALVES], twice[TILE_HALVES];
        riffle(once, emu_row(rows, warp, 4));
        riffle(twice, once);
        riffle(emu_result_row(result, warp, 4), twice);
    }
    emu_set_lanes(result, 4);
    return emu_finish(gang, op);
}
