// nvcc:
// nvcc: -cudart shared
// nvcc 12:
// nvcc 12: -cudart shared
// The everyday runtime API, and the errors that its reference promises.
// case: device
// case: copies
// case: bad_pointers
// stderr: do not fit
// stderr: already freed
// case: pitched
// case: host_memory
// case: launches
// case: last_error
// case: bad_shapes
// stderr: (?i)block|grid
// case: reset
// stderr: already freed
// case: unwritten
// stderr: \A[^\n]*cudaGraphicsUnregisterResource[^\n]*\n\Z
#include "tests/e2e/expect.h"

__device__ int counter = 3;

__global__ void count_up(int *out, int start) {
    out[GID] = start + GID;
}

__global__ void bump(int *out) {
    *out = ++counter;
}

__global__ void with_shared(int *out) {
    __shared__ int tile[1000];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

static int attribute(cudaDeviceAttr which) {
    int value = -1;
    CUDA(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

static void device() {
    int count, current, version;
    CUDA(cudaGetDeviceCount(&count));
    EXPECT_EQ(count, 1);
    CUDA(cudaSetDevice(0));
    EXPECT_EQ(cudaSetDevice(1), cudaErrorInvalidDevice);
    CUDA(cudaGetDevice(&current));
    EXPECT_EQ(current, 0);
    CUDA(cudaRuntimeGetVersion(&version));
    EXPECT_EQ(version / 1000, CUDART_VERSION / 1000);
    CUDA(cudaDriverGetVersion(&version));
    EXPECT(version >= CUDART_VERSION / 1000 * 1000);

    // The structure differs between CUDA 12 and 13, so its fields are sampled from end to end.
    struct {
        cudaDeviceProp is;
        int canary;
    } p = {{}, 77};
    CUDA(cudaGetDeviceProperties(&p.is, 0));
    EXPECT_EQ(p.canary, 77);
    EXPECT(strlen(p.is.name) > 0);
    EXPECT_EQ(p.is.major * 10 + p.is.minor, 80);
    EXPECT_EQ(p.is.warpSize, 32);
    EXPECT_EQ(p.is.maxThreadsPerBlock, 1024);
    EXPECT_EQ(p.is.maxThreadsDim[2], 64);
    EXPECT_EQ(p.is.maxGridSize[0], INT32_MAX);
    EXPECT_EQ(p.is.sharedMemPerBlock, 48 * 1024);
    EXPECT_EQ(p.is.totalConstMem, 64 * 1024);
    EXPECT_EQ(p.is.multiProcessorCount, 8);
    EXPECT_EQ(p.is.multiProcessorCount, attribute(cudaDevAttrMultiProcessorCount));
    EXPECT_EQ(p.is.maxThreadsPerMultiProcessor, attribute(cudaDevAttrMaxThreadsPerMultiProcessor));
    EXPECT_EQ(p.is.sharedMemPerBlockOptin, attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
    EXPECT_EQ(p.is.maxBlocksPerMultiProcessor, attribute(cudaDevAttrMaxBlocksPerMultiprocessor));
    EXPECT(p.is.unifiedAddressing && p.is.managedMemory && p.is.canMapHostMemory);

    size_t before, after, total, limit;
    void *block;
    CUDA(cudaMemGetInfo(&before, &total));
    EXPECT_EQ(total, p.is.totalGlobalMem);
    CUDA(cudaMalloc(&block, 64 << 20));
    CUDA(cudaMemGetInfo(&after, &total));
    EXPECT(before - after >= 64 << 20);
    CUDA(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
    CUDA(cudaDeviceGetLimit(&limit, cudaLimitMallocHeapSize));
    EXPECT_EQ(limit, 32 << 20);
}

static void copies() {
    int *a = zeros<int>(256), *b = zeros<int>(256), host[256], other[256];
    EXPECT_EQ((size_t)a % 256 + (size_t)b % 256, 0);
    count_up<<<2, 128>>>(a, 5);
    CUDA(cudaMemcpy(b + 1, a, 255 * sizeof(int), cudaMemcpyDeviceToDevice));
    CUDA(cudaMemset((char *)b + 9, 0x1ab, 2));
    CUDA(cudaMemcpy(host, b, sizeof host, cudaMemcpyDefault));
    CUDA(cudaMemcpy(other, host, sizeof host, cudaMemcpyHostToHost));
    for (int i = 0; i < 256; i++)
        EXPECT_EQ(other[i], i == 0 ? 0 : i == 2 ? 0xabab06 : 4 + i);

    // An asynchronous copy from pageable memory has taken the data by the time it returns.
    CUDA(cudaMemcpyAsync(a, host, sizeof host, cudaMemcpyHostToDevice));
    memset(host, 0, sizeof host);
    EXPECT_EACH(a, 256, other[i]);

    void *nothing = a;
    CUDA(cudaMalloc(&nothing, 0));
    CUDA(cudaFree(nothing));
    CUDA(cudaFree(nullptr));
    CUDA(cudaMemcpy(a, host, 0, cudaMemcpyHostToDevice));
}

static void bad_pointers() {
    int *a = zeros<int>(256), host[256] = {};
    EXPECT_EQ(cudaMalloc((void **)nullptr, 4), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpy(a, host, 4, cudaMemcpyKind(9)), cudaErrorInvalidMemcpyDirection);
    EXPECT_EQ(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemset(a, 0, 1 << 30), cudaErrorInvalidValue);
    EXPECT_EQ(cudaFree(a + 1), cudaErrorInvalidValue);
    EXPECT_EQ(cudaFree(host), cudaErrorInvalidValue);
    CUDA(cudaFree(a));
    EXPECT_EQ(cudaFree(a), cudaErrorInvalidValue);
}

static void pitched() {
    char host[5][10], back[5][12] = {}, *image;
    size_t pitch;
    for (int i = 0; i < 50; i++)
        host[i / 10][i % 10] = i;
    CUDA(cudaMallocPitch(&image, &pitch, 10, 5));
    EXPECT(pitch >= 10);
    CUDA(cudaMemcpy2D(image, pitch, host, 10, 10, 5, cudaMemcpyHostToDevice));
    CUDA(cudaMemset2D(image + pitch + 2, pitch, 99, 3, 2));
    CUDA(cudaMemcpy2D(back, 12, image, pitch, 10, 5, cudaMemcpyDeviceToHost));
    for (int y = 0; y < 5; y++)
        for (int x = 0; x < 12; x++)
            EXPECT_EQ(back[y][x], x >= 10 ? 0 : y >= 1 && y < 3 && x >= 2 && x < 5 ? 99 : y * 10 + x);
    EXPECT_EQ(cudaMemcpy2D(back, 8, image, pitch, 10, 5, cudaMemcpyDeviceToHost), cudaErrorInvalidPitchValue);
}

static cudaMemoryType type_of(const void *pointer) {
    cudaPointerAttributes attributes;
    CUDA(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
}

static void host_memory() {
    static int registered[64];
    int *pinned, *managed, *mapped;
    CUDA(cudaMallocHost(&pinned, sizeof registered));
    CUDA(cudaMallocManaged(&managed, sizeof registered));
    EXPECT_EQ(type_of(registered), cudaMemoryTypeUnregistered);
    CUDA(cudaHostRegister(registered, sizeof registered, cudaHostRegisterMapped));
    EXPECT_EQ(cudaHostRegister(registered, 4, 0), cudaErrorHostMemoryAlreadyRegistered);
    CUDA(cudaHostGetDevicePointer(&mapped, registered, 0));
    EXPECT_EQ(type_of(registered), cudaMemoryTypeHost);
    EXPECT_EQ(type_of(pinned + 3), cudaMemoryTypeHost);
    EXPECT_EQ(type_of(managed + 3), cudaMemoryTypeManaged);
    EXPECT_EQ(type_of(zeros<int>(4) + 3), cudaMemoryTypeDevice);
#if CUDART_VERSION >= 13000
    CUDA(cudaMemPrefetchAsync(managed, sizeof registered, {cudaMemLocationTypeDevice, 0}, 0));
    CUDA(cudaMemAdvise(managed, sizeof registered, cudaMemAdviseSetReadMostly,
                       {cudaMemLocationTypeDevice, 0}));
#else
    CUDA(cudaMemPrefetchAsync(managed, sizeof registered, 0));
    CUDA(cudaMemAdvise(managed, sizeof registered, cudaMemAdviseSetReadMostly, 0));
#endif
    count_up<<<2, 32>>>(pinned, 100);
    count_up<<<2, 32>>>(managed, 200);
    count_up<<<2, 32>>>(mapped, 300);
    CUDA(cudaDeviceSynchronize());
    for (int i = 0; i < 64; i++)
        EXPECT(pinned[i] == 100 + i && managed[i] == 200 + i && registered[i] == 300 + i);
    CUDA(cudaHostUnregister(registered));
    EXPECT_EQ(cudaHostUnregister(registered), cudaErrorHostMemoryNotRegistered);
    CUDA(cudaFreeHost(pinned));
    CUDA(cudaFree(managed));
}

static void launches() {
    int *out = zeros<int>(64), start = 7, blocks, threads, per_processor;
    void *arguments[] = {&out, &start};
    CUDA(cudaLaunchKernel((void *)count_up, 2, 32, arguments));
    start = 0;
    EXPECT_EACH(out, 64, 7 + i);
    cudaLaunchConfig_t config = {4, 16};
    CUDA(cudaLaunchKernelEx(&config, count_up, out, 9));
    EXPECT_EACH(out, 64, 9 + i);

    cudaFuncAttributes attributes;
    CUDA(cudaFuncGetAttributes(&attributes, with_shared));
    EXPECT_EQ(attributes.sharedSizeBytes, 4000);
    EXPECT_EQ(attributes.maxThreadsPerBlock, 1024);
    EXPECT_EQ(attributes.ptxVersion * 10, (std::vector<int>{__CUDA_ARCH_LIST__}[0]));
    CUDA(cudaFuncSetCacheConfig(with_shared, cudaFuncCachePreferShared));
    CUDA(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, count_up));
    EXPECT(blocks >= 8 && threads % 32 == 0 && threads > 0 && threads <= 1024);
    CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, with_shared, 64, 40000));
    EXPECT(per_processor >= 1 &&
           per_processor * 44000 <= attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor));
    cudaError_t not_a_kernel = cudaLaunchKernel((void *)launches, 1, 1, arguments);
    EXPECT(not_a_kernel == cudaErrorInvalidDeviceFunction || not_a_kernel == cudaErrorInvalidResourceHandle);
}

static void last_error() {
    EXPECT_EQ(cudaSetDevice(-1), cudaErrorInvalidDevice);
    CUDA(cudaDeviceSynchronize());
    EXPECT_EQ(cudaPeekAtLastError(), cudaErrorInvalidDevice);
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    EXPECT(!strcmp(cudaGetErrorName(cudaErrorIllegalAddress), "cudaErrorIllegalAddress"));
    EXPECT(!strcmp(cudaGetErrorString(cudaSuccess), "no error"));
    EXPECT(strlen(cudaGetErrorString(cudaError_t(123456))) > 0);
}

// None of these runs, and none spoils the context.
static void bad_shapes() {
    int *out = zeros<int>(1);
    const dim3 shapes[][2] = {{0, 1},          {1, 0},        {{1, 0}, 1},
                              {1, 1025},       {1, {32, 33}}, {1, {1, 1, 65}},
                              {{1, 65536}, 1}, {1u << 31, 1}, {1, {65536, 65536}}};
    for (auto &shape : shapes) {
        bump<<<shape[0], shape[1]>>>(out);
        cudaError_t error = cudaGetLastError();
        EXPECT(error == cudaErrorInvalidConfiguration || error == cudaErrorInvalidValue);
    }
    bump<<<1, 1, 1 << 20>>>(out);
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
    bump<<<1, 1>>>(out);
    SYNC();
    EXPECT_EACH(out, 1, 4);
}

static void reset() {
    for (int life = 0; life < 3; life++) {
        int *out = zeros<int>(1);
        bump<<<1, 1>>>(out);
        EXPECT_EACH(out, 1, 4);
        CUDA(cudaDeviceReset());
        EXPECT_EQ(cudaFree(out), cudaErrorInvalidValue);
    }
}

// There is no display to share with. The name is said once.
static void unwritten() {
    for (int call = 0; call < 2; call++)
        EXPECT_EQ(cudaGraphicsUnregisterResource(nullptr), cudaErrorNotSupported);
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {CASE(device), CASE(copies), CASE(bad_pointers), CASE(pitched), CASE(host_memory),
                     CASE(launches), CASE(last_error), CASE(bad_shapes), CASE(reset), CASE(unwritten)});
}
