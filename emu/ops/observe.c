#include "emu/ops/observe.h"
#include "emu/run/spaces.h"

EMU_HANDLER(observe_instruction) {
    EMU_EACH_BIT (warp, gang->warps) {
        uint32_t present = gang->active[warp];
        struct emu_instruction_event event = {
            emu_site_of(gang, op, warp, present & emu_source(gang, op, 0)->predicate[warp]), present};
        EMU_NOTIFY(gang, instruction, &event)
    }
    return op + 1;
}

// The addresses of a whole warp, in a few vector operations.
static void find_addresses(struct emu_gang *gang, const struct emu_op *op, uint32_t warp,
                           uint64_t *addresses) {
    struct emu_register *base = emu_source(gang, op, 0);
    uint64_t offset = (uint64_t)op->argument.access.offset;
    if (emu_is_unspread(gang, base->form)) emu_spread(gang, base, gang->warps);
    if (emu_has_wide_address(op->argument.access)) {
        const uint64_t *row = emu_row(emu_rows(base), warp, 8);
        EMU_EACH_LANE (lane, EMU_WARP_SIZE)
            addresses[lane] = row[lane] + offset;
    } else {
        const uint32_t *row = emu_row(emu_rows(base), warp, 4);
        EMU_EACH_LANE (lane, EMU_WARP_SIZE)
            addresses[lane] = (uint32_t)(row[lane] + offset);
    }
}

// Keeps the event's lanes that are in the same memory as its first, and makes their addresses relative to it.
static void resolve_generic(struct emu_gang *gang, struct emu_access_event *event) {
    uint64_t first = event->addresses[emu_lowest(event->site.lanes)], offset = first;
    event->space = emu_space_of(&offset);
    const struct emu_block *owner =
        event->space == PTX_SHARED ? emu_shared_owner(gang->block, &offset) : NULL;
    event->is_remote = owner && owner != gang->block;
    if (owner) event->owner = owner->index;

    uint64_t start = first - offset;
    bool is_ranked =
        event->space == PTX_SHARED && gang->block->launch->program->has_ranked_addresses && owner;
    uint64_t extent = is_ranked ? UINT64_C(1) << EMU_RANK_SHIFT : EMU_WINDOW_SIZE;
    _Alignas(32) int32_t alike[EMU_WARP_SIZE];
    if (event->space == PTX_GLOBAL)
        EMU_EACH_LANE (lane, EMU_WARP_SIZE)
            alike[lane] = -(event->addresses[lane] - EMU_SHARED_WINDOW >=
                            EMU_PARAM_WINDOW + EMU_WINDOW_SIZE - EMU_SHARED_WINDOW);
    else
        EMU_EACH_LANE (lane, EMU_WARP_SIZE) {
            event->addresses[lane] -= start;
            alike[lane] = -(event->addresses[lane] < extent);
        }
    event->site.lanes &= emu_pack_lanes(alike) | (event->site.lanes & -event->site.lanes);
}

// Reports those of `lanes` that are in the same memory as the first, and returns them.
static uint32_t report_access(struct emu_gang *gang, const struct emu_op *op, uint32_t warp, uint32_t lanes,
                              uint32_t size) {
    struct emu_access_event event;
    emu_start_access_event(&event, gang, op, warp, lanes);
    event.space = op->argument.access.space;
    event.kind = op->argument.access.kind;
    event.size = size;
    event.is_mbarrier = op->opcode == EMU_observe_span && op->argument.access.count == EMU_MBARRIER_SPAN;
    find_addresses(gang, op, warp, event.addresses);
    if (event.space == PTX_GENERIC) resolve_generic(gang, &event);
    EMU_NOTIFY(gang, access, &event)
    return event.site.lanes;
}

EMU_HANDLER(observe_access) {
    uint32_t size = (uint32_t)op->argument.access.element * op->argument.access.count;
    uint32_t lanes = op->source_count > 1 ? (uint32_t)emu_source(gang, op, 1)->terms[0] : EMU_ALL_LANES;
    EMU_EACH_BIT (warp, gang->warps)
        for (uint32_t left = gang->active[warp] & lanes; left;)
            left &= ~report_access(gang, op, warp, left, size);
    return op + 1;
}

// Every span has an end in shared memory, so one that is larger is about to fault, and observers are spared
// the walk.
enum { LARGEST_SPAN = 1 << 20 };

EMU_HANDLER(observe_span) {
    struct emu_register *sizes = emu_source(gang, op, 1);
    emu_spread(gang, sizes, gang->warps);
    EMU_EACH_BIT (warp, gang->warps) {
        const uint32_t *row = emu_row(emu_rows(sizes), warp, 4);
        for (uint32_t left = gang->active[warp] & ~emu_lanes_equal(row, 0, 4); left;) {
            uint32_t size = row[emu_lowest(left)];
            uint32_t lanes = left & emu_lanes_equal(row, size, 4);
            left &= ~(size > LARGEST_SPAN ? lanes : report_access(gang, op, warp, lanes, size));
        }
    }
    return op + 1;
}

// Lanes may name different member masks; each mask is an event of its own.
EMU_HANDLER(observe_sync) {
    struct emu_register *objects = emu_source(gang, op, 0);
    emu_spread(gang, objects, gang->warps);
    EMU_EACH_BIT (warp, gang->warps) {
        const uint32_t *row = emu_row(emu_rows(objects), warp, 4);
        for (uint32_t left = gang->active[warp]; left;) {
            uint32_t object = row[emu_lowest(left)], lanes = left & emu_lanes_equal(row, object, 4);
            struct emu_sync_event event = {emu_site_of(gang, op, warp, lanes),
                                           (enum emu_sync_kind)op->argument.number, object};
            EMU_NOTIFY(gang, sync, &event)
            left &= ~lanes;
        }
    }
    return op + 1;
}

EMU_HANDLER(moment) {
    (void)gang;
    return op + 1;
}
