// The debugger's expressions and locations, with semicolons between them, in a stopped kernel that has DWARF.
#include "runtime/debug/session/location.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/targets/stopped.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LINES = 4 };

static void sow(void) {
    fuzz_sow_pieces("tests/fuzz/seeds/expression.txt", "\n");
}

static void try_as_location(const char *text) {
    struct debug_location location = {0};
    struct debug_failure failure;
    debug_location_parse(text, &(struct debug_place){0}, &location, &failure);
    debug_location_free(&location);
}

// The sieve looks at the innermost call.
static void try_as_condition(struct debug_evaluator *evaluator, struct debug_scope scope, const char *text) {
    struct debug_failure failure;
    struct debug_expression *condition = debug_expression_parse(text, &failure);
    if (!condition) return;
    struct emu_moment moment = emu_machine_moment(scope.machine);
    scope.activation.depth = 0;
    debug_check_names(evaluator, scope.module, moment.at, 0, condition, &failure);
    debug_sieve_lanes(evaluator, &scope, condition, moment.lanes);
    bool truth;
    debug_evaluate_truth(evaluator, &scope, condition, &truth, &failure);
    debug_expression_free(condition);
}

// The line may start with a format, such as "/x".
static bool try_line(struct debug_evaluator *evaluator, const struct debug_scope *scope, const char *text) {
    char format = 0;
    if (text[0] == '/' && text[1] && strchr("xduotcfasz", text[1])) format = text[1];
    if (format) text += 2;
    struct debug_failure failure;
    const struct debug_value *type = debug_evaluate_type(evaluator, scope, text, &failure);
    if (type) debug_value_print_type(fuzz_sink(), type, false);
    struct debug_value *value = debug_evaluate_text(evaluator, scope, text, &failure);
    if (value) fuzz_show(evaluator, scope, value, format, 1);
    if (value) debug_value_remember(evaluator, value);
    debug_values_release(evaluator);
    try_as_condition(evaluator, *scope, text);
    try_as_location(text);
    return value || type;
}

static bool run(const uint8_t *bytes, size_t size) {
    struct fuzz_stop stop = fuzz_stop(NULL);
    stop.scope.activation.depth = 1;
    char *text = fuzz_copy(bytes, size), *rest = text;
    struct debug_evaluator *evaluator = debug_evaluator_create();
    bool has_value = false;
    for (unsigned line = 0; rest && line < MOST_LINES; line++)
        has_value |= try_line(evaluator, &stop.scope, strsep(&rest, ";\n"));
    debug_evaluator_destroy(evaluator);
    fuzz_stop_free(&stop);
    free(text);
    return has_value;
}

const struct fuzz_target fuzz_expression = {"expression", sow, fuzz_mutate_text, run, .quick_rounds = 1500};
