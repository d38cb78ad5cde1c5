// A block's state is full of pointers into itself, so an image goes back only where it came from.
#include "emu/debug/state.h"
#include "emu/run/block.h"
#include "emu/zeros.h"

#include <stdlib.h>

// Stacks are large and mostly unused, so chunks of zeros are left out.
enum { CHUNK_BYTES = 16 << 10 };

struct emu_saved_chunk {
    struct emu_saved_chunk *next;
    uint8_t *home;
    size_t size;
    bool is_zero;
    uint8_t bytes[];
};

static bool save(struct emu_unit_image *image, void *start, size_t total, uint64_t *bytes) {
    for (uint8_t *home = start, *end = home + total; home < end; home += CHUNK_BYTES) {
        size_t size = end - home < CHUNK_BYTES ? (size_t)(end - home) : CHUNK_BYTES;
        bool empty = emu_is_all_zeros(home, size);
        struct emu_saved_chunk *chunk = malloc(sizeof *chunk + (empty ? 0 : size));
        if (!chunk) return false;
        *chunk = (struct emu_saved_chunk){image->chunks, home, size, empty};
        if (!empty) memcpy(chunk->bytes, home, size);
        image->chunks = chunk;
        *bytes += sizeof *chunk + (empty ? 0 : size);
    }
    return true;
}

bool emu_unit_image_take(struct emu_unit_image *image, struct emu_block *unit, uint64_t *bytes) {
    *image = (struct emu_unit_image){.unit = unit};
    bool saved = !unit->cluster || save(image, unit->cluster, emu_cluster_bytes(unit->cluster), bytes);
    for (uint32_t rank = 0; saved && rank < emu_unit_size(unit); rank++)
        saved = save(image, emu_unit_block(unit, rank), emu_block_bytes(unit->launch), bytes);
    if (!saved) emu_unit_image_free(image);
    return saved;
}

// Clearing what is already zero would make the host back it with memory.
void emu_unit_image_restore(const struct emu_unit_image *image) {
    for (const struct emu_saved_chunk *chunk = image->chunks; chunk; chunk = chunk->next)
        if (!chunk->is_zero)
            memcpy(chunk->home, chunk->bytes, chunk->size);
        else if (!emu_is_all_zeros(chunk->home, chunk->size))
            memset(chunk->home, 0, chunk->size);
    for (uint32_t rank = 0; rank < emu_unit_size(image->unit); rank++)
        emu_block_forget_ranges(emu_unit_block(image->unit, rank));
}

void emu_unit_image_free(struct emu_unit_image *image) {
    while (image->chunks) {
        struct emu_saved_chunk *chunk = image->chunks;
        image->chunks = chunk->next;
        free(chunk);
    }
}

// Spare units count too: a kernel can read what an earlier block left in shared memory.
struct emu_snapshot *emu_snapshot_take(const struct emu_machine *machine) {
    const struct emu_stage *stage = &machine->stage;
    struct emu_snapshot *snapshot = calloc(1, sizeof *snapshot + stage->made * sizeof *snapshot->images);
    if (!snapshot) return NULL;
    snapshot->position = machine->at;
    snapshot->position.journal = machine->history.journal.end;
    snapshot->stage = *stage;
    snapshot->clock = machine->launch->workers->clock;
    memcpy(snapshot->workspace, machine->launch->workspace, sizeof snapshot->workspace);
    for (uint32_t index = 0; index < stage->made; index++)
        if (!emu_unit_image_take(&snapshot->images[index], stage->units[index], &snapshot->bytes)) {
            emu_snapshot_free(snapshot);
            return NULL;
        }
    return snapshot;
}

void emu_snapshot_restore(struct emu_machine *machine, const struct emu_snapshot *snapshot) {
    struct emu_launch *launch = machine->launch;
    machine->at = snapshot->position;
    machine->stage = snapshot->stage;
    launch->workers->clock = snapshot->clock;
    memset(launch->workers->recent, 0, EMU_RECENT_RANGES * sizeof *launch->workers->recent);
    memcpy(launch->workspace, snapshot->workspace, sizeof launch->workspace);
    atomic_store(&launch->faulted, machine->at.faulted);
    atomic_store(&launch->stopped, machine->at.faulted);
    for (uint32_t index = 0; index < snapshot->stage.made; index++) {
        machine->stage.units[index] = snapshot->images[index].unit;
        emu_unit_image_restore(&snapshot->images[index]);
    }
}

void emu_snapshot_free(struct emu_snapshot *snapshot) {
    for (uint32_t index = 0; snapshot && index < snapshot->stage.made; index++)
        emu_unit_image_free(&snapshot->images[index]);
    free(snapshot);
}
