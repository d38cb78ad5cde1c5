// The driver API's allocation. The names without _v2 take 32-bit addresses, and stay refused.
#include "libcuda_shim/common/memory.h"

static enum abi_error allocate_pitched(const struct shim_call *call, uint64_t *address, size_t *pitch,
                                       size_t width, size_t height, unsigned element_size) {
    if (width == 0 || height == 0 || (element_size != 4 && element_size != 8 && element_size != 16))
        return ABI_ERROR_INVALID_VALUE;
    return shim_allocate_pitched(call, address, pitch, width, height);
}

SHIM_CALL(DRIVER, cuMemAlloc_v2, CONTEXT, (uint64_t * address, size_t size),
          size ? shim_allocate_device(call, address, size) : ABI_ERROR_INVALID_VALUE);
SHIM_CALL(DRIVER, cuMemAllocPitch_v2, CONTEXT,
          (uint64_t * address, size_t *pitch, size_t width, size_t height, unsigned element_size),
          allocate_pitched(call, address, pitch, width, height, element_size));
SHIM_CALL(DRIVER, cuMemFree_v2, CONTEXT, (uint64_t address), shim_free_device(call, address));
SHIM_CALL(DRIVER, cuMemGetInfo_v2, CONTEXT, (size_t * available, size_t *total),
          shim_memory_usage(call, available, total));

SHIM_CALL(DRIVER, cuMemAllocHost_v2, CONTEXT, (uint64_t * address, size_t size),
          shim_allocate_host(call, address, size, 0));
SHIM_CALL(DRIVER, cuMemHostAlloc, CONTEXT, (uint64_t * address, size_t size, unsigned flags),
          shim_allocate_host(call, address, size, flags));
SHIM_CALL(DRIVER, cuMemFreeHost, CONTEXT, (uint64_t address), shim_free_host(call, address));
SHIM_CALL(DRIVER, cuMemHostRegister, CONTEXT, (uint64_t address, size_t size, unsigned flags),
          shim_host_register(call, address, size, flags));
SHIM_CALL(DRIVER, cuMemHostRegister_v2, CONTEXT, (uint64_t address, size_t size, unsigned flags),
          shim_host_register(call, address, size, flags));
SHIM_NOTE(DRIVER, cuMemHostRegister_v2, "I/O memory is refused");
SHIM_CALL(DRIVER, cuMemHostUnregister, CONTEXT, (uint64_t address), shim_host_unregister(call, address));
SHIM_CALL(DRIVER, cuMemHostGetDevicePointer_v2, CONTEXT, (uint64_t * device, uint64_t host, unsigned flags),
          shim_host_device_pointer(call, device, host, flags));
SHIM_CALL(DRIVER, cuMemHostGetFlags, CONTEXT, (unsigned *flags, uint64_t host),
          shim_host_flags(call, flags, host));

SHIM_CALL(DRIVER, cuMemAllocManaged, CONTEXT, (uint64_t * address, size_t size, unsigned flags),
          size ? shim_allocate_managed(call, address, size, flags) : ABI_ERROR_INVALID_VALUE);
