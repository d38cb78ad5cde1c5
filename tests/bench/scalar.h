// The scalar C of the kernels that have OpenCL twins, so that both are timed against the same code.
#pragma once

#include "tests/e2e/expect.h"

#include <algorithm>

BOTH inline int escape(int x, int y, float scale) {
    float cr = fmaf(x, scale, -2.f), ci = fmaf(y, scale, -1.25f), zr = 0, zi = 0;
    int i = 0;
    for (; i < 256 && fmaf(zr, zr, zi * zi) < 4.f; i++) {
        float t = fmaf(zr, zr, fmaf(-zi, zi, cr));
        zi = fmaf(zr + zr, zi, ci);
        zr = t;
    }
    return i;
}

BOTH inline float blur(const float *in, int w, int x, int y) {
    return 0.2f * (in[y * w + x] + in[y * w + x - 1] + in[y * w + x + 1] + in[(y - 1) * w + x] +
                   in[(y + 1) * w + x]);
}

BOTH inline uint32_t mix(uint32_t h) {
    for (int round = 0; round < 32; round++)
        h = (h ^ h >> 15) * 0x2c1b3c6du, h = (h << 13 | h >> 19) + round;
    return h;
}

inline void scalar_saxpy(int n, float a, const float *x, const float *y, float *out) {
    for (int i = 0; i < n; i++)
        out[i] = a * x[i] + y[i];
}

inline void scalar_sgemm(int side, const float *x, const float *y, float *out) {
    std::fill(out, out + side * side, 0.f);
    for (int r = 0; r < side; r++)
        for (int k = 0; k < side; k++) {
            float a = x[r * side + k];
            for (int c = 0; c < side; c++)
                out[r * side + c] += a * y[k * side + c];
        }
}

inline void scalar_mandelbrot(int side, int *image) {
    for (int r = 0; r < side; r++)
        for (int c = 0; c < side; c++)
            image[r * side + c] = escape(c, r, 2.5f / side);
}

inline void scalar_stencil(int w, int h, const float *in, float *out) {
    for (int r = 1; r < h - 1; r++)
        for (int c = 1; c < w - 1; c++)
            out[r * w + c] = blur(in, w, c, r);
}

inline void scalar_hash(int n, const uint32_t *in, uint32_t *out) {
    for (int i = 0; i < n; i++)
        out[i] = mix(in[i]);
}
