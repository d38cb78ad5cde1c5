// Memory that is freed all at once, and growable lists in it.
//
// An arena owns all that it hands out until ptx_arena_free. Allocation never returns NULL: when the host has
// no memory left it jumps to `exhausted`, which each library entry point sets before it allocates.
#pragma once

#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>

#define PTX_COUNT(array) (sizeof(array) / sizeof(array)[0])

struct ptx_arena {
    struct ptx_arena_chunk *chunks;
    char *next, *end;
    size_t reserved; // bytes taken from the host
    jmp_buf *exhausted;
};

// Zeroed, and aligned for any scalar.
void *ptx_arena_array(struct ptx_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
char *ptx_arena_string(struct ptx_arena *arena, const char *text, size_t length);
void ptx_arena_free(struct ptx_arena *arena);

#define PTX_NEW(arena, type, count) ((type *)ptx_arena_array(arena, count, sizeof(type)))

// A list starts zeroed. Growing moves its items, so keep indices rather than pointers while it grows.
#define PTX_LIST(type)            \
    struct {                      \
        type *items;              \
        uint32_t count, capacity; \
    }

void *ptx_arena_grow(struct ptx_arena *arena, void *items, uint32_t *capacity, size_t size)
    __attribute__((returns_nonnull));

#define PTX_APPEND(arena, list, ...)                                                                    \
    do {                                                                                                \
        if ((list).count == (list).capacity)                                                            \
            (list).items = ptx_arena_grow(arena, (list).items, &(list).capacity, sizeof *(list).items); \
        (list).items[(list).count] = (__VA_ARGS__);                                                     \
        (list).count++;                                                                                 \
    } while (0)

// Points `item` at each element in turn. The list must not grow meanwhile.
#define PTX_EACH(item, list) \
    for (__auto_type item = (list).items; (list).count && item != (list).items + (list).count; item++)
