// With linked_part.cu: every kind of name that crosses files. With an argument, it overruns its buffer.
#include "tests/e2e/inputs/linked.h"

#include <cuda_runtime.h>
#include <stdio.h>

enum { RESULTS = 8 };
__device__ int home = 99;
static __device__ int factor = 3;

static __device__ __noinline__ int helper(int x) {
    return x + factor;
}

extern "C" __global__ void gather(int *out) {
    scratch[0] = 4;
    scratch[1] = 6;
    int start = helper(1);
    out[0] = scaled(start);
    out[1] = table[2] + weights[3];
    out[2] = scratch_sum(2);
    out[3] = chosen(2) + (chosen == scaled);
    out[4] = *outsider;
    tick<int>();
    out[5] = tick_there();
    out[6] = make_square(9)->area();
    store(out + 7, visits++);
}

static __global__ void overrun(int *out) {
    store(out + RESULTS, 0);
}

int main(int argc, char **) {
    int *out, results[RESULTS] = {}, weight = 0;
    cudaMalloc(&out, sizeof results);
    gather<<<1, 1, 8>>>(out);
    if (argc > 1) overrun<<<1, 1>>>(out);
    cudaError_t error = cudaGetLastError();
    if (error) return printf("%s\n", cudaGetErrorName(error)), 1;
    cudaMemcpy(results, out, sizeof results, cudaMemcpyDeviceToHost);
    cudaMemcpyFromSymbol(&weight, weights, sizeof weight, sizeof weight);
    for (int result : results)
        printf("%d ", result);
    printf("then %d %d\n", visits, weight);
    cudaFree(out);
}
