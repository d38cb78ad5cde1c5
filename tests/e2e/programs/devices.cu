// nvcc: -lineinfo -lcuda
// Several devices: what each has to itself, what they share, and peer access.
// options: --devices 3 --memory 64M
// case: identity
// case: own_memory
// case: own_variables
// case: own_default_streams
// case: foreign_handles
// stderr: the kernel is on device 0, but the stream is on device 1
// case: peers
// case: peer_copy_order
// case: resets_at_once
// case: pointer_queries
// case: no_peer_access
// stderr: on device 1, which other devices reach only with peer access
// case: driver_contexts
// case: reordered
// case: cut_short
// case: hidden
// stderr: CUDA_VISIBLE_DEVICES='-1' hides every device
// case: repeated
// stderr: lists a device twice
#include "tests/e2e/expect.h"

#include <cuda.h>
#include <thread>

__device__ int own = 5;
__constant__ int factor = 2;
__managed__ int common = 7;

__global__ void bump() {
    own *= factor;
    common++;
}

__global__ void copy_word(int *to, const int *from) {
    *to = *from;
}

__global__ void wait_for(volatile int *flag) {
    while (!*flag)
        continue;
}

int current() {
    int device;
    CUDA(cudaGetDevice(&device));
    return device;
}

cudaDeviceProp properties(int device) {
    cudaDeviceProp found;
    CUDA(cudaGetDeviceProperties(&found, device));
    return found;
}

int *word_on(int device, int value) {
    CUDA(cudaSetDevice(device));
    return upload(std::vector<int>{value});
}

int own_on(int device) {
    int value;
    CUDA(cudaSetDevice(device));
    CUDA(cudaMemcpyFromSymbol(&value, own, sizeof value));
    return value;
}

void expect_buses(const std::vector<int> &buses) {
    int count;
    CUDA(cudaGetDeviceCount(&count));
    EXPECT_EQ(count, buses.size());
    for (int device = 0; device < count; device++) {
        char id[32];
        int found;
        EXPECT_EQ(properties(device).pciBusID, buses[device]);
        CUDA(cudaDeviceGetPCIBusId(id, sizeof id, device));
        CUDA(cudaDeviceGetByPCIBusId(&found, id));
        EXPECT_EQ(found, device);
        EXPECT_EQ(cudaDeviceGetPCIBusId(id, 5, device), cudaErrorInvalidValue);
        EXPECT(!strcmp(id, "0000"));
    }
    EXPECT_EQ(cudaSetDevice(count), cudaErrorInvalidDevice);
}

void identity() {
    expect_buses({0, 1, 2});
    cudaDeviceProp first = properties(0), second = properties(1);
    EXPECT(memcmp(&first.uuid, &second.uuid, sizeof first.uuid) != 0);
    CUDA(cudaSetDevice(2));
    std::thread([] { EXPECT_EQ(current(), 0); }).join();
    std::thread([] {
        int wanted = 1;
        CUDA(cudaSetValidDevices(&wanted, 1));
        CUDA(cudaFree(nullptr));
        EXPECT_EQ(current(), 1);
    }).join();
    EXPECT_EQ(current(), 2);
}

void own_memory() {
    const size_t size = 64 << 20;
    void *blocks[3], *more;
    for (int device = 0; device < 3; device++) {
        size_t available, total;
        cudaPointerAttributes attributes;
        CUDA(cudaSetDevice(device));
        CUDA(cudaMalloc(&blocks[device], size / 4 * 3));
        EXPECT_EQ(cudaMalloc(&more, size / 2), cudaErrorMemoryAllocation);
        CUDA(cudaMemGetInfo(&available, &total));
        EXPECT(total == size && properties(device).totalGlobalMem == size);
        EXPECT(available <= size / 4 && available > size / 8);
        CUDA(cudaPointerGetAttributes(&attributes, blocks[device]));
        EXPECT_EQ(attributes.device, device);
        CUDA(cudaHostRegister(blocks, sizeof blocks, 0));
        CUDA(cudaPointerGetAttributes(&attributes, blocks));
        EXPECT_EQ(attributes.device, device);
        CUDA(cudaHostUnregister(blocks));
    }
    CUDA(cudaFree(blocks[0]));
    CUDA(cudaSetDevice(0));
    CUDA(cudaMalloc(&more, size / 2));
}

