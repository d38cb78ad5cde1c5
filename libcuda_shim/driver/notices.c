// The driver API's notifications and log.
#include "libcuda_shim/common/notices.h"
#include "libcuda_shim/common/device.h"

SHIM_CALL(DRIVER, cuDeviceRegisterAsyncNotification, INIT,
          (int device, shim_function *callback, void *data, uint64_t *handle),
          shim_notices_of_device(device, callback, data, handle));
SHIM_HINT(DRIVER, cuDeviceRegisterAsyncNotification, "no notification ever comes");
SHIM_CALL(DRIVER, cuDeviceUnregisterAsyncNotification, INIT, (int device, uint64_t handle),
          shim_is_device(device) ? shim_notices_unsubscribe(handle) : ABI_ERROR_INVALID_DEVICE);
SHIM_HINT(DRIVER, cuDeviceUnregisterAsyncNotification, "");

SHIM_CALL(DRIVER, cuLogsRegisterCallback, NOTHING, (shim_function * callback, void *data, uint64_t *handle),
          shim_notices_subscribe(callback, data, handle));
SHIM_HINT(DRIVER, cuLogsRegisterCallback, SHIM_EMPTY_LOG);
SHIM_CALL(DRIVER, cuLogsUnregisterCallback, NOTHING, (uint64_t handle), shim_notices_unsubscribe(handle));
SHIM_HINT(DRIVER, cuLogsUnregisterCallback, "");
SHIM_CALL(DRIVER, cuLogsCurrent, NOTHING, (unsigned *position, unsigned flags),
          shim_log_end(position, flags));
SHIM_HINT(DRIVER, cuLogsCurrent, "");
SHIM_CALL(DRIVER, cuLogsDumpToFile, NOTHING, (unsigned *position, const char *path, unsigned flags),
          shim_log_to_file(position, path, flags));
SHIM_HINT(DRIVER, cuLogsDumpToFile, SHIM_EMPTY_LOG);
SHIM_CALL(DRIVER, cuLogsDumpToMemory, NOTHING,
          (unsigned *position, char *buffer, size_t *size, unsigned flags),
          shim_log_to_memory(position, buffer, size, flags));
SHIM_HINT(DRIVER, cuLogsDumpToMemory, SHIM_EMPTY_LOG);
