// The runtime API's notifications and log.
#include "libcuda_shim/common/notices.h"
#include "libcuda_shim/common/device.h"

SHIM_CALL(CUDART, cudaDeviceRegisterAsyncNotification, INIT,
          (int device, shim_function *callback, void *data, uint64_t *handle),
          shim_notices_of_device(device, callback, data, handle));
SHIM_HINT(CUDART, cudaDeviceRegisterAsyncNotification, "no notification ever comes");
SHIM_CALL(CUDART, cudaDeviceUnregisterAsyncNotification, INIT, (int device, uint64_t handle),
          shim_is_device(device) ? shim_notices_unsubscribe(handle) : ABI_ERROR_INVALID_DEVICE);
SHIM_HINT(CUDART, cudaDeviceUnregisterAsyncNotification, "");

SHIM_CALL(CUDART13, cudaLogsRegisterCallback, NOTHING,
          (shim_function * callback, void *data, uint64_t *handle),
          shim_notices_subscribe(callback, data, handle));
SHIM_HINT(CUDART13, cudaLogsRegisterCallback, SHIM_EMPTY_LOG);
SHIM_CALL(CUDART13, cudaLogsUnregisterCallback, NOTHING, (uint64_t handle), shim_notices_unsubscribe(handle));
SHIM_HINT(CUDART13, cudaLogsUnregisterCallback, "");
SHIM_CALL(CUDART13, cudaLogsCurrent, NOTHING, (unsigned *position, unsigned flags),
          shim_log_end(position, flags));
SHIM_HINT(CUDART13, cudaLogsCurrent, "");
SHIM_CALL(CUDART13, cudaLogsDumpToFile, NOTHING, (unsigned *position, const char *path, unsigned flags),
          shim_log_to_file(position, path, flags));
SHIM_HINT(CUDART13, cudaLogsDumpToFile, SHIM_EMPTY_LOG);
SHIM_CALL(CUDART13, cudaLogsDumpToMemory, NOTHING,
          (unsigned *position, char *buffer, size_t *size, unsigned flags),
          shim_log_to_memory(position, buffer, size, flags));
SHIM_HINT(CUDART13, cudaLogsDumpToMemory, SHIM_EMPTY_LOG);
