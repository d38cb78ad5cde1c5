#include "emu/trace.h"

#include "frontend/print.h"

#include <inttypes.h>

static void trace_launch_begin(void *data, const struct emu_launch_event *event) {
    fprintf(data, "launch %" PRIu64 " %s grid (%u,%u,%u) block (%u,%u,%u)\n", event->launch,
            event->kernel->name, event->grid.x, event->grid.y, event->grid.z, event->block.x, event->block.y,
            event->block.z);
}

static void trace_launch_end(void *data, const struct emu_launch_event *event) {
    fprintf(data, "launch %" PRIu64 " ends\n", event->launch);
    fflush(data);
}

static void trace_instruction(void *data, const struct emu_instruction_event *event) {
    const struct emu_site *site = &event->site;
    const struct ptx_location *location = site->instruction->location;
    fprintf(data, "%" PRIu64 " (%u,%u,%u) warp %u lanes %08x line %u: ", site->launch, site->block.x,
            site->block.y, site->block.z, site->warp, site->lanes, site->instruction->position.line);
    ptx_print_instruction(data, site->function, site->instruction);
    if (location) fprintf(data, " // %s:%u", location->file, location->line);
    fputc('\n', data);
}

// True when the addresses are `first` + lane * `stride`, which prints shorter than a list.
static bool is_strided(const struct emu_access_event *event, unsigned first_lane, int64_t *stride) {
    uint32_t others = event->site.lanes & (event->site.lanes - 1);
    if (!others) return false;
    unsigned second_lane = (unsigned)__builtin_ctz(others);
    uint64_t first = event->addresses[first_lane];
    *stride = (int64_t)(event->addresses[second_lane] - first) / (second_lane - first_lane);
    for (unsigned lane = second_lane; lane < EMU_WARP_SIZE; lane++)
        if (others >> lane & 1 && event->addresses[lane] != first + (uint64_t)*stride * (lane - first_lane))
            return false;
    return true;
}

static void trace_access(void *data, const struct emu_access_event *event) {
    static const char *const verbs[] = {"read", "write", "atomic"};
    unsigned first_lane = (unsigned)__builtin_ctz(event->site.lanes);
    int64_t stride;
    fprintf(data, "    %s %s %u bytes at", ptx_space_name(event->space), verbs[event->kind], event->size);
    if (is_strided(event, first_lane, &stride))
        fprintf(data, " 0x%" PRIx64 " stride %" PRId64, event->addresses[first_lane], stride);
    else
        for (unsigned lane = 0; lane < EMU_WARP_SIZE; lane++)
            if (event->site.lanes >> lane & 1) fprintf(data, " 0x%" PRIx64, event->addresses[lane]);
    if (event->is_remote)
        fprintf(data, " in block (%u,%u,%u)", event->owner.x, event->owner.y, event->owner.z);
    fputc('\n', data);
}

struct emu_observer emu_trace_observer(FILE *out) {
    return (struct emu_observer){
        .data = out,
        .instruction = trace_instruction,
        .access = trace_access,
        .launch_begin = trace_launch_begin,
        .launch_end = trace_launch_end,
    };
}
