#include "emu/run/spaces.h"

#include "emu/run/cluster.h"
#include "emu/run/fault.h"

#include <inttypes.h>

enum { RECENT_RANGE_SHIFT = 12 };

enum ptx_space emu_space_of(uint64_t *address) {
    uint64_t window = *address & -EMU_WINDOW_SIZE;
    enum ptx_space space = window == EMU_SHARED_WINDOW  ? PTX_SHARED
                           : window == EMU_LOCAL_WINDOW ? PTX_LOCAL
                           : window == EMU_PARAM_WINDOW ? PTX_PARAM
                                                        : PTX_GLOBAL;
    if (space != PTX_GLOBAL) *address -= window;
    return space;
}

struct emu_block *emu_shared_owner(struct emu_block *block, uint64_t *address) {
    if (!block->launch->program->has_ranked_addresses || !block->cluster) return block;
    uint64_t rank = *address >> EMU_RANK_SHIFT;
    if (rank >= block->cluster->size) return NULL;
    *address -= rank << EMU_RANK_SHIFT;
    return block->cluster->blocks[rank];
}

static bool find_workspace(struct emu_launch *launch, uint64_t address, struct emu_range *range) {
    *range = (struct emu_range){EMU_GRID_WORKSPACE, sizeof launch->workspace, (uint8_t *)launch->workspace,
                                .read_only = false};
    return launch->config.cooperative && emu_range_holds(range, address, 1);
}

// The map has a lock that all workers share, so each worker remembers what it has found there.
bool emu_find_allocation(struct emu_block *block, uint64_t address, struct emu_range *range) {
    uint64_t hash = (address >> RECENT_RANGE_SHIFT) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    struct emu_range *recent = &block->worker->recent[hash % EMU_RECENT_RANGES];
    if (emu_range_holds(recent, address, 1)) {
        *range = *recent;
        return true;
    }
    if (!emu_address_map_find(block->launch->config.memory, address, range) &&
        !find_workspace(block->launch, address, range))
        return false;
    *recent = *range;
    return true;
}

void emu_join_allocations(struct emu_block *block, struct emu_range *range, uint64_t end) {
    for (struct emu_range next; end - range->address > range->size;) {
        uint64_t seam = range->address + range->size;
        if (!emu_address_map_find(block->launch->config.memory, seam, &next) ||
            next.host + (seam - next.address) != range->host + range->size)
            return;
        range->size = next.address + next.size - range->address;
        range->read_only |= next.read_only;
    }
}

static bool find_range(struct emu_gang *gang, enum ptx_space space, uint64_t address,
                       struct emu_range *range) {
    uint64_t offset = address;
    switch (emu_space_of(&offset)) {
    case PTX_GLOBAL:
        if (!emu_find_allocation(gang->block, address, range)) return false;
        gang->block->worker->host_ranges_found += emu_range_is_hosts(range);
        return true;
    case PTX_PARAM: *range = gang->ranges[EMU_PARAM_RANGE]; break; // this window lies within the global one
    case PTX_SHARED: {
        const struct emu_block *owner = emu_shared_owner(gang->block, &offset);
        if (space != PTX_GENERIC || !owner) return false;
        *range = owner->ranges[EMU_SHARED_RANGE];
        break;
    }
    default: return false;
    }
    range->address = address - offset;
    return true;
}

bool emu_refresh_range(struct emu_gang *gang, struct emu_access access, uint64_t address) {
    struct emu_range range;
    if (!emu_has_wide_address(access) || !find_range(gang, access.space, address, &range)) return false;
    if (range.read_only && access.kind != EMU_ACCESS_READ) return false;
    // Registered memory can start anywhere. From an aligned start, an aligned offset means an aligned
    // address.
    uint64_t skipped = -range.address & ((uint64_t)access.element * access.count - 1);
    if (skipped > range.size) return false;
    gang->ranges[access.range] =
        (struct emu_range){range.address + skipped, range.size - skipped, range.host + skipped,
                           .read_only = range.read_only, .is_shared = range.is_shared};
    return true;
}

// Reports a generic address by the space that it falls in.
static bool refuse(struct emu_gang *gang, const struct emu_op *op, uint32_t lane, enum emu_fault_kind kind,
                   const char *problem, struct emu_access access, uint64_t address) {
    if (access.space == PTX_GENERIC) access.space = (uint8_t)emu_space_of(&address);
    emu_fault_access(gang, op, lane, kind, problem, access, address);
    return false;
}

static bool is_read_only(struct emu_gang *gang, struct emu_access access, uint64_t address) {
    struct emu_range range;
    return access.kind != EMU_ACCESS_READ && emu_has_wide_address(access) &&
           find_range(gang, access.space, address, &range) && range.read_only;
}

