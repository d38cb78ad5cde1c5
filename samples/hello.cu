// The smallest CUDA program worth running: each warp adds up its threads' numbers and says so.
#include <cstdio>

enum { BLOCKS = 2, THREADS = 64 };

__managed__ int total;

__global__ void greet() {
    int number = blockIdx.x * blockDim.x + threadIdx.x + 1, sum = number;
    // Each step adds what a lane further along holds, until lane 0 holds everything.
    for (int distance = warpSize / 2; distance > 0; distance /= 2)
        sum += __shfl_down_sync(0xffffffff, sum, distance);
    if (threadIdx.x % warpSize == 0) {
        printf("Hello from block %d, warp %d: %d + ... + %d = %d\n", blockIdx.x, threadIdx.x / warpSize,
               number, number + warpSize - 1, sum);
        atomicAdd(&total, sum);
    }
}

int main() {
    greet<<<BLOCKS, THREADS>>>();
    cudaError_t status = cudaGetLastError();
    if (status == cudaSuccess) status = cudaDeviceSynchronize();
    if (status != cudaSuccess) {
        fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        return 1;
    }
    const int n = BLOCKS * THREADS, expected = n * (n + 1) / 2;
    printf("The total is %d, and Gauss %s.\n", total, total == expected ? "agrees" : "objects");
    return total != expected;
}
