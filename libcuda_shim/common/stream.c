#include "libcuda_shim/common/stream.h"

#include "libcuda_shim/common/context.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/resource.h"
#include "runtime/event.h"
#include "runtime/graph/stream_capture.h"

static enum abi_error describe(const struct shim_call *call, uint64_t stream,
                               struct gpgpu_stream_attributes *attributes) {
    return shim_error(gpgpu_stream_attributes(call->gpu, shim_stream(call, stream), attributes));
}

// A GPU answers most questions about a stream only while it is not being captured.
static enum abi_error describe_uncaptured(const struct shim_call *call, uint64_t stream,
                                          struct gpgpu_stream_attributes *attributes) {
    enum abi_error error = describe(call, stream, attributes);
    if (error || shim_stream(call, stream) == gpgpu_legacy_stream(call->device)) return error;
    return shim_stream_check_uncaptured(call, stream);
}

enum abi_error shim_stream_check(const struct shim_call *call, uint64_t stream) {
    struct gpgpu_stream_attributes attributes;
    return describe(call, stream, &attributes);
}

enum abi_error shim_stream_check_uncaptured(const struct shim_call *call, uint64_t stream) {
    enum abi_error error = shim_stream_check(call, stream);
    return error ? error : shim_error(gpgpu_stream_capture_forbid(call->gpu, shim_stream(call, stream)));
}

enum abi_error shim_stream_create(const struct shim_call *call, uint64_t *stream, unsigned flags,
                                  int priority) {
    if (!stream || flags & ~ABI_STREAM_NON_BLOCKING) return ABI_ERROR_INVALID_VALUE;
    enum gpgpu_status status =
        gpgpu_stream_create(call->gpu, call->device, flags & ABI_STREAM_NON_BLOCKING, priority, stream);
    return status ? shim_error(status) : shim_resource_adopt(call, SHIM_RESOURCE_STREAM, *stream);
}

enum abi_error shim_stream_synchronize(const struct shim_call *call, uint64_t stream) {
    return shim_error(gpgpu_stream_synchronize(call->gpu, shim_stream(call, stream)));
}

enum abi_error shim_stream_query(const struct shim_call *call, uint64_t stream) {
    return shim_error(gpgpu_stream_query(call->gpu, shim_stream(call, stream)));
}

enum abi_error shim_stream_flags(const struct shim_call *call, uint64_t stream, unsigned *flags) {
    struct gpgpu_stream_attributes attributes;
    enum abi_error error = describe_uncaptured(call, stream, &attributes);
    return error ? error : SHIM_STORE(flags, attributes.non_blocking ? ABI_STREAM_NON_BLOCKING : 0);
}

enum abi_error shim_stream_priority(const struct shim_call *call, uint64_t stream, int *priority) {
    struct gpgpu_stream_attributes attributes;
    enum abi_error error = describe(call, stream, &attributes);
    return error ? error : SHIM_STORE(priority, attributes.priority);
}

enum abi_error shim_stream_id(const struct shim_call *call, uint64_t stream, uint64_t *id) {
    struct gpgpu_stream_attributes attributes;
    enum abi_error error = describe_uncaptured(call, stream, &attributes);
    return error ? error : SHIM_STORE(id, attributes.id);
}

enum abi_error shim_stream_device(const struct shim_call *call, uint64_t stream, int *device) {
    struct gpgpu_stream_attributes attributes;
    enum abi_error error = describe_uncaptured(call, stream, &attributes);
    return error ? error : SHIM_STORE(device, (int)attributes.device);
}

void shim_run_host_work(void *data, enum gpgpu_status status) {
    const struct shim_host_work *work = data;
    if (work->callback)
        work->callback(work->stream, shim_error(status), work->data);
    else if (status == GPGPU_OK)
        work->function(work->data);
}

static enum abi_error add_host_work(const struct shim_call *call, struct shim_host_work work) {
    if (!work.callback && !work.function) return ABI_ERROR_INVALID_VALUE;
    return shim_error(
        gpgpu_stream_call(call->gpu, shim_stream(call, work.stream), shim_run_host_work, &work, sizeof work));
}

enum abi_error shim_stream_add_callback(const struct shim_call *call, uint64_t stream,
                                        shim_callback *callback, void *data, unsigned flags) {
    if (flags != 0) return ABI_ERROR_INVALID_VALUE;
    enum abi_error error = shim_stream_check_uncaptured(call, stream);
    if (error) return error;
    return add_host_work(call, (struct shim_host_work){.callback = callback, .stream = stream, .data = data});
}

enum abi_error shim_stream_add_function(const struct shim_call *call, uint64_t stream,
                                        shim_host_function *function, void *data) {
    return add_host_work(call, (struct shim_host_work){.function = function, .stream = stream, .data = data});
}

enum abi_error shim_event_create(const struct shim_call *call, uint64_t *event, unsigned flags) {
    bool timed = !(flags & ABI_EVENT_DISABLE_TIMING);
    if (!event || flags & ~(ABI_EVENT_BLOCKING_SYNC | ABI_EVENT_DISABLE_TIMING | ABI_EVENT_INTERPROCESS) ||
        (timed && flags & ABI_EVENT_INTERPROCESS))
        return ABI_ERROR_INVALID_VALUE;
    enum gpgpu_status status = flags & ABI_EVENT_INTERPROCESS
                                   ? gpgpu_event_open_shared(call->gpu, NULL, event)
                                   : gpgpu_event_create(call->gpu, timed, event);
    return status ? shim_error(status) : shim_resource_adopt(call, SHIM_RESOURCE_EVENT, *event);
}

// A bad handle has no owner while no context is current. The runtime refuses it later.
static unsigned device_of_event(uint64_t event) {
    const struct shim_context *owner = shim_resource_owner(SHIM_RESOURCE_EVENT, event);
    return owner ? owner->device : 0;
}

// Any device can wait for an event, but only its own can record it.
static enum abi_error check_recorder(const struct shim_call *call, uint64_t event, uint64_t stream) {
    if (gpgpu_context_device_count(call->gpu) == 1) return ABI_SUCCESS;
    struct gpgpu_stream_attributes attributes;
    enum abi_error error = describe(call, stream, &attributes);
    return error || attributes.device == device_of_event(event) ? error : ABI_ERROR_INVALID_HANDLE;
}

enum abi_error shim_event_record(const struct shim_call *call, uint64_t event, uint64_t stream,
                                 unsigned flags) {
    if (flags & ~ABI_EVENT_EXTERNAL) return ABI_ERROR_INVALID_VALUE;
    enum abi_error error = check_recorder(call, event, stream);
    if (error) return error;
    stream = shim_stream(call, stream);
    return shim_error((flags ? gpgpu_event_record_external : gpgpu_event_record)(call->gpu, event, stream));
}

enum abi_error shim_event_wait(const struct shim_call *call, uint64_t stream, uint64_t event,
                               unsigned flags) {
    if (flags & ~ABI_EVENT_EXTERNAL) return ABI_ERROR_INVALID_VALUE;
    stream = shim_stream(call, stream);
    return shim_error(
        (flags ? gpgpu_stream_wait_external : gpgpu_stream_wait_event)(call->gpu, stream, event));
}

enum abi_error shim_event_elapsed(const struct shim_call *call, float *milliseconds, uint64_t start,
                                  uint64_t end) {
    if (!milliseconds) return ABI_ERROR_INVALID_VALUE;
    if (device_of_event(start) != device_of_event(end)) return ABI_ERROR_INVALID_HANDLE;
    return shim_error(gpgpu_event_elapsed(call->gpu, start, end, milliseconds));
}
