// What the rest of the operations need from barriers.
#pragma once

#include "emu/ops/handler.h"

#define emu_barriers_notice_exit EMU_PER_VARIANT(emu_barriers_notice_exit)

// Threads of the gang have exited and stop counting, which may complete a barrier.
void emu_barriers_notice_exit(struct emu_gang *gang);
