// The driver API's start-up, errors, version, profiler switches and look-up of functions.
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/lookup.h"
#include "libcuda_shim/common/process.h"
#include "runtime/message.h"

#include <dlfcn.h>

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

// Only NVIDIA's own code asks for these tables. So this is where a static runtime shows itself that the
// redirector could not see, and only once it is used: an object that is merely loaded gets no message.
static enum abi_error refuse_export_table(const void **table, const void *caller) {
    if (table) *table = NULL;
    Dl_info info;
    const char *object = dladdr(caller, &info) && info.dli_fname ? info.dli_fname : "the program";
    if (shim_process_first_mention(object))
        gpgpu_message(
            "error: %s cannot use Heddle: it calls cuGetExportTable, a private interface that is not "
            "supported. A static CUDA runtime does so when its symbols have been stripped. Leave the "
            "file unstripped, or link it with `-cudart shared`.",
            object);
    return ABI_ERROR_NOT_SUPPORTED;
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
          refuse_export_table(table, __builtin_return_address(0)));

// As on a GPU with no profiler attached, these have no effect.
SHIM_CALL(DRIVER, cuProfilerStart, CONTEXT, (void), ABI_SUCCESS);
SHIM_CALL(DRIVER, cuProfilerStop, CONTEXT, (void), ABI_SUCCESS);
