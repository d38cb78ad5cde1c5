// Stream-ordered allocation and memory pools, for both APIs. They belong to no context, and outlast a reset.
#pragma once

#include "libcuda_shim/abi/pools.h"
#include "libcuda_shim/common/call.h"
#include "runtime/memory.h"

// These three serve virtual memory too. The first gives a device's number, or GPGPU_HOST.
enum abi_error shim_place_of(struct abi_location location, unsigned *device);
enum abi_error shim_grant_of(const struct abi_access *list, size_t count, struct gpgpu_grant *grant);
// Accepts none, or a file descriptor.
enum abi_error shim_check_handle_types(const struct shim_call *call, unsigned types);

static inline unsigned shim_access_flags(struct gpgpu_access access, unsigned device) {
    return access.writers >> device & 1   ? ABI_ACCESS_READ_WRITE
           : access.readers >> device & 1 ? ABI_ACCESS_READ
                                          : 0;
}

enum abi_error shim_allocate_in_stream(const struct shim_call *call, uint64_t *address, size_t size,
                                       uint64_t stream);
enum abi_error shim_allocate_from_pool(const struct shim_call *call, uint64_t *address, size_t size,
                                       uint64_t pool, uint64_t stream);
enum abi_error shim_free_in_stream(const struct shim_call *call, uint64_t address, uint64_t stream);

enum abi_error shim_pool_create(const struct shim_call *call, uint64_t *pool,
                                const struct abi_pool_properties *properties);
enum abi_error shim_pool_find(const struct shim_call *call, uint64_t *pool,
                              const struct abi_location *location, unsigned type, bool current);
enum abi_error shim_pool_make_current(const struct shim_call *call, const struct abi_location *location,
                                      unsigned type, uint64_t pool);
enum abi_error shim_device_pool(const struct shim_call *call, uint64_t *pool, int device, bool current);
enum abi_error shim_set_device_pool(const struct shim_call *call, int device, uint64_t pool);

enum abi_error shim_pool_attribute(const struct shim_call *call, uint64_t pool, unsigned attribute,
                                   void *value);
enum abi_error shim_pool_set_attribute(const struct shim_call *call, uint64_t pool, unsigned attribute,
                                       const void *value);
enum abi_error shim_pool_access(const struct shim_call *call, unsigned *flags, uint64_t pool,
                                const struct abi_location *location);
enum abi_error shim_pool_set_access(const struct shim_call *call, uint64_t pool,
                                    const struct abi_access *list, size_t count);

enum abi_error shim_pool_export(const struct shim_call *call, int *descriptor, uint64_t pool, unsigned type,
                                uint64_t flags);
enum abi_error shim_pool_import(const struct shim_call *call, uint64_t *pool, intptr_t descriptor,
                                unsigned type, uint64_t flags);
enum abi_error shim_pool_export_pointer(const struct shim_call *call, struct abi_opaque *data,
                                        uint64_t address);
enum abi_error shim_pool_import_pointer(const struct shim_call *call, uint64_t *address, uint64_t pool,
                                        const struct abi_opaque *data);
enum abi_error shim_pool_trim(const struct shim_call *call, uint64_t pool, size_t kept);
