// The DWARF reader, and all that the debugger makes of its entries. An input is the sections of a module.
#include "frontend/parse.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/targets/stopped.h"

#include <stdlib.h>
#include <string.h>

static void sow(void) {
    struct fuzz_seed file = fuzz_read("tests/fuzz/seeds/debug.ptx");
    const char *sections = strstr(file.bytes, ".section");
    FUZZ_REQUIRE(sections);
    fuzz_sow(sections, strlen(sections));
    free(file.bytes);
}

// Points a reference at another entry, which makes circles and odd types far sooner than bytes would.
static void mutate(struct fuzz_input *input) {
    size_t from = fuzz_below(input, input->size), to = fuzz_below(input, input->size);
    const uint8_t *end = input->bytes + input->size;
    const uint8_t *old = memmem(input->bytes + from, input->size - from, " t_", 3), *old_end;
    const uint8_t *label = memmem(input->bytes + to, input->size - to, "\nt_", 3);
    const uint8_t *label_end = label ? memchr(label, ':', (size_t)(end - label)) : NULL;
    if (fuzz_below(input, 3) || !old || !label_end) {
        fuzz_mutate_tokens(input);
        return;
    }
    for (old_end = old + 1; old_end<end && * old_end> ' ';)
        old_end++;
    fuzz_replace(input, (size_t)(old + 1 - input->bytes), (size_t)(old_end - old - 1), label + 1,
                 (size_t)(label_end - label - 1));
}

static void show_frame(struct debug_evaluator *evaluator, const struct debug_scope *scope) {
    static const char *const expressions[] = {
        "s",         "*s.next",        "s.bits = 3", "s.grid[1][1] + 1", "(struct S *)0 + 1", "space::table",
        "sizeof(S)", "s.colour == red"};
    struct debug_failure failure;
    for (enum debug_variable_kind kind = DEBUG_ARGUMENTS; kind <= DEBUG_LOCALS; kind++) {
        const struct debug_named_value *variables;
        size_t count;
        if (!debug_variables(evaluator, scope, kind, &variables, &count, &failure)) continue;
        for (size_t index = 0; index < count; index++)
            fuzz_show(evaluator, scope, variables[index].value, 0, !scope->activation.depth);
    }
    for (size_t index = 0; index < PTX_COUNT(expressions) && scope->activation.depth; index++) {
        const struct debug_value *value = debug_evaluate_text(evaluator, scope, expressions[index], &failure);
        if (value) fuzz_show(evaluator, scope, value, 0, index == 0);
    }
    debug_values_release(evaluator);
}

static bool inspect(struct debug_scope scope) {
    struct debug_evaluator *evaluator = debug_evaluator_create();
    bool has_names = debug_scope_has_names(evaluator, &scope);
    for (struct emu_frame at; !emu_machine_frame(scope.machine, scope.activation, &at);
         scope.activation.depth++) {
        const struct ptx_location *location = debug_inlined_location(evaluator, scope.module, at);
        for (scope.inline_depth = 0; has_names; scope.inline_depth++) {
            show_frame(evaluator, &scope);
            if (!location || !(location = location->inlined_at)) break;
        }
    }
    debug_evaluator_destroy(evaluator);
    return has_names;
}

static bool run(const uint8_t *bytes, size_t size) {
    char *sections = fuzz_copy(bytes, size), *text;
    int length = asprintf(&text, ".version 8.0 .target sm_75 .address_size 64\n%s", sections);
    free(sections);
    FUZZ_REQUIRE(length > 0);
    struct ptx_diagnostics diagnostics = {0};
    struct ptx_module *dwarf =
        ptx_parse(&(struct ptx_source){"fuzz.ptx", text, (size_t)length}, &diagnostics);
    ptx_diagnostics_free(&diagnostics);
    free(text);
    if (!dwarf) return false;
    struct fuzz_stop stop = fuzz_stop(dwarf);
    bool has_names = inspect(stop.scope);
    fuzz_stop_free(&stop);
    ptx_module_free(dwarf);
    return has_names;
}

const struct fuzz_target fuzz_dwarf = {"dwarf", sow, mutate, run, .quick_rounds = 400};
