// The runtime API's allocation, and its questions about pointers and symbols.
#include "libcuda_shim/common/memory.h"
#include "libcuda_shim/common/registry.h"
#include "runtime/memory.h"

static enum abi_error allocate_3d(const struct shim_call *call, struct abi_pitched_pointer *pointer,
                                  struct abi_extent extent) {
    if (!pointer) return ABI_ERROR_INVALID_VALUE;
    size_t rows;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows)) return ABI_ERROR_OUT_OF_MEMORY;
    *pointer = (struct abi_pitched_pointer){.width = extent.width, .height = extent.height};
    return shim_allocate_pitched(call, &pointer->address, &pointer->pitch, extent.width, rows);
}

static struct abi_pointer_attributes describe_pointer(const struct shim_call *call, uint64_t address) {
    struct gpgpu_allocation allocation;
    unsigned access;
    if (!shim_pointer_find(call, address, &allocation, &access))
        return (struct abi_pointer_attributes){ABI_MEMORY_UNREGISTERED, ABI_NO_DEVICE, 0, address};
    uint64_t on_device = access ? address : 0;
    if (allocation.kind == GPGPU_MEMORY_DEVICE)
        return (struct abi_pointer_attributes){ABI_MEMORY_DEVICE, (int)allocation.device, on_device, 0};
    int type = allocation.kind == GPGPU_MEMORY_MANAGED ? ABI_MEMORY_MANAGED : ABI_MEMORY_HOST;
    return (struct abi_pointer_attributes){type, (int)allocation.device, on_device, address};
}

static enum abi_error describe_symbol(const struct shim_call *call, uint64_t symbol, uint64_t *address,
                                      size_t *size) {
    return address && size ? shim_registry_variable(call, symbol, address, size) : ABI_ERROR_INVALID_VALUE;
}

SHIM_CALL(CUDART, cudaMalloc, CONTEXT, (uint64_t * address, size_t size),
          shim_allocate_device(call, address, size));
SHIM_CALL(CUDART, cudaMallocPitch, CONTEXT, (uint64_t * address, size_t *pitch, size_t width, size_t height),
          shim_allocate_pitched(call, address, pitch, width, height));
SHIM_CALL(CUDART, cudaMalloc3D, CONTEXT, (struct abi_pitched_pointer * pointer, struct abi_extent extent),
          allocate_3d(call, pointer, extent));
SHIM_CALL(CUDART, cudaFree, CONTEXT, (uint64_t address), shim_free_device(call, address));

SHIM_CALL(CUDART, cudaMallocHost, CONTEXT, (uint64_t * address, size_t size),
          shim_allocate_host(call, address, size, 0));
SHIM_CALL(CUDART, cudaHostAlloc, CONTEXT, (uint64_t * address, size_t size, unsigned flags),
          shim_allocate_host(call, address, size, flags));
SHIM_CALL(CUDART, cudaFreeHost, CONTEXT, (uint64_t address), shim_free_host(call, address));
SHIM_CALL(CUDART, cudaHostRegister, CONTEXT, (uint64_t address, size_t size, unsigned flags),
          shim_host_register(call, address, size, flags));
SHIM_NOTE(CUDART, cudaHostRegister, "I/O memory is refused");
SHIM_CALL(CUDART, cudaHostUnregister, CONTEXT, (uint64_t address), shim_host_unregister(call, address));
SHIM_CALL(CUDART, cudaHostGetDevicePointer, CONTEXT, (uint64_t * device, uint64_t host, unsigned flags),
          shim_host_device_pointer(call, device, host, flags));
SHIM_CALL(CUDART, cudaHostGetFlags, CONTEXT, (unsigned *flags, uint64_t host),
          shim_host_flags(call, flags, host));

SHIM_CALL(CUDART, cudaMallocManaged, CONTEXT, (uint64_t * address, size_t size, unsigned flags),
          shim_allocate_managed(call, address, size, flags));

SHIM_CALL(CUDART, cudaMemGetInfo, CONTEXT, (size_t * available, size_t *total),
          shim_memory_usage(call, available, total));
SHIM_CALL(CUDART, cudaPointerGetAttributes, CONTEXT,
          (struct abi_pointer_attributes * attributes, uint64_t address),
          SHIM_STORE(attributes, describe_pointer(call, address)));
SHIM_CALL(CUDART, cudaGetSymbolAddress, CONTEXT, (uint64_t * address, uint64_t symbol),
          describe_symbol(call, symbol, address, &(size_t){0}));
SHIM_CALL(CUDART, cudaGetSymbolSize, CONTEXT, (size_t * size, uint64_t symbol),
          describe_symbol(call, symbol, &(uint64_t){0}, size));
