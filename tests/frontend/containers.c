#include "tests/frontend/containers.h"

#include <assert.h>
#include <lz4.h>
#include <string.h>
#include <zstd.h>

enum { MOST_SECTIONS = 8, NAMES = 1, FIRST_OWN = 2 };

void put(struct bytes *bytes, size_t offset, uint64_t value, size_t size) {
    memcpy(bytes->at + offset, &value, size);
}

void append(struct bytes *bytes, const void *more, size_t size) {
    assert(bytes->size + size <= ROOM);
    memcpy(bytes->at + bytes->size, more, size);
    bytes->size += size;
}

void add_entry(struct bytes *fatbin, unsigned kind, unsigned target, enum ptx_compression compression,
               const void *plain, size_t plain_size) {
    size_t entry = fatbin->size ? fatbin->size : FATBIN_HEADER, size = plain_size,
           room = ROOM - entry - ENTRY_HEADER;
    char *payload = (char *)fatbin->at + entry + ENTRY_HEADER;
    if (compression == PTX_PLAIN) memcpy(payload, plain, size);
    if (compression == PTX_LZ4) size = LZ4_compress_default(plain, payload, (int)plain_size, (int)room);
    if (compression == PTX_ZSTD) size = ZSTD_compress(payload, room, plain, plain_size, 1);
    size_t padded = (size + 7) / 8 * 8;
    put(fatbin, entry, kind, 2);
    put(fatbin, entry + 4, ENTRY_HEADER, 4);
    put(fatbin, entry + 8, padded, 8);
    put(fatbin, entry + 16, compression ? size : 0, 4);
    put(fatbin, entry + 28, target, 4);
    put(fatbin, entry + 40, (uint64_t[]){0x11, 0x2011, 0x8011}[compression], 8);
    put(fatbin, entry + 56, compression ? plain_size : 0, 8);
    fatbin->size = entry + ENTRY_HEADER + padded;
    put(fatbin, 0, 0x00100001ba55ed50, 8);
    put(fatbin, 8, fatbin->size - FATBIN_HEADER, 8);
}

struct bytes elf_of(unsigned machine, const struct section *sections, size_t count) {
    assert(FIRST_OWN + count <= MOST_SECTIONS);
    struct bytes elf = {.size = sizeof(Elf64_Ehdr)};
    Elf64_Shdr headers[MOST_SECTIONS] = {[NAMES] = {.sh_type = SHT_STRTAB, .sh_offset = elf.size}};
    for (size_t i = 0; i < count; i++) {
        headers[FIRST_OWN + i].sh_name = (uint32_t)headers[NAMES].sh_size;
        headers[NAMES].sh_size += strlen(sections[i].name) + 1;
        append(&elf, sections[i].name, strlen(sections[i].name) + 1);
    }
    headers[NAMES].sh_name = (uint32_t)headers[NAMES].sh_size - 1;
    for (size_t i = 0; i < count; i++) {
        Elf64_Shdr *own = &headers[FIRST_OWN + i];
        own->sh_type = sections[i].type;
        own->sh_offset = elf.size;
        own->sh_size = sections[i].size;
        own->sh_link = own->sh_type == SHT_SYMTAB ? (uint32_t)(FIRST_OWN + i + 1) : 0;
        own->sh_entsize = own->sh_type == SHT_SYMTAB ? sizeof(Elf64_Sym) : 0;
        append(&elf, sections[i].contents, sections[i].size);
    }
    Elf64_Ehdr header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT, 0, 8},
                         .e_machine = (uint16_t)machine,
                         .e_flags = 86 << 8,
                         .e_phentsize = sizeof(Elf64_Phdr),
                         .e_shoff = elf.size,
                         .e_shentsize = sizeof *headers,
                         .e_shnum = (uint16_t)(FIRST_OWN + count),
                         .e_shstrndx = NAMES};
    append(&elf, headers, header.e_shnum * sizeof *headers);
    memcpy(elf.at, &header, sizeof header);
    return elf;
}

struct bytes elf_with(unsigned machine, const char *section, const void *contents, size_t size) {
    return elf_of(machine, &(struct section){section, SHT_PROGBITS, contents, size}, 1);
}
