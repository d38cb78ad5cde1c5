// Names and lines for addresses in this process's code. Names come from each object's symbol table. Lines and
// inlined calls come from its DWARF, through libdw, which is loaded when it is first needed, if it is there.
//
// The caller owns the table, which starts zeroed and owns the texts that it hands out, and does any locking.
#pragma once

#include "runtime/check/host_sites.h"

struct check_symbols {
    struct check_object *objects;
    struct check_demangled *texts;
    struct check_dwarf *dwarf; // NULL without libdw
    bool has_sought_dwarf;
};

void check_symbols_close(struct check_symbols *symbols);

// The frames at an address, inlined ones first: at least one, and no more than `most`. But none if the object
// has been unloaded, or if it holds Heddle's own code and `skips_own` is set.
size_t check_symbols_describe(struct check_symbols *symbols, uintptr_t address, bool skips_own,
                              struct check_host_frame *frames, size_t most);