void own_variables() {
    int three = 3;
    CUDA(cudaSetDevice(1));
    CUDA(cudaMemcpyToSymbol(factor, &three, sizeof three));
    for (int device : {1, 0, 1}) {
        CUDA(cudaSetDevice(device));
        bump<<<1, 1>>>();
        SYNC();
    }
    EXPECT(own_on(0) == 10 && own_on(2) == 5 && own_on(1) == 45);
    EXPECT_EQ(common, 10);
    CUDA(cudaDeviceReset());
    EXPECT(own_on(1) == 5 && own_on(0) == 10);
    CUDA(cudaDeviceReset());
    EXPECT(own_on(0) == 5 && common == 10);
}

// A kernel that holds device 0's default stream is released through device 1's.
void own_default_streams() {
    int *flag, *one = word_on(1, 1);
    CUDA(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    cudaEvent_t released;
    CUDA(cudaSetDevice(0));
    CUDA(cudaEventCreate(&released));
    wait_for<<<1, 1>>>(flag);
    CUDA(cudaEventRecord(released));
    CUDA(cudaSetDevice(1));
    SYNC();
    EXPECT_EQ(cudaEventQuery(released), cudaErrorNotReady);
    copy_word<<<1, 1>>>(flag, one);
    CUDA(cudaStreamWaitEvent(0, released));
    SYNC();
    CUDA(cudaEventQuery(released));
}

void foreign_handles() {
    cudaStream_t stream;
    cudaEvent_t far, near;
    int device;
    float elapsed;
    CUDA(cudaSetDevice(1));
    CUDA(cudaStreamCreate(&stream));
    CUDA(cudaEventCreate(&far));
    CUDA(cudaSetDevice(0));
    CUDA(cudaEventCreate(&near));
    CUDA(cudaStreamGetDevice(stream, &device));
    EXPECT_EQ(device, 1);
    bump<<<1, 1, 0, stream>>>();
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidResourceHandle);
    EXPECT_EQ(cudaEventRecord(near, stream), cudaErrorInvalidResourceHandle);
    CUDA(cudaEventRecord(far, stream));
    CUDA(cudaEventRecord(near));
    CUDA(cudaEventSynchronize(far));
    EXPECT_EQ(cudaEventElapsedTime(&elapsed, near, far), cudaErrorInvalidResourceHandle);
}

void peers() {
    int *far = word_on(1, 11), *third = word_on(2, 0), *near = word_on(0, 0), answer;
    CUDA(cudaDeviceCanAccessPeer(&answer, 0, 1));
    EXPECT_EQ(answer, 1);
    CUDA(cudaDeviceGetP2PAttribute(&answer, cudaDevP2PAttrNativeAtomicSupported, 2, 1));
    EXPECT_EQ(answer, 1);
    CUDA(cudaDeviceEnablePeerAccess(1, 0));
    copy_word<<<1, 1>>>(near, far);
    SYNC();
    // Copies need no peer access.
    CUDA(cudaMemcpyPeer(third, 2, near, 0, sizeof *near));
    EXPECT_EACH(third, 1, 11);
    EXPECT_EQ(cudaDeviceEnablePeerAccess(1, 0), cudaErrorPeerAccessAlreadyEnabled);
    EXPECT_EQ(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessUnsupported);
    EXPECT_EQ(cudaDeviceDisablePeerAccess(2), cudaErrorPeerAccessNotEnabled);
    CUDA(cudaDeviceDisablePeerAccess(1));
}

