// The driver API's virtual memory. It belongs to no context.
#include "runtime/memory/virtual.h"

#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/pools.h"

// What the runtime keeps of the properties, beside the place and the handle types.
enum { IS_ON_NUMA_NODE = 1 << 0, IS_COMPRESSIBLE = 1 << 1 };

static enum abi_error reserve(const struct shim_call *call, uint64_t *address, size_t size, size_t alignment,
                              uint64_t wanted, uint64_t flags) {
    if (!address || flags) return ABI_ERROR_INVALID_VALUE;
    return shim_error(gpgpu_virtual_reserve(call->gpu, size, alignment, wanted, address));
}

static enum abi_error get_granularity(size_t *granularity, const struct abi_physical_properties *properties,
                                      unsigned option) {
    if (!properties || option > ABI_GRANULARITY_RECOMMENDED) return ABI_ERROR_INVALID_VALUE;
    return SHIM_STORE(granularity, GPGPU_VIRTUAL_GRANULARITY);
}

static enum abi_error create(const struct shim_call *call, uint64_t *handle, size_t size,
                             const struct abi_physical_properties *given, uint64_t flags) {
    if (!handle || !given || flags || given->type != ABI_ALLOCATION_PINNED ||
        given->compression > ABI_COMPRESSION_GENERIC ||
        (given->handle_types && given->location.type == ABI_LOCATION_HOST))
        return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_physical_properties properties = {
        .size = size,
        .is_shareable = given->handle_types != 0,
        .flags = (given->location.type == ABI_LOCATION_NUMA_NODE ? IS_ON_NUMA_NODE : 0) |
                 (given->compression ? IS_COMPRESSIBLE : 0),
    };
    enum abi_error error = shim_place_of(given->location, &properties.device);
    if (!error) error = shim_check_handle_types(call, given->handle_types);
    if (error) return error;
    if (given->usage) return shim_refuse("%s for sparse arrays or hardware decompression", call->name);
    if (given->rdma) return shim_refuse("%s for GPUDirect RDMA", call->name);
    return shim_error(gpgpu_physical_create(call->gpu, properties, handle));
}

static enum abi_error describe(const struct shim_call *call, struct abi_physical_properties *result,
                               uint64_t handle) {
    struct gpgpu_physical_properties properties;
    enum gpgpu_status status =
        result ? gpgpu_physical_describe(call->gpu, handle, &properties) : GPGPU_INVALID_VALUE;
    if (status) return shim_error(status);
    *result = (struct abi_physical_properties){
        .type = ABI_ALLOCATION_PINNED,
        .handle_types = properties.is_shareable ? ABI_HANDLE_DESCRIPTOR : 0,
        .location = {ABI_LOCATION_DEVICE, (int)properties.device},
        .compression = properties.flags & IS_COMPRESSIBLE ? ABI_COMPRESSION_GENERIC : 0,
    };
    if (properties.device == GPGPU_HOST)
        result->location = (struct abi_location){
            properties.flags & IS_ON_NUMA_NODE ? ABI_LOCATION_NUMA_NODE : ABI_LOCATION_HOST, 0};
    return ABI_SUCCESS;
}

static enum abi_error export(const struct shim_call *call, int *descriptor, uint64_t handle, unsigned type,
                             uint64_t flags) {
    enum abi_error error = descriptor && type && !flags ? shim_check_handle_types(call, type)
                                                        : ABI_ERROR_INVALID_VALUE;
    return error ? error : shim_error(gpgpu_physical_export(call->gpu, handle, descriptor));
}

static enum abi_error import(const struct shim_call *call, uint64_t *handle, intptr_t descriptor,
                             unsigned type) {
    enum abi_error error = handle && type ? shim_check_handle_types(call, type) : ABI_ERROR_INVALID_VALUE;
    return error ? error : shim_error(gpgpu_physical_import(call->gpu, (int)descriptor, handle));
}

static enum abi_error map(const struct shim_call *call, uint64_t address, size_t size, size_t offset,
                          uint64_t handle, uint64_t flags) {
    if (flags) return ABI_ERROR_INVALID_VALUE;
    enum gpgpu_status status =
        offset ? GPGPU_NOT_SUPPORTED : gpgpu_virtual_map(call->gpu, address, size, handle);
    return status == GPGPU_NOT_SUPPORTED ? shim_refuse("%s of only part of a handle's memory", call->name)
                                         : shim_error(status);
}

