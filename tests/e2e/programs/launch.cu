// nvcc:
// nvcc: -cudart shared
// nvcc: -G
// nvcc: -arch=sm_90 --compress-mode=speed
// nvcc: -O3 -lineinfo --compress-mode=none --default-stream per-thread
// nvcc: --compress-mode=size -rdc=true
// nvcc 12:
// nvcc 12: -cudart shared
// nvcc 12: -G --default-stream per-thread
// Three-dimensional grids with ragged warps, a struct by value, and module variables.
#include "tests/e2e/expect.h"

struct alignas(16) Args {
    char tag;
    double scale;
    short bias[3];
    int *out;
};
__constant__ int table[4] = {10, 20};
__device__ int seven = 7, untouched;
__device__ int *pointer_to_seven = &seven;

__global__ void fill(char pad, Args a) {
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    int i = block * blockDim.x * blockDim.y * blockDim.z + thread;
    a.out[i] =
        (int)(i * a.scale) + a.bias[i % 3] + a.tag + pad + table[i % 4] + *pointer_to_seven + untouched;
}

int main() {
    const int n = 2 * 3 * 4 * 5 * 3 * 3, table_now[4] = {10, 20, 0, 40};
    Args a = {-3, 1.5, {-1, 2, -300}, zeros<int>(n)};
    CUDA(cudaMemcpyToSymbol(table, &table_now[3], sizeof(int), 3 * sizeof(int)));
    fill<<<dim3(2, 3, 4), dim3(5, 3, 3)>>>(1, a);
    SYNC();
    auto got = download(a.out, n);
    for (int i = 0; i < n; i++)
        EXPECT_EQ(got[i], (int)(i * 1.5) + a.bias[i % 3] - 3 + 1 + table_now[i % 4] + 7);
    return ok();
}
