// A block's sixteen named barriers.
#pragma once

#include "emu/run/state.h"

struct emu_arrival {
    uint32_t barrier;
    uint32_t expected; // warps; 0 for all that are live
    uint32_t warp;     // in the block
    uint32_t lanes, votes;
    bool reduces; // the count of votes goes to each lane's exchange register
};

// Lanes that mean to wait must already be held; they are released when the barrier completes.
void emu_barrier_arrive(struct emu_block *block, struct emu_arrival arrival, bool waits);
// Threads that have exited stop counting, which may complete a barrier.
void emu_barriers_notice_exit(struct emu_block *block);
