// The driver API's copies and fills.
#include "libcuda_shim/common/array.h"
#include "libcuda_shim/common/batch.h"
#include "libcuda_shim/common/context.h"

static enum abi_error read_side(const struct shim_call *call, const struct abi_driver_side_3d *given,
                                struct abi_extent extent, struct shim_side *side) {
    *side = (struct shim_side){given->type == ABI_MEMORY_HOST ? given->host : given->device, given->pitch,
                               given->height, given->position, given->type == ABI_MEMORY_DEVICE};
    if (given->type < ABI_MEMORY_HOST || given->type > ABI_MEMORY_UNIFIED || given->level)
        return ABI_ERROR_INVALID_VALUE;
    return given->type == ABI_MEMORY_ARRAY ? shim_array_box(call, given->array, given->position, extent, side)
                                           : ABI_SUCCESS;
}

enum abi_error shim_driver_copy_3d(const struct shim_call *call, const struct abi_driver_copy_3d *copy,
                                   struct shim_order order) {
    if (!copy) return ABI_ERROR_INVALID_VALUE;
    struct shim_side to, from;
    enum abi_error error = read_side(call, &copy->destination, copy->extent, &to);
    if (!error) error = read_side(call, &copy->source, copy->extent, &from);
    return error ? error : shim_copy_box(call, to, from, copy->extent, order);
}

static struct abi_driver_side_3d widen(struct abi_driver_side_2d side) {
    return (struct abi_driver_side_3d){.position = {side.x, side.y, 0},
                                       .type = side.type,
                                       .host = side.host,
                                       .device = side.device,
                                       .array = side.array,
                                       .pitch = side.pitch};
}

static enum abi_error copy_2d(const struct shim_call *call, const struct abi_driver_copy_2d *copy,
                              struct shim_order order) {
    if (!copy) return ABI_ERROR_INVALID_VALUE;
    struct abi_driver_copy_3d box = {
        widen(copy->source), widen(copy->destination), {copy->width, copy->height, 1}};
    return shim_driver_copy_3d(call, &box, order);
}

static enum abi_error check_contexts(uint64_t first, uint64_t second) {
    struct shim_context *context;
    enum abi_error error = shim_context_find(first, &context);
    return error ? error : shim_context_find(second, &context);
}

static enum abi_error copy_peer(const struct shim_call *call, uint64_t to, uint64_t to_context, uint64_t from,
                                uint64_t from_context, size_t size, struct shim_order order) {
    enum abi_error error = check_contexts(to_context, from_context);
    if (!error) error = shim_stream_check_uncaptured(call, order.stream);
    return error ? error : shim_copy(call, to, from, size, ABI_COPY_DEVICE_TO_DEVICE, order);
}

static enum abi_error copy_peer_3d(const struct shim_call *call, const struct abi_driver_copy_3d *copy,
                                   struct shim_order order) {
    if (!copy) return ABI_ERROR_INVALID_VALUE;
    enum abi_error error = check_contexts(copy->destination.reserved, copy->source.reserved);
    return error ? error : shim_driver_copy_3d(call, copy, order);
}

static enum abi_error to_array(const struct shim_call *call, uint64_t array, size_t offset, uint64_t from,
                               size_t size, unsigned kind, struct shim_order order) {
    uint64_t to;
    enum abi_error error = shim_array_run(call, array, offset, 0, size, &to);
    return error ? error : shim_copy(call, to, from, size, kind, order);
}

static enum abi_error from_array(const struct shim_call *call, uint64_t to, uint64_t array, size_t offset,
                                 size_t size, unsigned kind, struct shim_order order) {
    uint64_t from;
    enum abi_error error = shim_array_run(call, array, offset, 0, size, &from);
    return error ? error : shim_copy(call, to, from, size, kind, order);
}

static enum abi_error between_arrays(const struct shim_call *call, uint64_t destination, size_t to_offset,
                                     uint64_t source, size_t from_offset, size_t size) {
    uint64_t to;
    enum abi_error error = shim_array_run(call, destination, to_offset, 0, size, &to);
    return error ? error
                 : from_array(call, to, source, from_offset, size, ABI_COPY_DEVICE_TO_DEVICE, SHIM_BLOCKING);
}

