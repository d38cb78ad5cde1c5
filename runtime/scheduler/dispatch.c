// Takes work in, and starts each piece when nothing is left in its way.
#include "runtime/scheduler/parts.h"

#include <stdlib.h>

// Records

void *gpgpu_work_create(size_t size, enum gpgpu_work_kind kind,
                        struct gpgpu_job *(*run)(struct gpgpu_job *)) {
    struct gpgpu_work *work = calloc(1, size);
    if (!work) return NULL;
    work->job.run = run;
    work->kind = kind;
    atomic_init(&work->references, 1);
    return work;
}

struct gpgpu_work *gpgpu_work_retain(struct gpgpu_work *work) {
    if (work) atomic_fetch_add(&work->references, 1);
    return work;
}

void gpgpu_work_release(struct gpgpu_work *work) {
    if (!work || atomic_fetch_sub(&work->references, 1) > 1) return;
    gpgpu_work_release(work->after);
    free(work);
}

// What observers are told. Each piece of work counts as a stream of its own, which carries what the host had
// done when it was submitted to the moment when it starts, and its stream's past to whoever waits for it.

static void report_implicit_order(const struct gpgpu_queue *queue, uint64_t later) {
    const struct gpgpu_defaults *defaults = defaults_of(queue);
    if (defaults->leaders_id) report_order(queue->scheduler, defaults->leaders_id, later);
    if (queue->tie == GPGPU_FOLLOWS_DEVICE) report_order(queue->scheduler, defaults->device_id, later);
    if (queue->attributes.non_blocking) return;
    report_order(queue->scheduler, is_legacy(queue) ? defaults->blocking_id : defaults->legacy.attributes.id,
                 later);
}

static void report_start(const struct gpgpu_work *work) {
    report_order(work->scheduler, work->id, work->stream_id);
    if (work->after) report_order(work->scheduler, work->after->id, work->stream_id);
    report_implicit_order(work->queue, work->stream_id);
}

static void report_end(const struct gpgpu_work *work) {
    const struct gpgpu_defaults *defaults = defaults_of(work->queue);
    report_order(work->scheduler, work->stream_id, work->id);
    report_order(work->scheduler, work->stream_id, work->parent ? work->parent->id : defaults->device_id);
    if (work->queue->tie == GPGPU_LEADS_DEVICE)
        report_order(work->scheduler, work->stream_id, defaults->leaders_id);
    if (!work->queue->attributes.non_blocking)
        report_order(work->scheduler, work->stream_id, defaults->blocking_id);
}

// Starting and finishing

// The queue's last work if that is older than `id`, else its first if that is, else NULL.
static struct gpgpu_work *work_before(const struct gpgpu_queue *queue, uint64_t id) {
    if (!queue->first || queue->first->id >= id) return NULL;
    return queue->last->id < id ? queue->last : queue->first;
}

struct gpgpu_work *gpgpu_work_before(const struct gpgpu_scheduler *scheduler, uint64_t id,
                                     struct gpgpu_scope scope) {
    struct gpgpu_work *work = NULL;
    for (const struct gpgpu_queue *queue = scheduler->busy; queue && !work; queue = queue->next_busy)
        if (scope.devices >> queue->attributes.device & 1 &&
            !(scope.blocking_only && queue->attributes.non_blocking))
            work = work_before(queue, id);
    return work;
}

// Inner work is part of its parent, which has been past the leaders.
static struct gpgpu_work *leader_before(const struct gpgpu_work *work) {
    if (!defaults_of(work->queue)->leaders_id || work->parent) return NULL;
    struct gpgpu_work *leader = NULL;
    for (const struct gpgpu_queue *queue = work->scheduler->busy; queue && !leader; queue = queue->next_busy)
        if (queue->tie == GPGPU_LEADS_DEVICE && defaults_of(queue) == defaults_of(work->queue))
            leader = work_before(queue, work->id);
    return leader;
}

