// Frames and the calling convention.
//
// Each thread's stack is its local memory, and grows upwards. A frame holds the function's results, its
// parameters, and then its variables. The caller copies the arguments to the top of its stack and passes that
// address in the frame link; the callee puts it back there when it returns.
#pragma once

#include "emu/lower/lowering.h"

enum { EMU_FRAME_ALIGNMENT = 16 };

// The routine for a function. A new one is queued for lowering.
struct emu_routine *emu_routine_for(struct emu_compiler *compiler, const struct ptx_function *function);
void emu_lower_routine(struct emu_compiler *compiler, struct emu_routine *routine);

void emu_lower_entry(struct emu_lowering *lowering);
void emu_lower_call(struct emu_lowering *lowering);
void emu_lower_return(struct emu_lowering *lowering);
void emu_lower_alloca(struct emu_lowering *lowering);
void emu_lower_exit(struct emu_lowering *lowering);
