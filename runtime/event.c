#include "runtime/event.h"

#include "runtime/event_parts.h"
#include "runtime/graph/hooks.h"
#include "runtime/graph/stream_capture.h"
#include "runtime/parts.h"
#include "runtime/scheduler.h"

#include <stdlib.h>

struct event {
    bool timed;
    struct gpgpu_work *record; // a mark, or NULL
    struct gpgpu_captured_record captured;
};

static void free_event(struct event *event) {
    if (event) gpgpu_work_release(event->record);
    free(event);
}

void gpgpu_events_clear(struct gpgpu_events *events) {
    pthread_mutex_lock(&events->lock);
    for (uint64_t event = 0; (event = gpgpu_handles_next(&events->handles, event));)
        free_event(gpgpu_handles_remove(&events->handles, event));
    pthread_mutex_unlock(&events->lock);
}

enum gpgpu_status gpgpu_event_create(struct gpgpu_context *context, bool timed, uint64_t *event) {
    enum gpgpu_status error = gpgpu_context_error(context);
    if (error) return error;
    struct event *created = malloc(sizeof *created);
    if (!created) return GPGPU_OUT_OF_MEMORY;
    *created = (struct event){.timed = timed};
    pthread_mutex_lock(&context->events.lock);
    uint64_t handle = gpgpu_handles_add(&context->events.handles, created);
    pthread_mutex_unlock(&context->events.lock);
    if (!handle) {
        free(created);
        return GPGPU_OUT_OF_MEMORY;
    }
    *event = handle;
    return GPGPU_OK;
}

enum gpgpu_status gpgpu_event_destroy(struct gpgpu_context *context, uint64_t event) {
    enum gpgpu_status error = gpgpu_context_error(context);
    if (error) return error;
    pthread_mutex_lock(&context->events.lock);
    struct event *removed = gpgpu_handles_remove(&context->events.handles, event);
    pthread_mutex_unlock(&context->events.lock);
    if (!removed) return GPGPU_INVALID_HANDLE;
    free_event(removed);
    return GPGPU_OK;
}

struct gpgpu_work *gpgpu_mark_create(void) {
    return gpgpu_work_create(sizeof(struct gpgpu_work), GPGPU_WORK_MARK, NULL);
}

static enum gpgpu_status record(struct gpgpu_scheduler *scheduler, struct event *event, uint64_t stream) {
    struct gpgpu_work *mark = gpgpu_mark_create();
    enum gpgpu_status status = gpgpu_scheduler_submit(scheduler, stream, gpgpu_work_retain(mark));
    gpgpu_work_release(status ? mark : event->record);
    if (!status) *event = (struct event){event->timed, .record = mark};
    return status;
}

enum gpgpu_status gpgpu_event_record(struct gpgpu_context *context, uint64_t event, uint64_t stream) {
    enum gpgpu_status status;
    if (gpgpu_stream_capture_takes_record(context, event, stream, &status)) return status;
    pthread_mutex_lock(&context->events.lock);
    struct event *found = gpgpu_handles_find(&context->events.handles, event);
    status = found ? record(context->scheduler, found, stream) : GPGPU_INVALID_HANDLE;
    pthread_mutex_unlock(&context->events.lock);
    return status;
}

enum gpgpu_status gpgpu_event_set_record(struct gpgpu_context *context, uint64_t event,
                                         struct gpgpu_record record) {
    pthread_mutex_lock(&context->events.lock);
    struct event *found = gpgpu_handles_find(&context->events.handles, event);
    if (found) {
        gpgpu_work_release(found->record);
        *found = (struct event){found->timed, gpgpu_work_retain(record.mark), record.captured};
    }
    pthread_mutex_unlock(&context->events.lock);
    return found ? GPGPU_OK : GPGPU_INVALID_HANDLE;
}

// The event as it is now, whatever other threads do to it next. The caller releases the copy's record.
static enum gpgpu_status copy_event(struct gpgpu_context *context, uint64_t event, struct event *copy) {
    *copy = (struct event){0};
    enum gpgpu_status error = gpgpu_context_error(context);
    if (error) return error;
    pthread_mutex_lock(&context->events.lock);
    const struct event *found = gpgpu_handles_find(&context->events.handles, event);
    if (found) *copy = (struct event){found->timed, gpgpu_work_retain(found->record), found->captured};
    pthread_mutex_unlock(&context->events.lock);
    return found ? GPGPU_OK : GPGPU_INVALID_HANDLE;
}

enum gpgpu_status gpgpu_event_is_timed(struct gpgpu_context *context, uint64_t event, bool *timed) {
    struct event copy;
    enum gpgpu_status status = copy_event(context, event, &copy);
    if (!status) *timed = copy.timed;
    gpgpu_work_release(copy.record);
    return status;
}

