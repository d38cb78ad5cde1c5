// Reads UTF-8, and prints text that cannot be trusted. Nothing here allocates.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// The length of the character that starts a text of one byte or more; 0 if that is not UTF-8.
size_t gpgpu_read_character(const char *text, size_t available, uint32_t *code);

static inline bool gpgpu_is_control(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code < 0xa0);
}

// Writes text that came from the program, with control characters but tab, and bytes that are not UTF-8, as
// escapes such as \x1b, so that it cannot drive a terminal.
void gpgpu_print_as_text(FILE *out, const char *text, size_t length);
// The same, for a text that ends in a NUL.
void gpgpu_print_string(FILE *out, const char *text);
