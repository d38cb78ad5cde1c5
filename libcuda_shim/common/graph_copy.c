// Copy and fill nodes.
//
// The runtime knows a copy only by its addresses. So a node that was given a 3D description keeps that as its
// note, for the same API to read back, and any other answer is worked out from the addresses.
#include "libcuda_shim/common/copy.h"
#include "libcuda_shim/common/graph.h"

#include <string.h>

_Static_assert(sizeof(struct abi_cudart_copy_3d) != sizeof(struct abi_driver_copy_3d),
               "a note's size tells whose it is");

enum abi_error shim_put_cudart_copy(const struct shim_call *call, const struct shim_target *target,
                                    const struct abi_cudart_copy_3d *given) {
    struct gpgpu_node node = {.kind = GPGPU_NODE_COPY, .note = given, .note_size = sizeof *given};
    enum abi_error error = shim_cudart_copy_3d(call, given, SHIM_LATER(&node.copy));
    return error ? error : shim_node_put(call, target, &node);
}

enum abi_error shim_put_driver_copy(const struct shim_call *call, const struct shim_target *target,
                                    const struct abi_driver_copy_3d *given, uint64_t context) {
    struct gpgpu_node node = {.kind = GPGPU_NODE_COPY, .note = given, .note_size = sizeof *given};
    enum abi_error error = shim_node_check_context(context);
    if (!error) error = shim_driver_copy_3d(call, given, SHIM_LATER(&node.copy));
    return error ? error : shim_node_put(call, target, &node);
}

static enum abi_error put_linear(const struct shim_call *call, const struct shim_target *target, uint64_t to,
                                 uint64_t from, size_t size, unsigned kind) {
    if (!size) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_node node = {.kind = GPGPU_NODE_COPY};
    enum abi_error error = shim_copy(call, to, from, size, kind, SHIM_LATER(&node.copy));
    return error ? error : shim_node_put(call, target, &node);
}

static enum abi_error put_to_symbol(const struct shim_call *call, const struct shim_target *target,
                                    uint64_t symbol, uint64_t from, size_t size, size_t offset,
                                    unsigned kind) {
    struct gpgpu_node node = {.kind = GPGPU_NODE_COPY};
    enum abi_error error =
        shim_copy_to_symbol(call, symbol, from, size, offset, kind, SHIM_LATER(&node.copy));
    return error ? error : shim_node_put(call, target, &node);
}

static enum abi_error put_from_symbol(const struct shim_call *call, const struct shim_target *target,
                                      uint64_t to, uint64_t symbol, size_t size, size_t offset,
                                      unsigned kind) {
    struct gpgpu_node node = {.kind = GPGPU_NODE_COPY};
    enum abi_error error =
        shim_copy_from_symbol(call, to, symbol, size, offset, kind, SHIM_LATER(&node.copy));
    return error ? error : shim_node_put(call, target, &node);
}

static size_t rows_in_slice(struct gpgpu_place place) {
    return place.pitch ? place.slice_pitch / place.pitch : 0;
}

static struct abi_cudart_side cudart_side(struct gpgpu_place place) {
    return (struct abi_cudart_side){.pointer = {place.address, place.pitch, 0, rows_in_slice(place)}};
}

static unsigned direction(const struct gpgpu_copy *copy) {
    if (copy->source.on_device)
        return copy->destination.on_device ? ABI_COPY_DEVICE_TO_DEVICE : ABI_COPY_DEVICE_TO_HOST;
    return copy->destination.on_device ? ABI_COPY_HOST_TO_DEVICE : ABI_COPY_DEFAULT;
}

static struct abi_driver_side_3d driver_side(struct gpgpu_place place, struct gpgpu_place other) {
    bool on_host = !place.on_device && other.on_device;
    struct abi_driver_side_3d side = {.type = on_host ? ABI_MEMORY_HOST : ABI_MEMORY_UNIFIED,
                                      .pitch = place.pitch,
                                      .height = rows_in_slice(place)};
    if (place.on_device) side.type = ABI_MEMORY_DEVICE;
    *(on_host ? &side.host : &side.device) = place.address;
    return side;
}

