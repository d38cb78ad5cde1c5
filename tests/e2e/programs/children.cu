// nvcc: -rdc=true -lineinfo
// nvcc 12: -rdc=true -G
// case: order
// case: streams
// case: arguments
// case: recursion
// case: crowd
// case: polling
// case: memory
// case: queries
// case: texture
// case: free_while_pending
// case: exit_while_pending
// case: printing
// stdout: \Aparent\nchild 1\nchild 2\nchild 3\nchild 4\nchild 5\nok\n\Z
// case: errors
// stderr: \Aheddle: error: kernel refused\(\) cannot launch add\(int\*, int\): the grid is \(0, 1, 1\).*\n\Z
// case: limit
// stderr: \Aheddle: error: kernel overfill.* 2048 launches are pending.*\n\Z
// case: fault
// stderr: in kernel add\(int\*, int\), block .*\n(  .*\n)+  launched by kernel descend\(.*\), 3 levels deep$
// case: assertion
// stderr: Assertion `value == 1` failed
// stderr: in kernel insist\(int\).*\n(  .*\n)+  launched by kernel doubt\(\)$
//
// Kernels that launch kernels. tests/e2e/children.py runs these under the tools, and the cases that are not
// listed.
#include "tests/e2e/expect.h"

#include <cassert>

// The line of the first that fails.
__device__ int failure;
#define REQUIRE(condition) ((condition) ? 0 : atomicCAS(&failure, 0, __LINE__))

static void finish() {
    SYNC();
    int line;
    CUDA(cudaMemcpyFromSymbol(&line, failure, sizeof line));
    EXPECT_EQ(line, 0);
}

__global__ void add(int *total, int amount) {
    atomicAdd(total, amount); // in the child
}

// Appends a decimal digit, so the result spells the order.
__global__ void append(int *number, int digit) {
    *number = *number * 10 + digit;
}

// Order

__global__ void append_three(int *number, int first) {
    append<<<1, 1, 0, cudaStreamTailLaunch>>>(number, first + 2);
    *number = *number * 10 + first;
    append<<<1, 1>>>(number, first + 1);
}

__global__ void append_nine(int *number) {
    append_three<<<1, 1, 0, cudaStreamTailLaunch>>>(number, 6);
    append<<<1, 1, 0, cudaStreamTailLaunch>>>(number, 9);
    append<<<1, 1>>>(number, 1);
    append_three<<<1, 1>>>(number, 2);
    append<<<1, 1>>>(number, 5);
}

__global__ void reverse(const int *from, int *to) {
    to[threadIdx.x] = from[blockDim.x - 1 - threadIdx.x];
}

__global__ void sum(const int *values, int *total) {
    atomicAdd(total, values[GID] * (GID + 1));
}

// Each block's threads share one stream, and the tail sees what every block and child has done.
__global__ void fill_and_reverse(int *first, int *second, int *numbers, int *total) {
    first[GID] = GID;
    if (threadIdx.x == 40) append<<<1, 1>>>(numbers + blockIdx.x, 1);
    __syncthreads();
    if (threadIdx.x != 0) return;
    append<<<1, 1>>>(numbers + blockIdx.x, 2);
    reverse<<<1, blockDim.x, 0, cudaStreamFireAndForget>>>(first + GID, second + GID);
    if (blockIdx.x == 0) sum<<<gridDim.x, blockDim.x, 0, cudaStreamTailLaunch>>>(second, total);
}

static void order() {
    int *number = zeros<int>(1), *first = zeros<int>(192), *second = zeros<int>(192),
        *numbers = zeros<int>(3), *total = zeros<int>(1);
    append_nine<<<1, 1>>>(number);
    append<<<1, 1>>>(number, 0);
    fill_and_reverse<<<3, 64>>>(first, second, numbers, total);
    finish();
    EXPECT_EACH(number, 1, 1234567890);
    EXPECT_EACH(numbers, 3, 12);
    int expected = 0;
    for (int i = 0; i < 192; i++)
        expected += (i ^ 63) * (i + 1);
    EXPECT_EACH(total, 1, expected);
}

