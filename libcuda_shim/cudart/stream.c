// The runtime API's streams and events.
#include "libcuda_shim/common/stream.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/event.h"
#include "libcuda_shim/common/resource.h"
#include "libcuda_shim/common/stream_attributes.h"
#include "runtime/event.h"

SHIM_CALL(CUDART, cudaStreamCreate, CONTEXT, (uint64_t * stream), shim_stream_create(call, stream, 0, 0));
SHIM_CALL(CUDART, cudaStreamCreateWithFlags, CONTEXT, (uint64_t * stream, unsigned flags),
          shim_stream_create(call, stream, flags, 0));
SHIM_CALL(CUDART, cudaStreamCreateWithPriority, CONTEXT, (uint64_t * stream, unsigned flags, int priority),
          shim_stream_create(call, stream, flags, priority));
SHIM_NOTE(CUDART, cudaStreamCreateWithPriority, "the priority is a hint: all streams take equal turns");
SHIM_CALL(CUDART, cudaStreamDestroy, CONTEXT, (uint64_t stream),
          shim_resource_destroy(call, SHIM_RESOURCE_STREAM, stream));
SHIM_STREAM_CALL(CUDART, cudaStreamSynchronize, PTSZ, (uint64_t stream),
                 shim_stream_synchronize(call, stream));
SHIM_STREAM_CALL(CUDART, cudaStreamQuery, PTSZ, (uint64_t stream), shim_stream_query(call, stream));
SHIM_STREAM_CALL(CUDART, cudaStreamGetFlags, PTSZ, (uint64_t stream, unsigned *flags),
                 shim_stream_flags(call, stream, flags));
SHIM_STREAM_CALL(CUDART, cudaStreamGetPriority, PTSZ, (uint64_t stream, int *priority),
                 shim_stream_priority(call, stream, priority));
SHIM_STREAM_CALL(CUDART, cudaStreamGetId, PTSZ, (uint64_t stream, uint64_t *id),
                 shim_stream_id(call, stream, id));
SHIM_STREAM_CALL(CUDART, cudaStreamGetDevice, PTSZ, (uint64_t stream, int *device),
                 shim_stream_device(call, stream, device));
SHIM_STREAM_CALL(CUDART, cudaStreamGetAttribute, PTSZ,
                 (uint64_t stream, unsigned attribute, union abi_stream_attribute *value),
                 shim_stream_attribute(call, stream, attribute, value));
SHIM_STREAM_CALL(CUDART, cudaStreamSetAttribute, PTSZ,
                 (uint64_t stream, unsigned attribute, const union abi_stream_attribute *value),
                 shim_stream_set_attribute(call, stream, attribute, value));
SHIM_HINT(CUDART, cudaStreamSetAttribute, "");
SHIM_STREAM_CALL(CUDART, cudaStreamCopyAttributes, PTSZ, (uint64_t to, uint64_t from),
                 shim_stream_copy_attributes(call, to, from));
SHIM_HINT(CUDART, cudaStreamCopyAttributes, "");
SHIM_CALL(CUDART, cudaCtxResetPersistingL2Cache, CONTEXT, (void), ABI_SUCCESS);
SHIM_HINT(CUDART, cudaCtxResetPersistingL2Cache, "");
SHIM_STREAM_CALL(CUDART, cudaStreamWaitEvent, PTSZ, (uint64_t stream, uint64_t event, unsigned flags),
                 shim_event_wait(call, stream, event, flags));
SHIM_STREAM_CALL(CUDART, cudaStreamAddCallback, PTSZ,
                 (uint64_t stream, shim_callback *callback, void *data, unsigned flags),
                 shim_stream_add_callback(call, stream, callback, data, flags));
SHIM_STREAM_CALL(CUDART, cudaLaunchHostFunc, PTSZ,
                 (uint64_t stream, shim_host_function *function, void *data),
                 shim_stream_add_function(call, stream, function, data));

SHIM_CALL(CUDART, cudaEventCreate, CONTEXT, (uint64_t * event), shim_event_create(call, event, 0));
SHIM_CALL(CUDART, cudaEventCreateWithFlags, CONTEXT, (uint64_t * event, unsigned flags),
          shim_event_create(call, event, flags));
SHIM_NOTE(CUDART, cudaEventCreateWithFlags, "the flag for blocking is a hint");
SHIM_CALL(CUDART, cudaEventDestroy, CONTEXT, (uint64_t event),
          shim_resource_destroy(call, SHIM_RESOURCE_EVENT, event));
SHIM_STREAM_CALL(CUDART, cudaEventRecord, PTSZ, (uint64_t event, uint64_t stream),
                 shim_event_record(call, event, stream, 0));
SHIM_STREAM_CALL(CUDART, cudaEventRecordWithFlags, PTSZ, (uint64_t event, uint64_t stream, unsigned flags),
                 shim_event_record(call, event, stream, flags));
SHIM_CALL(CUDART, cudaEventSynchronize, CONTEXT, (uint64_t event),
          shim_error(gpgpu_event_synchronize(call->gpu, event)));
SHIM_CALL(CUDART, cudaEventQuery, CONTEXT, (uint64_t event), shim_error(gpgpu_event_query(call->gpu, event)));
SHIM_CALL(CUDART, cudaEventElapsedTime, CONTEXT, (float *milliseconds, uint64_t start, uint64_t end),
          shim_event_elapsed(call, milliseconds, start, end));
SHIM_CALL(CUDART12, cudaEventElapsedTime_v2, CONTEXT, (float *milliseconds, uint64_t start, uint64_t end),
          shim_event_elapsed(call, milliseconds, start, end));
