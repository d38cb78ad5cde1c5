// The function symbols of an ELF file, read without trusting any of its offsets or sizes.
//
// The table points into the caller's bytes, which must outlive it.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct redirect_symbols {
    const uint8_t *entries, *segments;
    const char *names; // ends with a NUL
    size_t count, segment_count, names_size;
};

struct redirect_function {
    const char *name;
    uint64_t address, size; // before relocation
    bool local;
};

struct redirect_functions {
    struct redirect_function *items;
    size_t count;
};

// The runtime's functions start on these boundaries, so the padding after a short one is ours to use.
enum { REDIRECT_FUNCTION_ALIGNMENT = 16 };

// By rising address.
void redirect_functions_sort(struct redirect_functions functions);

// False if the file is not 64-bit ELF, is damaged, or has no .symtab.
bool redirect_symbols_read(struct redirect_symbols *symbols, const void *file, size_t size);

// False unless symbol `index` is a function that the file defines.
bool redirect_symbols_function(const struct redirect_symbols *symbols, size_t index,
                               struct redirect_function *function);