__global__ void use_streams(int *numbers) {
    int *number = numbers + 2 * GID;
    cudaStream_t first, second;
    cudaEvent_t event;
    REQUIRE(!cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    REQUIRE(!cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    REQUIRE(!cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    append_three<<<1, 1, 0, first>>>(number, 1);
    REQUIRE(!cudaEventRecord(event, first));
    REQUIRE(!cudaStreamWaitEvent(second, event, 0));
    append<<<1, 1, 0, second>>>(number, 4);
    REQUIRE(!cudaEventRecord(event, second));
    REQUIRE(!cudaStreamWaitEvent(first, event, 0));
    append<<<1, 1, 0, first>>>(number, 5);
    REQUIRE(!cudaEventDestroy(event) && !cudaStreamDestroy(first) && !cudaStreamDestroy(second));
    append_three<<<1, 1, 0, cudaStreamPerThread>>>(number + 1, 6);
    append<<<1, 1, 0, cudaStreamPerThread>>>(number + 1, 9);
    REQUIRE(!cudaGetLastError());
}

static void streams() {
    int *numbers = zeros<int>(20);
    use_streams<<<2, 5>>>(numbers);
    finish();
    EXPECT_EACH(numbers, 20, i % 2 ? 6789 : 12345);
}

// Arguments

struct Padded {
    char letter;
    double value;
    short many[300];
};

__global__ void receive(char letter, Padded padded, float4 vector, int *out) {
    extern __shared__ int dynamic[];
    dynamic[threadIdx.z] = letter + padded.letter + (int)padded.value + padded.many[299] + (int)vector.w;
    __syncthreads();
    if (threadIdx.z == 0 && blockIdx.y == 2) *out = dynamic[3] + gridDim.y * 100000;
}

using Adder = void (*)(int *, int);
__device__ Adder adder = add;

__global__ void send(int *out, Adder given) {
    Padded padded;
    padded.letter = 10, padded.value = 200, padded.many[299] = 3000;
    receive<<<dim3(1, 3), dim3(1, 1, 4), 16>>>(4, padded, {0, 0, 0, 50000}, out);
    given<<<2, 3>>>(out + 1, 7);
    struct Packed {
        int *total, amount;
    } *buffer = (Packed *)cudaGetParameterBuffer(alignof(Packed), sizeof(Packed));
    buffer->total = out + 2, buffer->amount = 5;
    REQUIRE(!cudaLaunchDevice((void *)add, buffer, dim3(2, 2), 3, 0, 0));
}

static void arguments() {
    int *out = zeros<int>(3);
    Adder given;
    CUDA(cudaMemcpyFromSymbol(&given, adder, sizeof given));
    send<<<1, 1>>>(out, given);
    finish();
    EXPECT_EACH(out, 3, i == 0 ? 353214 : i == 1 ? 42 : 60);
}

// Many launches

__global__ void descend(int *total, int levels, cudaStream_t stream) {
    if (levels > 1)
        descend<<<1, 1, 0, stream>>>(total, levels - 1, stream);
    else
        add<<<1, 1, 0, stream>>>(total, 1);
    REQUIRE(!cudaGetLastError());
}

__global__ void fibonacci(int n, int *total) {
    int smaller = n - 1 - threadIdx.x;
    if (smaller < 2)
        atomicAdd(total, smaller);
    else
        fibonacci<<<1, 2, 0, cudaStreamFireAndForget>>>(smaller, total);
}

static void recursion() {
    int *totals = zeros<int>(3);
    descend<<<1, 1>>>(totals, 100, 0);
    descend<<<1, 1>>>(totals + 1, 500, cudaStreamTailLaunch);
    fibonacci<<<1, 2>>>(13, totals + 2);
    finish();
    EXPECT_EACH(totals, 3, i < 2 ? 1 : 233);
}

__global__ void launch_each(int *total) {
    add<<<2, 3, 0, threadIdx.x % 2 ? cudaStreamFireAndForget : 0>>>(total, GID);
    REQUIRE(!cudaGetLastError());
}

static void crowd() {
    int *total = zeros<int>(1);
    CUDA(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 4096));
    launch_each<<<10, 300>>>(total);
    finish();
    EXPECT_EACH(total, 1, 6 * 2999 * 3000 / 2);
}

__global__ void overfill(int *counts) {
    cudaError_t error = cudaSuccess;
    for (; !error && counts[1] < 5000; counts[1] += !error) {
        add<<<1, 1, 0, cudaStreamTailLaunch>>>(counts, 1);
        error = cudaGetLastError();
    }
    REQUIRE(error == cudaErrorLaunchPendingCountExceeded);
}

static void limit() {
    int *counts = zeros<int>(2);
    overfill<<<1, 1>>>(counts);
    finish();
    EXPECT_EACH(counts, 2, 2048);
}

__global__ void answer(int *words) {
    words[1] = 42;
    __threadfence();
    atomicExch(words, 1);
}

// CUDA does not promise that a child starts before its parent ends, so the wait has a bound.
__global__ void await_answer(int *words) {
    answer<<<1, 1>>>(words);
#pragma unroll 1
    for (int round = 0; round < 10000000; round++)
        if (atomicAdd(words, 0)) {
            __threadfence();
            words[2] = words[1];
            return;
        }
}

static void polling() {
    int *words = zeros<int>(3);
    await_answer<<<1, 1>>>(words);
    finish();
    EXPECT_EACH(words + 2, 1, 42);
}

// Memory

__global__ void release(char *block) {
    REQUIRE(!cudaFree(block));
}

// `out` is 8 slices of 4 rows of 16 bytes, and each call has slices of its own.
__global__ void transfer(char *out) {
    char *block;
    REQUIRE(cudaMalloc(&block, 1 << 30) == cudaErrorMemoryAllocation);
    REQUIRE(!cudaMalloc(&block, 128));
    for (int i = 0; i < 128; i++)
        block[i] = i;
    cudaMemcpy3DParms box = {};
    box.srcPtr = {block, 8, 8, 8}, box.srcPos = {1, 2, 0};
    box.dstPtr = {out, 16, 16, 4}, box.dstPos = {4, 1, 6};
    box.extent = {3, 2, 2}, box.kind = cudaMemcpyDeviceToDevice;
    REQUIRE(!cudaMemsetAsync(out + 1, 0x101, 5));
    REQUIRE(!cudaMemset2DAsync(out + 64, 16, 2, 3, 2));
    REQUIRE(!cudaMemset3DAsync({out + 128, 16, 16, 4}, 3, {5, 3, 2}));
    REQUIRE(!cudaMemcpyAsync(out + 256, block + 9, 7, cudaMemcpyDeviceToDevice));
    REQUIRE(!cudaMemcpy2DAsync(out + 320, 16, block, 10, 4, 3, cudaMemcpyDeviceToDevice));
    REQUIRE(!cudaMemcpy3DAsync(&box));
    release<<<1, 1>>>(block);
}

static int transferred(int x, int y, int z) {
    if (z == 0) return y == 0 && x >= 1 && x < 6;
    if (z == 1) return y < 2 && x < 3 ? 2 : 0;
    if (z < 4) return y < 3 && x < 5 ? 3 : 0;
    if (z == 4) return y == 0 && x < 7 ? 9 + x : 0;
    if (z == 5) return y < 3 && x < 4 ? 10 * y + x : 0;
    return y >= 1 && y < 3 && x >= 4 && x < 7 ? (z - 6) * 64 + (y + 1) * 8 + x - 3 : 0;
}

static void memory() {
    // Another kernel of the module can call cudaFree, which must not fix the heap's size.
    descend<<<1, 1>>>(zeros<int>(1), 1, 0);
    finish();
    CUDA(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 24));
    char *out = zeros<char>(512);
    transfer<<<1, 1>>>(out);
    finish();
    EXPECT_EACH(out, 512, transferred(i % 16, i / 16 % 4, i / 64));
}

// Questions and errors

__global__ void __launch_bounds__(64) bounded(int *out) {
    __shared__ volatile int words[1000];
    words[threadIdx.x] = 1;
    *out = words[0];
}

__device__ bool same(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

__global__ void ask(int sm_count, int blocks_per_sm) {
    int value;
    size_t limit;
    cudaFuncAttributes attributes;
    REQUIRE(!cudaGetDevice(&value) && value == 0);
    REQUIRE(!cudaGetDeviceCount(&value) && value == 1);
    REQUIRE(!cudaRuntimeGetVersion(&value) && value == 6000);
    REQUIRE(!cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, 0) && value == sm_count);
    REQUIRE(!cudaDeviceGetAttribute(&value, cudaDevAttrUnifiedAddressing, 0) && value == 1);
    REQUIRE(!cudaDeviceGetLimit(&limit, cudaLimitDevRuntimePendingLaunchCount) && limit == 3000);
    REQUIRE(!cudaFuncGetAttributes(&attributes, bounded));
    REQUIRE(attributes.sharedSizeBytes == 4000 && attributes.maxThreadsPerBlock == 64);
    REQUIRE(!cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, bounded, 64, 8000) &&
            value == blocks_per_sm);
    REQUIRE(same(cudaGetErrorName(cudaErrorInvalidValue), "cudaErrorInvalidValue"));
    REQUIRE(same(cudaGetErrorName(cudaErrorNotReady), "cudaErrorNotReady"));
    REQUIRE(same(cudaGetErrorString(cudaSuccess), "no error"));
}

