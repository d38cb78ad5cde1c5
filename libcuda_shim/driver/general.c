// The driver API's start-up, errors, version, profiler switches and look-up of functions.
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/lookup.h"
#include "libcuda_shim/common/private.h"
#include "libcuda_shim/common/process.h"
#include "libcuda_shim/common/trace.h"

static enum abi_error store_text(const char **result, const char *text) {
    if (result) *result = text;
    return result && text ? ABI_SUCCESS : ABI_ERROR_INVALID_VALUE;
}

// The first form has no status, and reports a missing name as an error.
static enum abi_error look_up_strictly(const struct shim_call *call, const char *name,
                                       shim_function **function, int version, uint64_t flags) {
    enum abi_error error = shim_look_up(call, name, function, version, flags, NULL);
    return error || *function ? error : ABI_ERROR_NOT_FOUND;
}

SHIM_CALL(DRIVER, cuInit, NOTHING, (unsigned flags), flags ? ABI_ERROR_INVALID_VALUE : shim_process_start());
SHIM_CALL(DRIVER, cuDriverGetVersion, NOTHING, (int *version), SHIM_STORE(version, ABI_VERSION_13));
SHIM_CALL(DRIVER, cuGetErrorName, NOTHING, (int error, const char **name),
          store_text(name, shim_error_name(SHIM_DRIVER, error)));
SHIM_CALL(DRIVER, cuGetErrorString, NOTHING, (int error, const char **text),
          store_text(text, shim_error_text(SHIM_DRIVER, error)));

SHIM_CALL(DRIVER, cuGetProcAddress, NOTHING,
          (const char *name, shim_function **function, int version, uint64_t flags),
          look_up_strictly(call, name, function, version, flags));
SHIM_CALL(DRIVER, cuGetProcAddress_v2, NOTHING,
          (const char *name, shim_function **function, int version, uint64_t flags, int *status),
          shim_look_up(call, name, function, version, flags, status));
SHIM_CALL(DRIVER, cuGetExportTable, NOTHING, (const void **table),
          shim_private_refuse(table, shim_trace_caller(__builtin_return_address(0))));
SHIM_REFUSED(DRIVER, cuGetExportTable, "NVIDIA's private interface, which its closed libraries need");

// As on a GPU with no profiler attached, these have no effect.
SHIM_CALL(DRIVER, cuProfilerStart, CONTEXT, (void), ABI_SUCCESS);
SHIM_HINT(DRIVER, cuProfilerStart, "");
SHIM_CALL(DRIVER, cuProfilerStop, CONTEXT, (void), ABI_SUCCESS);
SHIM_HINT(DRIVER, cuProfilerStop, "");