// Work in another stream that must be done first, or NULL. The legacy stream and each blocking stream wait
// for one another's earlier work.
static struct gpgpu_work *obstacle_to(const struct gpgpu_work *work) {
    if (work->after && !work->after->done) return work->after;
    if (work->queue->tie == GPGPU_FOLLOWS_DEVICE)
        return gpgpu_work_before(work->scheduler, work->id,
                                 (struct gpgpu_scope){1U << work->queue->attributes.device, false});
    struct gpgpu_work *leader = leader_before(work);
    if (leader || work->queue->attributes.non_blocking) return leader;
    return is_legacy(work->queue) ? gpgpu_work_before(work->scheduler, work->id, scope_of_legacy(work->queue))
                                  : work_before(&defaults_of(work->queue)->legacy, work->id);
}

// A coming pause holds new launches back, or busy threads could put it off for ever. But a running launch may
// be waiting for one of those, so a pause that is overdue yields to them for a while.
// A kernel's children are part of it.
static bool held_by_pause(const struct gpgpu_work *work) {
    const struct gpgpu_scheduler *scheduler = work->scheduler;
    if (work->kind != GPGPU_WORK_LAUNCH || (work->parent && work->parent->kind == GPGPU_WORK_LAUNCH))
        return false;
    return scheduler->pauses && !(scheduler->running_launches && scheduler->yielding_pauses);
}

static void enlist(struct gpgpu_queue **list, struct gpgpu_queue *queue) {
    queue->next_waiter = *list;
    *list = queue;
}

static struct gpgpu_queue *take_waiter(struct gpgpu_queue **list) {
    struct gpgpu_queue *queue = *list;
    if (queue) *list = queue->next_waiter;
    return queue;
}

static void wake(struct gpgpu_scheduler *scheduler, struct gpgpu_queue **list) {
    for (struct gpgpu_queue *queue; (queue = take_waiter(list));)
        enlist(&scheduler->woken, queue);
}

static void join_line(struct gpgpu_work *work, uint64_t id) {
    struct gpgpu_turn turn = {.age = work->age,
                              .id = id,
                              .is_callback = work->kind == GPGPU_WORK_CALLBACK,
                              .is_overdue = work->is_overdue};
    if (work->scheduler->serial) gpgpu_serial_begin(work->scheduler->serial, &work->turn, turn);
}

static void leave_parent(struct gpgpu_work *parent) {
    if (--parent->inner_count || !parent->awaits_inner) return;
    parent->awaits_inner = false;
    report_order(parent->scheduler, parent->id, parent->stream_id);
    // Its job goes to the back of the workers' queue, and all those before it would have to go round.
    join_line(parent, parent->scheduler->next_id);
    gpgpu_pool_submit(parent->scheduler->workers, &parent->job);
}

// Ends the queue's first work. Returns whether a thread waits for that.
static bool complete(struct gpgpu_queue *queue) {
    struct gpgpu_work *work = queue->first;
    struct gpgpu_scheduler *scheduler = work->scheduler;
    report_end(work);
    queue->first = work->next;
    queue->length--;
    work->done = true;
    wake(scheduler, &work->waiters);
    enlist(&scheduler->woken, queue);
    if (work->parent) leave_parent(work->parent);
    bool awaited = work->awaited;
    if (work->kind == GPGPU_WORK_MARK) clock_gettime(CLOCK_MONOTONIC, &work->done_at);
    if (work->kind == GPGPU_WORK_LAUNCH && --scheduler->running_launches == 0 && scheduler->pauses)
        awaited = true;
    gpgpu_work_release(work);
    return awaited;
}

static void begin(struct gpgpu_work *work) {
    report_start(work);
    work->started = true;
    gpgpu_work_release(work->after);
    work->after = NULL;
}

// A worker that passes `successor` gets one job there, to run itself.
static void start(struct gpgpu_queue *queue, struct gpgpu_job **successor) {
    struct gpgpu_work *work = queue->first;
    struct gpgpu_scheduler *scheduler = work->scheduler;
    begin(work);
    if (work->kind == GPGPU_WORK_LAUNCH) scheduler->running_launches++;
    if (work->kind != GPGPU_WORK_MARK && work->kind != GPGPU_WORK_BLOCKING) join_line(work, work->id);
    if (work->kind == GPGPU_WORK_MARK) {
        if (complete(queue)) gpgpu_bell_ring_all(&scheduler->changed);
    } else if (work->kind == GPGPU_WORK_BLOCKING) {
        gpgpu_bell_ring_all(&scheduler->changed);
    } else if (work->kind == GPGPU_WORK_CALLBACK) {
        gpgpu_pool_submit(scheduler->callbacks, &work->job);
    } else if (successor && !*successor) {
        *successor = &work->job;
    } else {
        gpgpu_pool_submit(scheduler->workers, &work->job);
    }
}

