// What a warp's access costs in the memories that serve it in several passes: shared and constant.
#pragma once

#include "emu/profile/memory_model.h"

enum emu_bank_rule {
    EMU_BANKS_PLAIN,  // lanes at one word share a pass, and the phases of a wide load may merge
    EMU_BANKS_MATRIX, // each matrix of eight rows is a phase, and phases never merge
    EMU_BANKS_BULK,   // a copy engine moves 128 bytes in each pass
};

// Wavefronts. The ideal is one for each phase that has a lane. The lanes of an atomic never share a word.
struct emu_access_cost emu_bank_cost(const struct emu_access_event *event, enum emu_bank_rule rule);
// Different addresses. The ideal is one.
struct emu_access_cost emu_constant_cost(const struct emu_access_event *event);
