// A block's sixteen named barriers. A barrier counts warps, and a warp arrives when all its live lanes have.
#include "emu/ops/barrier.h"

#include "emu/run/fault.h"
#include "emu/run/groups.h"

// The lanes of the given warps.
EMU_INLINE emu_mask lanes_of_warps(uint32_t warps) {
    return (emu_mask)(((emu_mask){1, 2, 4, 8, 16, 32, 64, 128} & warps) != 0);
}

static void wake(struct emu_gang *gang, unsigned number) {
    const struct emu_barrier *barrier = &gang->block->barriers[number];
    emu_mask *sleeping = &gang->attendance[number].sleeping;
    emu_mask lanes = *sleeping & lanes_of_warps(barrier->sleeping_warps >> gang->first_warp);
    *sleeping &= ~lanes;
    if (barrier->reduces) {
        struct emu_register *exchange = emu_register(gang, gang->exchange);
        EMU_EACH_BIT (warp, emu_mask_warps(lanes))
            EMU_EACH_BIT (lane, lanes[warp])
                emu_set_row_lane(emu_result_row(exchange, warp, 4), lane, 4, barrier->votes);
    }
    emu_release(gang, lanes);
}

// With everyone asleep only exited warps are missing, unless the block never had enough.
static bool is_complete(const struct emu_block *block, const struct emu_barrier *barrier) {
    uint32_t needed = barrier->expected ? barrier->expected : (uint32_t)__builtin_popcount(block->live_warps);
    bool all_asleep = !(block->live_warps & ~barrier->sleeping_warps);
    return barrier->arrived >= needed ||
           (all_asleep && needed <= (uint32_t)__builtin_popcount(block->all_warps));
}

static void complete_if_ready(struct emu_block *block, unsigned number) {
    struct emu_barrier *barrier = &block->barriers[number];
    if (!barrier->arrived || !is_complete(block, barrier)) return;
    for (uint32_t index = 0; index < block->gang_count; index++)
        wake(block->gangs[index], number);
    *barrier = (struct emu_barrier){.expected = barrier->expected};
}

static void count_warps(struct emu_gang *gang, unsigned number, uint32_t warps) {
    struct emu_barrier *barrier = &gang->block->barriers[number];
    struct emu_attendance *here = &gang->attendance[number];
    emu_mask lanes = lanes_of_warps(warps);
    EMU_EACH_BIT (warp, emu_mask_warps(here->voting & lanes))
        barrier->votes += (uint32_t)__builtin_popcount(here->voting[warp]);
    barrier->reduces |= here->reduces;
    barrier->arrived += (uint32_t)__builtin_popcount(warps);
    barrier->sleeping_warps |= emu_mask_warps(here->sleeping & lanes) << gang->first_warp;
    here->arriving &= ~lanes;
    here->voting &= ~lanes;
    complete_if_ready(gang->block, number);
}

// A barrier for part of the block may complete between one warp and the next.
static void count_whole_warps(struct emu_gang *gang, unsigned number) {
    emu_mask arriving = gang->attendance[number].arriving;
    uint32_t whole = emu_mask_warps(arriving) & ~emu_mask_warps(gang->live & ~arriving);
    if (!gang->block->barriers[number].expected)
        count_warps(gang, number, whole);
    else
        EMU_EACH_BIT (warp, whole)
            count_warps(gang, number, 1U << warp);
}

void emu_barriers_notice_exit(struct emu_gang *gang) {
    EMU_EACH_BIT (number, gang->block->used_barriers) {
        count_whole_warps(gang, number);
        complete_if_ready(gang->block, number);
    }
}

// For warps that agree on the operands. Lanes that wait must already be held.
static bool arrive_together(struct emu_gang *gang, const struct emu_op *op, uint32_t warps) {
    uint32_t first = emu_lowest(warps) * EMU_WARP_SIZE + emu_lowest(gang->active[emu_lowest(warps)]);
    uint32_t number = (uint32_t)emu_lane(gang, emu_source(gang, op, 0), first);
    uint32_t threads = (uint32_t)emu_lane(gang, emu_source(gang, op, 1), first);
    if (number >= EMU_BARRIERS || threads % EMU_WARP_SIZE) {
        emu_fault(gang, op, first, EMU_FAULT_ILLEGAL_INSTRUCTION,
                  "barrier %u for %u threads: the number must be below 16, and the count a multiple of 32",
                  number, threads);
        return false;
    }
    struct emu_attendance *here = &gang->attendance[number];
    emu_mask lanes = gang->active & lanes_of_warps(warps);
    gang->block->used_barriers |= 1U << number;
    gang->block->barriers[number].expected = threads / EMU_WARP_SIZE;
    here->arriving |= lanes;
    here->reduces = op->opcode == EMU_barrier_reduce;
    if (here->reduces) here->voting |= lanes & emu_source(gang, op, 2)->predicate;
    if (op->opcode != EMU_barrier_arrive) here->sleeping |= lanes;
    count_whole_warps(gang, number);
    return true;
}

static bool arrive(struct emu_gang *gang, const struct emu_op *op) {
    if (emu_source(gang, op, 0)->form & emu_source(gang, op, 1)->form & EMU_UNIFORM)
        return arrive_together(gang, op, gang->warps);
    EMU_EACH_BIT (warp, gang->warps)
        if (!arrive_together(gang, op, 1U << warp)) return false;
    return true;
}

static const struct emu_op *wait_at_barrier(struct emu_gang *gang, const struct emu_op *op) {
    emu_hold(gang, emu_pc(gang, op) + 1, gang->active);
    return arrive(gang, op) ? emu_run_next(gang) : NULL;
}

EMU_INLINE bool is_uniformly_below(const struct emu_register *value, uint32_t limit) {
    return value->form & EMU_UNIFORM && (uint32_t)value->terms[0] < limit;
}

EMU_HANDLER(barrier_sync) {
    const struct emu_block *block = gang->block;
    bool whole_block_is_here = block->gang_count == 1 && !gang->ready_count && !gang->held_count;
    if (whole_block_is_here && !block->used_barriers &&
        is_uniformly_below(emu_source(gang, op, 0), EMU_BARRIERS) &&
        is_uniformly_below(emu_source(gang, op, 1), 1))
        return op + 1;
    return wait_at_barrier(gang, op);
}

EMU_HANDLER(barrier_reduce) {
    return wait_at_barrier(gang, op);
}

EMU_HANDLER(barrier_arrive) {
    return arrive(gang, op) ? op + 1 : NULL;
}
