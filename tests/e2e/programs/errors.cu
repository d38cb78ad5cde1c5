// nvcc: -lineinfo
// A bad launch is refused and forgotten; a wild store is reported, sticky, and never reaches host memory.
// stderr: errors\.cu:7\b
#include "tests/e2e/expect.h"

__global__ void poke(int *p) {
    *p = 1;
}

int main() {
    int *fine = zeros<int>(1), host = 0;
    void *huge;
    CUDA(cudaDeviceGetAttribute(&host, cudaDevAttrPageableMemoryAccess, 0));
    EXPECT_EQ(host, 0); // a GPU with HMM says 1 here, and may write host memory
    poke<<<1, 2048>>>(fine);
    EXPECT(cudaGetLastError() != cudaSuccess);
    EXPECT_EQ(cudaMalloc(&huge, 1ull << 50), cudaErrorMemoryAllocation);
    EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    poke<<<1, 1>>>(&host);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_EQ(*(volatile int *)&host, 0);
    EXPECT_EQ(cudaMemcpy(&host, fine, sizeof host, cudaMemcpyDeviceToHost), cudaErrorIllegalAddress);
    return ok();
}
