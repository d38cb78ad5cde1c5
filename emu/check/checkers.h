// The four checkers. Each is an observer, and needs programs that were compiled with `debuggable`.
//
// A checker sees every allocation, copy and order event, also those of launches that are not observed. The
// caller owns it.
#pragma once

#include "emu/check/finding.h"

// All that it points to outlives the checkers.
struct emu_check_config {
    unsigned checks; // the emu_check bits of those that run
    struct emu_trails *trails;
    struct emu_finding_sink sink;
    bool reports_same_value; // writes that race, but store the same value
};

struct emu_checker {
    struct emu_observer observer;
    void (*destroy)(void *data);
};

// Each is false when the host has no memory.
// This one sees an overrun from one variable into the next only in programs compiled with `red_zones`.
bool emu_memcheck_create(const struct emu_check_config *config, struct emu_checker *checker);
bool emu_racecheck_create(const struct emu_check_config *config, struct emu_checker *checker);
// This one also follows values that shuffles took from absent lanes, so it runs for EMU_SYNCCHECK too.
bool emu_initcheck_create(const struct emu_check_config *config, struct emu_checker *checker);
bool emu_synccheck_create(const struct emu_check_config *config, struct emu_checker *checker);