static void drop_idle(struct gpgpu_queue *queue) {
    *queue->busy_link = queue->next_busy;
    if (queue->next_busy) queue->next_busy->busy_link = queue->busy_link;
    if (!queue->handle) free(queue);
}

// Only queues that were woken are looked at, so those that run or wait cost nothing here.
static void advance(struct gpgpu_scheduler *scheduler, struct gpgpu_job **successor) {
    for (struct gpgpu_queue *queue; (queue = take_waiter(&scheduler->woken));) {
        struct gpgpu_work *work = queue->first, *obstacle = work ? obstacle_to(work) : NULL;
        if (!work)
            drop_idle(queue);
        else if (obstacle)
            enlist(&obstacle->waiters, queue);
        else if (held_by_pause(work))
            enlist(&scheduler->held, queue);
        else
            start(queue, successor);
    }
}

void gpgpu_scheduler_release_held(struct gpgpu_scheduler *scheduler) {
    wake(scheduler, &scheduler->held);
    advance(scheduler, NULL);
}

void gpgpu_scheduler_open_gate(struct gpgpu_scheduler *scheduler, struct gpgpu_work *gate) {
    pthread_mutex_lock(&scheduler->lock);
    gate->done = true;
    wake(scheduler, &gate->waiters);
    advance(scheduler, NULL);
    pthread_mutex_unlock(&scheduler->lock);
    gpgpu_bell_ring_all(&scheduler->changed);
}

struct gpgpu_job *gpgpu_work_finish(struct gpgpu_work *work) {
    struct gpgpu_scheduler *scheduler = work->scheduler;
    struct gpgpu_job *successor = NULL;
    pthread_mutex_lock(&scheduler->lock);
    bool on_worker = work->kind == GPGPU_WORK_LAUNCH || work->kind == GPGPU_WORK_TASK;
    struct gpgpu_work *in_line = scheduler->serial ? gpgpu_work_retain(work) : NULL;
    bool awaited = complete(work->queue);
    advance(scheduler, on_worker ? &successor : NULL);
    if (in_line) gpgpu_serial_end(scheduler->serial, &in_line->turn);
    gpgpu_work_release(in_line);
    pthread_mutex_unlock(&scheduler->lock);
    if (awaited) gpgpu_bell_ring_all(&scheduler->changed);
    return successor;
}

struct gpgpu_job *gpgpu_work_await_inner(struct gpgpu_work *work) {
    struct gpgpu_scheduler *scheduler = work->scheduler;
    pthread_mutex_lock(&scheduler->lock);
    bool waits = work->awaits_inner = work->inner_count > 0;
    if (!waits) report_order(scheduler, work->id, work->stream_id);
    if (waits && scheduler->serial) gpgpu_serial_end(scheduler->serial, &work->turn);
    pthread_mutex_unlock(&scheduler->lock);
    return waits ? NULL : &work->job;
}

void gpgpu_work_give_up_turn(struct gpgpu_work *work) {
    struct gpgpu_scheduler *scheduler = work->scheduler;
    if (!scheduler->serial || work->is_overdue) return;
    pthread_mutex_lock(&scheduler->lock);
    work->is_overdue = true;
    gpgpu_serial_end(scheduler->serial, &work->turn);
    join_line(work, work->id);
    pthread_mutex_unlock(&scheduler->lock);
}

// Submitting

static void append(struct gpgpu_queue *queue, struct gpgpu_work *work) {
    struct gpgpu_scheduler *scheduler = queue->scheduler;
    if (queue->first) {
        queue->last->next = work;
    } else {
        queue->first = work;
        queue->next_busy = scheduler->busy;
        queue->busy_link = &scheduler->busy;
        if (scheduler->busy) scheduler->busy->busy_link = &queue->next_busy;
        scheduler->busy = queue;
    }
    queue->last = work;
    queue->length++;
    if (work->parent) work->parent->inner_count++;
    report_order(scheduler, work->parent ? work->parent->stream_id : EMU_HOST_STREAM, work->id);
}

