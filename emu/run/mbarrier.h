// mbarrier objects. All the state of one is in its 64 bits of shared memory, which only one worker can see.
#pragma once

#include "emu/run/state.h"

// Where the fields start. The count of transactions is signed, and has one more bit than the other counts.
enum {
    EMU_MBARRIER_PENDING = 0,
    EMU_MBARRIER_EXPECTED = 20,
    EMU_MBARRIER_TRANSACTIONS = 40,
    EMU_MBARRIER_VALID = 62,
    EMU_MBARRIER_PHASE = 63,
};
enum { EMU_MBARRIER_MOST = (1 << 20) - 1 };

// Both fault, and return NULL or false, on what the manual forbids. The operation has the request.
uint64_t *emu_mbarrier_find(struct emu_gang *gang, const struct emu_op *op, uint32_t lane,
                            enum emu_access_kind kind, uint64_t address);
bool emu_mbarrier_update(struct emu_gang *gang, const struct emu_op *op, uint32_t lane, uint64_t *object,
                         uint32_t count);
