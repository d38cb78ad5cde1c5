// What the fronts ask of the core library: the function behind a name. The tables are constant.
#pragma once

// A set of ABIs. The values are also used by the fronts' assembly.
#define SHIM_DRIVER 1
#define SHIM_CUDART12 2
#define SHIM_CUDART13 4
#define SHIM_CUDART (SHIM_CUDART12 | SHIM_CUDART13)

// Applies X(api, symbol) to each symbol that a row of entries.def stands for.
#define SHIM_SYMBOLS_PLAIN(X, api, name) X(api, name)
#define SHIM_SYMBOLS_PTSZ(X, api, name) X(api, name) X(api, name##_ptsz)
#define SHIM_SYMBOLS_PTDS(X, api, name) X(api, name) X(api, name##_ptds)

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stdint.h>

// Stands for a function of any type.
typedef void shim_function(void);

enum shim_support { SHIM_SUPPORT_WORKS, SHIM_SUPPORT_HINT, SHIM_SUPPORT_REFUSED };

// How far an entry point is supported. See SHIM_HINT in common/call.h.
struct shim_mark {
    enum shim_support support;
    const char *note;
};

// A row of entries.def.
struct shim_description {
    unsigned api;
    const char *name;
    struct shim_mark mark;
    int since;
    const char *signature; // as in common/trace.h
};

// An entry point of a static copy of the runtime. It is never freed.
struct shim_entrance {
    uint64_t copy; // the same for all of that copy's, and no other's; never 0
    const char *name;
};
// The entrance by which this thread last came in, if any, which is then forgotten.
typedef const struct shim_entrance *shim_entrance_taker(void);

struct shim_core {
    // NULL if the ABI has no such symbol.
    shim_function *(*find)(unsigned api, const char *symbol);
    // Does for a runtime function that the list lacks what is done for one that is not written.
    int (*refuse_cudart)(const char *symbol);
    // Keeps why the static runtime in a file could not be redirected, to say if that runtime is used.
    void (*note_obstacle)(const char *file, const char *obstacle);
    // For docs/api.md and the tests. False after the last row.
    bool (*describe)(unsigned index, struct shim_description *description);
    // Tells the core how to learn which copy of the runtime a call came through.
    void (*follow_entrances)(shim_entrance_taker *take);
};

// The core's only export, private to Heddle.
__attribute__((visibility("default"))) extern const struct shim_core heddle_shim_core;

// The newest variant of the driver function `name` that CUDA `version` has. When there is none, `known` says
// whether a later version has one.
shim_function *shim_find_driver_variant(const char *name, int version, bool per_thread, bool *known);

#endif
