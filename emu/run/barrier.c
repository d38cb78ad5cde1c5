#include "emu/run/barrier.h"

#include "emu/run/groups.h"

static uint32_t live_lanes(const struct emu_block *block, uint32_t warp) {
    unsigned width = block->launch->program->gang_warps;
    return block->gangs[warp / width]->live[warp % width];
}

static void wake_gang(struct emu_gang *gang, struct emu_barrier *barrier) {
    uint32_t *results = (uint32_t *)emu_register(gang, gang->exchange)->rows;
    emu_mask lanes = {0};
    EMU_EACH_BIT (warp, barrier->sleeping_warps >> gang->first_warp & ((2U << gang->last_warp) - 1)) {
        lanes[warp] = barrier->sleeping[gang->first_warp + warp];
        barrier->sleeping[gang->first_warp + warp] = 0;
        if (barrier->reduces)
            EMU_EACH_BIT (lane, lanes[warp])
                results[warp * EMU_WARP_SIZE + lane] = barrier->votes;
    }
    emu_release(gang, lanes);
}

static bool is_complete(const struct emu_block *block, const struct emu_barrier *barrier) {
    bool all_asleep = barrier->sleeping_warps && !(block->live_warps & ~barrier->sleeping_warps);
    uint32_t warps = EMU_BLOCK_WARPS - (uint32_t)__builtin_clz(block->all_warps);
    // With everyone asleep, only exited warps are missing, unless the block never had enough.
    return (barrier->expected && barrier->arrived >= barrier->expected) ||
           (all_asleep && barrier->expected <= warps) ||
           (!barrier->expected && barrier->arrived >= (uint32_t)__builtin_popcount(block->live_warps));
}

static void complete_if_ready(struct emu_block *block, struct emu_barrier *barrier) {
    if (!barrier->arrived || !is_complete(block, barrier)) return;
    for (uint32_t index = 0; index < block->gang_count; index++)
        wake_gang(block->gangs[index], barrier);
    barrier->arrived = barrier->votes = barrier->sleeping_warps = 0;
    barrier->reduces = false;
}

static void count_warp_if_whole(struct emu_block *block, struct emu_barrier *barrier, uint32_t warp) {
    if (live_lanes(block, warp) & ~barrier->arriving[warp]) return;
    barrier->arrived++;
    if (barrier->voting[warp]) barrier->votes += (uint32_t)__builtin_popcount(barrier->voting[warp]);
    if (barrier->sleeping[warp]) barrier->sleeping_warps |= 1U << warp;
    barrier->arriving[warp] = barrier->voting[warp] = 0;
    barrier->arriving_warps &= ~(1U << warp);
    complete_if_ready(block, barrier);
}

void emu_barrier_arrive(struct emu_block *block, struct emu_arrival arrival, bool waits) {
    struct emu_barrier *barrier = &block->barriers[arrival.barrier];
    block->used_barriers |= 1U << arrival.barrier;
    barrier->expected = arrival.expected;
    barrier->reduces |= arrival.reduces;
    barrier->arriving_warps |= 1U << arrival.warp;
    barrier->arriving[arrival.warp] |= arrival.lanes;
    barrier->voting[arrival.warp] |= arrival.votes;
    if (waits) barrier->sleeping[arrival.warp] |= arrival.lanes;
    count_warp_if_whole(block, barrier, arrival.warp);
}

void emu_barriers_notice_exit(struct emu_block *block) {
    EMU_EACH_BIT (index, block->used_barriers) {
        struct emu_barrier *barrier = &block->barriers[index];
        EMU_EACH_BIT (warp, barrier->arriving_warps)
            count_warp_if_whole(block, barrier, warp);
        complete_if_ready(block, barrier);
    }
}
