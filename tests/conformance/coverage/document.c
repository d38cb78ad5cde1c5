// docs/ptx.md: the opcode table, with what is supported.
#include "tests/conformance/coverage/support.h"

#include <stdio.h>
#include <string.h>

enum { MOST_SUFFIXES = 200, SUFFIX_SIZE = 48 };

static const char introduction[] =
    "# PTX support\n\n"
    "This page is generated from the opcode table by `./dev ptx-docs`, which writes an instruction for each\n"
    "spelling of each form and asks the emulator to compile it. Outside arithmetic, logic, comparison and\n"
    "conversion, a form with over 200 spellings is judged by 200 of them. The [conformance "
    "suite](conformance.md)\n"
    "has cases for every supported form. An unsupported instruction parses, and fails by name the launch of "
    "a\n"
    "kernel that can reach it.\n\n"
    "A line gives the support (`yes`, `part` or `no`), the lowest target that has the form, and its "
    "suffixes.\n"
    "`.a|b` is a choice, `{.a}` is optional, and `$name` is one of the [sets](#sets). Forms that differ only "
    "in\n"
    "their operands have them in brackets.\n\n"
    "## Forms\n\n```\n";

static const struct {
    const char *name, *choices;
} sets[] = {
#define PTX_SET(name, choices) {name, choices},
#include "frontend/opcodes.def"
};

struct tally {
    unsigned supported, refused, suffix_count;
    struct {
        char text[SUFFIX_SIZE];
        bool supported;
    } suffixes[MOST_SUFFIXES];
};

static void count(const char *spelling, const struct ptx_instruction *instruction, bool supported,
                  void *data) {
    struct tally *tally = data;
    (void)instruction;
    ++*(supported ? &tally->supported : &tally->refused);
    for (const char *suffix = strchr(spelling, '.'); suffix; suffix = strchr(suffix + 1, '.')) {
        char text[SUFFIX_SIZE];
        snprintf(text, sizeof text, "%.*s", (int)strcspn(suffix + 1, ".") + 1, suffix);
        unsigned i = 0;
        while (i < tally->suffix_count && strcmp(tally->suffixes[i].text, text) != 0)
            i++;
        if (i == MOST_SUFFIXES) continue;
        if (i == tally->suffix_count) memcpy(tally->suffixes[tally->suffix_count++].text, text, sizeof text);
        tally->suffixes[i].supported |= supported;
    }
}

static bool has_twin(unsigned form) {
    const struct ptx_form *row = ptx_form_at(form);
    for (unsigned other = 0; other < ptx_form_count(); other++)
        if (other != form && ptx_form_at(other)->opcode == row->opcode &&
            !strcmp(ptx_form_at(other)->suffixes, row->suffixes))
            return true;
    return false;
}

static void print_form(FILE *out, unsigned form, const struct tally *tally) {
    const struct ptx_form *row = ptx_form_at(form);
    fprintf(out, "%-4s sm_%-3u %s%s",
            !tally->refused    ? "yes"
            : tally->supported ? "part"
                               : "no",
            row->minimum_sm, ptx_opcode_name(row->opcode), row->suffixes);
    if (has_twin(form)) fprintf(out, "  (%s)", row->operands);
    if (tally->refused && tally->supported) {
        bool named = false;
        fputs("\n              not", out);
        for (unsigned i = 0; i < tally->suffix_count; i++) {
            if (tally->suffixes[i].supported) continue;
            fprintf(out, " %s", tally->suffixes[i].text);
            named = true;
        }
        if (!named) fputs(" in every combination", out);
    }
    fputc('\n', out);
}

static bool print_opcode(enum ptx_opcode opcode) {
    static char text[1 << 16];
    FILE *out = fmemopen(text, sizeof text, "w");
    bool any = false;
    for (unsigned form = 0; out && form < ptx_form_count(); form++) {
        if (ptx_form_at(form)->opcode != opcode) continue;
        struct tally tally = {0};
        support_try_form(form, count, &tally);
        print_form(out, form, &tally);
        any |= tally.supported > 0;
    }
    if (out) fclose(out);
    if (any) fputs(text, stdout);
    return any;
}

void support_print_document(void) {
    bool supported[PTX_OP_UNKNOWN];
    fputs(introduction, stdout);
    for (enum ptx_opcode opcode = 0; opcode < PTX_OP_UNKNOWN; opcode++)
        supported[opcode] = print_opcode(opcode);
    fputs("```\n\n## Opcodes with no supported form\n\n", stdout);
    for (enum ptx_opcode opcode = 0; opcode < PTX_OP_UNKNOWN; opcode++)
        if (!supported[opcode]) printf("- `%s`\n", ptx_opcode_name(opcode));
    fputs("\n## Sets\n\n```\n", stdout);
    for (size_t i = 0; i < PTX_COUNT(sets); i++)
        printf("$%-18s %s\n", sets[i].name, sets[i].choices);
    fputs("```\n", stdout);
}
