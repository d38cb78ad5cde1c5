// The front end's side of against_ptxas.py.
//   table_tool samples COUNT    up to COUNT instructions of each form, each after its minimum sm
//   table_tool start TARGET     the text that goes before instructions
//   table_tool judge TARGET     for each instruction on standard input, how it prints, or why it is refused
//   table_tool print FILE       a module, parsed and printed
#include "frontend/parse.h"
#include "frontend/print.h"
#include "tests/frontend/sample.h"

#include <stdlib.h>
#include <string.h>

// A prime above any form's count of spellings, so that its multiples reach them all in a scattered order.
#define STRIDE 2147483647ULL

static void print_samples(uint64_t most) {
    for (unsigned form = 0; form < ptx_form_count(); form++) {
        uint64_t count = ptx_form_spelling_count(form);
        for (uint64_t i = 0; i < 2 * count && i < most; i++) {
            printf("%u ", ptx_form_at(form)->minimum_sm);
            sample_print_instruction(stdout, form, i * STRIDE % count, (count % 2 ? i : i + i / count) % 2);
        }
    }
}

static void judge(const char *target, const char *line) {
    struct ptx_source source = {.name = "line"};
    char *text = NULL;
    FILE *out = open_memstream(&text, &source.size);
    sample_print_start(out, target);
    fputs(line, out);
    sample_print_end(out);
    fclose(out);
    source.text = text;
    struct ptx_diagnostics diagnostics = {0};
    struct ptx_module *module = ptx_parse(&source, &diagnostics);
    if (module) {
        const struct ptx_function *kernel = ptx_find_function(module, "kernel");
        PTX_EACH (instruction, kernel->instructions)
            ptx_print_instruction(stdout, kernel, instruction);
        putchar('\n');
    } else {
        printf("!%.*s\n", (int)strcspn(diagnostics.text, "\n"), diagnostics.text);
    }
    ptx_module_free(module);
    ptx_diagnostics_free(&diagnostics);
    free(text);
}

static int print_again(const char *path) {
    struct ptx_source source = {.name = path};
    struct ptx_diagnostics diagnostics = {0};
    char *text = NULL;
    size_t capacity = 0;
    FILE *in = fopen(path, "r");
    ssize_t size = in ? getdelim(&text, &capacity, '\0', in) : -1;
    source.text = text;
    source.size = size > 0 ? size : 0;
    struct ptx_module *module = ptx_parse(&source, &diagnostics);
    if (module) ptx_print_module(stdout, module);
    if (diagnostics.text) fputs(diagnostics.text, stderr);
    int status = module ? EXIT_SUCCESS : EXIT_FAILURE;
    ptx_module_free(module);
    ptx_diagnostics_free(&diagnostics);
    free(text);
    if (in) fclose(in);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 3) return EXIT_FAILURE;
    if (!strcmp(argv[1], "print")) return print_again(argv[2]);
    if (!strcmp(argv[1], "samples")) print_samples(strtoull(argv[2], NULL, 10));
    if (!strcmp(argv[1], "start")) sample_print_start(stdout, argv[2]);
    char *line = NULL;
    size_t capacity = 0;
    while (!strcmp(argv[1], "judge") && getline(&line, &capacity, stdin) > 0)
        judge(argv[2], line);
    free(line);
    return EXIT_SUCCESS;
}
