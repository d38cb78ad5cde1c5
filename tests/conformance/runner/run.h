// One run of one case on a device. The caller owns it, and loads the kernel.
#pragma once

#include "tests/conformance/runner/cases.h"
#include "tests/conformance/runner/driver.h"

struct run {
    struct driver *driver;
    const struct test_case *test;
    uint64_t module, kernel;
    FILE *record;    // takes what the device returned; or NULL
    uint64_t digest; // of every result that the case says anything about
    unsigned failures;
    bool spoilt; // the context needs replacing
};

// Counts a failure. True if it is among the first few, and then its line has been started on stdout.
bool run_fail(struct run *run);
// False, after failing the case, unless `error` is success.
bool run_succeeded(struct run *run, const char *call, int error);
#define RUN_CALL(run, name, ...) run_succeeded(run, #name, DRIVER_CALL((run)->driver, name, __VA_ARGS__))

// Adds a result to the digest, and says whether it is as expected.
bool run_accepts(struct run *run, const struct value_type *type, const struct value *expected, uint64_t bits);
// Ends a failure's line.
void run_print_mismatch(const struct value_type *type, const struct value *expected, uint64_t bits);

void run_instruction(struct run *run);
void run_kernel(struct run *run);
