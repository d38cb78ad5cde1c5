#include "emu/debug/undo.h"

#include "emu/zeros.h"

#include <stdlib.h>
#include <string.h>

// Pages count from the start of their allocation.
enum { PAGE_BYTES = 4096, HOST_ALIGNMENT = 16 };

// A page as it was at the snapshot of `time`.
struct version {
    struct version *older;
    uint64_t time;
    size_t size; // 0 for a page of zeros, as fresh memory is
    uint8_t bytes[];
};

struct emu_written {
    struct emu_range range;
    struct version **pages; // the newest version of each
    uint8_t *copy;          // the range's bytes lie in it as they must, modulo 16
};

static uint64_t page_count(const struct emu_written *written) {
    return (written->range.size + PAGE_BYTES - 1) / PAGE_BYTES;
}

static size_t page_size(const struct emu_written *written, uint64_t page) {
    uint64_t rest = written->range.size - page * PAGE_BYTES;
    return rest < PAGE_BYTES ? rest : PAGE_BYTES;
}

static uint8_t *copied_bytes(const struct emu_written *written) {
    return written->copy + written->range.address % HOST_ALIGNMENT;
}

// The first that ends after the address.
static size_t search(const struct emu_undo *undo, uint64_t address) {
    size_t first = 0;
    for (size_t end = undo->count; first < end;) {
        size_t middle = (first + end) / 2;
        const struct emu_range *range = &undo->written[middle].range;
        if (range->address + range->size <= address)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static bool insert(struct emu_undo *undo, size_t index, struct emu_range range) {
    if (undo->count == undo->capacity) {
        struct emu_written *grown = reallocarray(undo->written, 2 * undo->capacity + 1, sizeof *grown);
        if (!grown) return false;
        undo->written = grown;
        undo->capacity = 2 * undo->capacity + 1;
    }
    struct emu_written written = {.range = range};
    written.pages = calloc(page_count(&written), sizeof *written.pages);
    if (!written.pages) return false;
    memmove(undo->written + index + 1, undo->written + index, (undo->count++ - index) * sizeof written);
    undo->written[index] = written;
    return true;
}

static bool save_page(struct emu_undo *undo, struct emu_written *written, uint64_t page, uint64_t snapshot) {
    size_t size = page_size(written, page);
    uint8_t *bytes = written->range.host + page * PAGE_BYTES;
    undo->recent =
        (struct emu_range){written->range.address + page * PAGE_BYTES, size, bytes, .read_only = false};
    if (written->pages[page] && written->pages[page]->time >= snapshot) return true;
    if (emu_is_all_zeros(bytes, size)) size = 0;
    struct version *version = malloc(sizeof *version + size);
    if (!version) return false;
    *version = (struct version){written->pages[page], snapshot, size};
    memcpy(version->bytes, bytes, size);
    written->pages[page] = version;
    undo->bytes += sizeof *version + size;
    return true;
}

// An address outside every allocation is about to fault, and needs nothing.
bool emu_undo_save(struct emu_undo *undo, uint64_t snapshot, uint64_t address, uint64_t size) {
    size_t index = search(undo, address);
    if (index == undo->count || undo->written[index].range.address > address) {
        struct emu_range range;
        if (!emu_address_map_find(undo->memory, address, &range)) return true;
        if (!insert(undo, index, range)) return false;
    }
    struct emu_written *written = &undo->written[index];
    uint64_t offset = address - written->range.address;
    for (uint64_t page = offset / PAGE_BYTES; page < page_count(written) && page * PAGE_BYTES < offset + size;
         page++)
        if (!save_page(undo, written, page, snapshot)) return false;
    // A bulk copy may run on into the next mapping.
    uint64_t room = written->range.size - offset;
    return size <= room || emu_undo_save(undo, snapshot, address + room, size - room);
}

// Of the versions from one snapshot to the next, only the oldest shows the page as it was at the first.
static void prune_page(struct emu_undo *undo, struct version **link, const uint64_t *snapshots,
                       size_t count) {
    while (*link) {
        struct version *version = *link;
        while (count && snapshots[count - 1] > version->time)
            count--;
        if (count && !(version->older && version->older->time >= snapshots[count - 1])) {
            link = &version->older;
            continue;
        }
        *link = version->older;
        undo->bytes -= sizeof *version + version->size;
        free(version);
    }
}

void emu_undo_prune(struct emu_undo *undo, const uint64_t *snapshots, size_t count) {
    for (size_t index = 0; index < undo->count; index++)
        for (uint64_t page = 0; page < page_count(&undo->written[index]); page++)
            prune_page(undo, &undo->written[index].pages[page], snapshots, count);
}

void emu_undo_clear(struct emu_undo *undo) {
    emu_undo_drop_copies(undo);
    emu_undo_prune(undo, NULL, 0);
    for (size_t index = 0; index < undo->count; index++)
        free(undo->written[index].pages);
    free(undo->written);
    *undo = (struct emu_undo){.memory = undo->memory};
}

static bool make_copy(struct emu_undo *undo, struct emu_written *written) {
    written->copy = malloc(written->range.size + HOST_ALIGNMENT);
    if (!written->copy) return false;
    struct emu_range range = written->range;
    range.host = memcpy(copied_bytes(written), range.host, range.size);
    return emu_address_map_add(undo->copies, range);
}

struct emu_address_map *emu_undo_make_copies(struct emu_undo *undo) {
    undo->copies = emu_address_map_create_over(undo->memory);
    for (size_t index = 0; undo->copies && index < undo->count; index++)
        if (!make_copy(undo, &undo->written[index])) emu_undo_drop_copies(undo);
    return undo->copies;
}

static void rewind_page(const struct emu_written *written, uint64_t page, uint64_t now, uint64_t snapshot) {
    const struct version *version = written->pages[page];
    while (version && version->older && version->older->time >= snapshot)
        version = version->older;
    if (!version || version->time < snapshot || version->time > now) return;
    uint8_t *bytes = copied_bytes(written) + page * PAGE_BYTES;
    if (version->size)
        memcpy(bytes, version->bytes, version->size);
    else
        memset(bytes, 0, page_size(written, page));
}

void emu_undo_rewind(struct emu_undo *undo, uint64_t now, uint64_t snapshot) {
    for (size_t index = 0; index < undo->count; index++)
        for (uint64_t page = 0; page < page_count(&undo->written[index]); page++)
            rewind_page(&undo->written[index], page, now, snapshot);
}

void emu_undo_drop_copies(struct emu_undo *undo) {
    for (size_t index = 0; index < undo->count; index++) {
        free(undo->written[index].copy);
        undo->written[index].copy = NULL;
    }
    emu_address_map_destroy(undo->copies);
    undo->copies = NULL;
}
