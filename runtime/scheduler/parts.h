// What the files that implement scheduler.h share. All of it is under the scheduler's lock.
#pragma once

#include "runtime/bell.h"
#include "runtime/handles.h"
#include "runtime/scheduler.h"

struct gpgpu_queue {
    struct gpgpu_scheduler *scheduler;
    struct gpgpu_stream_attributes attributes;
    uint64_t handle; // 0 once it is closed: it is then freed when it runs empty
    bool per_thread;
    enum gpgpu_device_tie tie;       // 0 for none
    struct gpgpu_work *parent;       // of an inner stream
    struct gpgpu_work *first, *last; // only the first can have started
    size_t length;
    struct gpgpu_queue *next_busy, **busy_link; // the second is what points at this queue
    // Until its first work starts, a busy queue is on one more list: of those that wait for the same thing.
    struct gpgpu_queue *next_waiter;
};

// The streams that every device has.
struct gpgpu_defaults {
    struct gpgpu_queue legacy;
    pthread_key_t thread_queue;
    // Of streams that exist only in order events: all its blocking streams together, and all its streams.
    uint64_t blocking_id, device_id;
    uint64_t leaders_id; // likewise, of those that lead the device; 0 until there has been one
};

struct gpgpu_scheduler {
    pthread_mutex_t lock;
    struct gpgpu_bell changed; // awaited work is done, blocking work may run, or a pause may begin
    struct gpgpu_pool *workers, *callbacks;
    struct gpgpu_observers *observers;
    struct gpgpu_serial *serial;

    struct gpgpu_handles streams;
    struct gpgpu_defaults devices[GPGPU_MOST_DEVICES];
    unsigned device_count;
    struct gpgpu_queue *busy;  // those that have work
    struct gpgpu_queue *woken; // those that `advance` is to look at
    struct gpgpu_queue *held;  // those whose launch waits for a pause
    uint64_t next_id;

    unsigned running_launches, pauses, yielding_pauses;
    _Atomic enum gpgpu_status failure, error;
};

// Some of the streams: those of the devices whose bits are set, and perhaps only the blocking ones.
struct gpgpu_scope {
    uint32_t devices;
    bool blocking_only;
};

static inline const struct gpgpu_defaults *defaults_of(const struct gpgpu_queue *queue) {
    return &queue->scheduler->devices[queue->attributes.device];
}

static inline bool is_legacy(const struct gpgpu_queue *queue) {
    return queue == &defaults_of(queue)->legacy;
}

// What a legacy stream waits for.
static inline struct gpgpu_scope scope_of_legacy(const struct gpgpu_queue *legacy) {
    return (struct gpgpu_scope){1U << legacy->attributes.device, true};
}

static inline void report_order(struct gpgpu_scheduler *scheduler, uint64_t earlier, uint64_t later) {
    if (scheduler->observers->count) gpgpu_observe_order(scheduler->observers, earlier, later);
}

static inline bool is_shut_down(const struct gpgpu_scheduler *scheduler) {
    return scheduler->error == GPGPU_SHUT_DOWN;
}

// The outcome of a wait, or of a question that needed none.
static inline enum gpgpu_status conclude(struct gpgpu_scheduler *scheduler, bool done) {
    enum gpgpu_status failure = scheduler->failure;
    scheduler->error = failure;
    return failure || done ? failure : GPGPU_NOT_READY;
}

// Any unfinished work in the scope that is older than `id`, or NULL.
struct gpgpu_work *gpgpu_work_before(const struct gpgpu_scheduler *scheduler, uint64_t id,
                                     struct gpgpu_scope scope);
// Looks again at the launches that a pause has held back.
void gpgpu_scheduler_release_held(struct gpgpu_scheduler *scheduler);

bool gpgpu_scheduler_add_device(struct gpgpu_scheduler *scheduler);
enum gpgpu_status gpgpu_scheduler_find_queue(struct gpgpu_scheduler *scheduler, uint64_t stream,
                                             struct gpgpu_queue **queue);
// All that the program has opened.
void gpgpu_scheduler_close_streams(struct gpgpu_scheduler *scheduler);

enum gpgpu_status gpgpu_scheduler_check_may_wait(struct gpgpu_scheduler *scheduler);
