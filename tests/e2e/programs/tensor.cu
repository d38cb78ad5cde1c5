// nvcc: -arch=sm_80
// A wmma product whose operands arrive through cp.async.
#include "tests/e2e/expect.h"

#include <cuda_pipeline.h>
#include <mma.h>
using namespace nvcuda;

__global__ void run(const half *in, float *out) {
    __shared__ __align__(32) half tile[512];
    for (int i = threadIdx.x * 8; i < 512; i += 256)
        __pipeline_memcpy_async(tile + i, in + i, 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
    wmma::fill_fragment(c, 1);
    wmma::load_matrix_sync(a, tile, 16);
    wmma::load_matrix_sync(b, tile + 256, 16);
    wmma::mma_sync(c, a, b, c);
    for (int i = 0; i < c.num_elements; i++)
        c.x[i] *= 2;
    wmma::store_matrix_sync(out, c, 16, wmma::mem_row_major);
}

int main() {
    std::vector<half> in(512);
    for (half &h : in)
        h = (float)(next_random() % 9) - 4;
    float *out = zeros<float>(256);
    run<<<1, 32>>>(upload(in), out);
    SYNC();
    auto got = download(out, 256);
    for (int i = 0; i < 256; i++) {
        float sum = 1;
        for (int k = 0; k < 16; k++)
            sum += (float)in[i / 16 * 16 + k] * (float)in[256 + i % 16 * 16 + k];
        EXPECT(got[i] == 2 * sum);
    }
    return ok();
}
