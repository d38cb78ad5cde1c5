#include "runtime/memory/ipc_event.h"

#include "runtime/message.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SLOT_COUNT = 2 * GPGPU_MOST_QUEUED, // records in different streams can be reached in any order
    NAP_NANOSECONDS = 1000000,          // the watcher sleeps on one event, and looks at the others this often
};

// In order events, all other processes together. They may have waited for any record that has been reached.
#define OTHER_PROCESSES (EMU_HOST_STREAM - 1)

// The file's contents. While it has the event open, each user locks the byte of the file that has its number.
struct board {
    _Atomic uint64_t last_record;
    _Atomic uint32_t last_user, changes;
    struct slot {
        _Atomic uint64_t reached; // the highest number of those that share the slot
        // The low half of the number, and below it the user, or 0 for one without a lock.
        _Atomic uint64_t recorder;
    } slots[SLOT_COUNT];
};

struct gpgpu_shared_event {
    struct gpgpu_watcher *watcher;
    struct gpgpu_shared_file file;
    struct board *board;
    uint32_t user;
    bool is_ours;
    uint64_t last_seen; // the record that the event stands for in this process
    atomic_uint references;
};

// A record of ours, or as a gate another process's.
struct record {
    struct gpgpu_work work;
    struct gpgpu_shared_event *event;
    uint64_t number;
    TAILQ_ENTRY(record) link;
};

struct gpgpu_watcher {
    struct gpgpu_job job;
    struct gpgpu_scheduler *scheduler;
    struct gpgpu_observers *observers;
    struct gpgpu_pool *thread;
    pthread_mutex_t lock;
    TAILQ_HEAD(, record) gates; // those that are shut, the oldest first
    bool is_watching;
};

// Events

static struct flock lock_of(uint32_t user) {
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = user, .l_len = 1};
}

enum gpgpu_status gpgpu_shared_event_open(struct gpgpu_watcher *watcher, const struct gpgpu_ticket *ticket,
                                          struct gpgpu_shared_event **event) {
    if (ticket && ticket->process == getpid()) {
        gpgpu_message("error: a process cannot open its own IPC handle; use the event itself");
        return GPGPU_WRONG_PROCESS;
    }
    struct gpgpu_shared_file file;
    struct gpgpu_shared_label label = {GPGPU_SHARES_EVENT, .size = sizeof(struct board)};
    enum gpgpu_status status =
        ticket ? gpgpu_shared_file_redeem(&file, *ticket, &label) : gpgpu_shared_file_create(&file, label);
    if (status) return status;
    struct gpgpu_shared_event *opened = label.size == sizeof(struct board) ? malloc(sizeof *opened) : NULL;
    struct board *board = opened ? mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED,
                                        file.descriptor, GPGPU_SHARED_START)
                                 : MAP_FAILED;
    if (board == MAP_FAILED) {
        free(opened);
        gpgpu_shared_file_close(&file);
        return GPGPU_OUT_OF_MEMORY;
    }
    uint32_t user = ++board->last_user;
    struct flock lock = lock_of(user);
    if (fcntl(file.descriptor, F_OFD_SETLK, &lock) != 0) user = 0;
    *opened = (struct gpgpu_shared_event){watcher, file, board, user, .is_ours = !ticket, .references = 1};
    *event = opened;
    return GPGPU_OK;
}

static struct gpgpu_shared_event *retain(struct gpgpu_shared_event *event) {
    event->references++;
    return event;
}

void gpgpu_shared_event_release(struct gpgpu_shared_event *event) {
    if (!event || --event->references) return;
    munmap(event->board, sizeof *event->board);
    gpgpu_shared_file_close(&event->file);
    free(event);
}

bool gpgpu_shared_event_ticket(const struct gpgpu_shared_event *event, struct gpgpu_ticket *ticket) {
    if (event->is_ours) *ticket = gpgpu_shared_file_ticket(&event->file);
    return event->is_ours;
}

// Records

static struct slot *slot_of(const struct record *record) {
    return &record->event->board->slots[record->number % SLOT_COUNT];
}

