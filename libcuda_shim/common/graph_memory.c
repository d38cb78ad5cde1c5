// Allocation and free nodes, and the figures of each device's graph memory.
#include "libcuda_shim/common/device.h"
#include "libcuda_shim/common/graph.h"
#include "runtime/memory/pools.h"

static bool is_device(struct abi_location location) {
    return location.type == ABI_LOCATION_DEVICE && shim_is_device(location.id);
}

// The node keeps the program's list of accesses as its note.
enum abi_error shim_put_allocation(const struct shim_call *call, const struct shim_target *target,
                                   struct abi_allocation_node *given) {
    if (!given || given->pool.type != ABI_ALLOCATION_PINNED || given->pool.handle_types ||
        !is_device(given->pool.location) || (given->access_count && !given->accesses))
        return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_node node = {
        .kind = GPGPU_NODE_ALLOCATE,
        .allocation = {.device = (unsigned)given->pool.location.id, .size = given->size},
        .note = given->accesses,
        .note_size = given->access_count * sizeof *given->accesses};
    for (size_t i = 0; i < given->access_count; i++) {
        struct abi_access access = given->accesses[i];
        if (!is_device(access.location) || (access.flags && access.flags != ABI_ACCESS_READ_WRITE))
            return ABI_ERROR_INVALID_VALUE;
        if (access.flags && access.location.id != given->pool.location.id)
            node.allocation.peers |= 1U << access.location.id;
    }
    enum abi_error error = shim_node_put(call, target, &node);
    if (!error && target->kind == SHIM_NEW_NODE) given->address = node.allocation.address;
    return error;
}

static enum abi_error get_allocation(const struct shim_call *call, uint64_t handle,
                                     struct abi_allocation_node *answer) {
    struct gpgpu_node node;
    enum abi_error error =
        answer ? shim_node_get(call, handle, GPGPU_NODE_ALLOCATE, &node) : ABI_ERROR_INVALID_VALUE;
    if (error) return error;
    *answer = (struct abi_allocation_node){
        .pool = {.type = ABI_ALLOCATION_PINNED,
                 .location = {ABI_LOCATION_DEVICE, (int)node.allocation.device}},
        .accesses = node.note_size ? node.note : NULL,
        .access_count = node.note_size / sizeof *answer->accesses,
        .size = node.allocation.size,
        .address = node.allocation.address,
    };
    return ABI_SUCCESS;
}

enum abi_error shim_put_free(const struct shim_call *call, const struct shim_target *target,
                             uint64_t address) {
    return shim_node_put(call, target, &(struct gpgpu_node){.kind = GPGPU_NODE_FREE, .address = address});
}

static enum abi_error get_free(const struct shim_call *call, uint64_t handle, uint64_t *address) {
    struct gpgpu_node node;
    enum abi_error error = shim_node_get(call, handle, GPGPU_NODE_FREE, &node);
    return error ? error : SHIM_STORE(address, node.address);
}

static enum abi_error find_pool(const struct shim_call *call, int device, uint64_t *pool) {
    if (!shim_is_device(device)) return ABI_ERROR_INVALID_DEVICE;
    return shim_error(gpgpu_graph_memory_pool(call->gpu, (unsigned)device, pool));
}

static enum abi_error use_figure(const struct shim_call *call, int device, unsigned attribute,
                                 uint64_t *value, bool sets) {
    static const enum gpgpu_pool_attribute figures[] = {
        [ABI_GRAPH_MEMORY_USED] = GPGPU_POOL_USED,
        [ABI_GRAPH_MEMORY_MOST_USED] = GPGPU_POOL_MOST_USED,
        [ABI_GRAPH_MEMORY_RESERVED] = GPGPU_POOL_RESERVED,
        [ABI_GRAPH_MEMORY_MOST_RESERVED] = GPGPU_POOL_MOST_RESERVED,
    };
    uint64_t pool;
    enum abi_error error = find_pool(call, device, &pool);
    if (error) return error;
    if (!value || attribute >= SHIM_COUNT(figures)) return ABI_ERROR_INVALID_VALUE;
    return shim_error(sets ? gpgpu_memory_pool_set(call->gpu, pool, figures[attribute], *value)
                           : gpgpu_memory_pool_get(call->gpu, pool, figures[attribute], value));
}

static enum abi_error trim(const struct shim_call *call, int device) {
    uint64_t pool;
    enum abi_error error = find_pool(call, device, &pool);
    return error ? error : shim_error(gpgpu_memory_pool_trim(call->gpu, pool, 0));
}

SHIM_BOTH_CALL(GraphAddMemAllocNode, INIT, (SHIM_ADD_PARAMETERS, struct abi_allocation_node *given),
               shim_put_allocation(call, SHIM_ADD, given));
SHIM_BOTH_CALL(GraphMemAllocNodeGetParams, INIT, (uint64_t node, struct abi_allocation_node *answer),
               get_allocation(call, node, answer));
SHIM_BOTH_CALL(GraphAddMemFreeNode, INIT, (SHIM_ADD_PARAMETERS, uint64_t address),
               shim_put_free(call, SHIM_ADD, address));
SHIM_BOTH_CALL(GraphMemFreeNodeGetParams, INIT, (uint64_t node, uint64_t *address),
               get_free(call, node, address));

SHIM_BOTH_CALL(DeviceGetGraphMemAttribute, INIT, (int device, unsigned attribute, uint64_t *value),
               use_figure(call, device, attribute, value, false));
SHIM_BOTH_CALL(DeviceSetGraphMemAttribute, INIT, (int device, unsigned attribute, uint64_t *value),
               use_figure(call, device, attribute, value, true));
SHIM_BOTH_CALL(DeviceGraphMemTrim, INIT, (int device), trim(call, device));
