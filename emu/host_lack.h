// For a host function (see host_call.h) that cannot get memory.
#pragma once

struct emu_thread;

// Ends the launch with EMU_FAULT_OUT_OF_MEMORY.
void emu_thread_lack_memory(struct emu_thread *thread);