SHIM_STREAM_CALL(DRIVER, cuMemcpy, PTDS, (uint64_t to, uint64_t from, size_t size),
                 shim_copy(call, to, from, size, ABI_COPY_DEFAULT, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemcpyAsync, (uint64_t to, uint64_t from, size_t size, uint64_t stream),
                    shim_copy(call, to, from, size, ABI_COPY_DEFAULT, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemcpyHtoD_v2, PTDS, (uint64_t to, uint64_t from, size_t size),
                 shim_copy(call, to, from, size, ABI_COPY_HOST_TO_DEVICE, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemcpyHtoDAsync_v2, (uint64_t to, uint64_t from, size_t size, uint64_t stream),
                    shim_copy(call, to, from, size, ABI_COPY_HOST_TO_DEVICE, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemcpyDtoH_v2, PTDS, (uint64_t to, uint64_t from, size_t size),
                 shim_copy(call, to, from, size, ABI_COPY_DEVICE_TO_HOST, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemcpyDtoHAsync_v2, (uint64_t to, uint64_t from, size_t size, uint64_t stream),
                    shim_copy(call, to, from, size, ABI_COPY_DEVICE_TO_HOST, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemcpyDtoD_v2, PTDS, (uint64_t to, uint64_t from, size_t size),
                 shim_copy(call, to, from, size, ABI_COPY_DEVICE_TO_DEVICE, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemcpyDtoDAsync_v2, (uint64_t to, uint64_t from, size_t size, uint64_t stream),
                    shim_copy(call, to, from, size, ABI_COPY_DEVICE_TO_DEVICE, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemcpy2DUnaligned_v2, PTDS, (const struct abi_driver_copy_2d *copy),
                 copy_2d(call, copy, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemcpy2D_v2, PTDS, (const struct abi_driver_copy_2d *copy),
                 copy_2d(call, copy, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemcpy2DAsync_v2, (const struct abi_driver_copy_2d *copy, uint64_t stream),
                    copy_2d(call, copy, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemcpy3D_v2, PTDS, (const struct abi_driver_copy_3d *copy),
                 shim_driver_copy_3d(call, copy, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemcpy3DAsync_v2, (const struct abi_driver_copy_3d *copy, uint64_t stream),
                    shim_driver_copy_3d(call, copy, SHIM_ASYNC(stream)));

SHIM_STREAM_CALL(DRIVER, cuMemcpyPeer, PTDS,
                 (uint64_t to, uint64_t to_context, uint64_t from, uint64_t from_context, size_t size),
                 copy_peer(call, to, to_context, from, from_context, size, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemcpyPeerAsync,
                    (uint64_t to, uint64_t to_context, uint64_t from, uint64_t from_context, size_t size,
                     uint64_t stream),
                    copy_peer(call, to, to_context, from, from_context, size, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemcpy3DPeer, PTDS, (const struct abi_driver_copy_3d *copy),
                 copy_peer_3d(call, copy, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemcpy3DPeerAsync, (const struct abi_driver_copy_3d *copy, uint64_t stream),
                    copy_peer_3d(call, copy, SHIM_ASYNC(stream)));

// CUDA 13 dropped the index of the copy that failed.
SHIM_CALL_IN_STREAM(cuMemcpyBatchAsync,
                    (const uint64_t *to, const uint64_t *from, const size_t *sizes, size_t count,
                     const struct abi_copy_attributes *attributes, const size_t *starts,
                     size_t attribute_count, size_t *failed, uint64_t stream),
                    shim_copy_batch(call,
                                    (struct shim_copy_batch){
                                        to, from, sizes, count, attributes, {starts, attribute_count}},
                                    failed, stream));
SHIM_CALL_IN_STREAM(cuMemcpyBatchAsync_v2,
                    (const uint64_t *to, const uint64_t *from, const size_t *sizes, size_t count,
                     const struct abi_copy_attributes *attributes, const size_t *starts,
                     size_t attribute_count, uint64_t stream),
                    shim_copy_batch(call,
                                    (struct shim_copy_batch){
                                        to, from, sizes, count, attributes, {starts, attribute_count}},
                                    NULL, stream));
SHIM_CALL_IN_STREAM(cuMemcpy3DBatchAsync,
                    (size_t count, const struct abi_batched_box *boxes, size_t *failed, uint64_t flags,
                     uint64_t stream),
                    shim_copy_boxes(call, boxes, count, failed, flags, stream));
SHIM_CALL_IN_STREAM(cuMemcpy3DBatchAsync_v2,
                    (size_t count, const struct abi_batched_box *boxes, uint64_t flags, uint64_t stream),
                    shim_copy_boxes(call, boxes, count, NULL, flags, stream));

SHIM_STREAM_CALL(DRIVER, cuMemcpyHtoA_v2, PTDS, (uint64_t to, size_t offset, uint64_t from, size_t size),
                 to_array(call, to, offset, from, size, ABI_COPY_HOST_TO_DEVICE, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemcpyHtoAAsync_v2,
                    (uint64_t to, size_t offset, uint64_t from, size_t size, uint64_t stream),
                    to_array(call, to, offset, from, size, ABI_COPY_HOST_TO_DEVICE, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemcpyDtoA_v2, PTDS, (uint64_t to, size_t offset, uint64_t from, size_t size),
                 to_array(call, to, offset, from, size, ABI_COPY_DEVICE_TO_DEVICE, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemcpyAtoH_v2, PTDS, (uint64_t to, uint64_t from, size_t offset, size_t size),
                 from_array(call, to, from, offset, size, ABI_COPY_DEVICE_TO_HOST, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemcpyAtoHAsync_v2,
                    (uint64_t to, uint64_t from, size_t offset, size_t size, uint64_t stream),
                    from_array(call, to, from, offset, size, ABI_COPY_DEVICE_TO_HOST, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemcpyAtoD_v2, PTDS, (uint64_t to, uint64_t from, size_t offset, size_t size),
                 from_array(call, to, from, offset, size, ABI_COPY_DEVICE_TO_DEVICE, SHIM_BLOCKING));
SHIM_STREAM_CALL(DRIVER, cuMemcpyAtoA_v2, PTDS,
                 (uint64_t to, size_t to_offset, uint64_t from, size_t from_offset, size_t size),
                 between_arrays(call, to, to_offset, from, from_offset, size));

SHIM_STREAM_CALL(DRIVER, cuMemsetD8_v2, PTDS, (uint64_t address, uint8_t value, size_t count),
                 shim_fill(call, address, value, sizeof value, count, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemsetD8Async, (uint64_t address, uint8_t value, size_t count, uint64_t stream),
                    shim_fill(call, address, value, sizeof value, count, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemsetD16_v2, PTDS, (uint64_t address, uint16_t value, size_t count),
                 shim_fill(call, address, value, sizeof value, count, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemsetD16Async, (uint64_t address, uint16_t value, size_t count, uint64_t stream),
                    shim_fill(call, address, value, sizeof value, count, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemsetD32_v2, PTDS, (uint64_t address, uint32_t value, size_t count),
                 shim_fill(call, address, value, sizeof value, count, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemsetD32Async, (uint64_t address, uint32_t value, size_t count, uint64_t stream),
                    shim_fill(call, address, value, sizeof value, count, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemsetD2D8_v2, PTDS,
                 (uint64_t address, size_t pitch, uint8_t value, size_t count, size_t height),
                 shim_fill_rows(call, address, pitch, value, sizeof value, count, height, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemsetD2D8Async,
                    (uint64_t address, size_t pitch, uint8_t value, size_t count, size_t height,
                     uint64_t stream),
                    shim_fill_rows(call, address, pitch, value, sizeof value, count, height,
                                   SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemsetD2D16_v2, PTDS,
                 (uint64_t address, size_t pitch, uint16_t value, size_t count, size_t height),
                 shim_fill_rows(call, address, pitch, value, sizeof value, count, height, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemsetD2D16Async,
                    (uint64_t address, size_t pitch, uint16_t value, size_t count, size_t height,
                     uint64_t stream),
                    shim_fill_rows(call, address, pitch, value, sizeof value, count, height,
                                   SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(DRIVER, cuMemsetD2D32_v2, PTDS,
                 (uint64_t address, size_t pitch, uint32_t value, size_t count, size_t height),
                 shim_fill_rows(call, address, pitch, value, sizeof value, count, height, SHIM_BLOCKING));
SHIM_CALL_IN_STREAM(cuMemsetD2D32Async,
                    (uint64_t address, size_t pitch, uint32_t value, size_t count, size_t height,
                     uint64_t stream),
                    shim_fill_rows(call, address, pitch, value, sizeof value, count, height,
                                   SHIM_ASYNC(stream)));
