// The calls that the scenes make, declared from NVIDIA's reference. The runtime API is CUDA 13's, and every
// handle and device address is a uint64_t.
#pragma once

#include "libcuda_shim/abi/graph.h"
#include "libcuda_shim/abi/image.h"

enum {
    OUT_OF_MEMORY = 2,
    NOT_READY = 600,

    NON_BLOCKING = 1,
    ATTACH_GLOBAL = 1,
    COPY_DEFAULT = 4,
    CAPTURE_RELAXED = 2,
    PINNED = 1,
    ON_DEVICE = 1,
    READ_AND_WRITE = 3,
    UNSIGNED_CHANNEL = 1,
    ARRAY_RESOURCE = 0,
    PAGE_OF_MAPPINGS = 2 << 20,
};

int cuCtxCreate_v2(uint64_t *context, unsigned flags, int device);
int cuCtxDestroy_v2(uint64_t context);
int cuModuleLoadData(uint64_t *module, const void *image);
int cuModuleUnload(uint64_t module);
int cuModuleGetFunction(uint64_t *function, uint64_t module, const char *name);
int cuModuleGetGlobal_v2(uint64_t *address, size_t *size, uint64_t module, const char *name);
int cuLinkCreate_v2(unsigned count, unsigned *keys, void **values, uint64_t *link);
int cuLinkAddData_v2(uint64_t link, int type, const void *data, size_t size, const char *name, unsigned count,
                     unsigned *keys, void **values);
int cuLinkComplete(uint64_t link, void **image, size_t *size);
int cuLinkDestroy(uint64_t link);
int cuLaunchKernel(uint64_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared, uint64_t stream, void **arguments,
                   void **extra);
int cuStreamCreate(uint64_t *stream, unsigned flags);
int cuMemAlloc_v2(uint64_t *address, size_t size);
int cuMemAddressReserve(uint64_t *address, size_t size, size_t alignment, uint64_t wanted, uint64_t flags);
int cuMemAddressFree(uint64_t address, size_t size);
int cuMemCreate(uint64_t *memory, size_t size, const struct abi_physical_properties *properties,
                uint64_t flags);
int cuMemRelease(uint64_t memory);
int cuMemMap(uint64_t address, size_t size, size_t offset, uint64_t memory, uint64_t flags);
int cuMemUnmap(uint64_t address, size_t size);
int cuMemSetAccess(uint64_t address, size_t size, const struct abi_access *accesses, size_t count);

int cudaGetDeviceCount(int *count);
int cudaSetDevice(int device);
int cudaDeviceReset(void);
int cudaMemGetInfo(size_t *unused, size_t *total);
int cudaMalloc(uint64_t *address, size_t size);
int cudaMallocManaged(uint64_t *address, size_t size, unsigned flags);
int cudaMallocHost(uint64_t *address, size_t size);
int cudaFree(uint64_t address);
int cudaFreeHost(uint64_t address);
int cudaHostRegister(void *memory, size_t size, unsigned flags);
int cudaHostUnregister(void *memory);
int cudaMemcpyAsync(uint64_t to, uint64_t from, size_t size, int kind, uint64_t stream);
int cudaMemcpyPeerAsync(uint64_t to, int to_device, uint64_t from, int from_device, size_t size,
                        uint64_t stream);
int cudaMemsetAsync(uint64_t address, int value, size_t size, uint64_t stream);
int cudaMemPoolCreate(uint64_t *pool, const struct abi_pool_properties *properties);
int cudaMemPoolDestroy(uint64_t pool);
int cudaMemPoolTrimTo(uint64_t pool, size_t kept);
int cudaMallocAsync(uint64_t *address, size_t size, uint64_t stream);
int cudaMallocFromPoolAsync(uint64_t *address, size_t size, uint64_t pool, uint64_t stream);
int cudaFreeAsync(uint64_t address, uint64_t stream);
int cudaStreamCreateWithFlags(uint64_t *stream, unsigned flags);
int cudaStreamDestroy(uint64_t stream);
int cudaStreamSynchronize(uint64_t stream);
int cudaStreamQuery(uint64_t stream);
int cudaStreamWaitEvent(uint64_t stream, uint64_t event, unsigned flags);
int cudaLaunchHostFunc(uint64_t stream, void (*function)(void *), void *data);
int cudaEventCreate(uint64_t *event);
int cudaEventDestroy(uint64_t event);
int cudaEventRecord(uint64_t event, uint64_t stream);
int cudaEventQuery(uint64_t event);
int cudaEventSynchronize(uint64_t event);
int cudaLibraryLoadData(uint64_t *library, const void *image, unsigned *jit_keys, void **jit_values,
                        unsigned jit_count, unsigned *keys, void **values, unsigned count);
int cudaLibraryGetKernel(uint64_t *kernel, uint64_t library, const char *name);
int cudaLibraryUnload(uint64_t library);
int cudaLaunchKernel(uint64_t kernel, struct abi_dim3 grid, struct abi_dim3 block, void **arguments,
                     size_t shared, uint64_t stream);
int cudaMallocArray(uint64_t *array, const struct abi_channel_format *format, size_t width, size_t height,
                    unsigned flags);
int cudaFreeArray(uint64_t array);
int cudaMemcpy2DToArrayAsync(uint64_t array, size_t x, size_t y, const void *from, size_t pitch, size_t width,
                             size_t height, int kind, uint64_t stream);
int cudaCreateTextureObject(uint64_t *texture, const void *resource,
                            const struct abi_cudart_sampling *sampling, const void *view);
int cudaDestroyTextureObject(uint64_t texture);
int cudaStreamBeginCapture(uint64_t stream, int mode);
int cudaStreamEndCapture(uint64_t stream, uint64_t *graph);
int cudaGraphCreate(uint64_t *graph, unsigned flags);
int cudaGraphClone(uint64_t *clone, uint64_t graph);
int cudaGraphDestroy(uint64_t graph);
int cudaGraphAddKernelNode(uint64_t *node, uint64_t graph, const uint64_t *earlier, size_t count,
                           const struct abi_kernel_node *kernel);
int cudaGraphAddHostNode(uint64_t *node, uint64_t graph, const uint64_t *earlier, size_t count,
                         const struct abi_host_node *host);
int cudaGraphAddChildGraphNode(uint64_t *node, uint64_t graph, const uint64_t *earlier, size_t count,
                               uint64_t child);
int cudaGraphDebugDotPrint(uint64_t graph, const char *path, unsigned flags);
int cudaGraphInstantiate(uint64_t *executable, uint64_t graph, uint64_t flags);
int cudaGraphExecUpdate(uint64_t executable, uint64_t graph, struct abi_update_result *result);
int cudaGraphExecDestroy(uint64_t executable);
int cudaGraphLaunch(uint64_t executable, uint64_t stream);
