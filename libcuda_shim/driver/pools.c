// The driver API's stream-ordered allocation, memory pools and IPC handles.
#include "libcuda_shim/common/pools.h"

#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/ipc.h"
#include "runtime/memory/pools.h"

SHIM_CALL_IN_STREAM(cuMemAllocAsync, (uint64_t * address, size_t size, uint64_t stream),
                    shim_allocate_in_stream(call, address, size, stream));
SHIM_CALL_IN_STREAM(cuMemAllocFromPoolAsync,
                    (uint64_t * address, size_t size, uint64_t pool, uint64_t stream),
                    shim_allocate_from_pool(call, address, size, pool, stream));
SHIM_CALL_IN_STREAM(cuMemFreeAsync, (uint64_t address, uint64_t stream),
                    shim_free_in_stream(call, address, stream));

SHIM_CALL(DRIVER, cuMemPoolCreate, INIT, (uint64_t * pool, const struct abi_pool_properties *properties),
          shim_pool_create(call, pool, properties));
SHIM_NOTE(DRIVER, cuMemPoolCreate, "fabric handles and hardware decompression are refused");
SHIM_CALL(DRIVER, cuMemPoolDestroy, INIT, (uint64_t pool),
          shim_error(gpgpu_memory_pool_destroy(call->gpu, pool)));
SHIM_CALL(DRIVER, cuMemPoolTrimTo, INIT, (uint64_t pool, size_t kept), shim_pool_trim(call, pool, kept));
SHIM_CALL(DRIVER, cuMemPoolGetAttribute, INIT, (uint64_t pool, unsigned attribute, void *value),
          shim_pool_attribute(call, pool, attribute, value));
SHIM_CALL(DRIVER, cuMemPoolSetAttribute, INIT, (uint64_t pool, unsigned attribute, const void *value),
          shim_pool_set_attribute(call, pool, attribute, value));
SHIM_NOTE(DRIVER, cuMemPoolSetAttribute, "opportunistic reuse and reuse after events are hints");
SHIM_CALL(DRIVER, cuMemPoolGetAccess, INIT,
          (unsigned *flags, uint64_t pool, const struct abi_location *location),
          shim_pool_access(call, flags, pool, location));
SHIM_CALL(DRIVER, cuMemPoolSetAccess, INIT, (uint64_t pool, const struct abi_access *list, size_t count),
          shim_pool_set_access(call, pool, list, count));

SHIM_CALL(DRIVER, cuDeviceGetDefaultMemPool, INIT, (uint64_t * pool, int device),
          shim_device_pool(call, pool, device, false));
SHIM_CALL(DRIVER, cuDeviceGetMemPool, INIT, (uint64_t * pool, int device),
          shim_device_pool(call, pool, device, true));
SHIM_CALL(DRIVER, cuDeviceSetMemPool, INIT, (int device, uint64_t pool),
          shim_set_device_pool(call, device, pool));
SHIM_CALL(DRIVER, cuMemGetDefaultMemPool, INIT,
          (uint64_t * pool, const struct abi_location *location, unsigned type),
          shim_pool_find(call, pool, location, type, false));
SHIM_CALL(DRIVER, cuMemGetMemPool, INIT,
          (uint64_t * pool, const struct abi_location *location, unsigned type),
          shim_pool_find(call, pool, location, type, true));
SHIM_CALL(DRIVER, cuMemSetMemPool, INIT, (const struct abi_location *location, unsigned type, uint64_t pool),
          shim_pool_make_current(call, location, type, pool));

SHIM_CALL(DRIVER, cuMemPoolExportToShareableHandle, INIT,
          (int *descriptor, uint64_t pool, unsigned type, uint64_t flags),
          shim_pool_export(call, descriptor, pool, type, flags));
SHIM_CALL(DRIVER, cuMemPoolImportFromShareableHandle, INIT,
          (uint64_t * pool, intptr_t descriptor, unsigned type, uint64_t flags),
          shim_pool_import(call, pool, descriptor, type, flags));
SHIM_CALL(DRIVER, cuMemPoolExportPointer, INIT, (struct abi_opaque * data, uint64_t address),
          shim_pool_export_pointer(call, data, address));
SHIM_CALL(DRIVER, cuMemPoolImportPointer, INIT,
          (uint64_t * address, uint64_t pool, const struct abi_opaque *data),
          shim_pool_import_pointer(call, address, pool, data));

SHIM_CALL(DRIVER, cuIpcGetMemHandle, CONTEXT, (struct abi_opaque * handle, uint64_t address),
          shim_ipc_export_memory(call, handle, address));
SHIM_NOTE(DRIVER, cuIpcGetMemHandle, "the first call for an allocation waits for the device");
SHIM_CALL(DRIVER, cuIpcOpenMemHandle, CONTEXT, (uint64_t * address, struct abi_opaque handle, unsigned flags),
          shim_ipc_open_memory(call, address, &handle, flags));
SHIM_CALL(DRIVER, cuIpcOpenMemHandle_v2, CONTEXT,
          (uint64_t * address, struct abi_opaque handle, unsigned flags),
          shim_ipc_open_memory(call, address, &handle, flags));
SHIM_CALL(DRIVER, cuIpcCloseMemHandle, CONTEXT, (uint64_t address), shim_ipc_close_memory(call, address));
SHIM_CALL(DRIVER, cuIpcGetEventHandle, CONTEXT, (struct abi_opaque * handle, uint64_t event),
          shim_ipc_export_event(call, handle, event));
SHIM_CALL(DRIVER, cuIpcOpenEventHandle, CONTEXT, (uint64_t * event, struct abi_opaque handle),
          shim_ipc_open_event(call, event, &handle));
