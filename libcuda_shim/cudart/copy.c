// The runtime API's fills, and the copies that cannot involve an array.
#include "libcuda_shim/common/copy.h"
#include "libcuda_shim/common/batch.h"
#include "libcuda_shim/common/device.h"
#include "libcuda_shim/common/registry.h"
#include "runtime/copy.h"

static enum abi_error copy_2d(const struct shim_call *call, uint64_t destination, size_t destination_pitch,
                              uint64_t source, size_t source_pitch, size_t width, size_t height,
                              unsigned kind, struct shim_order order) {
    struct shim_side to = {.address = destination, .pitch = destination_pitch};
    struct shim_side from = {.address = source, .pitch = source_pitch};
    enum abi_error error = shim_copy_direct(kind, &to, &from);
    return error ? error : shim_copy_box(call, to, from, (struct abi_extent){width, height, 1}, order);
}

static enum abi_error copy_peer(const struct shim_call *call, uint64_t destination, int destination_device,
                                uint64_t source, int source_device, size_t size, struct shim_order order) {
    if (!shim_is_device(destination_device) || !shim_is_device(source_device))
        return ABI_ERROR_INVALID_DEVICE;
    enum abi_error error = shim_stream_check_uncaptured(call, order.stream);
    return error ? error : shim_copy(call, destination, source, size, ABI_COPY_DEVICE_TO_DEVICE, order);
}

static enum abi_error copy_peer_3d(const struct shim_call *call, const struct abi_cudart_peer_copy *copy,
                                   struct shim_order order) {
    if (!copy) return ABI_ERROR_INVALID_VALUE;
    if (!shim_is_device(copy->destination_device) || !shim_is_device(copy->source_device))
        return ABI_ERROR_INVALID_DEVICE;
    struct abi_cudart_copy_3d box = {copy->source, copy->destination, copy->extent,
                                     ABI_COPY_DEVICE_TO_DEVICE};
    return shim_cudart_copy_3d(call, &box, order);
}

static enum abi_error find_in_symbol(const struct shim_call *call, uint64_t symbol, size_t offset,
                                     size_t size, bool is_written, uint64_t *address) {
    uint64_t symbol_size;
    enum abi_error error = shim_registry_variable(call, symbol, address, &symbol_size);
    if (error) return error;
    *address += offset;
    if (shim_fits(offset, size, symbol_size)) return ABI_SUCCESS;
    if (size)
        gpgpu_copy_notice_overrun(call->gpu, *address, size, offset < symbol_size ? symbol_size - offset : 0,
                                  is_written);
    return ABI_ERROR_INVALID_VALUE;
}

enum abi_error shim_copy_to_symbol(const struct shim_call *call, uint64_t symbol, uint64_t source,
                                   size_t size, size_t offset, unsigned kind, struct shim_order order) {
    if (kind == ABI_COPY_HOST_TO_HOST || kind == ABI_COPY_DEVICE_TO_HOST)
        return ABI_ERROR_INVALID_MEMCPY_DIRECTION;
    uint64_t destination;
    enum abi_error error = find_in_symbol(call, symbol, offset, size, true, &destination);
    return error ? error : shim_copy(call, destination, source, size, kind, order);
}

enum abi_error shim_copy_from_symbol(const struct shim_call *call, uint64_t destination, uint64_t symbol,
                                     size_t size, size_t offset, unsigned kind, struct shim_order order) {
    if (kind == ABI_COPY_HOST_TO_HOST || kind == ABI_COPY_HOST_TO_DEVICE)
        return ABI_ERROR_INVALID_MEMCPY_DIRECTION;
    uint64_t source;
    enum abi_error error = find_in_symbol(call, symbol, offset, size, false, &source);
    return error ? error : shim_copy(call, destination, source, size, kind, order);
}

SHIM_STREAM_CALL(CUDART, cudaMemcpy, PTDS, (uint64_t to, uint64_t from, size_t size, unsigned kind),
                 shim_copy(call, to, from, size, kind, SHIM_BLOCKING));