static void queries() {
    int sm_count, blocks_per_sm;
    CUDA(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 3000));
    CUDA(cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, 0));
    CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, bounded, 64, 8000));
    ask<<<1, 1>>>(sm_count, blocks_per_sm);
    finish();
}

__global__ void refused() {
    if (threadIdx.x == 1) add<<<0, 1>>>(&failure, 1);
    __syncthreads();
    REQUIRE(cudaPeekAtLastError() == (threadIdx.x == 1 ? cudaErrorInvalidConfiguration : cudaSuccess));
    REQUIRE(cudaGetLastError() == (threadIdx.x == 1 ? cudaErrorInvalidConfiguration : cudaSuccess));
    REQUIRE(cudaGetLastError() == cudaSuccess);
    add<<<1, 1025>>>(&failure, 1);
    REQUIRE(cudaGetLastError() == cudaErrorInvalidConfiguration);
    bounded<<<1, 65>>>(&failure);
    REQUIRE(cudaGetLastError() == cudaErrorInvalidConfiguration);
    bounded<<<1, 1, 46000>>>(&failure);
    REQUIRE(cudaGetLastError() == cudaErrorInvalidConfiguration);
    void *block;
    REQUIRE(cudaMalloc(&block, 0) == cudaErrorInvalidValue);
    REQUIRE(cudaMemcpy2DAsync(&failure, 4, &failure, 16, 8, 2, cudaMemcpyDefault) ==
            cudaErrorInvalidPitchValue);
    REQUIRE(cudaGetDevice(nullptr) == cudaErrorInvalidValue);
    REQUIRE(cudaMemsetAsync(nullptr, 0, 4) == cudaErrorInvalidValue);
    REQUIRE(cudaStreamDestroy(cudaStreamTailLaunch) == cudaErrorInvalidValue);
    cudaStream_t stream;
    cudaEvent_t event;
    REQUIRE(cudaStreamCreateWithFlags(&stream, 2) == cudaErrorInvalidValue);
    REQUIRE(!cudaStreamCreateWithFlags(&stream, 0) && !cudaEventCreateWithFlags(&event, 3));
    REQUIRE(cudaEventCreateWithFlags(&event, 0) == cudaErrorInvalidValue);
    REQUIRE(cudaGetLastError() == cudaErrorInvalidValue);
}

