// Lanes, warps and resident blocks that wait for one another all make progress.
#include "tests/e2e/expect.h"

__global__ void locked_increment(int *lock, volatile int *count) {
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    __threadfence();
    *count = *count + 1;
    __threadfence();
    atomicExch(lock, 0);
}
__global__ void highest_thread_first(volatile int *turn) {
    int mine = gridDim.x * blockDim.x - 1 - (blockIdx.x * blockDim.x + threadIdx.x);
    while (*turn != mine) {
    }
    *turn = mine + 1;
}
__global__ void leave_before_barrier(int *out) {
    __shared__ int tile[96];
    if (threadIdx.x >= 40) return;
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = tile[39 - threadIdx.x];
}

int main() {
    int *words = zeros<int>(64);
    locked_increment<<<4, 96>>>(words, words + 1);
    highest_thread_first<<<3, 64>>>(words + 2);
    leave_before_barrier<<<1, 96>>>(words + 8);
    SYNC();
    auto got = download(words, 64);
    EXPECT_EQ(got[1], 384);
    EXPECT_EQ(got[2], 192);
    for (int i = 0; i < 40; i++)
        EXPECT_EQ(got[8 + i], 39 - i);
    return ok();
}
