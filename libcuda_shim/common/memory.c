#include "libcuda_shim/common/memory.h"

#include "libcuda_shim/common/context.h"
#include "libcuda_shim/common/device.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/pools.h"
#include "libcuda_shim/common/resource.h"
#include "libcuda_shim/common/stream.h"
#include "runtime/memory/pools.h"
#include "runtime/message.h"

enum { HOST_KINDS = GPGPU_MEMORY_PINNED | GPGPU_MEMORY_REGISTERED };

static bool find(const struct shim_call *call, uint64_t address, unsigned kinds,
                 struct gpgpu_allocation *allocation) {
    return gpgpu_memory_find(call->gpu, address, allocation) && allocation->kind & kinds;
}

// Finishes an allocation. The program's pointer is NULL after a failure, so that freeing it is harmless.
static enum abi_error deliver(const struct shim_call *call, enum gpgpu_status status, uint64_t *address) {
    enum abi_error error = shim_error(status);
    if (!error && *address != 0) error = shim_resource_adopt(call, SHIM_RESOURCE_MEMORY, *address);
    if (error) *address = 0;
    return error;
}

static enum abi_error allocate(const struct shim_call *call, enum gpgpu_memory_kind kind, uint64_t *address,
                               size_t size, unsigned flags) {
    if (!address) return ABI_ERROR_INVALID_VALUE;
    return deliver(call, gpgpu_memory_allocate(call->gpu, call->device, kind, size, flags, address), address);
}

enum abi_error shim_allocate_device(const struct shim_call *call, uint64_t *address, size_t size) {
    return allocate(call, GPGPU_MEMORY_DEVICE, address, size, 0);
}

enum abi_error shim_allocate_host(const struct shim_call *call, uint64_t *address, size_t size,
                                  unsigned flags) {
    if (flags & ~(ABI_HOST_ALLOCATE_PORTABLE | ABI_HOST_ALLOCATE_MAPPED | ABI_HOST_ALLOCATE_WRITE_COMBINED))
        return ABI_ERROR_INVALID_VALUE;
    // With unified addressing, all pinned memory is mapped.
    return allocate(call, GPGPU_MEMORY_PINNED, address, size, flags | ABI_HOST_ALLOCATE_MAPPED);
}

enum abi_error shim_allocate_managed(const struct shim_call *call, uint64_t *address, size_t size,
                                     unsigned flags) {
    if (flags != ABI_ATTACH_GLOBAL && flags != ABI_ATTACH_HOST) return ABI_ERROR_INVALID_VALUE;
    return allocate(call, GPGPU_MEMORY_MANAGED, address, size, flags);
}

enum abi_error shim_allocate_pitched(const struct shim_call *call, uint64_t *address, size_t *pitch,
                                     size_t width, size_t rows) {
    if (!address || !pitch) return ABI_ERROR_INVALID_VALUE;
    return deliver(call, gpgpu_memory_allocate_pitched(call->gpu, call->device, width, rows, address, pitch),
                   address);
}

static enum abi_error release(const struct shim_call *call, uint64_t address, unsigned kinds) {
    struct gpgpu_allocation allocation;
    if (find(call, address, kinds, &allocation)) {
        if (allocation.origin != GPGPU_FROM_PROCESS)
            return shim_resource_destroy(call, SHIM_RESOURCE_MEMORY, address);
        gpgpu_message("error: %s cannot free another process's memory; close its IPC handle instead",
                      call->name);
        return ABI_ERROR_INVALID_VALUE;
    }
    // The runtime accepts 0, and explains what is wrong with any other address.
    return shim_error(gpgpu_memory_free(call->gpu, address, kinds));
}

enum abi_error shim_free_device(const struct shim_call *call, uint64_t address) {
    return release(call, address, GPGPU_MEMORY_DEVICE | GPGPU_MEMORY_MANAGED);
}

enum abi_error shim_free_host(const struct shim_call *call, uint64_t address) {
    return release(call, address, GPGPU_MEMORY_PINNED);
}

enum abi_error shim_host_register(const struct shim_call *call, uint64_t address, size_t size,
                                  unsigned flags) {
    unsigned kept = ABI_HOST_REGISTER_PORTABLE | ABI_HOST_REGISTER_MAPPED;
    if (address == 0 || size == 0 || flags & ~(kept | ABI_HOST_REGISTER_IO | ABI_HOST_REGISTER_READ_ONLY))
        return ABI_ERROR_INVALID_VALUE;
    if (flags & ABI_HOST_REGISTER_IO) return shim_refuse("%s of I/O memory", call->name);
    enum gpgpu_status status =
        gpgpu_memory_register(call->gpu, call->device, (void *)address, size,
                              flags & ABI_HOST_REGISTER_READ_ONLY, (flags & kept) | ABI_HOST_REGISTER_MAPPED);
    return status ? shim_error(status) : shim_resource_adopt(call, SHIM_RESOURCE_REGISTRATION, address);
}

enum abi_error shim_host_unregister(const struct shim_call *call, uint64_t address) {
    return address ? shim_resource_destroy(call, SHIM_RESOURCE_REGISTRATION, address)
                   : ABI_ERROR_INVALID_VALUE;
}

enum abi_error shim_host_device_pointer(const struct shim_call *call, uint64_t *device, uint64_t host,
                                        unsigned flags) {
    struct gpgpu_allocation allocation;
    if (flags != 0 || !find(call, host, HOST_KINDS, &allocation)) return ABI_ERROR_INVALID_VALUE;
    return SHIM_STORE(device, host);
}

enum abi_error shim_host_flags(const struct shim_call *call, unsigned *flags, uint64_t host) {
    struct gpgpu_allocation allocation;
    if (!find(call, host, HOST_KINDS | GPGPU_MEMORY_MANAGED, &allocation)) return ABI_ERROR_INVALID_VALUE;
    return SHIM_STORE(flags,
                      allocation.kind == GPGPU_MEMORY_MANAGED ? ABI_HOST_ALLOCATE_MAPPED : allocation.flags);
}

bool shim_pointer_find(const struct shim_call *call, uint64_t address, struct gpgpu_allocation *allocation,
                       unsigned *access) {
    if (!gpgpu_memory_find(call->gpu, address, allocation)) return false;
    const struct shim_context *context = shim_context_current();
    *access = shim_access_flags(gpgpu_memory_access(call->gpu, allocation),
                                context ? context->device : allocation->device);
    bool is_graphs = allocation->origin == GPGPU_FROM_POOL && !allocation->owner;
    return !is_graphs || gpgpu_graph_memory_is_claimed(call->gpu, allocation->address);
}

enum abi_error shim_memory_usage(const struct shim_call *call, size_t *available, size_t *total) {
    uint64_t unwanted;
    return shim_error(gpgpu_memory_usage(call->gpu, call->device, available ? available : &unwanted,
                                         total ? total : &unwanted));
}
