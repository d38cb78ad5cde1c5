#include "frontend/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// ASan can see an overrun only of a block of the host's, so under it each allocation gets one of its own.
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
enum { SHARES_CHUNKS = 0 };
#else
enum { SHARES_CHUNKS = 1 };
#endif

enum { SMALLEST_CHUNK = 16 << 10, LARGEST_CHUNK = 4 << 20, HUGE_PAGE = 2 << 20, FIRST_CAPACITY = 4 };

struct ptx_arena_chunk {
    struct ptx_arena_chunk *older;
    size_t mapped; // its size, or 0 when it came from calloc
    alignas(max_align_t) char bytes[];
};

static _Noreturn void give_up(struct ptx_arena *arena) {
    longjmp(*arena->exhausted, 1);
}

// Faulting in small pages takes a fifth of the time to parse a large module, so large chunks ask for huge
// ones.
static struct ptx_arena_chunk *new_chunk(size_t size) {
    if (size < HUGE_PAGE || !SHARES_CHUNKS) return calloc(1, size);
    struct ptx_arena_chunk *chunk =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chunk == MAP_FAILED) return NULL;
    madvise(chunk, size, MADV_HUGEPAGE);
    chunk->mapped = size;
    return chunk;
}

// Chunks grow with the arena, so small users stay small and large ones call the host seldom.
static void add_chunk(struct ptx_arena *arena, size_t needed) {
    size_t size = arena->reserved < LARGEST_CHUNK ? arena->reserved + SMALLEST_CHUNK : LARGEST_CHUNK;
    if (size < sizeof(struct ptx_arena_chunk) + needed || !SHARES_CHUNKS)
        size = sizeof(struct ptx_arena_chunk) + needed;
    if (size >= HUGE_PAGE && SHARES_CHUNKS) size = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    struct ptx_arena_chunk *chunk = new_chunk(size);
    if (!chunk) give_up(arena);
    chunk->older = arena->chunks;
    arena->chunks = chunk;
    arena->next = chunk->bytes;
    arena->end = (char *)chunk + size;
    arena->reserved += size;
}

void *ptx_arena_array(struct ptx_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2) give_up(arena);
    if (SHARES_CHUNKS) bytes = (bytes + alignof(max_align_t) - 1) & -alignof(max_align_t);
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
        if (arena->chunks->mapped)
            munmap(arena->chunks, arena->chunks->mapped);
        else
            free(arena->chunks);
        arena->chunks = older;
    }
    *arena = (struct ptx_arena){0};
}
