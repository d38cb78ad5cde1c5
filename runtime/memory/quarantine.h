// Places ranges well apart, and keeps freed ones out of use for a while, so that a stray or a stale pointer
// lands in no allocation.
//
// The caller owns it, and does any locking. It starts zeroed, and takes at most half of its addresses for
// margins and freed ranges.
#pragma once

#include "runtime/spans.h"

#include <stddef.h>

struct gpgpu_quarantine {
    struct gpgpu_spans taken; // live and freed
    uint64_t taken_size;
    struct gpgpu_held_range *oldest, *newest; // of the freed
    size_t freed_count;
};

struct gpgpu_placing {
    uint64_t low, high; // the same in every call
    uint64_t size;
    uint64_t alignment; // a power of two
    uint64_t margin;    // wanted on each side
};

// Gives up the oldest freed ranges, and then the margins, rather than fail.
bool gpgpu_quarantine_place(struct gpgpu_quarantine *quarantine, struct gpgpu_placing placing,
                            uint64_t *address);
// Takes an address that was placed, and is live.
void gpgpu_quarantine_hold(struct gpgpu_quarantine *quarantine, uint64_t address);
void gpgpu_quarantine_clear(struct gpgpu_quarantine *quarantine);
