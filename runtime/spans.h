// An ordered set of disjoint address ranges, which also finds room between them, in logarithmic time.
//
// The caller owns the spans, usually inside records of its own, and does any locking. A set starts zeroed.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct gpgpu_span {
    uint64_t address, size;

    // The set's own: a treap in which each node sums up its subtree.
    struct gpgpu_span *left, *right;
    uint64_t first, end, widest_gap;
};

struct gpgpu_spans {
    struct gpgpu_span *root;
};

void gpgpu_spans_insert(struct gpgpu_spans *spans, struct gpgpu_span *span);
void gpgpu_spans_remove(struct gpgpu_spans *spans, const struct gpgpu_span *span);
// Removes and frees them all. Each must start a record that came from malloc.
void gpgpu_spans_free(struct gpgpu_spans *spans);

// The last span that starts at or before `address`, and the first that starts after it; or NULL.
struct gpgpu_span *gpgpu_spans_before(const struct gpgpu_spans *spans, uint64_t address);
struct gpgpu_span *gpgpu_spans_after(const struct gpgpu_spans *spans, uint64_t address);
// The one that starts there, or NULL.
struct gpgpu_span *gpgpu_spans_at(const struct gpgpu_spans *spans, uint64_t address);

// The lowest address with `size` free bytes from `low` up to `high`. Every span must lie between the two.
bool gpgpu_spans_find_room(const struct gpgpu_spans *spans, uint64_t low, uint64_t high, uint64_t size,
                           uint64_t *address);