static void errors() {
    refused<<<1, 2>>>();
    finish();
}

static void fault() {
    descend<<<1, 1>>>(nullptr, 3, 0);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

__global__ void insist(int value) {
    assert(value == 1);
}

__global__ void doubt() {
    insist<<<1, 1>>>(2);
}

static void assertion() {
    doubt<<<1, 1>>>();
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorAssert);
}

__global__ void say(int number) {
    printf("child %d\n", number);
    if (number == 1 || number == 4) say<<<1, 1>>>(number + 1);
}

__global__ void speak() {
    printf("parent\n");
    say<<<1, 1, 0, cudaStreamTailLaunch>>>(4);
    say<<<1, 1>>>(1);
    say<<<1, 1>>>(3);
}

static void printing() {
    speak<<<1, 1>>>();
    finish();
}

// What the host does meanwhile

__global__ void fetch(cudaTextureObject_t object, int *out) {
    *out = tex1Dfetch<int>(object, 2);
}

__global__ void fetch_later(cudaTextureObject_t object, volatile int *go, int *out) {
    for (int round = 0; round < 2000000 && !*go; round++)
        continue;
    fetch<<<1, 1>>>(object, out);
}

static void texture() {
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {upload<int>({5, 6, 7, 8}), cudaCreateChannelDesc<int>(), 16};
    cudaTextureDesc sampler = {};
    cudaTextureObject_t object;
    int *go, *out = zeros<int>(1);
    CUDA(cudaCreateTextureObject(&object, &resource, &sampler, nullptr));
    CUDA(cudaMallocHost(&go, sizeof *go));
    *go = 0;
    fetch_later<<<1, 1>>>(object, go, out);
    CUDA(cudaDestroyTextureObject(object));
    *(volatile int *)go = 1;
    finish();
    EXPECT_EACH(out, 1, 7);
}

