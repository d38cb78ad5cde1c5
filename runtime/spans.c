#include "runtime/spans.h"

#include "runtime/arithmetic.h"

#include <stdlib.h>

// A hash stands in for a treap's random priority, so that the same calls always build the same tree.
static uint64_t priority(const struct gpgpu_span *span) {
    uint64_t hash = span->address;
    for (int round = 0; round < 2; round++)
        hash = (hash ^ hash >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    return hash;
}

static uint64_t gap_before(const struct gpgpu_span *span) {
    return span->left ? span->address - span->left->end : 0;
}

static uint64_t gap_after(const struct gpgpu_span *span) {
    return span->right ? span->right->first - (span->address + span->size) : 0;
}

static uint64_t widest_gap(const struct gpgpu_span *tree) {
    return tree ? tree->widest_gap : 0;
}

static struct gpgpu_span *sum_up(struct gpgpu_span *span) {
    span->first = span->left ? span->left->first : span->address;
    span->end = span->right ? span->right->end : span->address + span->size;
    span->widest_gap = gpgpu_max(gpgpu_max(widest_gap(span->left), gap_before(span)),
                                 gpgpu_max(widest_gap(span->right), gap_after(span)));
    return span;
}

// All of `low` lies below all of `high`.
static struct gpgpu_span *join(struct gpgpu_span *low, struct gpgpu_span *high) {
    if (!low || !high) return low ? low : high;
    if (priority(low) > priority(high)) {
        low->right = join(low->right, high);
        return sum_up(low);
    }
    high->left = join(low, high->left);
    return sum_up(high);
}

// Parts a tree around `address`, leaving out a span that starts there.
static void split(struct gpgpu_span *tree, uint64_t address, struct gpgpu_span **low,
                  struct gpgpu_span **high) {
    if (!tree) {
        *low = *high = NULL;
    } else if (tree->address == address) {
        *low = tree->left;
        *high = tree->right;
    } else if (tree->address < address) {
        split(tree->right, address, &tree->right, high);
        *low = sum_up(tree);
    } else {
        split(tree->left, address, low, &tree->left);
        *high = sum_up(tree);
    }
}

void gpgpu_spans_insert(struct gpgpu_spans *spans, struct gpgpu_span *span) {
    struct gpgpu_span *low, *high;
    split(spans->root, span->address, &low, &high);
    span->left = span->right = NULL;
    spans->root = join(join(low, sum_up(span)), high);
}

void gpgpu_spans_remove(struct gpgpu_spans *spans, const struct gpgpu_span *span) {
    struct gpgpu_span *low, *high;
    split(spans->root, span->address, &low, &high);
    spans->root = join(low, high);
}

void gpgpu_spans_free(struct gpgpu_spans *spans) {
    for (struct gpgpu_span *span; (span = spans->root); free(span))
        gpgpu_spans_remove(spans, span);
}

struct gpgpu_span *gpgpu_spans_before(const struct gpgpu_spans *spans, uint64_t address) {
    struct gpgpu_span *best = NULL;
    for (struct gpgpu_span *span = spans->root; span;
         span = span->address <= address ? span->right : span->left)
        if (span->address <= address) best = span;
    return best;
}

struct gpgpu_span *gpgpu_spans_after(const struct gpgpu_spans *spans, uint64_t address) {
    struct gpgpu_span *best = NULL;
    for (struct gpgpu_span *span = spans->root; span;
         span = span->address <= address ? span->right : span->left)
        if (span->address > address) best = span;
    return best;
}

struct gpgpu_span *gpgpu_spans_at(const struct gpgpu_spans *spans, uint64_t address) {
    struct gpgpu_span *span = gpgpu_spans_before(spans, address);
    return span && span->address == address ? span : NULL;
}

// The start of the first gap of `size` bytes between the tree's spans, else the tree's end.
static uint64_t first_gap(const struct gpgpu_span *tree, uint64_t size) {
    if (tree->widest_gap < size) return tree->end;
    if (tree->left && tree->left->widest_gap >= size) return first_gap(tree->left, size);
    if (tree->left && gap_before(tree) >= size) return tree->left->end;
    if (!tree->right || gap_after(tree) >= size) return tree->address + tree->size;
    return first_gap(tree->right, size);
}

bool gpgpu_spans_find_room(const struct gpgpu_spans *spans, uint64_t low, uint64_t high, uint64_t size,
                           uint64_t *address) {
    const struct gpgpu_span *root = spans->root;
    *address = !root || root->first - low >= size ? low : first_gap(root, size);
    return high - *address >= size;
}
