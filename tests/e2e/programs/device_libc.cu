// Device printf, malloc and a failed assert.
// stdout: ^\[-7\|  3\.14\|0x00ff\|text \|-1234567890123\|z\|100%\]$
// stderr: Assertion .value == 1. failed
// stdout: ^ok$
#include "tests/e2e/expect.h"
#include <cassert>

__global__ void print() {
    printf("[%d|%6.2f|0x%04x|%-5s|%lld|%c|100%%]\n", -7, 3.14159f, 255, "text", -1234567890123ll, 'z');
}
__global__ void heap(int *out) {
    int n = threadIdx.x + 1, sum = 0, *volatile block = (int *)malloc(n * sizeof(int));
    for (int i = 0; i < n; i++)
        block[i] = i + threadIdx.x;
    __syncthreads();
    for (int i = 0; i < n; i++)
        sum += block[i];
    free(block);
    out[threadIdx.x] = sum;
}
__global__ void insist(int value) {
    assert(value == 1);
}

int main() {
    int *out = zeros<int>(64);
    print<<<1, 1>>>();
    heap<<<1, 64>>>(out);
    SYNC();
    for (int t = 0; t < 64; t++)
        EXPECT_EQ(download(out, 64)[t], 3 * t * (t + 1) / 2);
    insist<<<1, 1>>>(2);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorAssert);
    return ok();
}
