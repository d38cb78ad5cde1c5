// Builds fatbins and ELF files byte by byte, so that no toolkit is needed. They are plain values.
#pragma once

#include "frontend/container.h"

#include <elf.h>

enum { ROOM = 2048, FATBIN_HEADER = 16, ENTRY_HEADER = 64, PTX = 1, CUBIN = 2 };

struct bytes {
    size_t size;
    uint8_t at[ROOM];
};

void put(struct bytes *bytes, size_t offset, uint64_t value, size_t size);
void append(struct bytes *bytes, const void *more, size_t size);

// The fatbin starts zeroed.
void add_entry(struct bytes *fatbin, unsigned kind, unsigned target, enum ptx_compression compression,
               const void *plain, size_t plain_size);

// A table of symbols takes its names from the section after it.
struct section {
    const char *name;
    uint32_t type;
    const void *contents;
    size_t size;
};

struct bytes elf_of(unsigned machine, const struct section *sections, size_t count);
struct bytes elf_with(unsigned machine, const char *section, const void *contents, size_t size);
