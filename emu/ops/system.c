#include "emu/ops/handler.h"
#include "emu/run/fault.h"
#include "emu/run/host_call.h"

enum { CLOCK_READ_COST = 16, LONGEST_SLEEP = 1000000 };

EMU_HANDLER(fence) {
    (void)gang;
    __sync_synchronize();
    return op + 1;
}

EMU_HANDLER(fence_acquire_release) {
    (void)gang;
#ifndef __x86_64__ // where every load acquires and every store releases
    atomic_thread_fence(memory_order_acq_rel);
#endif
    return op + 1;
}

// Reading the same value from the same place again means waiting for someone else, so the lanes yield at
// their next jump back rather than at the end of their time. A wrong guess costs only a switch.
EMU_HANDLER(poll) {
    const uint64_t mix = UINT64_C(0x9e3779b97f4a7c15);
    uint32_t lane = emu_first_active(gang), site = (uint32_t)op->argument.number;
    uint64_t seen =
        emu_lane(gang, emu_source(gang, op, 0), lane) * mix + emu_lane(gang, emu_source(gang, op, 1), lane);
    seen = ((seen * mix + site) * mix + gang->block->number) * mix + lane + 1;
    uint64_t *before = &gang->polls[site % EMU_POLL_HISTORY];
    if (*before == seen) gang->deadline = 0;
    *before = *before == seen ? 0 : seen;
    return op + 1;
}

EMU_HANDLER(sleep) {
    uint64_t nanoseconds = emu_lane(gang, emu_source(gang, op, 0), emu_first_active(gang));
    gang->clock += nanoseconds < LONGEST_SLEEP ? nanoseconds : LONGEST_SLEEP;
    gang->deadline = 0;
    return op + 1;
}

EMU_HANDLER(clock) {
    gang->clock += CLOCK_READ_COST;
    emu_set_uniform(emu_result(gang, op, 0), gang->last_warp, 8, gang->clock);
    return emu_finish(gang, op);
}

EMU_HANDLER(check_stack) {
    const struct emu_register *top = emu_source(gang, op, 0), *more = emu_source(gang, op, 1);
    bool is_uniform = top->form & more->form & EMU_UNIFORM;
    EMU_EACH_BIT (warp, gang->warps)
        EMU_EACH_BIT (bit, gang->active[warp]) {
            uint32_t lane = warp * EMU_WARP_SIZE + bit;
            uint64_t wanted = emu_lane(gang, more, lane);
            if (wanted > gang->local_bytes || emu_lane(gang, top, lane) + wanted > gang->local_bytes)
                return emu_fault(gang, op, lane, EMU_FAULT_STACK_OVERFLOW,
                                 "stack overflow, with cudaLimitStackSize at %u bytes",
                                 gang->block->launch->config.stack_size);
            if (is_uniform) return op + 1;
        }
    return op + 1;
}

EMU_HANDLER(call_host) {
    return emu_call_host(gang, op, emu_result(gang, op, 0)) ? emu_finish(gang, op) : NULL;
}