static enum abi_error set_access(const struct shim_call *call, uint64_t address, size_t size,
                                 const struct abi_access *list, size_t count) {
    struct gpgpu_grant grant;
    if (!count || shim_grant_of(list, count, &grant)) return ABI_ERROR_INVALID_VALUE;
    return shim_error(gpgpu_virtual_grant(call->gpu, address, size, grant));
}

static enum abi_error get_access(const struct shim_call *call, uint64_t *flags,
                                 const struct abi_location *location, uint64_t address) {
    struct gpgpu_allocation mapping;
    if (!location || !gpgpu_memory_find(call->gpu, address, &mapping) || mapping.origin != GPGPU_FROM_MAPPING)
        return ABI_ERROR_INVALID_VALUE;
    unsigned device;
    enum abi_error error = shim_place_of(*location, &device);
    return error ? error : SHIM_STORE(flags, shim_access_flags(mapping.access, device));
}

SHIM_CALL(DRIVER, cuMemAddressReserve, INIT,
          (uint64_t * address, size_t size, size_t alignment, uint64_t wanted, uint64_t flags),
          reserve(call, address, size, alignment, wanted, flags));
SHIM_CALL(DRIVER, cuMemAddressFree, INIT, (uint64_t address, size_t size),
          shim_error(gpgpu_virtual_free(call->gpu, address, size)));
SHIM_CALL(DRIVER, cuMemGetAllocationGranularity, INIT,
          (size_t * granularity, const struct abi_physical_properties *properties, unsigned option),
          get_granularity(granularity, properties, option));

SHIM_CALL(DRIVER, cuMemCreate, INIT,
          (uint64_t * handle, size_t size, const struct abi_physical_properties *properties, uint64_t flags),
          create(call, handle, size, properties, flags));
SHIM_NOTE(DRIVER, cuMemCreate, "compression is a hint; fabric handles, RDMA and sparse arrays are refused");
SHIM_CALL(DRIVER, cuMemRelease, INIT, (uint64_t handle),
          shim_error(gpgpu_physical_release(call->gpu, handle)));
SHIM_CALL(DRIVER, cuMemRetainAllocationHandle, INIT, (uint64_t * handle, uint64_t address),
          handle ? shim_error(gpgpu_physical_retain(call->gpu, address, handle)) : ABI_ERROR_INVALID_VALUE);
SHIM_CALL(DRIVER, cuMemGetAllocationPropertiesFromHandle, INIT,
          (struct abi_physical_properties * properties, uint64_t handle), describe(call, properties, handle));
SHIM_CALL(DRIVER, cuMemExportToShareableHandle, INIT,
          (int *descriptor, uint64_t handle, unsigned type, uint64_t flags),
          export(call, descriptor, handle, type, flags));
SHIM_CALL(DRIVER, cuMemImportFromShareableHandle, INIT,
          (uint64_t * handle, intptr_t descriptor, unsigned type), import(call, handle, descriptor, type));

SHIM_CALL(DRIVER, cuMemMap, INIT,
          (uint64_t address, size_t size, size_t offset, uint64_t handle, uint64_t flags),
          map(call, address, size, offset, handle, flags));
SHIM_NOTE(DRIVER, cuMemMap, "as on an H100, it maps all of a handle's memory or none");
SHIM_CALL(DRIVER, cuMemUnmap, INIT, (uint64_t address, size_t size),
          shim_error(gpgpu_virtual_unmap(call->gpu, address, size)));
SHIM_NOTE(DRIVER, cuMemUnmap, "waits for the device");
SHIM_CALL(DRIVER, cuMemSetAccess, INIT,
          (uint64_t address, size_t size, const struct abi_access *list, size_t count),
          set_access(call, address, size, list, count));
SHIM_CALL(DRIVER, cuMemGetAccess, INIT,
          (uint64_t * flags, const struct abi_location *location, uint64_t address),
          get_access(call, flags, location, address));
