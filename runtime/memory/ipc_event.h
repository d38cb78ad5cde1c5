// What makes an event order work between processes. The event owns its shared part, and locks around these
// calls.
//
// Each record takes a number in a shared file, and marks it there when its stream gets that far. To wait for
// another process's record, work follows a gate, which a thread of the watcher's opens. So no worker ever
// waits.
#pragma once

#include "runtime/memory/shared_file.h"
#include "runtime/scheduler.h"

struct gpgpu_watcher;
struct gpgpu_shared_event;

// NULL when the host has no memory. Its thread starts with the first wait.
struct gpgpu_watcher *gpgpu_watcher_create(struct gpgpu_scheduler *scheduler,
                                           struct gpgpu_observers *observers);
// After the scheduler has shut down, and before it is destroyed.
void gpgpu_watcher_destroy(struct gpgpu_watcher *watcher);

// Opens another process's event, or makes a new one if `ticket` is NULL.
enum gpgpu_status gpgpu_shared_event_open(struct gpgpu_watcher *watcher, const struct gpgpu_ticket *ticket,
                                          struct gpgpu_shared_event **event);
// Accepts NULL.
void gpgpu_shared_event_release(struct gpgpu_shared_event *event);
// False for one that another process made.
bool gpgpu_shared_event_ticket(const struct gpgpu_shared_event *event, struct gpgpu_ticket *ticket);

// Goes just before the event's own mark.
enum gpgpu_status gpgpu_shared_event_record(struct gpgpu_shared_event *event, uint64_t stream);
// Replaces `*record` with a gate if another process has recorded the event since.
enum gpgpu_status gpgpu_shared_event_catch_up(struct gpgpu_shared_event *event, struct gpgpu_work **record);
