// A kernel that stands at its first membar, for the debugger's targets to look at. The caller owns the
// record.
#pragma once

#include "runtime/debug/values/values.h"

struct fuzz_stopped {
    struct debug_scope scope;
    struct ptx_module *module;
    struct emu_program *program;
    struct emu_address_map *map;
    struct emu_launch *launch;
    uint8_t *memory;
    uint64_t addresses[32];
};

// The kernel is called k, and has one parameter. False if it does not get there. It must be freed either way.
bool fuzz_stop(struct fuzz_stopped *stopped, const char *text, size_t size);
void fuzz_stopped_free(struct fuzz_stopped *stopped);

// Prints a value and its type, and likewise its first children, to this depth.
void fuzz_show(struct debug_evaluator *evaluator, const struct debug_scope *scope,
               const struct debug_value *value, char format, unsigned depth);
