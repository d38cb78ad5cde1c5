// `heddle inspect`: what a file holds, and whether Heddle can run it.
#pragma once

#include "frontend/diagnostic.h"
#include "runtime/cli/command.h"

// A command, as command.h describes them. Returns 0 when every kernel can run, 1 for invalid input, 2 for
// wrong usage, and 3 for valid input that uses something unsupported.
int heddle_inspect(int argc, char **argv);

// That status, for the worst that was found.
int heddle_inspect_status(enum ptx_status status);

extern const struct heddle_switch heddle_inspect_switches[];