static enum abi_error get_copy(const struct shim_call *call, uint64_t handle, void *answer, size_t size) {
    struct gpgpu_node node;
    enum abi_error error =
        answer ? shim_node_get(call, handle, GPGPU_NODE_COPY, &node) : ABI_ERROR_INVALID_VALUE;
    if (error) return error;
    struct gpgpu_place from = node.copy.source, to = node.copy.destination;
    struct abi_extent extent = {node.copy.extent.width, node.copy.extent.height, node.copy.extent.depth};
    if (node.note_size == size)
        memcpy(answer, node.note, size);
    else if (call->api == SHIM_DRIVER)
        *(struct abi_driver_copy_3d *)answer =
            (struct abi_driver_copy_3d){driver_side(from, to), driver_side(to, from), extent};
    else
        *(struct abi_cudart_copy_3d *)answer =
            (struct abi_cudart_copy_3d){cudart_side(from), cudart_side(to), extent, direction(&node.copy)};
    return ABI_SUCCESS;
}

enum abi_error shim_put_fill(const struct shim_call *call, const struct shim_target *target,
                             const struct abi_fill_node *given, uint64_t context) {
    if (!given || !given->count || !given->height) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_node node = {
        .kind = GPGPU_NODE_FILL,
        .fill = {.destination = {.address = given->address, .pitch = given->pitch, .on_device = true},
                 .extent = {.height = given->height, .depth = 1},
                 .value = given->value,
                 .value_size = given->value_size}};
    if ((given->value_size != 1 && given->value_size != 2 && given->value_size != 4) ||
        __builtin_mul_overflow(given->count, given->value_size, &node.fill.extent.width) ||
        (given->height > 1 && given->pitch < node.fill.extent.width))
        return ABI_ERROR_INVALID_VALUE;
    enum abi_error error = shim_node_check_context(context);
    return error ? error : shim_node_put(call, target, &node);
}

static enum abi_error get_fill(const struct shim_call *call, uint64_t handle, struct abi_fill_node *answer) {
    struct gpgpu_node node;
    enum abi_error error =
        answer ? shim_node_get(call, handle, GPGPU_NODE_FILL, &node) : ABI_ERROR_INVALID_VALUE;
    if (error) return error;
    const struct gpgpu_fill *fill = &node.fill;
    // Only a captured fill has slices, and only touching ones can be told as rows.
    if (fill->extent.depth > 1 && rows_in_slice(fill->destination) != fill->extent.height)
        return ABI_ERROR_LOSSY_QUERY;
    *answer = (struct abi_fill_node){.address = fill->destination.address,
                                     .pitch = fill->destination.pitch,
                                     .value = fill->value,
                                     .value_size = fill->value_size,
                                     .count = fill->extent.width / fill->value_size,
                                     .height = fill->extent.height * fill->extent.depth};
    return ABI_SUCCESS;
}

SHIM_CALL(CUDART, cudaGraphAddMemcpyNode, CONTEXT,
          (SHIM_ADD_PARAMETERS, const struct abi_cudart_copy_3d *given),
          shim_put_cudart_copy(call, SHIM_ADD, given));
SHIM_CALL(CUDART, cudaGraphMemcpyNodeSetParams, CONTEXT,
          (uint64_t node, const struct abi_cudart_copy_3d *given),
          shim_put_cudart_copy(call, SHIM_SET, given));
SHIM_CALL(CUDART, cudaGraphExecMemcpyNodeSetParams, CONTEXT,
          (uint64_t executable, uint64_t node, const struct abi_cudart_copy_3d *given),
          shim_put_cudart_copy(call, SHIM_SET_IN_EXECUTABLE, given));
SHIM_CALL(CUDART, cudaGraphMemcpyNodeGetParams, INIT, (uint64_t node, struct abi_cudart_copy_3d *answer),
          get_copy(call, node, answer, sizeof *answer));

SHIM_CALL(DRIVER, cuGraphAddMemcpyNode, INIT,
          (SHIM_ADD_PARAMETERS, const struct abi_driver_copy_3d *given, uint64_t context),
          shim_put_driver_copy(call, SHIM_ADD, given, context));
SHIM_CALL(DRIVER, cuGraphMemcpyNodeSetParams, INIT, (uint64_t node, const struct abi_driver_copy_3d *given),
          shim_put_driver_copy(call, SHIM_SET, given, 0));
SHIM_CALL(DRIVER, cuGraphExecMemcpyNodeSetParams, INIT,
          (uint64_t executable, uint64_t node, const struct abi_driver_copy_3d *given, uint64_t context),
          shim_put_driver_copy(call, SHIM_SET_IN_EXECUTABLE, given, context));
SHIM_CALL(DRIVER, cuGraphMemcpyNodeGetParams, INIT, (uint64_t node, struct abi_driver_copy_3d *answer),
          get_copy(call, node, answer, sizeof *answer));

