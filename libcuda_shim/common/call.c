#include "libcuda_shim/common/call.h"

#include "libcuda_shim/common/context.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/process.h"
#include "runtime/message.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local enum abi_error last_error;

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
    enum abi_error error = shim_context_find(0, &call->context);
    if (error) return error;
    call->device = call->context->device;
    return shim_error(gpgpu_context_error(call->gpu));
}

enum abi_error shim_call_end(const struct shim_call *call, enum abi_error error) {
    if (error == ABI_SUCCESS || error == ABI_ERROR_NOT_READY) return error;
    if (call->api == SHIM_DRIVER) return shim_error_for_driver(error);
    last_error = error;
    return error;
}

enum abi_error shim_last_error(bool clear) {
    enum abi_error error = last_error;
    if (clear) last_error = ABI_SUCCESS;
    struct gpgpu_context *gpu = shim_process_gpu();
    return error || !gpu ? error : shim_error(gpgpu_context_error(gpu));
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
