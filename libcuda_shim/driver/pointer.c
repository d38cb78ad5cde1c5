// The driver API's questions about pointers.
#include "libcuda_shim/common/context.h"
#include "libcuda_shim/common/copy.h"
#include "libcuda_shim/common/memory.h"
#include "libcuda_shim/common/pools.h"
#include "libcuda_shim/common/resource.h"
#include "runtime/memory/virtual.h"

// All zeros but `device` and `host_pointer` for an address that CUDA does not know.
struct facts {
    bool known, managed, has_ipc_handle;
    bool is_barred; // to every device
    int device;
    unsigned type, access, handle_types;
    uint64_t context, device_pointer, host_pointer, id, start, size;
    uint64_t range_start, range_size; // of a mapping's reservation, and else as above
    uint64_t pool;
};

// Memory from a pool or a mapping is in no context.
static void add_owner(const struct shim_call *call, const struct gpgpu_allocation *allocation,
                      struct facts *facts) {
    facts->context = 0;
    facts->is_barred = !allocation->access.readers;
    if (allocation->is_shareable) facts->handle_types = ABI_HANDLE_DESCRIPTOR;
    if (allocation->origin == GPGPU_FROM_POOL)
        facts->pool = allocation->owner;
    else
        gpgpu_virtual_find_reservation(call->gpu, allocation->address, &facts->range_start,
                                       &facts->range_size);
}

static struct facts find_facts(const struct shim_call *call, uint64_t address) {
    struct gpgpu_allocation allocation;
    unsigned access;
    if (!shim_pointer_find(call, address, &allocation, &access))
        return (struct facts){.device = ABI_NO_DEVICE, .host_pointer = address};
    bool registered = allocation.kind == GPGPU_MEMORY_REGISTERED;
    enum shim_resource_kind resource = registered ? SHIM_RESOURCE_REGISTRATION : SHIM_RESOURCE_MEMORY;
    struct facts facts = {
        .known = true,
        .has_ipc_handle = allocation.kind == GPGPU_MEMORY_DEVICE && allocation.origin == GPGPU_FROM_ALLOCATOR,
        .device = (int)allocation.device,
        .managed = allocation.kind == GPGPU_MEMORY_MANAGED,
        .type = registered || allocation.kind == GPGPU_MEMORY_PINNED ? ABI_MEMORY_HOST : ABI_MEMORY_DEVICE,
        .access = access,
        .context = shim_context_handle(shim_resource_owner(resource, allocation.address)),
        .device_pointer = access ? address : 0,
        .host_pointer = allocation.kind == GPGPU_MEMORY_DEVICE ? 0 : address,
        .id = allocation.id,
        .start = allocation.address,
        .size = allocation.size,
        .range_start = allocation.address,
        .range_size = allocation.size,
    };
    if (allocation.origin == GPGPU_FROM_POOL || allocation.origin == GPGPU_FROM_MAPPING)
        add_owner(call, &allocation, &facts);
    return facts;
}

