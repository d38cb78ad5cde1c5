// Where in the program the host made a call, and what became of each allocation.
//
// A site is a number for a host backtrace, which costs little until it is described. The caller owns the
// table, and all that it hands out belongs to it. Safe from any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct check_host_frame {
    const char *function; // demangled; NULL when the program has no symbols
    const char *file;     // NULL without the host's debugging information
    uint32_t line;
    const char *object; // the program or library
    uint64_t offset;    // in that
};

struct check_allocation {
    uint64_t address, size;
    const char *kind; // as reports say it, such as "device", "pinned" or "CUDA array"
    const char *name; // of a variable, demangled, or of a buffer; else NULL
    bool is_freed;
    uint64_t made_at, freed_at; // host sites, or 0
    // For the device's heap instead; else NULL.
    const struct emu_trail *made_by, *freed_by;
};

struct check_host;

// Innermost first, without Heddle's and the CUDA runtime's own frames, and no further out than main.
size_t check_host_frames(struct check_host *host, uint64_t site, const struct check_host_frame **frames);

// The allocation, live or lately freed, that holds a global address or is nearest to it. False if none is
// near.
bool check_host_allocation(struct check_host *host, uint64_t address, struct check_allocation *allocation);