// Likewise, for a call that needs it to stand for work.
static enum gpgpu_status snapshot(struct gpgpu_context *context, uint64_t event, struct event *copy) {
    enum gpgpu_status status = copy_event(context, event, copy);
    return copy->captured.capture ? gpgpu_stream_capture_refuse_event(context, copy->captured) : status;
}

enum gpgpu_status gpgpu_event_get_record(struct gpgpu_context *context, uint64_t event,
                                         struct gpgpu_record *record) {
    struct event copy;
    enum gpgpu_status status = copy_event(context, event, &copy);
    if (!status) *record = (struct gpgpu_record){copy.record, copy.captured};
    return status;
}

enum gpgpu_status gpgpu_stream_wait_mark(struct gpgpu_context *context, uint64_t stream,
                                         struct gpgpu_work *mark) {
    struct gpgpu_work *wait = gpgpu_mark_create();
    if (wait) wait->after = gpgpu_work_retain(mark);
    return gpgpu_scheduler_submit(context->scheduler, stream, wait);
}

enum gpgpu_status gpgpu_stream_wait_event(struct gpgpu_context *context, uint64_t stream, uint64_t event) {
    enum gpgpu_status status;
    if (gpgpu_stream_capture_takes_wait(context, stream, event, &status)) return status;
    struct event copy;
    status = snapshot(context, event, &copy);
    if (!status) status = gpgpu_stream_wait_mark(context, stream, copy.record);
    gpgpu_work_release(copy.record);
    return status;
}

static enum gpgpu_status tie_device(struct gpgpu_context *context, unsigned device, enum gpgpu_device_tie tie,
                                    uint64_t event) {
    uint64_t stream;
    enum gpgpu_status status = gpgpu_stream_capture_forbid_devices(context, 1U << device);
    if (!status) status = gpgpu_scheduler_open_device_stream(context->scheduler, device, tie, &stream);
    if (status) return status;
    status = tie == GPGPU_FOLLOWS_DEVICE ? gpgpu_event_record(context, event, stream)
                                         : gpgpu_stream_wait_event(context, stream, event);
    gpgpu_scheduler_close_stream(context->scheduler, stream);
    return status;
}

enum gpgpu_status gpgpu_device_record_event(struct gpgpu_context *context, unsigned device, uint64_t event) {
    return tie_device(context, device, GPGPU_FOLLOWS_DEVICE, event);
}

enum gpgpu_status gpgpu_device_wait_event(struct gpgpu_context *context, unsigned device, uint64_t event) {
    return tie_device(context, device, GPGPU_LEADS_DEVICE, event);
}

static enum gpgpu_status await(struct gpgpu_context *context, uint64_t event, bool wait) {
    struct event copy;
    enum gpgpu_status status = snapshot(context, event, &copy);
    if (!status) status = gpgpu_stream_capture_check_unsafe(context);
    if (!status && copy.record) status = gpgpu_scheduler_await_work(context->scheduler, copy.record, wait);
    gpgpu_work_release(copy.record);
    return gpgpu_context_after_wait(context, status);
}

enum gpgpu_status gpgpu_event_synchronize(struct gpgpu_context *context, uint64_t event) {
    return await(context, event, true);
}

enum gpgpu_status gpgpu_event_query(struct gpgpu_context *context, uint64_t event) {
    return await(context, event, false);
}

static enum gpgpu_status time_between(struct gpgpu_scheduler *scheduler, struct event start, struct event end,
                                      float *milliseconds) {
    if (!start.timed || !start.record || !end.timed || !end.record) return GPGPU_INVALID_HANDLE;
    enum gpgpu_status status = gpgpu_scheduler_await_work(scheduler, start.record, false);
    if (!status) status = gpgpu_scheduler_await_work(scheduler, end.record, false);
    if (status) return status;
    struct timespec from = start.record->done_at, to = end.record->done_at;
    *milliseconds =
        (float)((double)(to.tv_sec - from.tv_sec) * 1e3 + (double)(to.tv_nsec - from.tv_nsec) / 1e6);
    return GPGPU_OK;
}

enum gpgpu_status gpgpu_event_elapsed(struct gpgpu_context *context, uint64_t start, uint64_t end,
                                      float *milliseconds) {
    struct event first, second = {0};
    enum gpgpu_status status = snapshot(context, start, &first);
    if (!status) status = snapshot(context, end, &second);
    if (!status) status = time_between(context->scheduler, first, second, milliseconds);
    gpgpu_work_release(first.record);
    gpgpu_work_release(second.record);
    return status;
}
