// Loads modules and lowers their kernels as a launch would, but runs nothing: for `inspect` and `doctor`.
//
// The caller owns the trial, which must not move, and ends it with cli_trial_close.
#pragma once

#include "emu/program.h"
#include "runtime/observers.h"

struct cli_trial {
    struct emu_compile_options options;
    const char *only_kernel; // NULL for all
    unsigned device;         // 0: the default for each module
    // Gets each kernel in turn: its program if it has one, and its own diagnostics, which this frees.
    void (*judge)(void *data, const struct ptx_function *kernel, bool can_run,
                  const struct emu_program *program, struct ptx_diagnostics *diagnostics);
    void *data;

    // The parts of a context that loading needs. Device memory costs nothing until it is written.
    struct gpgpu_observers observers;
    struct gpgpu_allocator *allocator;
    struct gpgpu_libc *libc;
    struct gpgpu_host_functions *host_functions;
    unsigned modules;
};

// Fills in the second group of fields. False after a report; the trial must be closed either way.
bool cli_trial_open(struct cli_trial *trial, struct ptx_diagnostics *diagnostics);
void cli_trial_close(struct cli_trial *trial);

// The diagnostics get what keeps the whole module from loading.
void cli_trial_run(struct cli_trial *trial, const struct ptx_module *module,
                   struct ptx_diagnostics *diagnostics);
