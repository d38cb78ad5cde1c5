// What the sinks of the checkers' tests share.
#pragma once

#include "emu/check/finding.h"
#include "tests/support/unit.h"

static inline void give_up(void *data, enum emu_check check) {
    (void)data, (void)check;
    ck_abort_msg("the checker gave up");
}
