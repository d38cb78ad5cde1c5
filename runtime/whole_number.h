// A whole number in an option's text.
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// False, with nothing stored, unless the text is all decimal digits, and its value is from `least` to `most`.
static inline bool gpgpu_parse_whole_number(const char *text, uint64_t least, uint64_t most,
                                            uint64_t *number) {
    if (!*text || text[strspn(text, "0123456789")]) return false;
    errno = 0;
    uint64_t value = strtoull(text, NULL, 10);
    if (errno || value < least || value > most) return false;
    *number = value;
    return true;
}
