// How long the resident blocks take turns before one more is started. A plain run and the debugger's machine
// agree on it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Blocks that yield without polling are most likely just long, and more of them would only cost memory. So
// each earns this many turns of patience.
enum { EMU_PATIENT_ROUNDS = 16 };

// What is left after one turn. A block that polls spends its whole share.
static inline uint64_t emu_patience_left(uint64_t patience, bool is_spinning) {
    uint64_t spent = is_spinning ? EMU_PATIENT_ROUNDS : 1;
    return spent < patience ? patience - spent : 0;
}
