#include "emu/recycler.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Larger pieces are mostly stack that is never touched, and are cheaper fresh from the kernel than cleared.
enum { ALIGNMENT = 64, LARGEST_KEPT = 1 << 20, MOST_KEPT = 64 };

// Lies just before the memory that it describes.
struct piece {
    void *allocation;
    size_t size;
};

struct emu_recycler {
    pthread_mutex_t lock;
    struct piece *pieces[MOST_KEPT];
    unsigned count;
};

struct emu_recycler *emu_recycler_create(void) {
    struct emu_recycler *recycler = calloc(1, sizeof *recycler);
    if (recycler) pthread_mutex_init(&recycler->lock, NULL);
    return recycler;
}

void emu_recycler_destroy(struct emu_recycler *recycler) {
    if (!recycler) return;
    while (recycler->count)
        free(recycler->pieces[--recycler->count]->allocation);
    pthread_mutex_destroy(&recycler->lock);
    free(recycler);
}

// One that is too small is dropped, so the pieces grow to what the program's kernels need.
static struct piece *take_latest(struct emu_recycler *recycler, size_t size) {
    pthread_mutex_lock(&recycler->lock);
    struct piece *piece = recycler->count ? recycler->pieces[--recycler->count] : NULL;
    pthread_mutex_unlock(&recycler->lock);
    if (!piece || piece->size >= size) return piece;
    free(piece->allocation);
    return NULL;
}

void *emu_recycler_take(struct emu_recycler *recycler, size_t size) {
    struct piece *piece = recycler && size <= LARGEST_KEPT ? take_latest(recycler, size) : NULL;
    if (piece) return memset(piece + 1, 0, size);
    char *allocation = calloc(1, sizeof *piece + ALIGNMENT + size);
    if (!allocation) return NULL;
    char *memory = allocation + sizeof *piece;
    memory += -(uintptr_t)memory % ALIGNMENT;
    ((struct piece *)memory)[-1] = (struct piece){allocation, size};
    return memory;
}

void emu_recycler_give(struct emu_recycler *recycler, void *memory) {
    struct piece *piece = (struct piece *)memory - 1;
    bool kept = false;
    if (recycler && piece->size <= LARGEST_KEPT) {
        pthread_mutex_lock(&recycler->lock);
        kept = recycler->count < MOST_KEPT;
        if (kept) recycler->pieces[recycler->count++] = piece;
        pthread_mutex_unlock(&recycler->lock);
    }
    if (!kept) free(piece->allocation);
}
