// Arrays in NumPy's .npy format.
#pragma once

#include "runtime/cli/launch/array.h"

#include <stdio.h>

bool cli_is_npy(const uint8_t *bytes, size_t size);

// Converts the file's numbers, in either byte order and either axis order, to the array's type. Sets its
// shape, and bytes that the caller frees, also on failure. False after a message.
bool cli_npy_read(const char *path, const uint8_t *bytes, size_t size, struct cli_array *array);

// NumPy has no bf16, so that is written as float32.
void cli_npy_write(FILE *out, const struct cli_array *array);
