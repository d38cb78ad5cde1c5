#include "runtime/child/parts.h"
#include "runtime/demangle.h"
#include "runtime/event.h"
#include "runtime/message.h"

#include <stdlib.h>

enum child_error child_create_command(const struct child_call *call, uint64_t stream, size_t parameter_size,
                                      struct child_command **command) {
    struct child_record *found;
    enum child_error error = child_find_stream(call, stream, &found);
    if (error) return error;
    *command = calloc(1, sizeof **command + parameter_size);
    if (!*command) return CHILD_ERROR_OUT_OF_MEMORY;
    (*command)->stream = found;
    return CHILD_SUCCESS;
}

void child_queue(struct child_family *family, struct child_command *command) {
    struct child_commands *list = command->stream == &family->tail_stream ? &family->tail : &family->waiting;
    *(list->first ? &list->last->next : &list->first) = command;
    list->last = command;
}

void child_close_record(struct gpgpu_context *context, struct child_record *record) {
    if (record->key.kind == CHILD_BUFFER) {
        gpgpu_heap_free(&context->children->buffers, record->key.number, NULL);
        gpgpu_observe_allocation(
            &context->observers,
            &(struct emu_allocation_event){record->key.number, record->size, true, .kind = EMU_HEAP_BLOCK});
    } else if (record->handle && record->key.kind == CHILD_EVENT) {
        gpgpu_event_destroy(context, record->handle);
    } else if (record->handle) {
        gpgpu_scheduler_close_stream(context->scheduler, record->handle);
    }
    free(record);
}

// The kernel has been told that its call succeeded, so only a fault is left. On a GPU, its copies are
// kernels.
static void fail(const struct child_family *family, const struct child_command *command,
                 enum gpgpu_status status) {
    static const char *const deeds[] = {[CHILD_LAUNCH] = "launch",
                                        [CHILD_COPY] = "copy",
                                        [CHILD_FILL] = "fill",
                                        [CHILD_RECORD] = "record of an event",
                                        [CHILD_WAIT] = "wait for an event"};
    bool is_bad_address = command->kind != CHILD_LAUNCH && status == GPGPU_INVALID_VALUE;
    if (status != GPGPU_OUT_OF_MEMORY) status = is_bad_address ? GPGPU_ILLEGAL_ADDRESS : GPGPU_LAUNCH_FAILED;
    if (!gpgpu_scheduler_fail(family->work->scheduler, status)) return;
    const char *mangled = family->event->kernel->name;
    char *name = gpgpu_demangle(mangled);
    gpgpu_report(family->tree->context->options.reporter, "a %s by kernel %s has failed%s",
                 deeds[command->kind], name ? name : mangled,
                 status == GPGPU_OUT_OF_MEMORY ? ": the host is out of memory" : "");
    free(name);
}

static enum gpgpu_status submit_launch(struct child_family *family, struct child_command *command,
                                       uint64_t stream) {
    const struct child_target *target = command->launch.target;
    struct gpgpu_descent descent = {target->kernel, target->can_run ? &target->attributes : NULL,
                                    command->launch.id, family->work, family};
    // The reasons come last, because the library's caller gets only the last message.
    if (!target->can_run) fail(family, command, GPGPU_NOT_SUPPORTED);
    command->launch.request.stream = stream;
    return gpgpu_launch_child(family->tree->context, &descent, &command->launch.request);
}

static enum gpgpu_status submit_event(struct gpgpu_context *context, const struct child_command *command,
                                      uint64_t stream) {
    struct child_record *event = command->record;
    enum gpgpu_status status = event->handle ? GPGPU_OK : gpgpu_event_create(context, false, &event->handle);
    if (status) return status;
    return command->kind == CHILD_RECORD ? gpgpu_event_record(context, event->handle, stream)
                                         : gpgpu_stream_wait_event(context, stream, event->handle);
}

static enum gpgpu_status submit_to(struct child_family *family, struct child_command *command,
                                   uint64_t stream) {
    struct gpgpu_context *context = family->tree->context;
    switch (command->kind) {
    case CHILD_LAUNCH: return submit_launch(family, command, stream);
    case CHILD_COPY: command->copy.stream = stream; return gpgpu_copy(context, &command->copy);
    case CHILD_FILL: command->fill.stream = stream; return gpgpu_fill(context, &command->fill);
    default: return submit_event(context, command, stream);
    }
}

static enum gpgpu_status submit(struct child_family *family, struct child_command *command) {
    uint64_t own = 0, *stream = command->stream ? &command->stream->handle : &own;
    enum gpgpu_status status = *stream ? GPGPU_OK
                                       : gpgpu_scheduler_open_inner_stream(family->work, family->tree->device,
                                                                           family->event->host_site, stream);
    if (!status) status = submit_to(family, command, *stream);
    if (own) gpgpu_scheduler_close_stream(family->work->scheduler, own);
    return status;
}

static void submit_all(struct child_family *family, struct child_commands *list) {
    pthread_mutex_lock(&family->lock);
    struct child_command *command = list->first;
    list->first = NULL;
    pthread_mutex_unlock(&family->lock);
    for (struct child_command *next; command; command = next) {
        enum gpgpu_status status = GPGPU_OK;
        if (command->kind == CHILD_DESTROY)
            child_close_record(family->tree->context, command->record);
        else if (!gpgpu_scheduler_failure(family->work->scheduler))
            status = submit(family, command);
        if (status) fail(family, command, status);
        next = command->next;
        free(command);
    }
}

void child_family_submit(struct child_family *family) {
    pthread_mutex_lock(&family->submitting);
    submit_all(family, &family->waiting);
    pthread_mutex_unlock(&family->submitting);
}

void child_family_submit_tail(struct child_family *family) {
    gpgpu_observe_children_end(&family->tree->context->observers, family->event);
    submit_all(family, &family->tail);
    if (family->tail_stream.handle)
        gpgpu_scheduler_close_stream(family->work->scheduler, family->tail_stream.handle);
}
