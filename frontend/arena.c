#include "frontend/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { SMALLEST_CHUNK = 16 << 10, LARGEST_CHUNK = 4 << 20, FIRST_CAPACITY = 4 };

struct ptx_arena_chunk {
    struct ptx_arena_chunk *older;
    alignas(max_align_t) char bytes[];
};

static _Noreturn void give_up(struct ptx_arena *arena) {
    longjmp(*arena->exhausted, 1);
}

// Chunks grow with the arena, so small users stay small and large ones call the host seldom.
static void add_chunk(struct ptx_arena *arena, size_t needed) {
    size_t size = arena->reserved < LARGEST_CHUNK ? arena->reserved + SMALLEST_CHUNK : LARGEST_CHUNK;
    if (size < needed) size = needed;
    struct ptx_arena_chunk *chunk = calloc(1, sizeof *chunk + size);
    if (!chunk) give_up(arena);
    chunk->older = arena->chunks;
    arena->chunks = chunk;
    arena->next = chunk->bytes;
    arena->end = chunk->bytes + size;
    arena->reserved += size;
}

void *ptx_arena_array(struct ptx_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2) give_up(arena);
    bytes = (bytes + alignof(max_align_t) - 1) & -alignof(max_align_t);
    if (!arena->next || bytes > (size_t)(arena->end - arena->next)) add_chunk(arena, bytes);
    void *memory = arena->next;
    arena->next += bytes;
    return memory;
}

char *ptx_arena_string(struct ptx_arena *arena, const char *text, size_t length) {
    return memcpy(ptx_arena_array(arena, length + 1, 1), text, length);
}

void *ptx_arena_grow(struct ptx_arena *arena, void *items, uint32_t *capacity, size_t size) {
    if (*capacity > UINT32_MAX / 2) give_up(arena);
    uint32_t larger = *capacity ? *capacity * 2 : FIRST_CAPACITY;
    void *moved = ptx_arena_array(arena, larger, size);
    if (*capacity) memcpy(moved, items, *capacity * size);
    *capacity = larger;
    return moved;
}

void ptx_arena_free(struct ptx_arena *arena) {
    while (arena->chunks) {
        struct ptx_arena_chunk *older = arena->chunks->older;
        free(arena->chunks);
        arena->chunks = older;
    }
    *arena = (struct ptx_arena){0};
}
