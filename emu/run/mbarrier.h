// mbarrier objects. All the state of one is in its 64 bits of shared memory, which only one worker can see.
#pragma once

#include "emu/run/state.h"

// From the lowest bit up: the pending count, the expected count, the count of transactions, and these two.
enum { EMU_MBARRIER_VALID = 62, EMU_MBARRIER_PHASE = 63 };

// Code for sm_8x has no transactions. The toolkit's awbarrier counts on the room that this leaves, beyond the
// manual's 20 bits.
static inline unsigned emu_mbarrier_count_bits(const struct emu_program *program) {
    return program->module->target < 90 ? 30 : 20;
}

// Both fault, and return NULL or false, on what the manual forbids. The operation has the request.
uint64_t *emu_mbarrier_find(struct emu_gang *gang, const struct emu_op *op, uint32_t lane,
                            enum emu_access_kind kind, uint64_t address);
bool emu_mbarrier_update(struct emu_gang *gang, const struct emu_op *op, uint32_t lane, uint64_t *object,
                         uint32_t count);
