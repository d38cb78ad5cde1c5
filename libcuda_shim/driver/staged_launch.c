// The driver API's first way to launch: a function is given its block and parameters in calls of their own.
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/function.h"

#include <string.h>

static enum abi_error set_block(const struct shim_call *call, uint64_t function, int x, int y, int z) {
    struct gpgpu_staged_launch staged;
    enum gpgpu_status status = gpgpu_kernel_staged(call->gpu, function, &staged);
    if (status) return shim_error(status);
    int64_t most = gpgpu_context_device(call->gpu)->max_threads_per_block;
    if (x <= 0 || y <= 0 || z <= 0 || (int64_t)x * y > most / z) return ABI_ERROR_INVALID_VALUE;
    staged.block = (struct emu_dim3){(uint32_t)x, (uint32_t)y, (uint32_t)z};
    return shim_error(gpgpu_kernel_stage(call->gpu, function, &staged));
}

static enum abi_error set_shared(const struct shim_call *call, uint64_t function, unsigned bytes) {
    if (bytes > gpgpu_context_device(call->gpu)->shared_per_block_opt_in) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_staged_launch staged;
    enum gpgpu_status status = gpgpu_kernel_staged(call->gpu, function, &staged);
    staged.dynamic_shared = bytes;
    return shim_error(status ? status : gpgpu_kernel_stage(call->gpu, function, &staged));
}

static enum abi_error set_size(const struct shim_call *call, uint64_t function, unsigned bytes) {
    if (bytes > GPGPU_STAGED_BYTES) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_staged_launch staged;
    enum gpgpu_status status = gpgpu_kernel_staged(call->gpu, function, &staged);
    staged.size = bytes;
    return shim_error(status ? status : gpgpu_kernel_stage(call->gpu, function, &staged));
}

static enum abi_error set_parameter(const struct shim_call *call, uint64_t function, int offset,
                                    const void *value, size_t size) {
    if (offset < 0 || !value || (size_t)offset + size > GPGPU_STAGED_BYTES) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_staged_launch staged;
    enum gpgpu_status status = gpgpu_kernel_staged(call->gpu, function, &staged);
    memcpy(staged.parameters + offset, value, size);
    return shim_error(status ? status : gpgpu_kernel_stage(call->gpu, function, &staged));
}

static enum abi_error launch(const struct shim_call *call, uint64_t function, int width, int height,
                             uint64_t stream) {
    struct gpgpu_staged_launch staged;
    enum gpgpu_status status = gpgpu_kernel_staged(call->gpu, function, &staged);
    if (status) return shim_error(status);
    size_t size = staged.size;
    void *extra[] = {(void *)ABI_EXTRA_BUFFER, staged.parameters, (void *)ABI_EXTRA_BUFFER_SIZE, &size,
                     (void *)ABI_EXTRA_END};
    return shim_launch(call, &(struct shim_launch){.function = function,
                                                   .stream = stream,
                                                   .grid = {(unsigned)width, (unsigned)height, 1},
                                                   .block = {staged.block.x, staged.block.y, staged.block.z},
                                                   .dynamic_shared = staged.dynamic_shared,
                                                   .extra = extra});
}

SHIM_CALL(DRIVER, cuFuncSetBlockShape, CONTEXT, (uint64_t function, int x, int y, int z),
          set_block(call, function, x, y, z));
SHIM_CALL(DRIVER, cuFuncSetSharedSize, CONTEXT, (uint64_t function, unsigned bytes),
          set_shared(call, function, bytes));
SHIM_CALL(DRIVER, cuParamSetSize, CONTEXT, (uint64_t function, unsigned bytes),
          set_size(call, function, bytes));
SHIM_CALL(DRIVER, cuParamSeti, CONTEXT, (uint64_t function, int offset, unsigned value),
          set_parameter(call, function, offset, &value, sizeof value));
SHIM_CALL(DRIVER, cuParamSetf, CONTEXT, (uint64_t function, int offset, float value),
          set_parameter(call, function, offset, &value, sizeof value));
SHIM_CALL(DRIVER, cuParamSetv, CONTEXT, (uint64_t function, int offset, const void *value, unsigned size),
          set_parameter(call, function, offset, value, size));
SHIM_CALL(DRIVER, cuLaunch, CONTEXT, (uint64_t function), launch(call, function, 1, 1, 0));
SHIM_CALL(DRIVER, cuLaunchGrid, CONTEXT, (uint64_t function, int width, int height),
          launch(call, function, width, height, 0));
SHIM_CALL_IN(stream, DRIVER, cuLaunchGridAsync, PLAIN,
             (uint64_t function, int width, int height, uint64_t stream),
             launch(call, function, width, height, stream));
