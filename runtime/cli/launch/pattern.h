// Data that the command line spells out: zero, a constant, a list, range[:START[:STEP]] or
// random[:LOW:HIGH][:SEED].
#pragma once

#include "runtime/cli/launch/array.h"

bool cli_is_pattern(const char *text);

// Fills an array whose type is set, with bytes that the caller frees, also on failure. Only a list needs no
// shape, and it replaces the one that is there. `name` is for messages, and is the default seed.
bool cli_pattern_fill(const char *text, const char *name, struct cli_array *array);