static void mark_reached(const struct record *record) {
    struct board *board = record->event->board;
    _Atomic uint64_t *reached = &slot_of(record)->reached;
    for (uint64_t old = *reached;
         old < record->number && !atomic_compare_exchange_weak(reached, &old, record->number);)
        continue;
    board->changes++;
    syscall(SYS_futex, &board->changes, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

// At exit, queued work is abandoned rather than reached.
static struct gpgpu_job *run_record(struct gpgpu_job *job) {
    struct record *record = (struct record *)job;
    gpgpu_observe_order(record->event->watcher->observers, record->work.stream_id, OTHER_PROCESSES);
    if (gpgpu_scheduler_failure(record->work.scheduler) != GPGPU_SHUT_DOWN) mark_reached(record);
    gpgpu_shared_event_release(record->event);
    return gpgpu_work_finish(&record->work);
}

enum gpgpu_status gpgpu_shared_event_record(struct gpgpu_shared_event *event, uint64_t stream) {
    struct gpgpu_scheduler *scheduler = event->watcher->scheduler;
    struct gpgpu_stream_attributes attributes;
    enum gpgpu_status status = gpgpu_scheduler_describe_stream(scheduler, stream, &attributes);
    if (status) return status;
    struct record *record = gpgpu_work_create(sizeof *record, GPGPU_WORK_BRIEF, run_record);
    if (!record) return GPGPU_OUT_OF_MEMORY;
    record->event = retain(event);
    record->number = event->last_seen = ++event->board->last_record;
    slot_of(record)->recorder = record->number << 32 | event->user;
    status = gpgpu_scheduler_submit(scheduler, stream, gpgpu_work_retain(&record->work));
    if (status) {
        mark_reached(record);
        gpgpu_shared_event_release(event);
    }
    gpgpu_work_release(&record->work);
    return status;
}

// Gates

static bool is_reached(const struct record *gate) {
    return slot_of(gate)->reached >= gate->number;
}

static bool is_abandoned(const struct record *gate) {
    uint64_t recorder = slot_of(gate)->recorder;
    struct flock lock = lock_of((uint32_t)recorder);
    return (uint32_t)recorder && recorder >> 32 == (uint32_t)gate->number &&
           fcntl(gate->event->file.descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK &&
           !is_reached(gate);
}

static void open_gate(struct gpgpu_watcher *watcher, struct record *gate) {
    TAILQ_REMOVE(&watcher->gates, gate, link);
    gpgpu_scheduler_open_gate(watcher->scheduler, &gate->work);
    gpgpu_shared_event_release(gate->event);
    gpgpu_work_release(&gate->work);
}

// What follows such a record would read what was never written.
static void give_up(struct gpgpu_watcher *watcher) {
    if (gpgpu_scheduler_fail(watcher->scheduler, GPGPU_LAUNCH_FAILED))
        gpgpu_message("error: another process recorded an interprocess event, and ended before the work "
                      "ahead of that was done");
}

static void sweep(struct gpgpu_watcher *watcher, bool suspects) {
    for (struct record *gate = TAILQ_FIRST(&watcher->gates), *next; gate; gate = next) {
        next = TAILQ_NEXT(gate, link);
        bool is_hopeless = suspects && is_abandoned(gate);
        if (is_hopeless) give_up(watcher);
        if (is_hopeless || is_reached(gate)) open_gate(watcher, gate);
    }
}

static struct gpgpu_job *watch(struct gpgpu_job *job) {
    struct gpgpu_watcher *watcher = (struct gpgpu_watcher *)job;
    pthread_mutex_lock(&watcher->lock);
    const struct record *oldest = TAILQ_FIRST(&watcher->gates);
    struct gpgpu_shared_event *event = oldest ? retain(oldest->event) : NULL;
    uint32_t changes = event ? event->board->changes : 0;
    bool sleeps = oldest && !is_reached(oldest);
    watcher->is_watching = oldest != NULL;
    pthread_mutex_unlock(&watcher->lock);
    if (!event) return NULL;

    if (sleeps)
        syscall(SYS_futex, &event->board->changes, FUTEX_WAIT, changes,
                &(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL, 0);
    pthread_mutex_lock(&watcher->lock);
    sweep(watcher, sleeps && changes == event->board->changes);
    pthread_mutex_unlock(&watcher->lock);
    gpgpu_shared_event_release(event);
    return job;
}

static struct record *add_gate(struct gpgpu_shared_event *event, uint64_t number) {
    struct gpgpu_watcher *watcher = event->watcher;
    struct record *gate =
        gpgpu_pool_prepare(watcher->thread) ? gpgpu_work_create(sizeof *gate, GPGPU_WORK_MARK, NULL) : NULL;
    if (!gate) return NULL;
    gate->work.id = OTHER_PROCESSES;
    gate->event = retain(event);
    gate->number = event->last_seen = number;
    TAILQ_INSERT_TAIL(&watcher->gates, gate, link);
    if (!watcher->is_watching) gpgpu_pool_submit(watcher->thread, &watcher->job);
    watcher->is_watching = true;
    return gate;
}

enum gpgpu_status gpgpu_shared_event_catch_up(struct gpgpu_shared_event *event, struct gpgpu_work **record) {
    struct gpgpu_watcher *watcher = event->watcher;
    uint64_t number = event->board->last_record;
    pthread_mutex_lock(&watcher->lock);
    struct record *gate = number == event->last_seen ? NULL : add_gate(event, number);
    if (gate) {
        gpgpu_work_release(*record);
        *record = gpgpu_work_retain(&gate->work);
    }
    // The program may know by other means that it has been reached, so a query cannot wait for the watcher.
    sweep(watcher, false);
    pthread_mutex_unlock(&watcher->lock);
    return number == event->last_seen ? GPGPU_OK : GPGPU_OUT_OF_MEMORY;
}

struct gpgpu_watcher *gpgpu_watcher_create(struct gpgpu_scheduler *scheduler,
                                           struct gpgpu_observers *observers) {
    struct gpgpu_watcher *watcher = malloc(sizeof *watcher);
    if (!watcher) return NULL;
    *watcher = (struct gpgpu_watcher){{.run = watch},
                                      scheduler,
                                      observers,
                                      gpgpu_pool_create(1, "heddle watcher"),
                                      .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&watcher->gates);
    if (watcher->thread) return watcher;
    free(watcher);
    return NULL;
}

void gpgpu_watcher_destroy(struct gpgpu_watcher *watcher) {
    if (!watcher) return;
    gpgpu_pool_join(watcher->thread);
    for (struct record *gate = TAILQ_FIRST(&watcher->gates), *next; gate; gate = next) {
        next = TAILQ_NEXT(gate, link);
        open_gate(watcher, gate);
    }
    gpgpu_pool_destroy(watcher->thread);
    free(watcher);
}