SHIM_STREAM_CALL(CUDART, cudaMemcpyAsync, PTSZ,
                 (uint64_t to, uint64_t from, size_t size, unsigned kind, uint64_t stream),
                 shim_copy(call, to, from, size, kind, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(CUDART, cudaMemcpy2D, PTDS,
                 (uint64_t to, size_t to_pitch, uint64_t from, size_t from_pitch, size_t width, size_t height,
                  unsigned kind),
                 copy_2d(call, to, to_pitch, from, from_pitch, width, height, kind, SHIM_BLOCKING));
SHIM_STREAM_CALL(CUDART, cudaMemcpy2DAsync, PTSZ,
                 (uint64_t to, size_t to_pitch, uint64_t from, size_t from_pitch, size_t width, size_t height,
                  unsigned kind, uint64_t stream),
                 copy_2d(call, to, to_pitch, from, from_pitch, width, height, kind, SHIM_ASYNC(stream)));
SHIM_CALL(CUDART, cudaMemcpyPeer, CONTEXT,
          (uint64_t to, int to_device, uint64_t from, int from_device, size_t size),
          copy_peer(call, to, to_device, from, from_device, size, SHIM_BLOCKING));
SHIM_CALL(CUDART, cudaMemcpyPeerAsync, CONTEXT,
          (uint64_t to, int to_device, uint64_t from, int from_device, size_t size, uint64_t stream),
          copy_peer(call, to, to_device, from, from_device, size, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(CUDART, cudaMemcpy3DPeer, PTDS, (const struct abi_cudart_peer_copy *copy),
                 copy_peer_3d(call, copy, SHIM_BLOCKING));
SHIM_STREAM_CALL(CUDART, cudaMemcpy3DPeerAsync, PTSZ,
                 (const struct abi_cudart_peer_copy *copy, uint64_t stream),
                 copy_peer_3d(call, copy, SHIM_ASYNC(stream)));

// CUDA 13 dropped the index of the copy that failed.
SHIM_STREAM_CALL(CUDART12, cudaMemcpyBatchAsync, PTSZ,
                 (const uint64_t *to, const uint64_t *from, const size_t *sizes, size_t count,
                  const struct abi_copy_attributes *attributes, const size_t *starts, size_t attribute_count,
                  size_t *failed, uint64_t stream),
                 shim_copy_batch(call,
                                 (struct shim_copy_batch){
                                     to, from, sizes, count, attributes, {starts, attribute_count}},
                                 failed, stream));
SHIM_STREAM_CALL(CUDART13, cudaMemcpyBatchAsync, PTSZ,
                 (const uint64_t *to, const uint64_t *from, const size_t *sizes, size_t count,
                  const struct abi_copy_attributes *attributes, const size_t *starts, size_t attribute_count,
                  uint64_t stream),
                 shim_copy_batch(call,
                                 (struct shim_copy_batch){
                                     to, from, sizes, count, attributes, {starts, attribute_count}},
                                 NULL, stream));
SHIM_STREAM_CALL(CUDART12, cudaMemcpy3DBatchAsync, PTSZ,
                 (size_t count, const struct abi_batched_box *boxes, size_t *failed, uint64_t flags,
                  uint64_t stream),
                 shim_copy_boxes(call, boxes, count, failed, flags, stream));
SHIM_STREAM_CALL(CUDART13, cudaMemcpy3DBatchAsync, PTSZ,
                 (size_t count, const struct abi_batched_box *boxes, uint64_t flags, uint64_t stream),
                 shim_copy_boxes(call, boxes, count, NULL, flags, stream));

SHIM_STREAM_CALL(CUDART, cudaMemcpyToSymbol, PTDS,
                 (uint64_t symbol, uint64_t from, size_t size, size_t offset, unsigned kind),
                 shim_copy_to_symbol(call, symbol, from, size, offset, kind, SHIM_BLOCKING));
SHIM_STREAM_CALL(CUDART, cudaMemcpyToSymbolAsync, PTSZ,
                 (uint64_t symbol, uint64_t from, size_t size, size_t offset, unsigned kind, uint64_t stream),
                 shim_copy_to_symbol(call, symbol, from, size, offset, kind, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(CUDART, cudaMemcpyFromSymbol, PTDS,
                 (uint64_t to, uint64_t symbol, size_t size, size_t offset, unsigned kind),
                 shim_copy_from_symbol(call, to, symbol, size, offset, kind, SHIM_BLOCKING));
SHIM_STREAM_CALL(CUDART, cudaMemcpyFromSymbolAsync, PTSZ,
                 (uint64_t to, uint64_t symbol, size_t size, size_t offset, unsigned kind, uint64_t stream),
                 shim_copy_from_symbol(call, to, symbol, size, offset, kind, SHIM_ASYNC(stream)));

SHIM_STREAM_CALL(CUDART, cudaMemset, PTDS, (uint64_t address, int value, size_t size),
                 shim_fill(call, address, (uint8_t)value, 1, size, SHIM_BLOCKING));
SHIM_STREAM_CALL(CUDART, cudaMemsetAsync, PTSZ, (uint64_t address, int value, size_t size, uint64_t stream),
                 shim_fill(call, address, (uint8_t)value, 1, size, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(CUDART, cudaMemset2D, PTDS,
                 (uint64_t address, size_t pitch, int value, size_t width, size_t height),
                 shim_fill_rows(call, address, pitch, (uint8_t)value, 1, width, height, SHIM_BLOCKING));
SHIM_STREAM_CALL(CUDART, cudaMemset2DAsync, PTSZ,
                 (uint64_t address, size_t pitch, int value, size_t width, size_t height, uint64_t stream),
                 shim_fill_rows(call, address, pitch, (uint8_t)value, 1, width, height, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(CUDART, cudaMemset3D, PTDS,
                 (struct abi_pitched_pointer pointer, int value, struct abi_extent extent),
                 shim_fill_box(call, pointer, (uint8_t)value, extent, SHIM_BLOCKING));
SHIM_STREAM_CALL(CUDART, cudaMemset3DAsync, PTSZ,
                 (struct abi_pitched_pointer pointer, int value, struct abi_extent extent, uint64_t stream),
                 shim_fill_box(call, pointer, (uint8_t)value, extent, SHIM_ASYNC(stream)));
