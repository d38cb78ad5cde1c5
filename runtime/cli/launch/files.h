// Whole files, read at once and replaced at once. "-" is standard input or output. Failures set errno.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// The caller frees the bytes. NULL on failure.
uint8_t *cli_file_read(const char *path, size_t *size);

// An ordinary file is written under another name, and takes its own only when it is complete.
struct cli_output {
    FILE *stream;
    char *path, *draft; // NULL for a device or a pipe
};

bool cli_output_open(struct cli_output *output, const char *path);
// False when any write has failed.
bool cli_output_close(struct cli_output *output);
