// What nvcc adds to a program, for a run in which one allocation fails: registration, a compressed module,
// variables of each kind, and a launch. The status is 42 for the out-of-memory error.
#include <cstdio>

__managed__ int managed = 5;
__device__ int global = 7;
__constant__ int constant;

__global__ void add(int *out) {
    *out = managed + global + constant;
    printf("added\n");
}

#define CALL(call) \
    if (cudaError_t error = call) return error == cudaErrorMemoryAllocation ? 42 : 1

int main() {
    int *out, sum, three = 3;
    managed = 6;
    CALL(cudaMalloc(&out, sizeof sum));
    CALL(cudaMemcpyToSymbol(constant, &three, sizeof three));
    add<<<1, 1>>>(out);
    CALL(cudaGetLastError());
    CALL(cudaMemcpy(&sum, out, sizeof sum, cudaMemcpyDeviceToHost));
    printf("%d\n", sum);
}
