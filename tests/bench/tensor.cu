// nvcc: -arch=sm_80 -O2 -Xcompiler -fno-tree-vectorize,-march=native
// Matrix products by wmma, timed as those of bench.cu are. The scalar C starts from floats.
#include "tests/bench/race.h"

#include <mma.h>

using namespace nvcuda::wmma;
using Left = fragment<matrix_a, 16, 16, 16, half, row_major>;
using Right = fragment<matrix_b, 16, 16, 16, half, row_major>;
using Sums = fragment<accumulator, 16, 16, 16, float>;

// A block of four warps makes 32 by 32 results, straight from global memory.
__global__ void direct(int n, const half *a, const half *b, float *out) {
    int warp = threadIdx.x / 32, top = blockIdx.y * 32 + warp / 2 * 16,
        left = blockIdx.x * 32 + warp % 2 * 16;
    Left x;
    Right y;
    Sums sums;
    fill_fragment(sums, 0);
    for (int k = 0; k < n; k += 16) {
        load_matrix_sync(x, a + top * n + k, n);
        load_matrix_sync(y, b + k * n + left, n);
        mma_sync(sums, x, y, sums);
    }
    store_matrix_sync(out + top * n + left, sums, n, mem_row_major);
}

// It makes 64 by 64, through shared memory, and uses each fragment twice.
__global__ void tiled(int n, const half *a, const half *b, float *out) {
    __shared__ __align__(32) half rows[64][24], columns[16][72];
    int t = threadIdx.x, top = t / 64 * 32, left = t / 32 % 2 * 32;
    a += blockIdx.y * 64 * n, b += blockIdx.x * 64, out += blockIdx.y * 64 * n + blockIdx.x * 64;
    Left x[2];
    Right y[2];
    Sums sums[4];
    for (Sums &tile : sums)
        fill_fragment(tile, 0);
    for (int k = 0; k < n; k += 16) {
        *(int4 *)&rows[t / 2][t % 2 * 8] = *(const int4 *)&a[t / 2 * n + k + t % 2 * 8];
        *(int4 *)&columns[t / 8][t % 8 * 8] = *(const int4 *)&b[(k + t / 8) * n + t % 8 * 8];
        __syncthreads();
        for (int i = 0; i < 2; i++) {
            load_matrix_sync(x[i], rows[top + 16 * i], 24);
            load_matrix_sync(y[i], &columns[0][left + 16 * i], 72);
        }
        for (int i = 0; i < 4; i++)
            mma_sync(sums[i], x[i / 2], y[i % 2], sums[i]);
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        store_matrix_sync(out + (top + i / 2 * 16) * n + left + i % 2 * 16, sums[i], n, mem_row_major);
}

int main(int argc, char **argv) {
    if (argc > 1) shrink = atoi(argv[1]);
    const int n = std::max(int(512 / std::cbrt(shrink)) / 64, 1) * 64;
    auto floats = random_floats(2 * n * n, -1, 1);
    std::vector<half> halves(floats.begin(), floats.end());
    floats.assign(halves.begin(), halves.end());
    const float *a = floats.data(), *b = a + n * n;
    const half *da = upload(halves), *db = da + n * n;
    std::vector<float> out(n * n);
    auto scalar = [&] {
        std::fill(out.begin(), out.end(), 0);
        for (int i = 0; i < n; i++)
            for (int k = 0; k < n; k++) {
                float factor = a[i * n + k], *row = &out[i * n];
                for (int j = 0; j < n; j++)
                    row[j] = fmaf(factor, b[k * n + j], row[j]);
            }
    };

    float *first = zeros<float>(n * n), *second = zeros<float>(n * n);
    race(
        "wmma_direct", first, out, 1e-3, [&] { direct<<<dim3(n / 32, n / 32), 128>>>(n, da, db, first); },
        scalar);
    race(
        "wmma_tiled", second, out, 1e-3, [&] { tiled<<<dim3(n / 64, n / 64), 128>>>(n, da, db, second); },
        scalar);
    return report();
}