// The copy follows a kernel on the source's device, and a kernel on the destination's follows the copy.
void peer_copy_order() {
    int *flag, *source = word_on(1, 1), *fresh = word_on(1, 2), *copy = word_on(2, 0), *seen = word_on(2, 0);
    cudaStream_t reader;
    CUDA(cudaStreamCreateWithFlags(&reader, cudaStreamNonBlocking));
    CUDA(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    CUDA(cudaSetDevice(1));
    wait_for<<<1, 1>>>(flag);
    copy_word<<<1, 1>>>(source, fresh);
    CUDA(cudaSetDevice(0));
    CUDA(cudaMemcpyPeer(copy, 2, source, 1, sizeof *copy));
    CUDA(cudaSetDevice(2));
    copy_word<<<1, 1, 0, reader>>>(seen, copy);
    EXPECT_EQ(cudaStreamQuery(reader), cudaErrorNotReady);
    *flag = 1;
    CUDA(cudaStreamSynchronize(reader));
    EXPECT_EACH(seen, 1, 2);
}

// One device's reset, even as the last in use, takes nothing from a thread that is starting on another.
void resets_at_once() {
    std::vector<std::thread> threads;
    for (int device = 0; device < 3; device++)
        threads.emplace_back([device] {
            for (int round = 0; round < 200; round++) {
                int *from = word_on(device, round), *to = zeros<int>(1);
                copy_word<<<1, 1>>>(to, from);
                EXPECT_EACH(to, 1, round);
                CUDA(cudaDeviceReset());
            }
        });
    for (std::thread &thread : threads)
        thread.join();
}

// An address has a device pointer only where the current device can use it.
void pointer_queries() {
    int *far = word_on(1, 0);
    CUDA(cudaSetDevice(0));
    for (bool is_peer : {false, true}) {
        cudaPointerAttributes attributes;
        CUdeviceptr pointer;
        unsigned access;
        if (is_peer) CUDA(cudaDeviceEnablePeerAccess(1, 0));
        CUDA(cudaPointerGetAttributes(&attributes, far));
        EXPECT(attributes.type == cudaMemoryTypeDevice && attributes.device == 1);
        EXPECT(attributes.devicePointer == (is_peer ? far : nullptr));
        EXPECT_EQ(cuPointerGetAttribute(&pointer, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, (CUdeviceptr)far),
                  is_peer ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
        CUDA(cuPointerGetAttribute(&access, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, (CUdeviceptr)far));
        EXPECT_EQ(access, is_peer ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE : 0);
    }
}

// Access goes one way.
void no_peer_access() {
    int *near = word_on(0, 0), *far = word_on(1, 11);
    CUDA(cudaDeviceEnablePeerAccess(0, 0));
    CUDA(cudaSetDevice(0));
    copy_word<<<1, 1>>>(near, far);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

void driver_contexts() {
    CUcontext first, second;
    CUdevice device;
    int *far, *near;
    CUDA(cuInit(0));
    CUDA(cuCtxCreate(&first, nullptr, 0, 2));
    EXPECT_EQ(current(), 2);
    far = upload(std::vector<int>{4});
    CUDA(cuDevicePrimaryCtxRetain(&second, 1));
    CUDA(cuCtxPushCurrent(second));
    CUDA(cuCtxGetDevice(&device));
    EXPECT_EQ(device, 1);
    CUDA(cuCtxEnablePeerAccess(first, 0));
    near = zeros<int>(1);
    copy_word<<<1, 1>>>(near, far);
    EXPECT_EACH(near, 1, 4);
    CUDA(cuCtxDestroy(first));
    EXPECT_EQ(cudaDeviceDisablePeerAccess(2), cudaErrorPeerAccessNotEnabled);
}

// Python programs often set the variable after the module is registered, and before the first call.
void reordered() {
    setenv("CUDA_VISIBLE_DEVICES", "2,0", 1);
    expect_buses({2, 0});
}

void cut_short() {
    setenv("CUDA_VISIBLE_DEVICES", "1,7,0", 1);
    expect_buses({1});
}

void hidden() {
    int count;
    setenv("CUDA_VISIBLE_DEVICES", "-1", 1);
    EXPECT_EQ(cudaGetDeviceCount(&count), cudaErrorNoDevice);
    EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE);
    EXPECT_EQ(cudaGetLastError(), cudaErrorNoDevice);
    EXPECT_EQ(cudaGetLastError(), cudaErrorNoDevice);
}

void repeated() {
    int count;
    setenv("CUDA_VISIBLE_DEVICES", "0,0", 1);
    EXPECT_EQ(cudaGetDeviceCount(&count), cudaErrorInvalidDevice);
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {CASE(identity), CASE(own_memory), CASE(own_variables), CASE(own_default_streams),
                     CASE(foreign_handles), CASE(peers), CASE(peer_copy_order), CASE(resets_at_once),
                     CASE(pointer_queries), CASE(no_peer_access), CASE(driver_contexts), CASE(reordered),
                     CASE(cut_short), CASE(hidden), CASE(repeated)});
}
