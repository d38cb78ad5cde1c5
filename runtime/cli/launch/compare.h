// Compares a buffer with what was expected of it.
#pragma once

#include "runtime/cli/launch/array.h"

struct cli_tolerance {
    double absolute, relative;
};

// Values match when |got - expected| <= absolute + relative * |expected|. A NaN matches only a NaN, and an
// infinity only itself. The arrays have one type and shape. False after a message that lists the first
// misses.
bool cli_compare(const char *name, const struct cli_array *got, const struct cli_array *expected,
                 struct cli_tolerance tolerance);
