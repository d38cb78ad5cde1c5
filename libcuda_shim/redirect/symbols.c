#include "libcuda_shim/redirect/symbols.h"

#include <stdlib.h>
#include <string.h>

struct file {
    const uint8_t *bytes;
    size_t size;
};

// The `count` items at `offset`, or NULL if they do not all lie in the file.
static const uint8_t *span(struct file file, uint64_t offset, uint64_t count, size_t item_size) {
    if (offset > file.size || count > (file.size - offset) / item_size) return NULL;
    return file.bytes + offset;
}

// Copies, because nothing promises that the file's tables are aligned.
static Elf64_Shdr section_at(const uint8_t *sections, size_t index) {
    Elf64_Shdr section;
    memcpy(&section, sections + index * sizeof section, sizeof section);
    return section;
}

static bool read_table(struct redirect_symbols *symbols, struct file file, Elf64_Shdr table,
                       Elf64_Shdr names) {
    if (table.sh_entsize != sizeof(Elf64_Sym) || names.sh_size == 0) return false;
    symbols->count = table.sh_size / sizeof(Elf64_Sym);
    symbols->entries = span(file, table.sh_offset, symbols->count, sizeof(Elf64_Sym));
    symbols->names_size = names.sh_size;
    symbols->names = (const char *)span(file, names.sh_offset, names.sh_size, 1);
    return symbols->entries && symbols->names && symbols->names[names.sh_size - 1] == '\0';
}

bool redirect_symbols_read(struct redirect_symbols *symbols, const void *bytes, size_t size) {
    struct file file = {bytes, size};
    Elf64_Ehdr header;
    if (size < sizeof header) return false;
    memcpy(&header, bytes, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_shentsize != sizeof(Elf64_Shdr) || header.e_phentsize != sizeof(Elf64_Phdr))
        return false;

    const uint8_t *sections = span(file, header.e_shoff, header.e_shnum, sizeof(Elf64_Shdr));
    symbols->segments = span(file, header.e_phoff, header.e_phnum, sizeof(Elf64_Phdr));
    symbols->segment_count = header.e_phnum;
    if (!sections || !symbols->segments) return false;

    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr table = section_at(sections, i);
        if (table.sh_type == SHT_SYMTAB && table.sh_link < header.e_shnum)
            return read_table(symbols, file, table, section_at(sections, table.sh_link));
    }
    return false;
}

bool redirect_symbols_function(const struct redirect_symbols *symbols, size_t index,
                               struct redirect_function *function) {
    Elf64_Sym symbol;
    memcpy(&symbol, symbols->entries + index * sizeof symbol, sizeof symbol);
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
        symbol.st_name >= symbols->names_size)
        return false;
    *function = (struct redirect_function){symbols->names + symbol.st_name, symbol.st_value, symbol.st_size,
                                           ELF64_ST_BIND(symbol.st_info) == STB_LOCAL};
    return true;
}

static int by_address(const void *left, const void *right) {
    uint64_t a = ((const struct redirect_function *)left)->address;
    uint64_t b = ((const struct redirect_function *)right)->address;
    return (a > b) - (a < b);
}

void redirect_functions_sort(struct redirect_functions functions) {
    qsort(functions.items, functions.count, sizeof *functions.items, by_address);
}
