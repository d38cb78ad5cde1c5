#include "runtime/serial.h"

#include "runtime/bell.h"

#include <stdlib.h>
#include <time.h>

enum {
    // One is not enough: it may have begun before the host wrote what the kernel waits for.
    SPINS_TO_STALL = 2,
    // Some waits look like progress, such as a loop that counts its own rounds in memory.
    LONGEST_TURN = 4096,
    // A callback may be waiting for the host, and nothing tells whether it is.
    CALLBACK_PATIENCE_NANOSECONDS = 5000000,
    NANOSECONDS_PER_SECOND = 1000000000,
};

struct gpgpu_serial {
    pthread_mutex_t lock;
    struct gpgpu_bell changed; // work has ended or stalled
    struct gpgpu_turn *turns;
    bool is_shut_down;
};

struct gpgpu_serial *gpgpu_serial_create(void) {
    struct gpgpu_serial *serial = malloc(sizeof *serial);
    if (serial)
        *serial = (struct gpgpu_serial){.lock = PTHREAD_MUTEX_INITIALIZER,
                                        .changed = {.condition = PTHREAD_COND_INITIALIZER}};
    return serial;
}

void gpgpu_serial_destroy(struct gpgpu_serial *serial) {
    free(serial);
}

void gpgpu_serial_shut_down(struct gpgpu_serial *serial) {
    pthread_mutex_lock(&serial->lock);
    serial->is_shut_down = true;
    pthread_mutex_unlock(&serial->lock);
    gpgpu_bell_ring_all(&serial->changed);
}

void gpgpu_serial_begin(struct gpgpu_serial *serial, struct gpgpu_turn *turn, struct gpgpu_turn start) {
    pthread_mutex_lock(&serial->lock);
    *turn = start;
    turn->next = serial->turns;
    serial->turns = turn;
    pthread_mutex_unlock(&serial->lock);
}

void gpgpu_serial_end(struct gpgpu_serial *serial, struct gpgpu_turn *turn) {
    if (!turn->id) return;
    pthread_mutex_lock(&serial->lock);
    struct gpgpu_turn **link = &serial->turns;
    while (*link != turn)
        link = &(*link)->next;
    *link = turn->next;
    pthread_mutex_unlock(&serial->lock);
    gpgpu_bell_ring_all(&serial->changed);
}

static bool has_stalled(const struct gpgpu_turn *turn) {
    return turn->is_overdue || turn->spins >= SPINS_TO_STALL;
}

static bool precedes(const struct gpgpu_turn *turn, const struct gpgpu_turn *other) {
    return turn->age != other->age ? turn->age < other->age : turn->id < other->id;
}

static struct gpgpu_turn *find_progress(const struct gpgpu_serial *serial, const struct gpgpu_turn *limit,
                                        bool is_callback) {
    for (struct gpgpu_turn *turn = serial->turns; turn && !serial->is_shut_down; turn = turn->next)
        if (precedes(turn, limit) && turn->is_callback == is_callback && !has_stalled(turn)) return turn;
    return NULL;
}

bool gpgpu_serial_may_run(struct gpgpu_serial *serial, const struct gpgpu_turn *turn) {
    pthread_mutex_lock(&serial->lock);
    bool may_run = !find_progress(serial, turn, false);
    pthread_mutex_unlock(&serial->lock);
    return may_run;
}

void gpgpu_serial_count_slice(struct gpgpu_serial *serial, struct gpgpu_turn *turn,
                              enum emu_progress progress) {
    pthread_mutex_lock(&serial->lock);
    bool had_stalled = has_stalled(turn);
    if (progress != EMU_SPINNING)
        turn->spins = 0;
    else if (turn->spins < SPINS_TO_STALL)
        turn->spins++;
    if (progress == EMU_RUNNING && ++turn->slices == LONGEST_TURN) turn->is_overdue = true;
    bool stalls_now = !had_stalled && has_stalled(turn);
    pthread_mutex_unlock(&serial->lock);
    if (stalls_now) gpgpu_bell_ring_all(&serial->changed);
}

static void wait_for_callback(struct gpgpu_serial *serial, uint64_t id) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += CALLBACK_PATIENCE_NANOSECONDS;
    deadline.tv_sec += deadline.tv_nsec / NANOSECONDS_PER_SECOND;
    deadline.tv_nsec %= NANOSECONDS_PER_SECOND;
    if (pthread_cond_timedwait(&serial->changed.condition, &serial->lock, &deadline) == 0) return;
    // One thread runs the callbacks, so all of them may be waiting behind one.
    for (struct gpgpu_turn *turn = serial->turns; turn; turn = turn->next)
        if (turn->is_callback && turn->id <= id) turn->is_overdue = true;
}

void gpgpu_serial_settle(struct gpgpu_serial *serial, uint64_t limit) {
    const struct gpgpu_turn newest = {.age = limit};
    pthread_mutex_lock(&serial->lock);
    // The host has run since they stalled, so what they wait for may have come.
    for (struct gpgpu_turn *turn = serial->turns; turn; turn = turn->next)
        turn->spins = 0;
    for (;;) {
        const struct gpgpu_turn *callback = find_progress(serial, &newest, true);
        if (find_progress(serial, &newest, false))
            gpgpu_bell_wait(&serial->changed, &serial->lock);
        else if (callback)
            wait_for_callback(serial, callback->id);
        else
            break;
    }
    pthread_mutex_unlock(&serial->lock);
}
