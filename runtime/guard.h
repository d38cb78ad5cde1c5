// Tells the user why host code crashed when it touched device memory.
//
// A signal handler can reach a context only through a global, and the runtime has none. So the owner of the
// process's context supplies a handler that does nothing but call gpgpu_guard_handle with it.
#pragma once

#include "runtime/context.h"

#include <signal.h>

// Installs the handler for SIGSEGV at the next device allocation, by when most programs have installed
// theirs.
void gpgpu_guard_enable(struct gpgpu_context *context, void (*handler)(int, siginfo_t *, void *));

// Explains a touch of device memory, then passes the signal on to whatever would have had it.
void gpgpu_guard_handle(struct gpgpu_context *context, int signal, siginfo_t *info, void *machine);
