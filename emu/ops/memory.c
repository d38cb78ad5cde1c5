// Loads and stores in the spaces that are flat in host memory: all but the local one.
//
// An affine address is checked once for the whole gang. Otherwise each chunk of lanes is checked as one if
// its addresses are consecutive or the same, and else each lane is. Whatever fails a check is left to
// spaces.c.
#include "emu/ops/affine.h"
#include "emu/ops/transfer.h"

enum { WARP_CHUNKS = EMU_WARP_SIZE / EMU_CHUNK_LANES, WHOLE_CHUNK = (1 << EMU_CHUNK_LANES) - 1 };

// One warp's rows of the cargo.
struct rows {
    void *of[EMU_MOST_RESULTS];
};

EMU_INLINE struct rows rows_of(const struct emu_cargo *cargo, struct emu_transfer shape, uint32_t warp) {
    struct rows rows = {0};
    for (unsigned index = 0; index < shape.count; index++)
        rows.of[index] = emu_cargo_row(cargo, shape, index, warp);
    return rows;
}

EMU_INLINE void move_lane(struct emu_transfer shape, struct rows rows, size_t lane, uint8_t *memory) {
    for (unsigned index = 0; index < shape.count; index++) {
        if (shape.is_store)
            emu_poke(memory, index, shape.element, emu_row_lane(rows.of[index], lane, emu_lane_size(shape)));
        else
            emu_set_row_lane(rows.of[index], lane, emu_lane_size(shape),
                             emu_peek(memory, index, shape.element));
    }
}

// With a constant stride of one access, or a load's of 0, this becomes vector moves.
EMU_INLINE void move_chunk(struct emu_transfer shape, struct rows rows, size_t chunk, uint8_t *memory,
                           int64_t stride) {
    EMU_EACH_LANE (lane, EMU_CHUNK_LANES)
        move_lane(shape, rows, chunk * EMU_CHUNK_LANES + lane, memory + (int64_t)lane * stride);
}

EMU_INLINE void broadcast_chunk(struct emu_transfer shape, struct rows rows, size_t chunk,
                                const uint8_t *memory) {
    for (unsigned index = 0; index < shape.count; index++) {
        uint64_t bits = emu_peek(memory, index, shape.element);
        EMU_EACH_LANE (lane, EMU_CHUNK_LANES)
            emu_set_row_lane(rows.of[index], chunk * EMU_CHUNK_LANES + lane, emu_lane_size(shape), bits);
    }
}

// Where every lane stores to one place, the last of them wins.
EMU_INLINE const struct emu_op *move_uniform(struct emu_gang *gang, const struct emu_op *op,
                                             struct emu_transfer shape, uint8_t *memory) {
    uint32_t warp = 31 - (uint32_t)__builtin_clz(gang->warps);
    uint32_t last = warp * EMU_WARP_SIZE + 31 - (uint32_t)__builtin_clz(gang->active[warp]);
    for (unsigned index = 0; index < shape.count; index++) {
        if (shape.is_store)
            emu_poke(memory, index, shape.element, emu_lane(gang, emu_source(gang, op, 1 + index), last));
        else
            emu_set_uniform(emu_result(gang, op, index), gang->last_warp, emu_lane_size(shape),
                            emu_peek(memory, index, shape.element));
    }
    return shape.is_store ? op + 1 : emu_finish(gang, op);
}

// Whether the address of every lane, active or not, is good.
EMU_INLINE bool holds_affine(const struct emu_gang *gang, const struct emu_target *target,
                             const struct emu_register *address, uint64_t offset) {
    struct emu_bounds reach;
    return emu_reach(gang, address, target->address_size, &reach) &&
           reach.greatest - reach.least <= INT32_MAX &&
           !((address->terms[1] | address->terms[2] | address->terms[3]) & (target->size - 1)) &&
           emu_target_holds(target, offset + (uint64_t)reach.least,
                            (uint64_t)(reach.greatest - reach.least) / target->size + 1);
}

enum pace { CONSECUTIVE, SAME, STRIDED };

