#include "tests/conformance/coverage/support.h"

#include "emu/program.h"
#include "frontend/parse.h"
#include "tests/conformance/runner/cases.h"
#include "tests/frontend/sample.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TRIED = 200, ANY_ADDRESS = 1 << 20, FIRST_WITHOUT_OLD_COLLECTIVES = 70 };

// A prime above any form's count of spellings, so that its multiples reach them all in a scattered order.
#define STRIDE 2147483647ULL

static const bool exhaustive[PTX_OPCODE_COUNT] = {
#define PTX_OPCODE(id, spelling) [PTX_OP_##id] = true,
#define PTX_FORM(...)
#define PTX_SET(...)
#include "frontend/forms/arithmetic.def"
#include "frontend/forms/convert.def"
#include "frontend/forms/logic.def"
};

bool support_is_exhaustive(unsigned form) {
    return exhaustive[ptx_form_at(form)->opcode];
}

// A kernel can store only to the parameters of its calls, so st.param needs one to name.
static void print_sample(FILE *out, unsigned form, uint64_t spelling) {
    char line[4096] = "";
    FILE *sample = fmemopen(line, sizeof line, "w");
    if (!sample) abort();
    sample_print_instruction(sample, form, spelling, false);
    fclose(sample);
    if (ptx_form_at(form)->opcode == PTX_OP_ST && strstr(line, ".param"))
        fprintf(out, ".param .align 16 .b8 argument[16];\n%.*s[argument%s", (int)strcspn(line, "["), line,
                line + strcspn(line, "]"));
    else
        fputs(line, out);
}

static struct ptx_module *parse_sample(unsigned form, uint64_t spelling, const char *target) {
    struct ptx_source source = {.name = "sample"};
    struct ptx_diagnostics diagnostics = {0};
    char *text = NULL;
    FILE *out = open_memstream(&text, &source.size);
    if (!out) abort();
    sample_print_start(out, target);
    print_sample(out, form, spelling);
    sample_print_end(out);
    fclose(out);
    source.text = text;
    struct ptx_module *module = ptx_parse(&source, &diagnostics);
    ptx_diagnostics_free(&diagnostics);
    free(text);
    return module;
}

static bool compiles(const struct ptx_module *module, const struct ptx_function *kernel) {
    uint64_t *addresses = case_allocate(module->variables.count, sizeof *addresses);
    for (uint32_t i = 0; i < module->variables.count; i++)
        addresses[i] = ANY_ADDRESS;
    struct emu_linkage linkage = {.variable_addresses = addresses};
    struct ptx_diagnostics diagnostics = {0};
    struct emu_program *program = emu_compile(
        module, kernel, &linkage, (struct emu_compile_options){.no_optimize = true}, &diagnostics);
    bool compiled = program;
    emu_program_free(program);
    ptx_diagnostics_free(&diagnostics);
    free(addresses);
    return compiled;
}

void support_try_form(unsigned form, support_visitor *visit, void *data) {
    uint64_t count = ptx_form_spelling_count(form);
    uint64_t tried = count < MOST_TRIED || support_is_exhaustive(form) ? count : MOST_TRIED;
    for (uint64_t i = 0; i < tried; i++) {
        uint64_t number = tried == count ? i : i * STRIDE % count;
        char spelling[PTX_SPELLING_SIZE];
        ptx_form_spelling(form, number, spelling);
        struct ptx_module *module =
            parse_sample(form, number, ptx_form_at(form)->minimum_sm > 90 ? "sm_100a" : "sm_90a");
        // Later targets dropped shfl and vote without .sync.
        if (!module && ptx_form_at(form)->minimum_sm < FIRST_WITHOUT_OLD_COLLECTIVES)
            module = parse_sample(form, number, "sm_60");
        const struct ptx_function *kernel = module ? ptx_find_function(module, "kernel") : NULL;
        visit(spelling, kernel ? kernel->instructions.items : NULL, kernel && compiles(module, kernel), data);
        ptx_module_free(module);
    }
}
