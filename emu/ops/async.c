#include "emu/ops/transfer.h"
#include "emu/run/cluster.h"
#include "emu/run/fault.h"
#include "emu/run/groups.h"
#include "emu/run/mbarrier.h"

EMU_INLINE uint64_t operand(struct emu_gang *gang, const struct emu_op *op, unsigned index, uint32_t lane) {
    return emu_lane(gang, emu_source(gang, op, index), lane);
}

// Takes any operands. Only the bytes that it reads need exist.
static bool copy_lane(struct emu_gang *gang, const struct emu_op *op, uint32_t lane) {
    struct emu_access access = op->argument.access;
    uint32_t size = access.element, present = (uint32_t)operand(gang, op, 2, lane);
    if (present > size)
        return emu_fault(gang, op, lane, EMU_FAULT_ILLEGAL_INSTRUCTION,
                         "asynchronous copy of %u bytes with a source size of %u", size, present);
    uint64_t address = emu_lane_address(gang, op, lane);
    struct emu_span source = {PTX_GLOBAL, EMU_ACCESS_READ, address, present, size};
    const uint8_t *from = present ? emu_locate_span(gang, op, lane, source) : NULL;
    if (present && !from) return false;

    struct emu_access write = {0, EMU_SHARED_RANGE, PTX_SHARED, EMU_ACCESS_WRITE, access.element, 1};
    struct emu_place to;
    if (!emu_locate(gang, op, lane, write, operand(gang, op, 1, lane), &to)) return false;
    memset(to.host, 0, size);
    if (from) memcpy(to.host, from, present);
    if (from && !emu_range_holds(&gang->ranges[access.range], address, 1))
        emu_refresh_range(gang, access, address);
    return true;
}

// Copies for as long as lanes read all or nothing, within the operation's range. Returns the first it left.
EMU_INLINE const uint8_t *copy_in_range(struct emu_gang *gang, const struct emu_op *op, const uint8_t *next,
                                        const uint8_t *end, uint32_t size) {
    const struct emu_range *shared = &gang->ranges[EMU_SHARED_RANGE];
    struct emu_target source = emu_target(gang, op, size, 8);
    struct emu_target target = {shared->host, 0, shared->size / size, size, 4};
    struct emu_rows froms = emu_rows(emu_source(gang, op, 0)), tos = emu_rows(emu_source(gang, op, 1)),
                    sizes = emu_rows(emu_source(gang, op, 2));
    for (; next < end; next++) {
        uint64_t from = emu_target_offset(&source, emu_rows_lane(froms, *next, 8)),
                 to = emu_rows_lane(tos, *next, 4), present = emu_rows_lane(sizes, *next, 4);
        if (!emu_target_holds(&target, to, 1)) break;
        if (present == size && emu_target_holds(&source, from, 1))
            memcpy(target.host + to, source.host + from, size);
        else if (present == 0)
            memset(target.host + to, 0, size);
        else
            break;
    }
    return next;
}

EMU_HANDLER(copy_to_shared) {
    for (unsigned index = 0; index < 3; index++)
        emu_spread(gang, emu_source(gang, op, index), gang->warps);
    uint32_t size = op->argument.access.element;
    for (const uint8_t *end, *next = emu_lane_list(gang, gang->active, &end); next < end;) {
        next = size == 16  ? copy_in_range(gang, op, next, end, 16)
               : size == 8 ? copy_in_range(gang, op, next, end, 8)
                           : copy_in_range(gang, op, next, end, 4);
        if (next < end && !copy_lane(gang, op, *next++)) return NULL;
    }
    return op + 1;
}

static uint8_t *locate(struct emu_gang *gang, const struct emu_op *op, uint32_t lane, struct emu_span span) {
    if (span.size % span.alignment == 0) return emu_locate_span(gang, op, lane, span);
    emu_fault(gang, op, lane, EMU_FAULT_ILLEGAL_INSTRUCTION, "bulk copy of %u bytes, not a multiple of %u",
              span.size, span.alignment);
    return NULL;
}

