// What graphs and copies need of events, beyond event.h. A bad event is GPGPU_INVALID_HANDLE.
#pragma once

#include "runtime/scheduler.h"

// A record that was made during a stream capture, and so stands for nodes, not for work.
struct gpgpu_captured_record {
    uint64_t capture; // its id, or 0
    size_t index;     // the capture's own
};

// At most one of the first two is set.
struct gpgpu_record {
    struct gpgpu_work *mark;
    struct gpgpu_captured_record captured;
    bool is_shared; // given back: the event is an interprocess one
};

// The caller releases the mark.
enum gpgpu_status gpgpu_event_get_record(struct gpgpu_context *context, uint64_t event,
                                         struct gpgpu_record *record);
// Takes a reference of its own to the mark, which may be submitted later.
enum gpgpu_status gpgpu_event_set_record(struct gpgpu_context *context, uint64_t event,
                                         struct gpgpu_record record);

// A mark with one reference, or NULL.
struct gpgpu_work *gpgpu_mark_create(void);
// Makes the stream's later work wait for a mark, which may be NULL.
enum gpgpu_status gpgpu_stream_wait_mark(struct gpgpu_context *context, uint64_t stream,
                                         struct gpgpu_work *mark);
// Makes the stream's later work follow all that the devices have been given so far, or their later work
// follow all that the stream has. `devices` has a bit for each.
enum gpgpu_status gpgpu_stream_tie_to_devices(struct gpgpu_context *context, uint64_t stream,
                                              enum gpgpu_device_tie tie, uint32_t devices);
