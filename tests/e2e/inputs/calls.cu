// Calls for api_tracing.py.
#include "tests/e2e/expect.h"

#include <cuda.h>
#include <thread>

__global__ void put(int *where, int value) {
    if (where) *where = value;
}

// Arguments that travel in registers, on the stack, and in both.
static void shapes() {
    char *memory;
    CUDA(cudaMalloc(&memory, 4096));
    CUDA(cudaMemset3D({memory, 64, 32, 8}, -7, {16, 2, 3}));
    EXPECT_EQ(download(memory + 2 * 64 * 8 + 64 + 15, 1)[0], (char)-7);
    put<<<dim3(2, 3, 4), dim3(5, 6, 7), 96>>>(nullptr, 0);
    SYNC();
    cudaSetDevice(-3);
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
    EXPECT(strcmp(cudaGetErrorName(cudaErrorMemoryAllocation), "cudaErrorMemoryAllocation") == 0);
    EXPECT_EQ(cudaCreateChannelDesc<int>().x, 32);

    CUresult (*get_version)(int *);
    int version;
    CUDA(cuGetProcAddress("cuDriverGetVersion", (void **)&get_version, 12000, 0, nullptr));
    CUDA(get_version(&version));
    EXPECT_EQ(cuGraphicsUnregisterResource(nullptr), CUDA_ERROR_NOT_SUPPORTED);
}

static void threads() {
    std::thread callers[4];
    for (std::thread &caller : callers)
        caller = std::thread([] {
            for (int i = 0, device; i < 500; i++)
                CUDA(cudaGetDevice(&device));
        });
    for (std::thread &caller : callers)
        caller.join();
}

static void blocking() {
    put<<<1, 1>>>((int *)64, 1);
    printf("launch: %s\n", cudaGetErrorName(cudaGetLastError()));
    cudaDeviceSynchronize();
}

// The signal comes from another stream than the first write, so the two writes race.
static void bystander() {
    int *data = zeros<int>(1);
    CUdeviceptr flag = (CUdeviceptr)zeros<int>(1);
    cudaStream_t streams[3];
    for (cudaStream_t &stream : streams)
        CUDA(cudaStreamCreate(&stream));
    put<<<1, 1, 0, streams[0]>>>(data, 1);
    CUDA(cuStreamWriteValue32(streams[1], flag, 1, 0));
    CUDA(cuStreamWaitValue32(streams[2], flag, 1, CU_STREAM_WAIT_VALUE_EQ));
    put<<<1, 1, 0, streams[2]>>>(data, 2);
    SYNC();
}

int main(int argc, char **argv) {
    return run_case(argc, argv, {CASE(shapes), CASE(threads), CASE(blocking), CASE(bystander)});
}