EMU_HANDLER(copy_bulk) {
    struct emu_span_rule rule = op->argument.span;
    for (const uint8_t *end, *lane = emu_lane_list(gang, gang->active, &end); lane < end; lane++) {
        uint32_t size = (uint32_t)operand(gang, op, 2, *lane);
        if (!size) continue;
        struct emu_span source = {rule.source_space, EMU_ACCESS_READ, operand(gang, op, 1, *lane), size,
                                  rule.alignment},
                        target = {rule.space, EMU_ACCESS_WRITE, operand(gang, op, 0, *lane), size,
                                  rule.alignment};
        const uint8_t *from = locate(gang, op, *lane, source);
        uint8_t *to = from ? locate(gang, op, *lane, target) : NULL;
        if (!to) return NULL;
        memmove(to, from, size);
    }
    return op + 1;
}

EMU_HANDLER(check_span) {
    struct emu_span_rule rule = op->argument.span;
    for (const uint8_t *end, *lane = emu_lane_list(gang, gang->active, &end); lane < end; lane++) {
        struct emu_span span = {rule.space, rule.kind, operand(gang, op, 0, *lane),
                                (uint32_t)operand(gang, op, 1, *lane), rule.alignment};
        if (span.size && !locate(gang, op, *lane, span)) return NULL;
    }
    return op + 1;
}

// Lanes mostly share an object, which is then looked up once.
struct found {
    uint64_t address, *object;
};

EMU_INLINE bool find_object(struct emu_gang *gang, const struct emu_op *op, uint32_t lane,
                            enum emu_access_kind kind, struct found *found) {
    uint64_t address = operand(gang, op, 0, lane);
    if (!found->object || address != found->address)
        *found = (struct found){address, emu_mbarrier_find(gang, op, lane, kind, address)};
    return found->object;
}

EMU_HANDLER(mbarrier_update) {
    struct found found = {0};
    struct emu_register *result = emu_result(gang, op, 0);
    uint64_t before[EMU_GANG_LANES];
    const uint8_t *end, *first = emu_lane_list(gang, gang->active, &end);
    for (const uint8_t *lane = first; lane < end; lane++) {
        if (!find_object(gang, op, *lane, EMU_ACCESS_ATOMIC, &found)) return NULL;
        before[*lane] = *found.object;
        if (!emu_mbarrier_update(gang, op, *lane, found.object, (uint32_t)operand(gang, op, 1, *lane)))
            return NULL;
    }
    for (const uint8_t *lane = first; lane < end; lane++)
        emu_set_row_lane(result->rows, *lane, 8, before[*lane]);
    emu_set_lanes(result, 8);
    return emu_finish(gang, op);
}

// Lanes that are told no wait for someone else, so they yield at their next jump back.
EMU_HANDLER(mbarrier_test) {
    struct found found = {0};
    bool is_uniform = emu_source(gang, op, 0)->form & emu_source(gang, op, 1)->form & EMU_UNIFORM;
    emu_mask complete = {0};
    for (const uint8_t *end, *lane = emu_lane_list(gang, gang->active, &end); lane < end; lane++) {
        if (!find_object(gang, op, *lane, EMU_ACCESS_READ, &found)) return NULL;
        if ((*found.object >> EMU_MBARRIER_PHASE ^ operand(gang, op, 1, *lane)) & 1)
            complete |= is_uniform ? gang->active
                                   : emu_mask_of_warp(*lane / EMU_WARP_SIZE, 1U << *lane % EMU_WARP_SIZE);
        if (is_uniform) break;
    }
    if (emu_mask_warps(gang->active & ~complete)) gang->deadline = 0;
    emu_write_predicate(gang, op, complete);
    return op + 1;
}

EMU_HANDLER(cluster_arrive) {
    return emu_cluster_arrive(gang, op) ? op + 1 : NULL;
}

EMU_HANDLER(cluster_wait) {
    emu_cluster_wait(gang, emu_pc(gang, op) + 1);
    return emu_run_next(gang);
}