// Fixes who will run the work, and sees to it that they can.
static enum gpgpu_status assign(struct gpgpu_queue *queue, struct gpgpu_work *work) {
    struct gpgpu_scheduler *scheduler = work->scheduler = queue->scheduler;
    work->queue = queue;
    work->id = scheduler->next_id++;
    work->stream_id = queue->attributes.id;
    work->parent = queue->parent;
    work->age = work->parent ? work->parent->age : work->id;
    if (work->parent) work->timed_from = work->parent->timed_from;
    work->is_overdue = work->parent && work->parent->is_overdue;
    if (work->kind == GPGPU_WORK_BRIEF && (queue->first || obstacle_to(work))) work->kind = GPGPU_WORK_TASK;
    switch (work->kind) {
    case GPGPU_WORK_LAUNCH:
    case GPGPU_WORK_TASK: return gpgpu_pool_prepare(scheduler->workers) ? GPGPU_OK : GPGPU_OUT_OF_MEMORY;
    case GPGPU_WORK_CALLBACK:
        return gpgpu_pool_prepare(scheduler->callbacks) ? GPGPU_OK : GPGPU_OUT_OF_MEMORY;
    case GPGPU_WORK_BLOCKING: return gpgpu_scheduler_check_may_wait(scheduler);
    default: return GPGPU_OK;
    }
}

static enum gpgpu_status run_blocking(struct gpgpu_scheduler *scheduler, struct gpgpu_work *work) {
    uint64_t id = work->id;
    while (!work->started && !is_shut_down(scheduler))
        gpgpu_bell_wait(&scheduler->changed, &scheduler->lock);
    if (!work->started) return GPGPU_SHUT_DOWN;
    pthread_mutex_unlock(&scheduler->lock);
    work->job.run(&work->job);
    pthread_mutex_lock(&scheduler->lock);
    report_order(scheduler, id, EMU_HOST_STREAM);
    return conclude(scheduler, true);
}

enum gpgpu_status gpgpu_scheduler_submit(struct gpgpu_scheduler *scheduler, uint64_t stream,
                                         struct gpgpu_work *work) {
    if (!work) return GPGPU_OUT_OF_MEMORY;
    struct gpgpu_queue *queue;
    pthread_mutex_lock(&scheduler->lock);
    enum gpgpu_status status = gpgpu_scheduler_find_queue(scheduler, stream, &queue);
    if (!status) status = assign(queue, work);
    if (status) {
        pthread_mutex_unlock(&scheduler->lock);
        gpgpu_work_release(work);
        return status;
    }
    enum gpgpu_work_kind kind = work->kind;
    append(queue, work);
    if (kind == GPGPU_WORK_BRIEF) {
        begin(work);
    } else if (queue->first == work) {
        enlist(&scheduler->woken, queue);
        advance(scheduler, NULL);
    }
    if (kind == GPGPU_WORK_BLOCKING) status = run_blocking(scheduler, work);
    pthread_mutex_unlock(&scheduler->lock);
    if (kind == GPGPU_WORK_BRIEF) work->job.run(&work->job);
    return status;
}

void gpgpu_scheduler_settle(struct gpgpu_scheduler *scheduler) {
    if (!scheduler->serial || gpgpu_pool_owns_this_thread(scheduler->workers)) return;
    pthread_mutex_lock(&scheduler->lock);
    uint64_t now = scheduler->next_id;
    pthread_mutex_unlock(&scheduler->lock);
    gpgpu_serial_settle(scheduler->serial, now);
}

// The lock lets older work begin that was released at the same moment.
bool gpgpu_work_must_wait(struct gpgpu_work *work) {
    struct gpgpu_scheduler *scheduler = work->scheduler;
    if (!scheduler->serial) return false;
    pthread_mutex_lock(&scheduler->lock);
    bool may_run = gpgpu_serial_may_run(scheduler->serial, &work->turn);
    pthread_mutex_unlock(&scheduler->lock);
    return !may_run;
}

void gpgpu_scheduler_add_job(struct gpgpu_scheduler *scheduler, struct gpgpu_job *job) {
    gpgpu_pool_submit(scheduler->workers, job);
}
