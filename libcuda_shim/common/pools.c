#include "libcuda_shim/common/pools.h"

#include "libcuda_shim/common/device.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/resource.h"
#include "libcuda_shim/common/stream.h"
#include "runtime/graph/stream_capture.h"
#include "runtime/memory/pools.h"

#include <string.h>

_Static_assert(ABI_POOL_LAST_ATTRIBUTE - ABI_POOL_FIRST_ATTRIBUTE + 1 == GPGPU_POOL_ATTRIBUTE_COUNT &&
                   ABI_POOL_RELEASE_THRESHOLD - ABI_POOL_FIRST_ATTRIBUTE == GPGPU_POOL_RELEASE_THRESHOLD,
               "the runtime has the attributes in CUDA's order");

// To the program, the host is one NUMA node.
enum abi_error shim_place_of(struct abi_location location, unsigned *device) {
    bool is_device = location.type == ABI_LOCATION_DEVICE;
    *device = is_device ? (unsigned)location.id : GPGPU_HOST;
    if (is_device) return shim_check_device(location.id);
    bool is_host =
        location.type == ABI_LOCATION_HOST || (location.type == ABI_LOCATION_NUMA_NODE && location.id == 0);
    return is_host ? ABI_SUCCESS : ABI_ERROR_INVALID_VALUE;
}

enum abi_error shim_grant_of(const struct abi_access *list, size_t count, struct gpgpu_grant *grant) {
    *grant = (struct gpgpu_grant){0};
    if (count && !list) return ABI_ERROR_INVALID_VALUE;
    for (size_t index = 0; index < count; index++) {
        unsigned device, flags = list[index].flags;
        enum abi_error error = shim_place_of(list[index].location, &device);
        if (error) return error;
        if (flags && flags != ABI_ACCESS_READ && flags != ABI_ACCESS_READ_WRITE)
            return ABI_ERROR_INVALID_VALUE;
        uint32_t bit = 1U << device;
        grant->devices |= bit;
        grant->access = gpgpu_access_after(
            grant->access,
            (struct gpgpu_grant){bit, {flags ? bit : 0, flags == ABI_ACCESS_READ_WRITE ? bit : 0}});
    }
    return ABI_SUCCESS;
}

enum abi_error shim_check_handle_types(const struct shim_call *call, unsigned types) {
    if (types & ABI_HANDLE_FABRIC) return shim_refuse("%s with a fabric handle", call->name);
    return types & ~ABI_HANDLE_DESCRIPTOR ? ABI_ERROR_INVALID_VALUE : ABI_SUCCESS;
}

// Allocating and freeing

static enum abi_error allocate(const struct shim_call *call, uint64_t *address, size_t size, uint64_t pool,
                               uint64_t stream) {
    if (!address) return ABI_ERROR_INVALID_VALUE;
    *address = 0;
    return shim_error(
        gpgpu_memory_allocate_in_stream(call->gpu, pool, size, shim_stream(call, stream), address));
}

enum abi_error shim_allocate_in_stream(const struct shim_call *call, uint64_t *address, size_t size,
                                       uint64_t stream) {
    return allocate(call, address, size, 0, stream);
}

enum abi_error shim_allocate_from_pool(const struct shim_call *call, uint64_t *address, size_t size,
                                       uint64_t pool, uint64_t stream) {
    return pool ? allocate(call, address, size, pool, stream) : ABI_ERROR_INVALID_VALUE;
}

enum abi_error shim_free_in_stream(const struct shim_call *call, uint64_t address, uint64_t stream) {
    return shim_resource_free_in_stream(call, address, shim_stream(call, stream));
}

// Pools

// Managed memory needs no place, and its place changes nothing.
static enum abi_error find_home(const struct abi_location *location, unsigned type,
                                struct gpgpu_pool_properties *home) {
    if (!location || (type != ABI_ALLOCATION_PINNED && type != ABI_ALLOCATION_MANAGED))
        return ABI_ERROR_INVALID_VALUE;
    *home = (struct gpgpu_pool_properties){.kind = GPGPU_MEMORY_MANAGED, .device = GPGPU_HOST};
    if (type == ABI_ALLOCATION_MANAGED && !location->type) return ABI_SUCCESS;
    if (shim_place_of(*location, &home->device)) return ABI_ERROR_INVALID_VALUE;
    if (type == ABI_ALLOCATION_PINNED)
        home->kind = home->device == GPGPU_HOST ? GPGPU_MEMORY_PINNED : GPGPU_MEMORY_DEVICE;
    return ABI_SUCCESS;
}

