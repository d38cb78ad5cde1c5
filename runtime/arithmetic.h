// Small helpers for sizes and addresses. The caller sees to it that a result fits.
#pragma once

#include <stdint.h>

static inline uint64_t gpgpu_round_down(uint64_t value, uint64_t unit) {
    return value - value % unit;
}

static inline uint64_t gpgpu_round_up(uint64_t value, uint64_t unit) {
    return gpgpu_round_down(value + unit - 1, unit);
}

static inline uint64_t gpgpu_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t gpgpu_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}
