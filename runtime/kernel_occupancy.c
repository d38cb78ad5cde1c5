// How many of a kernel's blocks fit on the device, and the sizes that follow from that.
#include "runtime/kernel.h"
#include "runtime/parts.h"

int gpgpu_kernel_blocks_per_sm(const struct gpgpu_device *device,
                               const struct gpgpu_kernel_attributes *kernel, uint32_t threads,
                               size_t dynamic_shared) {
    // As on a GPU, the kernel's own bound on its block does not count here.
    if (threads > device->max_threads_per_block || dynamic_shared > kernel->max_dynamic_shared) return 0;
    return (int)gpgpu_device_occupancy(device, threads, kernel->registers,
                                       kernel->static_shared + dynamic_shared);
}

enum gpgpu_status gpgpu_kernel_occupancy(struct gpgpu_context *context, uint64_t kernel, int block_size,
                                         size_t dynamic_shared, int *blocks) {
    if (block_size <= 0) return GPGPU_INVALID_VALUE;
    struct gpgpu_kernel_attributes attributes;
    enum gpgpu_status status = gpgpu_kernel_attributes(context, kernel, &attributes);
    if (!status)
        *blocks =
            gpgpu_kernel_blocks_per_sm(&context->device, &attributes, (uint32_t)block_size, dynamic_shared);
    return status;
}

enum gpgpu_status gpgpu_kernel_best_block_size(struct gpgpu_context *context, uint64_t kernel,
                                               size_t (*shared_for)(int block_size), size_t dynamic_shared,
                                               int limit, int *grid_size, int *block_size) {
    if (limit < 0) return GPGPU_INVALID_VALUE;
    struct gpgpu_kernel_attributes attributes;
    enum gpgpu_status status = gpgpu_kernel_attributes(context, kernel, &attributes);
    if (status) return status;
    int size = (int)attributes.max_threads_per_block, best_size = 0, best_blocks = 0;
    if (limit && limit < size) size = limit;
    for (; size > 0; size = (size - 1) / EMU_WARP_SIZE * EMU_WARP_SIZE) {
        size_t shared = shared_for ? shared_for(size) : dynamic_shared;
        int blocks = gpgpu_kernel_blocks_per_sm(&context->device, &attributes, (uint32_t)size, shared);
        if (blocks * size > best_blocks * best_size) {
            best_size = size;
            best_blocks = blocks;
        }
    }
    *grid_size = best_blocks * (int)context->device.sm_count;
    *block_size = best_size;
    return GPGPU_OK;
}

enum gpgpu_status gpgpu_kernel_available_shared(struct gpgpu_context *context, uint64_t kernel, int blocks,
                                                int block_size, size_t *dynamic_shared) {
    if (blocks <= 0 || block_size <= 0) return GPGPU_INVALID_VALUE;
    struct gpgpu_kernel_attributes attributes;
    enum gpgpu_status status = gpgpu_kernel_attributes(context, kernel, &attributes);
    if (status) return status;
    if (gpgpu_kernel_blocks_per_sm(&context->device, &attributes, (uint32_t)block_size, 0) < blocks)
        return GPGPU_INVALID_VALUE;
    size_t fits = 0, too_much = (size_t)attributes.max_dynamic_shared + 1;
    while (too_much - fits > 1) {
        size_t middle = (fits + too_much) / 2;
        if (gpgpu_kernel_blocks_per_sm(&context->device, &attributes, (uint32_t)block_size, middle) >= blocks)
            fits = middle;
        else
            too_much = middle;
    }
    *dynamic_shared = fits;
    return GPGPU_OK;
}
