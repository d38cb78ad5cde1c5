// The driver API's copies and fills.
#include "libcuda_shim/common/copy.h"

static enum abi_error read_side(const struct shim_call *call, const struct abi_driver_side_3d *given,
                                struct shim_side *side) {
    *side = (struct shim_side){given->type == ABI_MEMORY_HOST ? given->host : given->device, given->pitch,
                               given->height, given->position, given->type == ABI_MEMORY_DEVICE};
    if (given->type == ABI_MEMORY_ARRAY) return shim_refuse("%s with an array", call->name);
    bool valid = given->type >= ABI_MEMORY_HOST && given->type <= ABI_MEMORY_UNIFIED && given->level == 0;
    return valid ? ABI_SUCCESS : ABI_ERROR_INVALID_VALUE;
}

static enum abi_error copy_3d(const struct shim_call *call, const struct abi_driver_copy_3d *copy,
                              struct shim_order order) {
    if (!copy) return ABI_ERROR_INVALID_VALUE;
    struct shim_side to, from;
    enum abi_error error = read_side(call, &copy->destination, &to);
    if (!error) error = read_side(call, &copy->source, &from);
    return error ? error : shim_copy_box(call, to, from, copy->extent, order);
}

static struct abi_driver_side_3d widen(struct abi_driver_side_2d side) {
    return (struct abi_driver_side_3d){.position = {side.x, side.y, 0},
                                       .type = side.type,
                                       .host = side.host,
                                       .device = side.device,
                                       .pitch = side.pitch};
}

static enum abi_error copy_2d(const struct shim_call *call, const struct abi_driver_copy_2d *copy,
                              struct shim_order order) {
    if (!copy) return ABI_ERROR_INVALID_VALUE;
    struct abi_driver_copy_3d box = {
        widen(copy->source), widen(copy->destination), {copy->width, copy->height, 1}};
    return copy_3d(call, &box, order);
}

SHIM_STREAM_CALL(DRIVER, cuMemcpy, PTDS, (uint64_t to, uint64_t from, size_t size),
                 shim_copy(call, to, from, size, ABI_COPY_DEFAULT, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemcpyAsync, PTSZ, (uint64_t to, uint64_t from, size_t size, uint64_t stream),
                 shim_copy(call, to, from, size, ABI_COPY_DEFAULT, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemcpyHtoD_v2, PTDS, (uint64_t to, uint64_t from, size_t size),
                 shim_copy(call, to, from, size, ABI_COPY_HOST_TO_DEVICE, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemcpyHtoDAsync_v2, PTSZ,
                 (uint64_t to, uint64_t from, size_t size, uint64_t stream),
                 shim_copy(call, to, from, size, ABI_COPY_HOST_TO_DEVICE, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemcpyDtoH_v2, PTDS, (uint64_t to, uint64_t from, size_t size),
                 shim_copy(call, to, from, size, ABI_COPY_DEVICE_TO_HOST, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemcpyDtoHAsync_v2, PTSZ,
                 (uint64_t to, uint64_t from, size_t size, uint64_t stream),
                 shim_copy(call, to, from, size, ABI_COPY_DEVICE_TO_HOST, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemcpyDtoD_v2, PTDS, (uint64_t to, uint64_t from, size_t size),
                 shim_copy(call, to, from, size, ABI_COPY_DEVICE_TO_DEVICE, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemcpyDtoDAsync_v2, PTSZ,
                 (uint64_t to, uint64_t from, size_t size, uint64_t stream),
                 shim_copy(call, to, from, size, ABI_COPY_DEVICE_TO_DEVICE, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemcpy2DUnaligned_v2, PTDS, (const struct abi_driver_copy_2d *copy),
                 copy_2d(call, copy, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemcpy2D_v2, PTDS, (const struct abi_driver_copy_2d *copy),
                 copy_2d(call, copy, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemcpy2DAsync_v2, PTSZ, (const struct abi_driver_copy_2d *copy, uint64_t stream),
                 copy_2d(call, copy, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemcpy3D_v2, PTDS, (const struct abi_driver_copy_3d *copy),
                 copy_3d(call, copy, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemcpy3DAsync_v2, PTSZ, (const struct abi_driver_copy_3d *copy, uint64_t stream),
                 copy_3d(call, copy, SHIM_ASYNC(stream)));

SHIM_STREAM_CALL(DRIVER, cuMemsetD8_v2, PTDS, (uint64_t address, uint8_t value, size_t count),
                 shim_fill(call, address, value, sizeof value, count, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemsetD8Async, PTSZ,
                 (uint64_t address, uint8_t value, size_t count, uint64_t stream),
                 shim_fill(call, address, value, sizeof value, count, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemsetD16_v2, PTDS, (uint64_t address, uint16_t value, size_t count),
                 shim_fill(call, address, value, sizeof value, count, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemsetD16Async, PTSZ,
                 (uint64_t address, uint16_t value, size_t count, uint64_t stream),
                 shim_fill(call, address, value, sizeof value, count, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemsetD32_v2, PTDS, (uint64_t address, uint32_t value, size_t count),
                 shim_fill(call, address, value, sizeof value, count, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemsetD32Async, PTSZ,
                 (uint64_t address, uint32_t value, size_t count, uint64_t stream),
                 shim_fill(call, address, value, sizeof value, count, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemsetD2D8_v2, PTDS,
                 (uint64_t address, size_t pitch, uint8_t value, size_t count, size_t height),
                 shim_fill_rows(call, address, pitch, value, sizeof value, count, height, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemsetD2D8Async, PTSZ,
                 (uint64_t address, size_t pitch, uint8_t value, size_t count, size_t height,
                  uint64_t stream),
                 shim_fill_rows(call, address, pitch, value, sizeof value, count, height,
                                SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemsetD2D16_v2, PTDS,
                 (uint64_t address, size_t pitch, uint16_t value, size_t count, size_t height),
                 shim_fill_rows(call, address, pitch, value, sizeof value, count, height, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemsetD2D16Async, PTSZ,
                 (uint64_t address, size_t pitch, uint16_t value, size_t count, size_t height,
                  uint64_t stream),
                 shim_fill_rows(call, address, pitch, value, sizeof value, count, height,
                                SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemsetD2D32_v2, PTDS,
                 (uint64_t address, size_t pitch, uint32_t value, size_t count, size_t height),
                 shim_fill_rows(call, address, pitch, value, sizeof value, count, height, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemsetD2D32Async, PTSZ,
                 (uint64_t address, size_t pitch, uint32_t value, size_t count, size_t height,
                  uint64_t stream),
                 shim_fill_rows(call, address, pitch, value, sizeof value, count, height,
                                SHIM_ASYNC(stream)));
