// printf's formatting, for a format and arguments that lie in a device thread's memory.
//
// The host's printf never sees the kernel's format, only conversions that have been checked and rebuilt.
#pragma once

#include "emu/host_call.h"

#include <stdio.h>

// `arguments` is a buffer with each at its natural alignment. Returns how many were used, or -1 after ending
// the launch with a fault.
int gpgpu_format(FILE *out, struct emu_thread *thread, uint64_t format, uint64_t arguments);

// At most `most` bytes, and "(null)" for the address 0. The caller frees it. NULL after ending the launch.
char *gpgpu_read_string(struct emu_thread *thread, uint64_t address, size_t most);