// A load also reads for lanes that are not active, which is harmless and saves masking.
EMU_INLINE void move_chunks(const struct emu_gang *gang, struct emu_transfer shape,
                            const struct emu_cargo *cargo, uint8_t *base, const int32_t *starts,
                            int64_t stride, enum pace pace) {
    if (pace == CONSECUTIVE) stride = (int64_t)shape.element * shape.count;
    EMU_EACH_BIT (warp, gang->warps) {
        struct rows rows = rows_of(cargo, shape, warp);
        const int32_t *start = starts + (size_t)warp * WARP_CHUNKS;
        if (shape.is_store && gang->active[warp] != EMU_ALL_LANES) {
            EMU_EACH_BIT (lane, gang->active[warp])
                move_lane(shape, rows, lane,
                          base + start[lane / EMU_CHUNK_LANES] + lane % EMU_CHUNK_LANES * stride);
            continue;
        }
        for (size_t chunk = 0; chunk < WARP_CHUNKS; chunk++) {
            if (pace == SAME)
                broadcast_chunk(shape, rows, chunk, base + start[chunk]);
            else
                move_chunk(shape, rows, chunk, base + start[chunk], stride);
        }
    }
}

EMU_INLINE void move_affine(const struct emu_gang *gang, struct emu_transfer shape,
                            const struct emu_cargo *cargo, const struct emu_register *address,
                            uint8_t *base) {
    uint32_t by_x = (uint32_t)address->terms[1], by_y = (uint32_t)address->terms[2],
             by_z = (uint32_t)address->terms[3];
    const uint32_t(*index)[EMU_GANG_CHUNKS] = gang->shape.chunk_index;
    _Alignas(32) int32_t starts[EMU_GANG_CHUNKS];
    EMU_EACH_LANE (chunk, EMU_GANG_CHUNKS)
        starts[chunk] = (int32_t)(by_x * index[0][chunk] + by_y * index[1][chunk] + by_z * index[2][chunk]);

    if (by_x == shape.element * shape.count)
        move_chunks(gang, shape, cargo, base, starts, 0, CONSECUTIVE);
    else if (by_x == 0 && !shape.is_store)
        move_chunks(gang, shape, cargo, base, starts, 0, SAME);
    else
        move_chunks(gang, shape, cargo, base, starts, (int32_t)by_x, STRIDED);
}

// Whether each lane's address in a chunk is `stride` past the one before.
EMU_INLINE bool steps_by(const void *addresses, size_t chunk, uint32_t address_size, uint32_t stride) {
    size_t first = chunk * EMU_CHUNK_LANES;
    uint64_t start = emu_row_lane(addresses, first, address_size);
    if (emu_row_lane(addresses, first + 7, address_size) != start + UINT64_C(7) * stride) return false;
    if (address_size == 4) {
        emu_mask expected = (emu_mask){0, 1, 2, 3, 4, 5, 6, 7} * stride + (uint32_t)start;
        return !emu_mask_warps(((const emu_mask *)addresses)[chunk] ^ expected);
    }
    const emu_terms *halves = (const emu_terms *)addresses + 2 * chunk;
    emu_terms expected = (emu_terms){0, 1, 2, 3} * stride + start;
    return !emu_mask_warps(
        (emu_mask)((halves[0] ^ expected) | (halves[1] ^ (expected + UINT64_C(4) * stride))));
}

// Returns the lanes that it left.
EMU_INLINE uint32_t move_regular_chunks(struct emu_transfer shape, const struct emu_target *target,
                                        struct rows rows, const void *addresses, uint32_t lanes) {
    for (size_t chunk = 0; chunk < WARP_CHUNKS; chunk++) {
        uint64_t offset =
            emu_target_offset(target, emu_row_lane(addresses, chunk * EMU_CHUNK_LANES, shape.address_size));
        if (steps_by(addresses, chunk, shape.address_size, target->size) &&
            emu_target_holds(target, offset, EMU_CHUNK_LANES))
            move_chunk(shape, rows, chunk, target->host + offset, target->size);
        else if (!shape.is_store && steps_by(addresses, chunk, shape.address_size, 0) &&
                 emu_target_holds(target, offset, 1))
            broadcast_chunk(shape, rows, chunk, target->host + offset);
        else
            break;
        lanes &= ~((uint32_t)WHOLE_CHUNK << chunk * EMU_CHUNK_LANES);
    }
    return lanes;
}

// Returns the lanes that it left: none, unless one fails its check.
EMU_INLINE uint32_t move_scattered(struct emu_transfer shape, const struct emu_target *target,
                                   struct rows rows, const void *addresses, uint32_t lanes) {
    if (lanes == EMU_ALL_LANES) lanes = move_regular_chunks(shape, target, rows, addresses, lanes);
    if (lanes == EMU_ALL_LANES) {
        _Pragma("GCC unroll 8") for (uint32_t lane = 0; lane < EMU_WARP_SIZE; lane++) {
            uint64_t offset = emu_target_offset(target, emu_row_lane(addresses, lane, shape.address_size));
            if (!emu_target_holds(target, offset, 1)) return EMU_ALL_LANES << lane;
            move_lane(shape, rows, lane, target->host + offset);
        }
        return 0;
    }
    for (; lanes; lanes &= lanes - 1) {
        uint32_t lane = emu_lowest(lanes);
        uint64_t offset = emu_target_offset(target, emu_row_lane(addresses, lane, shape.address_size));
        if (!emu_target_holds(target, offset, 1)) break;
        move_lane(shape, rows, lane, target->host + offset);
    }
    return lanes;
}

