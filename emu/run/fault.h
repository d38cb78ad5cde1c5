// Ending a launch early, with a reason that the launch then owns.
#pragma once

#include "emu/run/state.h"

// Blames one lane, counted through its gang. Returns NULL, for a handler to return.
const struct emu_op *emu_fault(struct emu_gang *gang, const struct emu_op *op, uint32_t lane,
                               enum emu_fault_kind kind, const char *format, ...)
    __attribute__((format(printf, 5, 6), cold));

// For a bad access. `problem` is an adjective, such as "misaligned".
void emu_fault_access(struct emu_gang *gang, const struct emu_op *op, uint32_t lane, enum emu_fault_kind kind,
                      const char *problem, struct emu_access access, uint64_t address) __attribute__((cold));

// For a block, or the blocks of a cluster, whose live lanes are all held at barriers or collectives.
void emu_fault_deadlock(struct emu_block *const *blocks, uint32_t count);
void emu_fault_out_of_memory(struct emu_launch *launch);

struct emu_dim3 emu_thread_of_lane(const struct emu_gang *gang, uint32_t lane);