SHIM_CALL(CUDART, cudaGraphAddMemcpyNode1D, CONTEXT,
          (SHIM_ADD_PARAMETERS, uint64_t to, uint64_t from, size_t size, unsigned kind),
          put_linear(call, SHIM_ADD, to, from, size, kind));
SHIM_CALL(CUDART, cudaGraphMemcpyNodeSetParams1D, CONTEXT,
          (uint64_t node, uint64_t to, uint64_t from, size_t size, unsigned kind),
          put_linear(call, SHIM_SET, to, from, size, kind));
SHIM_CALL(CUDART, cudaGraphExecMemcpyNodeSetParams1D, CONTEXT,
          (uint64_t executable, uint64_t node, uint64_t to, uint64_t from, size_t size, unsigned kind),
          put_linear(call, SHIM_SET_IN_EXECUTABLE, to, from, size, kind));

SHIM_CALL(CUDART, cudaGraphAddMemcpyNodeToSymbol, CONTEXT,
          (SHIM_ADD_PARAMETERS, uint64_t symbol, uint64_t from, size_t size, size_t offset, unsigned kind),
          put_to_symbol(call, SHIM_ADD, symbol, from, size, offset, kind));
SHIM_CALL(CUDART, cudaGraphMemcpyNodeSetParamsToSymbol, CONTEXT,
          (uint64_t node, uint64_t symbol, uint64_t from, size_t size, size_t offset, unsigned kind),
          put_to_symbol(call, SHIM_SET, symbol, from, size, offset, kind));
SHIM_CALL(CUDART, cudaGraphExecMemcpyNodeSetParamsToSymbol, CONTEXT,
          (uint64_t executable, uint64_t node, uint64_t symbol, uint64_t from, size_t size, size_t offset,
           unsigned kind),
          put_to_symbol(call, SHIM_SET_IN_EXECUTABLE, symbol, from, size, offset, kind));

SHIM_CALL(CUDART, cudaGraphAddMemcpyNodeFromSymbol, CONTEXT,
          (SHIM_ADD_PARAMETERS, uint64_t to, uint64_t symbol, size_t size, size_t offset, unsigned kind),
          put_from_symbol(call, SHIM_ADD, to, symbol, size, offset, kind));
SHIM_CALL(CUDART, cudaGraphMemcpyNodeSetParamsFromSymbol, CONTEXT,
          (uint64_t node, uint64_t to, uint64_t symbol, size_t size, size_t offset, unsigned kind),
          put_from_symbol(call, SHIM_SET, to, symbol, size, offset, kind));
SHIM_CALL(CUDART, cudaGraphExecMemcpyNodeSetParamsFromSymbol, CONTEXT,
          (uint64_t executable, uint64_t node, uint64_t to, uint64_t symbol, size_t size, size_t offset,
           unsigned kind),
          put_from_symbol(call, SHIM_SET_IN_EXECUTABLE, to, symbol, size, offset, kind));

SHIM_CALL(CUDART, cudaGraphAddMemsetNode, CONTEXT, (SHIM_ADD_PARAMETERS, const struct abi_fill_node *given),
          shim_put_fill(call, SHIM_ADD, given, 0));
SHIM_CALL(DRIVER, cuGraphAddMemsetNode, INIT,
          (SHIM_ADD_PARAMETERS, const struct abi_fill_node *given, uint64_t context),
          shim_put_fill(call, SHIM_ADD, given, context));
SHIM_CALL(CUDART, cudaGraphExecMemsetNodeSetParams, CONTEXT,
          (uint64_t executable, uint64_t node, const struct abi_fill_node *given),
          shim_put_fill(call, SHIM_SET_IN_EXECUTABLE, given, 0));
SHIM_CALL(DRIVER, cuGraphExecMemsetNodeSetParams, INIT,
          (uint64_t executable, uint64_t node, const struct abi_fill_node *given, uint64_t context),
          shim_put_fill(call, SHIM_SET_IN_EXECUTABLE, given, context));
SHIM_BOTH_CALL(GraphMemsetNodeSetParams, CONTEXT, (uint64_t node, const struct abi_fill_node *given),
               shim_put_fill(call, SHIM_SET, given, 0));
SHIM_BOTH_CALL(GraphMemsetNodeGetParams, INIT, (uint64_t node, struct abi_fill_node *answer),
               get_fill(call, node, answer));
