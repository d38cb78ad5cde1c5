// The memory that kernels may touch: ranges of device addresses, each backed by host bytes.
//
// The map owns neither. Any thread may add or find a range at any time, but launches cache what they find. So
// while one runs, a range may be removed only if its host bytes stay mapped, and stay those of its addresses.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct emu_range {
    uint64_t address, size;
    uint8_t *host; // the byte at `address`, which it must equal modulo 16
    bool read_only;
    bool is_shared;         // another process, or a write at another address, may change its bytes
    uint16_t reading_locks; // those of the locks that do not open it for writing
    uint32_t locks; // unless 0, a map over this one finds the range only with a key for one of these bits
};

struct emu_address_map;

// NULL when the host has no memory.
struct emu_address_map *emu_address_map_create(void);
// One in which a search goes on to `base`, which must outlive it.
struct emu_address_map *emu_address_map_create_over(struct emu_address_map *base);
void emu_address_map_destroy(struct emu_address_map *map);
// A map starts with every key.
void emu_address_map_set_keys(struct emu_address_map *map, uint32_t keys);

// False when the range overlaps another, or the host has no memory.
bool emu_address_map_add(struct emu_address_map *map, struct emu_range range);
void emu_address_map_remove(struct emu_address_map *map, uint64_t address);
// Replaces the range of the same address and size. A running launch may go on using it as it was.
void emu_address_map_change(struct emu_address_map *map, struct emu_range range);
bool emu_address_map_find(struct emu_address_map *map, uint64_t address, struct emu_range *range);
