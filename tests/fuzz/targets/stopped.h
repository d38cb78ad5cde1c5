// The kernel of seeds/debug.ptx, standing at its membar, for the debugger's targets to look at.
//
// Its module and program are made once, and last as long as the process. The caller owns a stop.
#pragma once

#include "runtime/debug/values/values.h"

struct fuzz_stop {
    struct debug_scope scope;
    struct emu_address_map *map;
    struct emu_launch *launch;
    uint8_t *memory;
};

// The scope's module has the sections of `dwarf`, which must outlive the stop; or its own, for NULL.
struct fuzz_stop fuzz_stop(const struct ptx_module *dwarf);
void fuzz_stop_free(struct fuzz_stop *stop);

// Prints a value and its type, and likewise its first children, to this depth.
void fuzz_show(struct debug_evaluator *evaluator, const struct debug_scope *scope,
               const struct debug_value *value, char format, unsigned depth);
