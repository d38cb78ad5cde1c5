// The strings and numbers of JSON that is written straight to a stream. Nothing here allocates.
#pragma once

#include <stdio.h>

enum { GPGPU_NUMBER_SIZE = 32 };

// With its quotes. Each byte that is not UTF-8 becomes U+FFFD, and NULL becomes null.
void gpgpu_json_string(FILE *out, const char *text);
// `lead`, such as a comma, and then a member whose value is such a string. The key needs no escapes.
void gpgpu_json_member(FILE *out, const char *lead, const char *key, const char *text);

// A finite number, with a point whatever the locale. A whole one below 2^64 is written out in full.
void gpgpu_format_number(char text[GPGPU_NUMBER_SIZE], double value);
