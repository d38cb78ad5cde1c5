// The parser, the verifier and the linker. What they accept must print as text that reads back the same.
#include "frontend/parse.h"
#include "frontend/parts.h"
#include "frontend/print.h"
#include "tests/frontend/sample.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { FORMS_IN_SEED = 24 };

static void sow_forms(unsigned first) {
    struct fuzz_seed seed;
    FILE *out = open_memstream(&seed.bytes, &seed.size);
    sample_print_start(out, "sm_100a");
    for (unsigned form = first; form < first + FORMS_IN_SEED && form < ptx_form_count(); form += 2)
        sample_print_instruction(out, form, 0, true);
    sample_print_end(out);
    fclose(out);
    fuzz_sow(seed.bytes, seed.size);
    free(seed.bytes);
}

static void sow(void) {
    fuzz_sow_files("samples/*.ptx");
    fuzz_sow_files("tests/frontend/syntax.ptx");
    fuzz_sow_pieces("tests/fuzz/seeds/ptx.txt", "\n\n");
    for (unsigned first = 0; first < ptx_form_count(); first += FORMS_IN_SEED)
        sow_forms(first);
}

static struct ptx_module *parse(const struct ptx_source *source, bool must_be_valid) {
    struct ptx_diagnostics diagnostics = {0};
    struct ptx_module *module = ptx_parse(source, &diagnostics);
    FUZZ_REQUIRE(module || (diagnostics.status != PTX_OK && diagnostics.text));
    if (!module && must_be_valid && diagnostics.status != PTX_OUT_OF_MEMORY)
        fuzz_fail("the printed module is refused: %s", diagnostics.text);
    ptx_diagnostics_free(&diagnostics);
    return module;
}

static struct ptx_source print(const struct ptx_module *module) {
    struct ptx_source source = {.name = "printed.ptx"};
    char *text;
    FILE *out = open_memstream(&text, &source.size);
    ptx_print_module(out, module);
    fclose(out);
    source.text = text;
    return source;
}

// A few bytes can stand for a huge initialiser, which would be printed in full.
static bool is_small(const struct ptx_module *module) {
    PTX_EACH (variable, module->variables)
        if ((*variable)->initial_size > FUZZ_MOST_BYTES) return false;
    return true;
}

static void check_printing(const struct ptx_module *module) {
    struct ptx_source first = print(module);
    struct ptx_module *again = parse(&first, true);
    if (again) {
        struct ptx_source second = print(again);
        if (first.size != second.size || memcmp(first.text, second.text, first.size) != 0)
            fuzz_fail("the module prints as\n%s\nand then as\n%s", first.text, second.text);
        free((char *)second.text);
    }
    ptx_module_free(again);
    free((char *)first.text);
}

static bool run(const uint8_t *bytes, size_t size) {
    struct ptx_source source = {"fuzz.ptx", (const char *)bytes, size};
    struct ptx_module *module = parse(&source, false);
    if (!module) return false;
    struct ptx_part_text part = {0};
    bool is_linked = ptx_next_part(&source, &part) && part.body;
    if (!is_linked && is_small(module)) check_printing(module);
    ptx_module_free(module);
    return true;
}

const struct fuzz_target fuzz_ptx = {"ptx", sow, fuzz_mutate_text, run, .quick_rounds = 1500};
