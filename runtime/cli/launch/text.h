// Arrays as tables of text: a row on each line, with commas, semicolons, bars, tabs or spaces between values.
#pragma once

#include "runtime/cli/launch/array.h"

#include <stdio.h>

// Fills an array whose type is set, with bytes that the caller frees, also on failure. A shape that is there
// settles what the text leaves open, and is replaced with the text's. False after a message.
bool cli_text_read(const char *path, const uint8_t *bytes, size_t size, struct cli_array *array);

// Each line has `lead`, and then `columns` values.
void cli_text_write(FILE *out, const struct cli_array *array, size_t columns, const char *lead,
                    char separator);
