// The runtime API's errors, versions, profiler switches and way to the driver's functions.
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/last_error.h"
#include "libcuda_shim/common/lookup.h"
#include "libcuda_shim/common/private.h"
#include "libcuda_shim/common/trace.h"

static const char *or_unrecognized(const char *text) {
    return text ? text : "unrecognized error code";
}

SHIM_FUNCTION(CUDART, const char *, cudaGetErrorName, (int error)) {
    return or_unrecognized(shim_error_name(SHIM_CUDART, error));
}

SHIM_FUNCTION(CUDART, const char *, cudaGetErrorString, (int error)) {
    return or_unrecognized(shim_error_text(SHIM_CUDART, error));
}

SHIM_FUNCTION(CUDART, enum abi_error, cudaGetLastError, (void)) {
    return shim_last_error("cudaGetLastError", true);
}

SHIM_FUNCTION(CUDART, enum abi_error, cudaPeekAtLastError, (void)) {
    return shim_last_error("cudaPeekAtLastError", false);
}

SHIM_CALL(CUDART, cudaDriverGetVersion, NOTHING, (int *version), SHIM_STORE(version, ABI_VERSION_13));
SHIM_CALL(CUDART12, cudaRuntimeGetVersion, NOTHING, (int *version), SHIM_STORE(version, ABI_VERSION_12));
SHIM_CALL(CUDART13, cudaRuntimeGetVersion, NOTHING, (int *version), SHIM_STORE(version, ABI_VERSION_13));

// As on a GPU with no profiler attached, these have no effect.
SHIM_CALL(CUDART, cudaProfilerStart, CONTEXT, (void), ABI_SUCCESS);
SHIM_HINT(CUDART, cudaProfilerStart, "");
SHIM_CALL(CUDART, cudaProfilerStop, CONTEXT, (void), ABI_SUCCESS);
SHIM_HINT(CUDART, cudaProfilerStop, "");

SHIM_STREAM_CALL(CUDART12, cudaGetDriverEntryPoint, PTSZ,
                 (const char *name, shim_function **function, uint64_t flags, int *status),
                 shim_look_up(call, name, function, ABI_VERSION_12, flags, status));
SHIM_STREAM_CALL(CUDART13, cudaGetDriverEntryPoint, PTSZ,
                 (const char *name, shim_function **function, uint64_t flags, int *status),
                 shim_look_up(call, name, function, ABI_VERSION_13, flags, status));
SHIM_STREAM_CALL(CUDART, cudaGetDriverEntryPointByVersion, PTSZ,
                 (const char *name, shim_function **function, unsigned version, uint64_t flags, int *status),
                 shim_look_up(call, name, function, version, flags, status));

SHIM_CALL(CUDART, cudaGetExportTable, NOTHING, (const void **table),
          shim_private_refuse(table, shim_trace_caller(__builtin_return_address(0))));
SHIM_REFUSED(CUDART, cudaGetExportTable, "NVIDIA's private interface, which its closed libraries need");

// These were for devices without doubles, and leave the number as it is on any other.
SHIM_CALL(CUDART12, cudaSetDoubleForDevice, CONTEXT, (const double *number),
          number ? ABI_SUCCESS : ABI_ERROR_INVALID_VALUE);
SHIM_CALL(CUDART12, cudaSetDoubleForHost, CONTEXT, (const double *number),
          number ? ABI_SUCCESS : ABI_ERROR_INVALID_VALUE);
