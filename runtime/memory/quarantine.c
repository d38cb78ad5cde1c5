#include "runtime/memory/quarantine.h"

#include "runtime/arithmetic.h"

#include <stdlib.h>

enum { MOST_FREED = 1 << 16 };

struct gpgpu_held_range {
    struct gpgpu_span span; // takes in the margins
    struct gpgpu_held_range *newer;
};

static bool release_oldest(struct gpgpu_quarantine *quarantine) {
    struct gpgpu_held_range *range = quarantine->oldest;
    if (!range) return false;
    quarantine->oldest = range->newer;
    quarantine->freed_count--;
    quarantine->taken_size -= range->span.size;
    gpgpu_spans_remove(&quarantine->taken, &range->span);
    free(range);
    return true;
}

static uint64_t footprint(struct gpgpu_placing placing) {
    return placing.size + placing.alignment - 1 + 2 * placing.margin;
}

static bool is_crowded(const struct gpgpu_quarantine *quarantine, struct gpgpu_placing placing) {
    return quarantine->taken_size + footprint(placing) > (placing.high - placing.low) / 2;
}

bool gpgpu_quarantine_place(struct gpgpu_quarantine *quarantine, struct gpgpu_placing placing,
                            uint64_t *address) {
    while ((quarantine->freed_count > MOST_FREED || is_crowded(quarantine, placing)) &&
           release_oldest(quarantine))
        continue;
    if (is_crowded(quarantine, placing)) placing.margin = 0;
    uint64_t room;
    while (!gpgpu_spans_find_room(&quarantine->taken, placing.low, placing.high, footprint(placing), &room)) {
        if (release_oldest(quarantine)) continue;
        if (!placing.margin) return false;
        placing.margin = 0;
    }
    struct gpgpu_held_range *range = malloc(sizeof *range);
    if (!range) return false;
    *address = gpgpu_round_up(room + placing.margin, placing.alignment);
    *range = (struct gpgpu_held_range){
        .span = {.address = room, .size = *address + placing.size + placing.margin - room}};
    gpgpu_spans_insert(&quarantine->taken, &range->span);
    quarantine->taken_size += range->span.size;
    return true;
}

void gpgpu_quarantine_hold(struct gpgpu_quarantine *quarantine, uint64_t address) {
    struct gpgpu_held_range *range =
        (struct gpgpu_held_range *)gpgpu_spans_before(&quarantine->taken, address);
    *(quarantine->oldest ? &quarantine->newest->newer : &quarantine->oldest) = range;
    quarantine->newest = range;
    quarantine->freed_count++;
}

void gpgpu_quarantine_clear(struct gpgpu_quarantine *quarantine) {
    gpgpu_spans_free(&quarantine->taken);
    *quarantine = (struct gpgpu_quarantine){0};
}