static void free_while_pending() {
    int *total, *other = zeros<int>(1);
    CUDA(cudaMallocHost(&total, sizeof *total));
    *total = 0;
    descend<<<1, 1>>>(other, 100, 0);
    descend<<<1, 1>>>(total, 100, 0);
    CUDA(cudaFree(other));
    EXPECT_EQ(*(volatile int *)total, 1);
}

static void exit_while_pending() {
    fibonacci<<<1, 2>>>(13, zeros<int>(1));
}

// Mistakes, for the tools

__global__ void race_between(int *number) {
    append<<<1, 1, 0, cudaStreamFireAndForget>>>(number, 1);
    append<<<1, 1, 0, cudaStreamFireAndForget>>>(number, 2);
}

__global__ void write_too_late(int *values) {
    reverse<<<1, 1>>>(values, values + 1);
    values[0] = 1;
}

__global__ void forget_barrier(int *values) {
    values[threadIdx.x] = 1;
    if (threadIdx.x == 0) reverse<<<1, 64>>>(values, values + 64);
}

__global__ void ignore(int *pointer) {
}

__global__ void pass_shared() {
    __shared__ int word;
    int *volatile hidden = &word;
    ignore<<<1, 1>>>(hidden);
}

__global__ void go_on() {
    go_on<<<1, 1, 0, cudaStreamTailLaunch>>>();
}

#define ONCE(name, launch)                     \
    Case {                                     \
#name, [] { launch; cudaDeviceSynchronize(); } \
    }

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {CASE(order),
                     CASE(streams),
                     CASE(arguments),
                     CASE(recursion),
                     CASE(crowd),
                     CASE(limit),
                     CASE(polling),
                     CASE(memory),
                     CASE(queries),
                     CASE(errors),
                     CASE(fault),
                     CASE(assertion),
                     CASE(printing),
                     CASE(texture),
                     CASE(free_while_pending),
                     CASE(exit_while_pending),
                     ONCE(siblings, (race_between<<<1, 1>>>(zeros<int>(1)))),
                     ONCE(too_late, (write_too_late<<<1, 1>>>(zeros<int>(2)))),
                     ONCE(no_barrier, (forget_barrier<<<1, 64>>>(zeros<int>(128)))),
                     ONCE(shared, (pass_shared<<<1, 1>>>())),
                     ONCE(endless, (go_on<<<1, 1>>>()))});
}
