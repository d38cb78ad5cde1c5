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

typedef uint32_t unaligned_vector __attribute__((vector_size(sizeof(emu_mask)), aligned(1)));

// For consecutive addresses. The compiler makes vector moves and shuffles of the loop.
EMU_INLINE void move_chunk(struct emu_transfer shape, struct rows rows, size_t chunk, uint8_t *memory) {
    if (shape.count > 1 || shape.element < 4) {
        _Pragma("GCC unroll 1") EMU_EACH_LANE (lane, EMU_CHUNK_LANES) move_lane(
            shape, rows, chunk * EMU_CHUNK_LANES + lane, memory + lane * shape.element * shape.count);
        return;
    }
    size_t parts = shape.element / 4;
    for (size_t part = 0; part < parts; part++) {
        if (shape.is_store)
            ((unaligned_vector *)memory)[part] = ((emu_mask *)rows.of[0])[chunk * parts + part];
        else
            ((emu_mask *)rows.of[0])[chunk * parts + part] = ((unaligned_vector *)memory)[part];
    }
}

EMU_INLINE void move_chunk_and_prefetch(struct emu_transfer shape, struct rows rows, size_t chunk,
                                        uint8_t *memory, ptrdiff_t ahead) {
    move_chunk(shape, rows, chunk, memory);
    if (shape.address_size == 8 &&
        chunk * EMU_CHUNK_LANES * shape.element * shape.count % EMU_CACHE_LINE == 0)
        __builtin_prefetch((void *)((uintptr_t)memory + (uintptr_t)ahead));
}

