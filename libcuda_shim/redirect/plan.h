// Decides what to patch in an object that may hold a static copy of the CUDA runtime. It changes nothing.
//
// A plan's names point into the symbol table or the image. The caller frees its `sites`.
#pragma once

#include "libcuda_shim/entries.h"
#include "libcuda_shim/redirect/scan.h"

// The bytes that a jump takes.
enum { REDIRECT_JUMP_SIZE = 13 };

struct redirect_site {
    struct redirect_function function;
    shim_function *target; // NULL for an entry point that Heddle's list lacks
};

struct redirect_plan {
    struct redirect_site *sites; // by rising address
    size_t count;
    unsigned api; // SHIM_CUDART12 or SHIM_CUDART13
};

// Whether the symbols name a copy of the runtime. A stripped copy is for scan.h to find.
bool redirect_holds_cudart(const struct redirect_symbols *symbols);

// Plans a jump for every entry point of that copy and returns NULL, or returns why it cannot.
const char *redirect_plan(struct redirect_plan *plan, const struct redirect_symbols *symbols,
                          const struct shim_core *core);
// The same for a copy that a scan has just found.
const char *redirect_plan_scanned(struct redirect_plan *plan, const struct redirect_scan *scan,
                                  const struct shim_core *core);
