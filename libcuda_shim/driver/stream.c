// The driver API's streams and events.
#include "libcuda_shim/common/stream.h"
#include "libcuda_shim/common/context.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/resource.h"
#include "runtime/event.h"

static enum abi_error get_context(const struct shim_call *call, uint64_t stream, uint64_t *context,
                                  uint64_t *green_context) {
    enum abi_error error = shim_stream_check(call, stream);
    if (error) return error;
    if (green_context) *green_context = 0;
    return SHIM_STORE(context, shim_context_handle(shim_resource_owner(SHIM_RESOURCE_STREAM, stream)));
}

SHIM_CALL(DRIVER, cuStreamCreate, CONTEXT, (uint64_t * stream, unsigned flags),
          shim_stream_create(call, stream, flags, 0));
SHIM_CALL(DRIVER, cuStreamCreateWithPriority, CONTEXT, (uint64_t * stream, unsigned flags, int priority),
          shim_stream_create(call, stream, flags, priority));
SHIM_CALL(DRIVER, cuStreamDestroy, INIT, (uint64_t stream),
          shim_resource_destroy(call, SHIM_RESOURCE_STREAM, stream));
SHIM_CALL(DRIVER, cuStreamDestroy_v2, INIT, (uint64_t stream),
          shim_resource_destroy(call, SHIM_RESOURCE_STREAM, stream));
SHIM_STREAM_CALL(DRIVER, cuStreamSynchronize, PTSZ, (uint64_t stream), shim_stream_synchronize(call, stream));
SHIM_STREAM_CALL(DRIVER, cuStreamQuery, PTSZ, (uint64_t stream), shim_stream_query(call, stream));
SHIM_STREAM_CALL(DRIVER, cuStreamGetFlags, PTSZ, (uint64_t stream, unsigned *flags),
                 shim_stream_flags(call, stream, flags));
SHIM_STREAM_CALL(DRIVER, cuStreamGetPriority, PTSZ, (uint64_t stream, int *priority),
                 shim_stream_priority(call, stream, priority));
SHIM_STREAM_CALL(DRIVER, cuStreamGetId, PTSZ, (uint64_t stream, uint64_t *id),
                 shim_stream_id(call, stream, id));
SHIM_STREAM_CALL(DRIVER, cuStreamGetDevice, PTSZ, (uint64_t stream, int *device),
                 shim_stream_device(call, stream, device));
SHIM_STREAM_CALL(DRIVER, cuStreamGetCtx, PTSZ, (uint64_t stream, uint64_t *context),
                 get_context(call, stream, context, NULL));
SHIM_STREAM_CALL(DRIVER, cuStreamGetCtx_v2, PTSZ,
                 (uint64_t stream, uint64_t *context, uint64_t *green_context),
                 get_context(call, stream, context, green_context));
SHIM_STREAM_CALL(DRIVER, cuStreamWaitEvent, PTSZ, (uint64_t stream, uint64_t event, unsigned flags),
                 shim_event_wait(call, stream, event, flags));
SHIM_STREAM_CALL(DRIVER, cuStreamAddCallback, PTSZ,
                 (uint64_t stream, shim_callback *callback, void *data, unsigned flags),
                 shim_stream_add_callback(call, stream, callback, data, flags));
SHIM_STREAM_CALL(DRIVER, cuLaunchHostFunc, PTSZ, (uint64_t stream, shim_host_function *function, void *data),
                 shim_stream_add_function(call, stream, function, data));

SHIM_STREAM_CALL(DRIVER, cuStreamIsCapturing, PTSZ, (uint64_t stream, int *status),
                 shim_stream_capture_status(call, stream, status));
SHIM_STREAM_CALL(DRIVER, cuStreamGetCaptureInfo, PTSZ, (uint64_t stream, int *status),
                 shim_stream_capture_status(call, stream, status));
SHIM_STREAM_CALL(DRIVER, cuStreamGetCaptureInfo_v2, PTSZ, (uint64_t stream, int *status),
                 shim_stream_capture_status(call, stream, status));
SHIM_STREAM_CALL(DRIVER, cuStreamGetCaptureInfo_v3, PTSZ, (uint64_t stream, int *status),
                 shim_stream_capture_status(call, stream, status));
SHIM_CALL(DRIVER, cuThreadExchangeStreamCaptureMode, INIT, (unsigned *mode),
          shim_exchange_capture_mode(mode));

// An event knows its own context, so the calls that take nothing else need no current one.
SHIM_CALL(DRIVER, cuEventCreate, CONTEXT, (uint64_t * event, unsigned flags),
          shim_event_create(call, event, flags));
SHIM_CALL(DRIVER, cuEventDestroy, INIT, (uint64_t event),
          shim_resource_destroy(call, SHIM_RESOURCE_EVENT, event));
SHIM_CALL(DRIVER, cuEventDestroy_v2, INIT, (uint64_t event),
          shim_resource_destroy(call, SHIM_RESOURCE_EVENT, event));
SHIM_STREAM_CALL(DRIVER, cuEventRecord, PTSZ, (uint64_t event, uint64_t stream),
                 shim_event_record(call, event, stream, 0));
SHIM_STREAM_CALL(DRIVER, cuEventRecordWithFlags, PTSZ, (uint64_t event, uint64_t stream, unsigned flags),
                 shim_event_record(call, event, stream, flags));
SHIM_CALL(DRIVER, cuEventSynchronize, INIT, (uint64_t event),
          shim_error(gpgpu_event_synchronize(call->gpu, event)));
SHIM_CALL(DRIVER, cuEventQuery, INIT, (uint64_t event), shim_error(gpgpu_event_query(call->gpu, event)));
SHIM_CALL(DRIVER, cuEventElapsedTime, INIT, (float *milliseconds, uint64_t start, uint64_t end),
          shim_event_elapsed(call, milliseconds, start, end));
SHIM_CALL(DRIVER, cuEventElapsedTime_v2, INIT, (float *milliseconds, uint64_t start, uint64_t end),
          shim_event_elapsed(call, milliseconds, start, end));