enum abi_error shim_pool_create(const struct shim_call *call, uint64_t *pool,
                                const struct abi_pool_properties *properties) {
    if (!pool || !properties) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_pool_properties home;
    enum abi_error error = find_home(&properties->location, properties->type, &home);
    if (!error) error = shim_check_handle_types(call, properties->handle_types);
    if (error) return error;
    if (memcmp(properties->reserved, (struct abi_pool_properties){0}.reserved, sizeof properties->reserved) !=
        0)
        return ABI_ERROR_INVALID_VALUE;
    if (properties->usage) return shim_refuse("%s for hardware decompression", call->name);
    home.is_shareable = properties->handle_types != 0;
    home.limit = properties->limit;
    bool is_managed = home.kind == GPGPU_MEMORY_MANAGED;
    if ((home.is_shareable && (is_managed || properties->location.type == ABI_LOCATION_HOST)) ||
        (home.limit && is_managed))
        return ABI_ERROR_INVALID_VALUE;
    return shim_error(gpgpu_memory_pool_create(call->gpu, home, pool));
}

enum abi_error shim_pool_find(const struct shim_call *call, uint64_t *pool,
                              const struct abi_location *location, unsigned type, bool current) {
    struct gpgpu_pool_properties home;
    enum abi_error error = pool ? find_home(location, type, &home) : ABI_ERROR_INVALID_VALUE;
    return error ? error
                 : shim_error(gpgpu_memory_pool_find(call->gpu, home.kind, home.device, current, pool));
}

enum abi_error shim_pool_make_current(const struct shim_call *call, const struct abi_location *location,
                                      unsigned type, uint64_t pool) {
    struct gpgpu_pool_properties home;
    enum abi_error error = find_home(location, type, &home);
    return error ? error
                 : shim_error(gpgpu_memory_pool_make_current(call->gpu, home.kind, home.device, pool));
}

enum abi_error shim_device_pool(const struct shim_call *call, uint64_t *pool, int device, bool current) {
    enum abi_error error = current ? ABI_SUCCESS : shim_check_device(device);
    return error ? error
                 : shim_pool_find(call, pool, &(struct abi_location){ABI_LOCATION_DEVICE, device},
                                  ABI_ALLOCATION_PINNED, current);
}

enum abi_error shim_set_device_pool(const struct shim_call *call, int device, uint64_t pool) {
    return shim_pool_make_current(call, &(struct abi_location){ABI_LOCATION_DEVICE, device},
                                  ABI_ALLOCATION_PINNED, pool);
}

// Attributes and access

static bool is_attribute(unsigned attribute) {
    return attribute >= ABI_POOL_FIRST_ATTRIBUTE && attribute <= ABI_POOL_LAST_ATTRIBUTE;
}

static bool is_switch(unsigned attribute) {
    return attribute < ABI_POOL_RELEASE_THRESHOLD;
}

enum abi_error shim_pool_attribute(const struct shim_call *call, uint64_t pool, unsigned attribute,
                                   void *value) {
    if (!value || !is_attribute(attribute)) return ABI_ERROR_INVALID_VALUE;
    uint64_t found;
    enum gpgpu_status status =
        gpgpu_memory_pool_get(call->gpu, pool, attribute - ABI_POOL_FIRST_ATTRIBUTE, &found);
    if (status) return shim_error(status);
    return is_switch(attribute) ? SHIM_STORE((int *)value, (int)found) : SHIM_STORE((uint64_t *)value, found);
}

enum abi_error shim_pool_set_attribute(const struct shim_call *call, uint64_t pool, unsigned attribute,
                                       const void *value) {
    if (!value || !is_attribute(attribute)) return ABI_ERROR_INVALID_VALUE;
    uint64_t given = is_switch(attribute) ? *(const int *)value != 0 : *(const uint64_t *)value;
    return shim_error(gpgpu_memory_pool_set(call->gpu, pool, attribute - ABI_POOL_FIRST_ATTRIBUTE, given));
}

