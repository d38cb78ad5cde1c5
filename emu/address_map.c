#include "emu/address_map.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

// A balanced tree of ranges that never overlap.
struct emu_address_map {
    pthread_rwlock_t lock;
    void *root;
    struct emu_address_map *base; // may be NULL
    _Atomic uint32_t keys;
};

// Ranges that overlap compare equal, so a search for one byte finds the range around it.
static int compare_ranges(const void *left, const void *right) {
    const struct emu_range *a = left, *b = right;
    if (a->address < b->address) return b->address - a->address < a->size ? 0 : -1;
    return a->address == b->address || a->address - b->address < b->size ? 0 : 1;
}

struct emu_address_map *emu_address_map_create_over(struct emu_address_map *base) {
    struct emu_address_map *map = calloc(1, sizeof *map);
    if (!map) return NULL;
    pthread_rwlock_init(&map->lock, NULL);
    map->base = base;
    map->keys = UINT32_MAX;
    return map;
}

struct emu_address_map *emu_address_map_create(void) {
    return emu_address_map_create_over(NULL);
}

void emu_address_map_destroy(struct emu_address_map *map) {
    if (!map) return;
    tdestroy(map->root, free);
    pthread_rwlock_destroy(&map->lock);
    free(map);
}

void emu_address_map_set_keys(struct emu_address_map *map, uint32_t keys) {
    map->keys = keys;
}

bool emu_address_map_add(struct emu_address_map *map, struct emu_range range) {
    struct emu_range *entry = malloc(sizeof *entry);
    if (!entry) return false;
    *entry = range;
    pthread_rwlock_wrlock(&map->lock);
    struct emu_range **node = tsearch(entry, &map->root, compare_ranges);
    bool added = node && *node == entry;
    pthread_rwlock_unlock(&map->lock);
    if (!added) free(entry);
    return added; // NOLINT(clang-analyzer-unix.Malloc): the tree keeps the entry
}

static struct emu_range *find_entry(struct emu_address_map *map, uint64_t address) {
    struct emu_range **node =
        tfind(&(struct emu_range){.address = address, .size = 1}, &map->root, compare_ranges);
    return node ? *node : NULL;
}

void emu_address_map_remove(struct emu_address_map *map, uint64_t address) {
    pthread_rwlock_wrlock(&map->lock);
    struct emu_range *entry = find_entry(map, address);
    if (entry) tdelete(entry, &map->root, compare_ranges);
    pthread_rwlock_unlock(&map->lock);
    free(entry);
}

void emu_address_map_change(struct emu_address_map *map, struct emu_range range) {
    pthread_rwlock_wrlock(&map->lock);
    struct emu_range *entry = find_entry(map, range.address);
    if (entry) *entry = range;
    pthread_rwlock_unlock(&map->lock);
}

static bool find_in_base(struct emu_address_map *map, uint64_t address, struct emu_range *range) {
    struct emu_range found;
    if (!map->base || !emu_address_map_find(map->base, address, &found)) return false;
    uint32_t opened = found.locks & map->keys;
    if (found.locks && !opened) return false;
    if (opened && !(opened & ~(uint32_t)found.reading_locks)) found.read_only = true;
    *range = found;
    return true;
}

bool emu_address_map_find(struct emu_address_map *map, uint64_t address, struct emu_range *range) {
    pthread_rwlock_rdlock(&map->lock);
    const struct emu_range *entry = find_entry(map, address);
    if (entry) *range = *entry;
    pthread_rwlock_unlock(&map->lock);
    return entry || find_in_base(map, address, range);
}