// The manual gives no sizes for the booleans and the handle types. These are what NVIDIA's driver writes.
static enum abi_error store_fact(const struct facts *facts, unsigned attribute, void *value) {
    uint64_t *wide = value;
    unsigned *narrow = value;
    switch (attribute) {
    case ABI_POINTER_CONTEXT: return SHIM_STORE(wide, facts->context);
    case ABI_POINTER_MEMORY_TYPE: return SHIM_STORE(narrow, facts->type);
    case ABI_POINTER_DEVICE_POINTER: return SHIM_STORE(wide, facts->device_pointer);
    case ABI_POINTER_HOST_POINTER: return SHIM_STORE(wide, facts->host_pointer);
    case ABI_POINTER_MEMORY_BLOCK_ID:
    case ABI_POINTER_BUFFER_ID: return SHIM_STORE(wide, facts->id);
    case ABI_POINTER_IS_MANAGED: return SHIM_STORE(narrow, facts->managed);
    case ABI_POINTER_DEVICE_ORDINAL: return SHIM_STORE(narrow, facts->device);
    case ABI_POINTER_RANGE_START_ADDR: return SHIM_STORE(wide, facts->range_start);
    case ABI_POINTER_RANGE_SIZE: return SHIM_STORE(wide, facts->range_size);
    case ABI_POINTER_MAPPING_BASE_ADDR: return SHIM_STORE(wide, facts->start);
    case ABI_POINTER_MAPPING_SIZE: return SHIM_STORE(wide, facts->size);
    case ABI_POINTER_MAPPED: return SHIM_STORE(narrow, facts->known);
    case ABI_POINTER_ACCESS_FLAGS: return SHIM_STORE(narrow, facts->access);
    case ABI_POINTER_MEMPOOL_HANDLE: return SHIM_STORE(wide, facts->pool);
    case ABI_POINTER_ALLOWED_HANDLE_TYPES: return SHIM_STORE(wide, facts->handle_types);
    case ABI_POINTER_IS_LEGACY_CUDA_IPC_CAPABLE: return SHIM_STORE(narrow, facts->has_ipc_handle);
    case ABI_POINTER_SYNC_MEMOPS:
        return SHIM_STORE(narrow, shim_pointer_synchronizes(facts->start, facts->id));
    case ABI_POINTER_CAN_DECOMPRESS:
    case ABI_POINTER_IS_GPU_DIRECT_RDMA_CAPABLE: return SHIM_STORE(narrow, false);
    default:
        if (attribute == 0 || attribute > ABI_POINTER_LAST) return ABI_ERROR_INVALID_VALUE;
        return shim_refuse("pointer attribute %u", attribute);
    }
}

static enum abi_error get_attribute(const struct shim_call *call, void *value, unsigned attribute,
                                    uint64_t address) {
    struct facts facts = find_facts(call, address);
    if (!facts.known || (attribute == ABI_POINTER_HOST_POINTER && !facts.host_pointer) ||
        (attribute == ABI_POINTER_DEVICE_POINTER && !facts.device_pointer))
        return ABI_ERROR_INVALID_VALUE;
    return store_fact(&facts, attribute, value);
}

// Unlike the call for one attribute, this answers for any address. An unknown one's range is left as it is.
static enum abi_error get_attributes(const struct shim_call *call, unsigned count, const unsigned *attributes,
                                     void **values, uint64_t address) {
    if (count == 0 || !attributes || !values) return ABI_ERROR_INVALID_VALUE;
    struct facts facts = find_facts(call, address);
    enum abi_error error = ABI_SUCCESS;
    for (unsigned i = 0; i < count && !error; i++) {
        bool is_range =
            attributes[i] == ABI_POINTER_RANGE_START_ADDR || attributes[i] == ABI_POINTER_RANGE_SIZE;
        if (facts.known || !is_range) error = store_fact(&facts, attributes[i], values[i]);
    }
    return error;
}

static enum abi_error set_attribute(const struct shim_call *call, const uint8_t *value, unsigned attribute,
                                    uint64_t address) {
    struct facts facts = find_facts(call, address);
    if (!value || attribute != ABI_POINTER_SYNC_MEMOPS || !facts.known) return ABI_ERROR_INVALID_VALUE;
    return shim_pointer_set_synchronizes(facts.start, facts.id, *value != 0);
}

static enum abi_error get_range(const struct shim_call *call, uint64_t *start, size_t *size,
                                uint64_t address) {
    struct facts facts = find_facts(call, address);
    if (!facts.known || facts.is_barred) return ABI_ERROR_NOT_FOUND;
    if (start) *start = facts.start;
    if (size) *size = facts.size;
    return ABI_SUCCESS;
}

SHIM_CALL(DRIVER, cuPointerGetAttribute, INIT, (void *value, unsigned attribute, uint64_t address),
          get_attribute(call, value, attribute, address));
SHIM_CALL(DRIVER, cuPointerGetAttributes, INIT,
          (unsigned count, const unsigned *attributes, void **values, uint64_t address),
          get_attributes(call, count, attributes, values, address));
SHIM_NOTE(DRIVER, cuPointerGetAttribute, "the tokens for GPUDirect are refused");
SHIM_CALL(DRIVER, cuPointerSetAttribute, INIT, (const uint8_t *value, unsigned attribute, uint64_t address),
          set_attribute(call, value, attribute, address));
SHIM_CALL(DRIVER, cuMemGetAddressRange_v2, CONTEXT, (uint64_t * start, size_t *size, uint64_t address),
          get_range(call, start, size, address));
