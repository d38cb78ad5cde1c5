// A text file as editors and spreadsheets save it, made plain.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Takes UTF-8 or UTF-16 with any line ends. The result, which the caller frees, has '\n' after every line, no
// byte-order mark and no comments, and ASCII for typographic spaces, signs and digits. NULL after a message.
char *cli_plain_lines(const char *path, const uint8_t *bytes, size_t size);