bool emu_locate(struct emu_gang *gang, const struct emu_op *op, uint32_t lane, struct emu_access access,
                uint64_t address, struct emu_place *place) {
    uint32_t size = (uint32_t)access.element * access.count;
    uint64_t offset = address;
    *place = (struct emu_place){.space = access.space == PTX_GENERIC ? emu_space_of(&offset) : access.space};
    if (address & (size - 1))
        return refuse(gang, op, lane, EMU_FAULT_MISALIGNED_ADDRESS, "misaligned", access, address);

    if (place->space == PTX_LOCAL) {
        if (access.kind == EMU_ACCESS_ATOMIC)
            return refuse(gang, op, lane, EMU_FAULT_INVALID_SPACE, "forbidden", access, address);
        place->local_offset = (uint32_t)offset;
        if (offset + size <= gang->local_bytes) return true;
    } else {
        const struct emu_range *range = &gang->ranges[access.range];
        if (emu_range_holds(range, address, size) ||
            (emu_refresh_range(gang, access, address) && emu_range_holds(range, address, size))) {
            place->host = range->host + (address - range->address);
            return true;
        }
    }
    const char *problem = is_read_only(gang, access, address) ? "forbidden" : "out-of-bounds";
    return refuse(gang, op, lane, EMU_FAULT_ILLEGAL_ADDRESS, problem, access, address);
}

static bool find_span(struct emu_gang *gang, enum ptx_space space, struct emu_span span,
                      struct emu_range *range) {
    if (!find_range(gang, space, span.address, range) || !emu_range_holds(range, span.address, 1))
        return false;
    if (space == PTX_GLOBAL) emu_join_allocations(gang->block, range, span.address + span.size);
    return true;
}

uint8_t *emu_locate_span(struct emu_gang *gang, const struct emu_op *op, uint32_t lane,
                         struct emu_span span) {
    struct emu_access unit = {.space = span.space == PTX_SHARED ? PTX_GENERIC : PTX_GLOBAL,
                              .kind = (uint8_t)span.kind,
                              .element = (uint8_t)span.alignment,
                              .count = 1};
    uint64_t address = span.address, offset = address;
    struct emu_range range;
    if (span.space == PTX_SHARED && emu_space_of(&offset) != PTX_SHARED)
        emu_fault(gang, op, lane, EMU_FAULT_INVALID_SPACE, "address 0x%" PRIx64 " is not in shared memory",
                  address);
    else if (address & (span.alignment - 1))
        refuse(gang, op, lane, EMU_FAULT_MISALIGNED_ADDRESS, "misaligned", unit, address);
    else if (!find_span(gang, unit.space, span, &range))
        refuse(gang, op, lane, EMU_FAULT_ILLEGAL_ADDRESS, "out-of-bounds", unit, address);
    else if (range.read_only && span.kind != EMU_ACCESS_READ)
        refuse(gang, op, lane, EMU_FAULT_ILLEGAL_ADDRESS, "forbidden", unit, address);
    else if (!emu_range_holds(&range, address, span.size))
        refuse(gang, op, lane, EMU_FAULT_ILLEGAL_ADDRESS, "out-of-bounds", unit,
               (range.address + range.size) & -(uint64_t)span.alignment);
    else
        return range.host + (address - range.address);
    return NULL;
}

typedef uint64_t quad_word __attribute__((vector_size(16), aligned(16)));

// Volatile, so that the compiler neither splits nor repeats the access.
#define COPY_WHOLE(type) *(volatile type *)to = *(const volatile type *)from

static void copy_whole(void *to, const void *from, uint32_t size) {
    switch (size) {
    case 1: COPY_WHOLE(uint8_t); break;
    case 2: COPY_WHOLE(uint16_t); break;
    case 4: COPY_WHOLE(uint32_t); break;
    case 8: COPY_WHOLE(uint64_t); break;
    case 16: COPY_WHOLE(quad_word); break;
    default: memcpy(to, from, size);
    }
}

bool emu_read_memory(struct emu_gang *gang, const struct emu_op *op, uint32_t lane, struct emu_access access,
                     uint64_t address, void *bytes) {
    uint32_t size = (uint32_t)access.element * access.count;
    struct emu_place place;
    if (!emu_locate(gang, op, lane, access, address, &place)) return false;
    if (place.host)
        copy_whole(bytes, place.host, size);
    else
        for (uint32_t done = 0; done < size; done += 4)
            copy_whole((uint8_t *)bytes + done, emu_local_byte(gang, lane, place.local_offset + done),
                       size < 4 ? size : 4);
    return true;
}

bool emu_write_memory(struct emu_gang *gang, const struct emu_op *op, uint32_t lane, struct emu_access access,
                      uint64_t address, const void *bytes) {
    uint32_t size = (uint32_t)access.element * access.count;
    struct emu_place place;
    if (!emu_locate(gang, op, lane, access, address, &place)) return false;
    if (place.host)
        copy_whole(place.host, bytes, size);
    else
        for (uint32_t done = 0; done < size; done += 4)
            copy_whole(emu_local_byte(gang, lane, place.local_offset + done), (const uint8_t *)bytes + done,
                       size < 4 ? size : 4);
    return true;
}
