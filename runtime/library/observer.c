// Turns the emulator's events, which may change, into heddle_event, which may not.
#include "runtime/library/handles.h"

enum {
    ACCESS_KINDS = HEDDLE_EVENT_READ | HEDDLE_EVENT_WRITE | HEDDLE_EVENT_ATOMIC,
    ALL_KINDS = HEDDLE_EVENT_INSTRUCTION | ACCESS_KINDS | HEDDLE_EVENT_BARRIER,
};

static void deliver(const struct library_observer *observer, const struct emu_site *site,
                    struct heddle_event event) {
    if (!(observer->kinds & event.kind)) return;
    const struct ptx_location *location = site->instruction->location;
    event.block = (struct heddle_dim3){site->block.x, site->block.y, site->block.z};
    event.warp = site->warp;
    event.lanes = site->lanes;
    event.function = site->function->name;
    event.opcode = ptx_opcode_name(site->instruction->opcode);
    event.file = location ? location->file : NULL;
    event.line = location ? location->line : 0;
    event.ptx_line = site->instruction->position.line;
    observer->observe(observer->data, &event);
}

static void on_instruction(void *observer, const struct emu_instruction_event *event) {
    deliver(observer, &event->site, (struct heddle_event){.kind = HEDDLE_EVENT_INSTRUCTION});
}

static void on_access(void *observer, const struct emu_access_event *event) {
    enum heddle_event_kind kind = event->kind == EMU_ACCESS_READ    ? HEDDLE_EVENT_READ
                                  : event->kind == EMU_ACCESS_WRITE ? HEDDLE_EVENT_WRITE
                                                                    : HEDDLE_EVENT_ATOMIC;
    deliver(observer, &event->site,
            (struct heddle_event){.kind = kind,
                                  .space = ptx_space_name(event->space),
                                  .addresses = event->addresses,
                                  .size = event->size});
}

static void on_sync(void *observer, const struct emu_sync_event *event) {
    if (event->kind == EMU_SYNC_BARRIER_ARRIVE)
        deliver(observer, &event->site,
                (struct heddle_event){.kind = HEDDLE_EVENT_BARRIER, .barrier = event->object});
}

enum heddle_status heddle_context_observe(struct heddle_context *context, unsigned kinds,
                                          void (*observe)(void *data, const struct heddle_event *event),
                                          void *data) {
    if (!observe || !kinds)
        return library_fail(context, HEDDLE_INVALID_ARGUMENT, "an observer needs a function and some events");
    if (kinds & ~(unsigned)ALL_KINDS)
        return library_fail(context, HEDDLE_UNSUPPORTED, "there are unknown kinds of event in 0x%x", kinds);
    enum heddle_status status = library_start(context);
    if (status) return status;

    struct library_observer *record = &context->observers[context->gpu->observers.count];
    struct emu_observer observer = {
        .data = record,
        .instruction = kinds & HEDDLE_EVENT_INSTRUCTION ? on_instruction : NULL,
        .access = kinds & ACCESS_KINDS ? on_access : NULL,
        .sync = kinds & HEDDLE_EVENT_BARRIER ? on_sync : NULL,
    };
    if (gpgpu_context_observe(context->gpu, &observer))
        return library_fail(context, HEDDLE_INVALID_ARGUMENT,
                            "observers must be attached before the first launch, and there can be only %d",
                            GPGPU_MOST_OBSERVERS);
    *record = (struct library_observer){kinds, observe, data};
    return HEDDLE_OK;
}
