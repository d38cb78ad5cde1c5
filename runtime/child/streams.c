// A stream or an event belongs to the launch that made it, and means nothing to any other.
#include "runtime/child/parts.h"

#include <stdlib.h>

static struct child_record *find(const struct child_call *call, enum child_record_kind kind,
                                 uint64_t handle) {
    return child_find_record(call->family, (struct child_key){.kind = kind, .number = handle});
}

enum child_error child_find_stream(const struct child_call *call, uint64_t handle,
                                   struct child_record **stream) {
    if (handle == CHILD_TAIL_STREAM || handle == CHILD_FORGET_STREAM) {
        *stream = handle == CHILD_TAIL_STREAM ? &call->family->tail_stream : NULL;
        return CHILD_SUCCESS;
    }
    if (handle > CHILD_STREAM_PER_THREAD)
        return (*stream = find(call, CHILD_STREAM, handle)) ? CHILD_SUCCESS : CHILD_ERROR_INVALID_VALUE;
    bool is_own = handle == CHILD_STREAM_PER_THREAD || (!handle && call->is_per_thread);
    *stream = child_make_record(call->family,
                                child_thread_key(call, is_own ? CHILD_THREAD_STREAM : CHILD_BLOCK_STREAM));
    return *stream ? CHILD_SUCCESS : CHILD_ERROR_OUT_OF_MEMORY;
}

static enum child_error create(const struct child_call *call, enum child_record_kind kind) {
    uint64_t handle = CHILD_FIRST_HANDLE + call->context->children->handle_count++;
    if (!child_make_record(call->family, (struct child_key){.kind = kind, .number = handle}))
        return CHILD_ERROR_OUT_OF_MEMORY;
    return child_store(call, call->arguments[0], handle, sizeof handle);
}

// Commands that wait to be submitted still point to it.
static enum child_error destroy(const struct child_call *call, enum child_record_kind kind) {
    struct child_record *record = find(call, kind, call->arguments[0]);
    if (!record) return CHILD_ERROR_INVALID_HANDLE;
    struct child_command *command;
    enum child_error error = child_create_command(call, CHILD_FORGET_STREAM, 0, &command);
    if (error) return error;
    child_remove_record(call->family, record);
    command->kind = CHILD_DESTROY;
    command->record = record;
    child_queue(call->family, command);
    return CHILD_SUCCESS;
}

enum child_error child_create_stream(const struct child_call *call) {
    return (uint32_t)call->arguments[1] <= CHILD_STREAM_NON_BLOCKING ? create(call, CHILD_STREAM)
                                                                     : CHILD_ERROR_INVALID_VALUE;
}

enum child_error child_destroy_stream(const struct child_call *call) {
    return call->arguments[0] <= CHILD_FORGET_STREAM ? CHILD_ERROR_INVALID_VALUE
                                                     : destroy(call, CHILD_STREAM);
}

enum child_error child_create_event(const struct child_call *call) {
    uint32_t flags = (uint32_t)call->arguments[1] & ~(uint32_t)CHILD_EVENT_BLOCKING_SYNC;
    return flags == CHILD_EVENT_DISABLE_TIMING ? create(call, CHILD_EVENT) : CHILD_ERROR_INVALID_VALUE;
}

enum child_error child_destroy_event(const struct child_call *call) {
    return destroy(call, CHILD_EVENT);
}

static enum child_error use_event(const struct child_call *call, enum child_command_kind kind,
                                  uint64_t handle, uint64_t stream, uint32_t flags) {
    if (flags || stream == CHILD_TAIL_STREAM || stream == CHILD_FORGET_STREAM)
        return CHILD_ERROR_INVALID_VALUE;
    struct child_record *event = find(call, CHILD_EVENT, handle);
    if (!event) return CHILD_ERROR_INVALID_HANDLE;
    struct child_command *command;
    enum child_error error = child_create_command(call, stream, 0, &command);
    if (error) return error;
    command->kind = kind;
    command->record = event;
    child_queue(call->family, command);
    return CHILD_SUCCESS;
}

enum child_error child_record_event(const struct child_call *call) {
    return use_event(call, CHILD_RECORD, call->arguments[0], call->arguments[1], 0);
}

enum child_error child_record_event_with_flags(const struct child_call *call) {
    return use_event(call, CHILD_RECORD, call->arguments[0], call->arguments[1],
                     (uint32_t)call->arguments[2]);
}

enum child_error child_wait_for_event(const struct child_call *call) {
    return use_event(call, CHILD_WAIT, call->arguments[1], call->arguments[0], 0);
}
