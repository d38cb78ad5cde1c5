#include "libcuda_shim/common/call.h"

#include "libcuda_shim/common/context.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/last_error.h"
#include "libcuda_shim/common/process.h"
#include "libcuda_shim/common/resource.h"
#include "runtime/message.h"

#include <stdarg.h>
#include <stdio.h>

// The context that a call's stream brings, or 0 for the current one.
static uint64_t other_context(const struct shim_call *call) {
    if (call->api != SHIM_DRIVER || !call->stream) return 0;
    const struct shim_context *owner = shim_resource_owner(SHIM_RESOURCE_STREAM, call->stream);
    return owner == shim_context_current() ? 0 : shim_context_handle(owner);
}

enum abi_error shim_call_begin(struct shim_call *call, enum shim_needs needs) {
    if (needs == SHIM_NEEDS_NOTHING) return ABI_SUCCESS;
    call->gpu = shim_process_gpu();
    if (!call->gpu) {
        enum abi_error error = call->api == SHIM_DRIVER ? ABI_ERROR_NOT_INITIALIZED : shim_process_start();
        if (error) return error;
        call->gpu = shim_process_gpu();
    }
    gpgpu_context_notice_call(call->gpu);
    if (needs == SHIM_NEEDS_INIT) return ABI_SUCCESS;

    if (call->api != SHIM_DRIVER) shim_context_bind_for_cudart();
    enum abi_error error = shim_context_find(other_context(call), &call->context);
    if (error) return error;
    call->device = call->context->device;
    return shim_error(gpgpu_context_error(call->gpu));
}

enum abi_error shim_call_end(const struct shim_call *call, enum abi_error error) {
    bool has_failed = error != ABI_SUCCESS && error != ABI_ERROR_NOT_READY;
    if (call->api == SHIM_DRIVER) return has_failed ? shim_error_for_driver(error) : error;
    shim_last_error_keep(call->name, has_failed ? error : ABI_SUCCESS);
    return error;
}

enum abi_error shim_refuse(const char *format, ...) {
    char what[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    if (shim_process_first_mention(what)) gpgpu_message("error: %s is not supported", what);
    return ABI_ERROR_NOT_SUPPORTED;
}

enum abi_error shim_refuse_entry(unsigned api, const char *name) {
    return shim_call_end(&(struct shim_call){.name = name, .api = api}, shim_refuse("%s", name));
}
