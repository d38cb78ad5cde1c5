// The DWARF reader, and all that the debugger makes of its entries. An input is a module with its sections.
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/targets/stopped.h"

#include <string.h>

static void sow(void) {
    fuzz_sow_files("tests/fuzz/seeds/debug*.ptx");
}

// The code is the kernel target's business.
static void mutate(struct fuzz_input *input) {
    const uint8_t *first = memmem(input->bytes, input->size, ".section", strlen(".section"));
    fuzz_mutate_part(input, first ? (size_t)(first - input->bytes) : 0, input->size, fuzz_mutate_tokens);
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
    struct fuzz_stopped stopped;
    bool has_names = fuzz_stop(&stopped, (const char *)bytes, size) && inspect(stopped.scope);
    fuzz_stopped_free(&stopped);
    return has_names;
}

const struct fuzz_target fuzz_dwarf = {"dwarf", sow, mutate, run, .quick_rounds = 400};
