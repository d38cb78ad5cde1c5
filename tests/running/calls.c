#include "tests/running/scenes.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_scarce, has_run_out;

void calls_expect_scarcity(void) {
    is_scarce = true;
}

void give_up(const char *problem) {
    fprintf(stderr, "wrong: %s\n", problem);
    _exit(EXIT_FAILURE);
}

void call_conclude(int error, const char *text) {
    if (!error) return;
    // The lack may have lasted, or spoilt a capture or a launch.
    if (has_run_out) exit(RAN_OUT_OF_MEMORY);
    fprintf(stderr, "wrong: error %d from %s\n", error, text);
    _exit(EXIT_FAILURE);
}

bool call_needs_repeating(int error, const char *text) {
    if (is_scarce && error == OUT_OF_MEMORY) return has_run_out = true;
    call_conclude(error, text);
    return false;
}
