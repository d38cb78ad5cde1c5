// What the rest of the operations need from warp collectives.
#pragma once

#include "emu/ops/handler.h"

#define emu_complete_meetings EMU_PER_VARIANT(emu_complete_meetings)

// Carries out each collective in `warps` whose live members have all arrived, and releases them.
void emu_complete_meetings(struct emu_gang *gang, uint32_t warps);
