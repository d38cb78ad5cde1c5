// Scheduling within a gang.
//
// The group with the lowest pc runs. Code is laid out so that this is the one that lags, and it joins the
// others as soon as it reaches them. A group that loops past its deadline yields, so that every lane makes
// progress.
#pragma once

#include "emu/run/state.h"

EMU_INLINE void emu_activate(struct emu_gang *gang, emu_mask lanes) {
    gang->active = lanes;
    gang->warps = emu_mask_warps(lanes);
}

// Queues lanes that are not active to run from `pc`.
EMU_INLINE void emu_make_ready(struct emu_gang *gang, uint32_t pc, emu_mask lanes) {
    uint32_t at = gang->ready_count;
    while (at > 0 && gang->ready[at - 1].pc < pc)
        at--;
    if (at > 0 && gang->ready[at - 1].pc == pc) {
        gang->ready[at - 1].lanes |= lanes;
        return;
    }
    for (uint32_t moved = gang->ready_count++; moved > at; moved--)
        gang->ready[moved] = gang->ready[moved - 1];
    gang->ready[at] = (struct emu_group){lanes, gang->details[pc].live, pc};
    gang->kept |= gang->details[pc].live;
    if (pc < gang->next_pc) gang->next_pc = pc;
}

// Activates the first ready group, once the active lanes have been put away. NULL when there is none.
EMU_INLINE const struct emu_op *emu_run_next(struct emu_gang *gang) {
    if (gang->ready_count == 0) return NULL;
    const struct emu_group *next = &gang->ready[--gang->ready_count];
    emu_activate(gang, next->lanes);
    gang->next_pc = gang->ready_count ? next[-1].pc : EMU_NOWHERE;
    uint64_t kept = 0;
    for (uint32_t index = 0; index < gang->ready_count; index++)
        kept |= gang->ready[index].live;
    for (uint32_t index = 0; index < gang->held_count; index++)
        kept |= gang->held[index].live;
    gang->kept = kept;
    return gang->ops + next->pc;
}

// Moves the active lanes to `pc`, and lets any that they overtake run first.
EMU_INLINE const struct emu_op *emu_go_to(struct emu_gang *gang, uint32_t pc) {
    if (pc < gang->next_pc) return gang->ops + pc;
    emu_make_ready(gang, pc, gang->active);
    return emu_run_next(gang);
}

// Puts lanes away until emu_release, after which they run from `pc`.
EMU_INLINE void emu_hold(struct emu_gang *gang, uint32_t pc, emu_mask lanes) {
    for (uint32_t index = 0; index < gang->held_count; index++)
        if (gang->held[index].pc == pc) {
            gang->held[index].lanes |= lanes;
            return;
        }
    gang->held[gang->held_count++] = (struct emu_group){lanes, gang->details[pc].live, pc};
}

EMU_INLINE void emu_release(struct emu_gang *gang, emu_mask lanes) {
    for (uint32_t index = gang->held_count; index-- > 0;) {
        struct emu_group *group = &gang->held[index];
        if (!emu_mask_warps(group->lanes & lanes)) continue;
        emu_make_ready(gang, group->pc, group->lanes & lanes);
        group->lanes &= ~lanes;
        if (!emu_mask_warps(group->lanes)) *group = gang->held[--gang->held_count];
    }
}

// Holds lanes until their block's next slice. A deadline of 0 means that they were found polling.
EMU_INLINE void emu_yield(struct emu_gang *gang, uint32_t pc, emu_mask lanes) {
    emu_hold(gang, pc, lanes);
    gang->yielded |= lanes;
    gang->block->spinning |= gang->deadline == 0;
    gang->block->worked |= gang->deadline != 0;
}

// Starts the time of the next group to run.
EMU_INLINE void emu_renew_deadline(struct emu_gang *gang) {
    gang->deadline = gang->clock + gang->block->launch->slice + 1;
}
