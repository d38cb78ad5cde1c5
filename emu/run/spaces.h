// From an address to host memory: the checks that stand between a kernel and its host.
//
// These take any address, one lane at a time. The operations in ops/ call them for whatever their own fast
// paths cannot prove to be in bounds. Lanes count through the whole gang.
#pragma once

#include "emu/run/state.h"

enum { EMU_WIDEST_ACCESS = 32 };

// The space that a generic address lies in. Makes `address` relative to that space.
enum ptx_space emu_space_of(uint64_t *address);

// The block that holds an address in the shared window, or NULL. Makes `address` relative to its memory.
struct emu_block *emu_shared_owner(struct emu_block *block, uint64_t *address);

// The allocation around a global address. Never faults.
bool emu_find_allocation(struct emu_block *block, uint64_t address, struct emu_range *range);

// Stretches an allocation over the mappings that follow it, as far as is needed to reach `end`.
void emu_join_allocations(struct emu_block *block, struct emu_range *range, uint64_t end);

// Makes the operation's own range the one around `address`, if it has one and may use it. Never faults.
bool emu_refresh_range(struct emu_gang *gang, struct emu_access access, uint64_t address);

// Where an access falls. Local memory is not contiguous, so there only `local_offset` is set.
struct emu_place {
    enum ptx_space space;
    uint8_t *host;
    uint32_t local_offset;
};

// These three fault, and return false, on a bad access.
bool emu_locate(struct emu_gang *gang, const struct emu_op *op, uint32_t lane, struct emu_access access,
                uint64_t address, struct emu_place *place);
// Up to 16 bytes move as one, so that another worker never sees part of them. `bytes` is aligned to their
// size.
bool emu_read_memory(struct emu_gang *gang, const struct emu_op *op, uint32_t lane, struct emu_access access,
                     uint64_t address, void *bytes);
bool emu_write_memory(struct emu_gang *gang, const struct emu_op *op, uint32_t lane, struct emu_access access,
                      uint64_t address, const void *bytes);

// Bytes in a row, at a generic address that must lie in `space`, which is global or shared.
struct emu_span {
    enum ptx_space space;
    enum emu_access_kind kind;
    uint64_t address;
    uint32_t size, alignment; // the size is not 0
};

// Faults, and returns NULL, on a bad span.
uint8_t *emu_locate_span(struct emu_gang *gang, const struct emu_op *op, uint32_t lane, struct emu_span span);

// The address that one lane of a memory operation uses.
EMU_INLINE uint64_t emu_lane_address(struct emu_gang *gang, const struct emu_op *op, uint32_t lane) {
    uint64_t address = emu_lane(gang, emu_source(gang, op, 0), lane) + (uint64_t)op->argument.access.offset;
    return emu_has_wide_address(op->argument.access) ? address : (uint32_t)address;
}

EMU_INLINE bool emu_range_holds(const struct emu_range *range, uint64_t address, uint64_t size) {
    uint64_t offset = address - range->address;
    return offset < range->size && size <= range->size - offset;
}

// Whether it can change behind a launch's back: it is shared, or host code can use it at its device address.
EMU_INLINE bool emu_range_is_hosts(const struct emu_range *range) {
    return range->is_shared || (uintptr_t)range->host == range->address;
}

EMU_INLINE uint8_t *emu_local_byte(const struct emu_gang *gang, uint32_t lane, uint32_t offset) {
    return (uint8_t *)&gang->local[(size_t)(offset / 4) * gang->row_lanes + lane] + offset % 4;
}