EMU_INLINE void broadcast_chunk(struct emu_transfer shape, struct rows rows, size_t chunk,
                                const uint8_t *memory) {
    size_t parts = emu_lane_size(shape) / 4;
    for (unsigned index = 0; index < shape.count; index++) {
        emu_mask repeated = emu_repeat(emu_peek(memory, index, shape.element), emu_lane_size(shape));
        for (size_t part = 0; part < parts; part++)
            ((emu_mask *)rows.of[index])[chunk * parts + part] = repeated;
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

// Whether the address of every lane in the active warps is good, whether the lane is active or not.
EMU_INLINE bool holds_affine(const struct emu_gang *gang, const struct emu_target *target,
                             const struct emu_register *address, uint64_t offset) {
    struct emu_bounds reach;
    if (!emu_reach(gang, address, target->address_size, &reach) || reach.greatest - reach.least > INT32_MAX ||
        (address->terms[1] | address->terms[2] | address->terms[3]) & (target->size - 1))
        return false;
    if (gang->shape.is_line) {
        // Under `if (thread < n)`, the later warps may well point past the end.
        int64_t last_lane = (32 - __builtin_clz(gang->warps)) * EMU_WARP_SIZE - 1;
        int64_t farthest = (int32_t)address->terms[1] * last_lane;
        if (farthest >= 0 && farthest < reach.greatest) reach.greatest = farthest;
    }
    return emu_target_holds(target, offset + (uint64_t)reach.least,
                            (uint64_t)(reach.greatest - reach.least) / target->size + 1);
}

// An affine access whose addresses are all good.
struct run {
    uint8_t *base;
    int64_t stride;                               // from one lane to the next, within a chunk
    _Alignas(32) int32_t starts[EMU_GANG_CHUNKS]; // of each chunk, from the base
};

EMU_INLINE void store_some(struct emu_transfer shape, struct rows rows, const struct run *run,
                           const int32_t *starts, uint32_t lanes) {
    while (lanes) {
        uint32_t lane = emu_lowest(lanes), chunk = lane / EMU_CHUNK_LANES,
                 whole = (uint32_t)WHOLE_CHUNK << chunk * EMU_CHUNK_LANES;
        bool is_whole = (lanes & whole) == whole && run->stride == (int64_t)shape.element * shape.count;
        if (is_whole)
            move_chunk(shape, rows, chunk, run->base + starts[chunk]);
        else
            move_lane(shape, rows, lane, run->base + starts[chunk] + lane % EMU_CHUNK_LANES * run->stride);
        lanes &= is_whole ? ~whole : lanes - 1;
    }
}

// A load also reads for lanes that are not active, which is harmless and saves masking.
EMU_INLINE void move_run(const struct emu_gang *gang, struct emu_transfer shape,
                         const struct emu_cargo *cargo, const struct run *run, bool is_consecutive,
                         bool is_broadcast, ptrdiff_t ahead) {
    EMU_EACH_BIT (warp, gang->warps) {
        struct rows rows = rows_of(cargo, shape, warp);
        const int32_t *starts = run->starts + (size_t)warp * WARP_CHUNKS;
        if (shape.is_store && gang->active[warp] != EMU_ALL_LANES) {
            store_some(shape, rows, run, starts, gang->active[warp]);
        } else if (is_consecutive || is_broadcast) {
            for (size_t chunk = 0; chunk < WARP_CHUNKS; chunk++) {
                uint8_t *memory = run->base + starts[chunk];
                if (is_broadcast) broadcast_chunk(shape, rows, chunk, memory);
                if (is_consecutive) move_chunk_and_prefetch(shape, rows, chunk, memory, ahead);
            }
        } else {
            _Pragma("GCC unroll 1") for (size_t chunk = 0; chunk < WARP_CHUNKS; chunk++) {
                uint8_t *memory = run->base + starts[chunk];
                for (size_t lane = 0; lane < EMU_CHUNK_LANES; lane++)
                    move_lane(shape, rows, chunk * EMU_CHUNK_LANES + lane,
                              memory + (int64_t)lane * run->stride);
            }
        }
    }
}

// An operation tends to move on by the same distance each time, from block to block or round a loop, in
// strides too long for the host to foresee. Returns how far ahead to prefetch.
EMU_INLINE ptrdiff_t predict(struct emu_gang *gang, const struct emu_op *op, uint8_t *base) {
    uint8_t **last = &gang->last_touched[op->argument.access.range];
    uintptr_t moved = (uintptr_t)base - (uintptr_t)*last;
    *last = base;
    return (ptrdiff_t)(2 * moved);
}

// The commonest access of all: whole warps, at one element after another.
EMU_INLINE void move_line(const struct emu_gang *gang, struct emu_transfer shape,
                          const struct emu_cargo *cargo, uint8_t *base, ptrdiff_t ahead) {
    size_t chunk_bytes = (size_t)EMU_CHUNK_LANES * shape.element * shape.count;
    EMU_EACH_BIT (warp, gang->warps) {
        struct rows rows = rows_of(cargo, shape, warp);
        uint8_t *memory = base + chunk_bytes * WARP_CHUNKS * warp;
        for (size_t chunk = 0; chunk < WARP_CHUNKS; chunk++)
            move_chunk_and_prefetch(shape, rows, chunk, memory + chunk * chunk_bytes, ahead);
    }
}

EMU_INLINE bool is_whole_line(const struct emu_gang *gang, struct emu_transfer shape) {
    return gang->shape.is_line && gang->thread_count == gang->row_lanes &&
           (!shape.is_store || !(emu_mask_warps(~gang->active) & gang->warps));
}

EMU_INLINE void move_affine(struct emu_gang *gang, const struct emu_op *op, struct emu_transfer shape,
                            const struct emu_cargo *cargo, const struct emu_register *address,
                            uint8_t *base) {
    uint32_t by_x = (uint32_t)address->terms[1], by_y = (uint32_t)address->terms[2],
             by_z = (uint32_t)address->terms[3];
    bool is_consecutive = by_x == shape.element * shape.count;
    ptrdiff_t ahead = is_consecutive && shape.address_size == 8 ? predict(gang, op, base) : 0;
    if (is_consecutive && is_whole_line(gang, shape)) {
        move_line(gang, shape, cargo, base, ahead);
        return;
    }
    const emu_mask *x = (const emu_mask *)gang->shape.chunk_index[0],
                   *y = (const emu_mask *)gang->shape.chunk_index[1],
                   *z = (const emu_mask *)gang->shape.chunk_index[2];
    struct run run;
    run.base = base;
    run.stride = (int32_t)by_x;
    for (size_t part = 0; part < EMU_GANG_CHUNKS / EMU_CHUNK_LANES; part++)
        ((emu_mask *)run.starts)[part] = by_x * x[part] + by_y * y[part] + by_z * z[part];

    if (is_consecutive)
        move_run(gang, shape, cargo, &run, true, false, ahead);
    else if (by_x == 0 && !shape.is_store)
        move_run(gang, shape, cargo, &run, false, true, 0);
    else
        move_run(gang, shape, cargo, &run, false, false, 0);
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

// For a warp whose lanes are all active. Returns those that it moved.
EMU_INLINE uint32_t move_regular_chunks(struct emu_transfer shape, const struct emu_target *target,
                                        struct rows rows, const void *addresses) {
    uint32_t lanes = 0;
    _Pragma("GCC unroll 1") for (size_t chunk = 0; chunk < WARP_CHUNKS; chunk++) {
        uint64_t offset =
            emu_target_offset(target, emu_row_lane(addresses, chunk * EMU_CHUNK_LANES, shape.address_size));
        if (steps_by(addresses, chunk, shape.address_size, target->size) &&
            emu_target_holds(target, offset, EMU_CHUNK_LANES))
            move_chunk(shape, rows, chunk, target->host + offset);
        else if (!shape.is_store && steps_by(addresses, chunk, shape.address_size, 0) &&
                 emu_target_holds(target, offset, 1))
            broadcast_chunk(shape, rows, chunk, target->host + offset);
        else
            break;
        lanes |= (uint32_t)WHOLE_CHUNK << chunk * EMU_CHUNK_LANES;
    }
    return lanes;
}

// False when a lane fails its check. It and those after it are then in gang->missed.
EMU_INLINE bool move_scattered(struct emu_gang *gang, struct emu_transfer shape,
                               const struct emu_target *target, const struct emu_cargo *cargo,
                               const void *addresses, emu_mask lanes) {
    const uint8_t *end, *next = emu_lane_list(gang, lanes, &end);
    _Pragma("GCC unroll 2") for (; next < end; next++) {
        size_t lane = *next;
        uint64_t offset = emu_target_offset(target, emu_row_lane(addresses, lane, shape.address_size));
        if (!emu_target_holds(target, offset, 1)) {
            emu_miss_listed_lanes(gang, next);
            return false;
        }
        for (unsigned index = 0; index < shape.count; index++) {
            if (shape.is_store)
                emu_poke(target->host + offset, index, shape.element,
                         emu_rows_lane(cargo->rows[index], lane, emu_lane_size(shape)));
            else
                emu_set_row_lane(cargo->registers[index]->rows, lane, emu_lane_size(shape),
                                 emu_peek(target->host + offset, index, shape.element));
        }
    }
    return true;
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

    // A uniform address that is in range, and yet has come here, is about to fault.
    struct emu_register *address = emu_source(gang, op, 0);
    if (address->form & EMU_UNIFORM) return EMU_PER_VARIANT(emu_run_transfer_whole)(gang, op);
    struct emu_cargo cargo = emu_cargo(gang, op, shape);
    if (emu_is_unspread(gang, cargo.any_form)) return emu_spread_and_retry(gang, op, 1, 1 + shape.count);
    if (emu_is_unspread(gang, address->form)) emu_spread(gang, address, gang->warps);

    struct emu_target target = emu_target(gang, op, shape.element * shape.count, shape.address_size);
    emu_mask left = gang->active;
    EMU_EACH_BIT (warp, emu_mask_warps((emu_mask)(left == EMU_ALL_LANES))) {
        uint32_t moved = move_regular_chunks(shape, &target, rows_of(&cargo, shape, warp),
                                             emu_result_row(address, warp, shape.address_size));
        if (!moved) break;
        left &= ~emu_mask_of_warp(warp, moved);
    }
    if (emu_mask_warps(left) && !move_scattered(gang, shape, &target, &cargo, address->rows, left))
        return emu_finish_transfer_slowly(gang, op);
    return emu_finish_transfer(gang, op, &cargo, shape);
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
    move_affine(gang, op, shape, &cargo, address, target.host + offset);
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
