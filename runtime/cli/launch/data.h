// Where a buffer's data comes from and goes to: patterns, and files in each format.
//
// A file's format is that of its prefix (text:, raw: or npy:), or else of its extension. "-" is standard
// input or output. These calls return false after a message.
#pragma once

#include "runtime/cli/launch/array.h"

// Fills an array whose type is set, with bytes that the caller frees, also on failure. The data must fit the
// array's shape, or else gives it one. `name` is the buffer's.
bool cli_data_read(const char *source, const char *name, struct cli_array *array);

// An ordinary file is replaced whole, or left as it was.
bool cli_data_save(const char *target, const struct cli_array *array);

void cli_data_print(const char *name, const struct cli_array *array);
