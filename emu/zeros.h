// Finds runs of zeros, which those who save memory leave out.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// `size` is not 0.
static inline bool emu_is_all_zeros(const uint8_t *bytes, size_t size) {
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}
