// Fatbins, cubins, host objects and archives, down to the text of each module.
#include "tests/frontend/containers.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

#define PTX_TEXT "/* a */ // b\n.version 8.0\n.target sm_80\n"
#define PTX_SECTION ".version 8.0\0.target sm_80"

static void sow_bytes(struct bytes bytes) {
    fuzz_sow(bytes.at, bytes.size);
}

static struct bytes fatbin_of(unsigned kind, enum ptx_compression compression, const void *plain,
                              size_t size) {
    struct bytes fatbin = {0};
    add_entry(&fatbin, kind, 80, compression, plain, size);
    return fatbin;
}

static void sow_archive(const struct bytes *first, const struct bytes *second) {
    struct bytes archive = {0};
    append(&archive, "!<arch>\n", strlen("!<arch>\n"));
    for (const struct bytes *member = first; member; member = member == first ? second : NULL) {
        char header[64];
        append(&archive, header,
               (size_t)snprintf(header, sizeof header, "%-48s%-10zu`\n", "member.o/", member->size));
        append(&archive, member->at, member->size + member->size % 2);
    }
    sow_bytes(archive);
}

static void sow(void) {
    const struct section code[] = {{".nv_debug_ptx_txt", SHT_PROGBITS, PTX_SECTION, sizeof PTX_SECTION},
                                   {".nv_debug_ptx_txt.1", SHT_PROGBITS, PTX_SECTION, sizeof PTX_SECTION},
                                   {".text.kernel", SHT_PROGBITS, "code", 4}};
    struct bytes cubin = elf_of(EM_CUDA, code, 1), bare = elf_of(EM_CUDA, code + 2, 1);
    fuzz_sow(PTX_TEXT, strlen(PTX_TEXT));
    sow_bytes(cubin);
    sow_bytes(elf_of(EM_CUDA, code, 3));
    for (enum ptx_compression compression = PTX_PLAIN; compression <= PTX_ZSTD; compression++) {
        sow_bytes(fatbin_of(CUBIN, compression, cubin.at, cubin.size));
        struct bytes mixed = fatbin_of(CUBIN, compression, bare.at, bare.size);
        add_entry(&mixed, PTX, 90, compression, PTX_TEXT, sizeof PTX_TEXT);
        sow_bytes(mixed);
    }
    struct bytes one = fatbin_of(PTX, PTX_PLAIN, PTX_TEXT, sizeof PTX_TEXT), two = one;
    struct bytes machine_code = fatbin_of(CUBIN, PTX_PLAIN, bare.at, bare.size);
    append(&two, one.at, one.size);
    const struct section host[] = {{"__nv_relfatbin", SHT_PROGBITS, two.at, two.size},
                                   {".nv_fatbin", SHT_PROGBITS, machine_code.at, machine_code.size},
                                   {".nvFatBinSegment", SHT_PROGBITS, "\xb1\x43\x62\x46\x02", 5}};
    struct bytes object = elf_with(EM_X86_64, ".nv_fatbin", one.at, one.size),
                 link = elf_of(EM_X86_64, host + 1, 2);
    sow_bytes(object);
    sow_bytes(machine_code);
    sow_bytes(elf_of(EM_X86_64, host, 2));
    sow_archive(&object, &link);
}

static bool visit(void *data, const struct ptx_image *image) {
    bool *has_text = data;
    if (image->name) fputs(image->name, fuzz_sink());
    for (unsigned target = 75; target <= 90; target += 15) {
        struct ptx_diagnostics diagnostics = {0};
        size_t size;
        char *text = ptx_image_text(image, target, &size, &diagnostics);
        FUZZ_REQUIRE(text ? !text[size] : diagnostics.status != PTX_OK);
        *has_text |= text != NULL;
        free(text);
        ptx_diagnostics_free(&diagnostics);
    }
    ptx_image_lowest_target(image);
    return true;
}

static bool run(const uint8_t *bytes, size_t size) {
    struct ptx_diagnostics diagnostics = {0};
    struct ptx_image image;
    bool has_text = false;
    FUZZ_REQUIRE(ptx_visit_bytes(bytes, size, visit, &has_text, &diagnostics) ||
                 diagnostics.status != PTX_OK);
    if (ptx_image_read(&image, bytes, size, &diagnostics)) ptx_image_free(&image);
    ptx_diagnostics_free(&diagnostics);
    return has_text;
}

const struct fuzz_target fuzz_container = {"container", sow, fuzz_mutate_fields, run, .quick_rounds = 3000};