// The operation's range does not hold its first address: it has moved to another allocation, or another
// space.
static const struct emu_op *find_range_and_retry(struct emu_gang *gang, const struct emu_op *op,
                                                 uint64_t address) {
    struct emu_access access = op->argument.access;
    uint64_t offset = address;
    if (access.space == PTX_GENERIC && emu_space_of(&offset) == PTX_LOCAL)
        return EMU_PER_VARIANT(emu_run_transfer_local)(gang, op);
    if (emu_refresh_range(gang, access, address) && emu_range_holds(&gang->ranges[access.range], address, 1))
        return op;
    return EMU_PER_VARIANT(emu_run_transfer_whole)(gang, op);
}

EMU_INLINE const struct emu_op *transfer_by_lane(struct emu_gang *gang, const struct emu_op *op,
                                                 struct emu_transfer shape) {
    uint64_t first = emu_lane_address(gang, op, emu_first_active(gang));
    if (!emu_range_holds(&gang->ranges[op->argument.access.range], first, 1))
        return find_range_and_retry(gang, op, first);

    struct emu_register *address = emu_source(gang, op, 0);
    if (emu_is_unspread(gang, address->form)) emu_spread(gang, address, gang->warps);
    struct emu_cargo cargo = emu_cargo(gang, op, shape);
    if (emu_is_unspread(gang, cargo.any_form)) return emu_spread_and_retry(gang, op, 1, 1 + shape.count);

    struct emu_target target = emu_target(gang, op, shape.element * shape.count, shape.address_size);
    struct emu_rows addresses = emu_rows(address);
    emu_mask missed = {0};
    EMU_EACH_BIT (warp, gang->warps) {
        uint32_t left = move_scattered(shape, &target, rows_of(&cargo, shape, warp),
                                       emu_row(addresses, warp, shape.address_size), gang->active[warp]);
        if (EMU_UNLIKELY(left)) missed |= emu_mask_of_warp(warp, left);
    }
    if (!emu_mask_warps(missed)) return emu_finish_transfer(gang, op, &cargo, shape);
    gang->missed = missed;
    return emu_finish_transfer_slowly(gang, op);
}

EMU_INLINE const struct emu_op *transfer(struct emu_gang *gang, const struct emu_op *op,
                                         struct emu_transfer shape, emu_handler *by_lane) {
    const struct emu_register *address = emu_source(gang, op, 0);
    if (!(address->form & EMU_AFFINE)) return by_lane(gang, op);
    struct emu_target target = emu_target(gang, op, shape.element * shape.count, shape.address_size);
    uint64_t offset = emu_target_offset(&target, address->terms[0]);
    if (address->form & EMU_UNIFORM)
        return emu_target_holds(&target, offset, 1) ? move_uniform(gang, op, shape, target.host + offset)
                                                    : by_lane(gang, op);
    if (!gang->shape.in_chunks || !holds_affine(gang, &target, address, offset)) return by_lane(gang, op);

    struct emu_cargo cargo = emu_cargo(gang, op, shape);
    if (emu_is_unspread(gang, cargo.any_form)) return emu_spread_and_retry(gang, op, 1, 1 + shape.count);
    move_affine(gang, shape, &cargo, address, target.host + offset);
    return emu_finish_transfer(gang, op, &cargo, shape);
}

// Two functions, so that the affine path does not pay for the other's host registers.
#define EMU_TRANSFER(name, kind, address_size, element, count)                                         \
    static __attribute__((noinline))                                                                   \
    const struct emu_op *name##_by_lane(struct emu_gang *gang, const struct emu_op *op) {              \
        return transfer_by_lane(                                                                       \
            gang, op, (struct emu_transfer){kind == EMU_ACCESS_WRITE, address_size, element, count});  \
    }                                                                                                  \
    EMU_HANDLER(name) {                                                                                \
        return transfer(gang, op,                                                                      \
                        (struct emu_transfer){kind == EMU_ACCESS_WRITE, address_size, element, count}, \
                        name##_by_lane);                                                               \
    }

#include "emu/ops/memory.def"
