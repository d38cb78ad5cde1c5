#include "tests/conformance/runner/run.h"

enum { MOST_FAILURES_SHOWN = 4 };

bool run_fail(struct run *run) {
    if (!run->failures) printf("FAIL %s:%u: %s\n", run->test->path, run->test->line, run->test->title);
    if (run->failures++ >= MOST_FAILURES_SHOWN) return false;
    fputs("    ", stdout);
    return true;
}

bool run_succeeded(struct run *run, const char *call, int error) {
    if (!error) return true;
    run->spoilt = true;
    if (run_fail(run)) printf("%s returned %s\n", call, driver_error_name(run->driver, error));
    return false;
}

bool run_accepts(struct run *run, const struct value_type *type, const struct value *expected,
                 uint64_t bits) {
    uint64_t mixed = (run->digest ^ value_specified_bits(type, expected, bits)) * 0x9E3779B97F4A7C15ULL + 1;
    run->digest = mixed ^ mixed >> 32;
    return value_matches(type, expected, bits);
}

void run_print_mismatch(const struct value_type *type, const struct value *expected, uint64_t bits) {
    fputs(" is ", stdout);
    value_print_bits(stdout, type, bits);
    fputs(", expected ", stdout);
    value_print(stdout, type, expected);
    putchar('\n');
}