enum abi_error shim_pool_access(const struct shim_call *call, unsigned *flags, uint64_t pool,
                                const struct abi_location *location) {
    struct gpgpu_pool_properties properties;
    struct gpgpu_access access;
    unsigned device;
    enum abi_error error = location ? shim_place_of(*location, &device) : ABI_ERROR_INVALID_VALUE;
    if (!error) error = shim_error(gpgpu_memory_pool_describe(call->gpu, pool, &properties, &access));
    return error ? error : SHIM_STORE(flags, shim_access_flags(access, device));
}

enum abi_error shim_pool_set_access(const struct shim_call *call, uint64_t pool,
                                    const struct abi_access *list, size_t count) {
    struct gpgpu_pool_properties properties;
    struct gpgpu_access access;
    struct gpgpu_grant grant;
    enum abi_error error = shim_grant_of(list, count, &grant);
    if (!error) error = shim_error(gpgpu_memory_pool_describe(call->gpu, pool, &properties, &access));
    if (error) return error;
    // The pool's own place always has access, and so has everyone to managed memory.
    uint32_t fixed = properties.kind == GPGPU_MEMORY_MANAGED ? GPGPU_EVERYONE : 1U << properties.device;
    uint32_t only_read = grant.access.readers & ~grant.access.writers;
    if (only_read & (properties.kind == GPGPU_MEMORY_DEVICE ? fixed : GPGPU_EVERYONE) ||
        grant.access.readers & ~fixed & 1U << GPGPU_HOST)
        return ABI_ERROR_NOT_SUPPORTED;
    if (properties.kind == GPGPU_MEMORY_MANAGED) return ABI_SUCCESS;
    if (grant.devices & fixed & ~grant.access.readers) return ABI_ERROR_INVALID_DEVICE;
    return shim_error(gpgpu_memory_pool_grant(call->gpu, pool, grant));
}

// Other processes

enum abi_error shim_pool_export(const struct shim_call *call, int *descriptor, uint64_t pool, unsigned type,
                                uint64_t flags) {
    enum abi_error error =
        descriptor && type && !flags ? shim_check_handle_types(call, type) : ABI_ERROR_INVALID_VALUE;
    return error ? error : shim_error(gpgpu_memory_pool_export(call->gpu, pool, descriptor));
}

enum abi_error shim_pool_import(const struct shim_call *call, uint64_t *pool, intptr_t descriptor,
                                unsigned type, uint64_t flags) {
    enum abi_error error =
        pool && type && !flags ? shim_check_handle_types(call, type) : ABI_ERROR_INVALID_VALUE;
    return error ? error : shim_error(gpgpu_memory_pool_import(call->gpu, (int)descriptor, pool));
}

enum abi_error shim_pool_export_pointer(const struct shim_call *call, struct abi_opaque *data,
                                        uint64_t address) {
    struct gpgpu_pool_pointer pointer;
    enum gpgpu_status status =
        data ? gpgpu_memory_pool_export_pointer(call->gpu, address, &pointer) : GPGPU_INVALID_VALUE;
    if (status) return shim_error(status);
    *data = (struct abi_opaque){0};
    memcpy(data, &pointer, sizeof pointer);
    return ABI_SUCCESS;
}

enum abi_error shim_pool_import_pointer(const struct shim_call *call, uint64_t *address, uint64_t pool,
                                        const struct abi_opaque *data) {
    if (!address || !data) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_pool_pointer pointer;
    memcpy(&pointer, data, sizeof pointer);
    return shim_error(gpgpu_memory_pool_import_pointer(call->gpu, pool, pointer, address));
}

enum abi_error shim_pool_trim(const struct shim_call *call, uint64_t pool, size_t kept) {
    enum gpgpu_status status = gpgpu_stream_capture_check_unsafe(call->gpu);
    return shim_error(status ? status : gpgpu_memory_pool_trim(call->gpu, pool, kept));
}
