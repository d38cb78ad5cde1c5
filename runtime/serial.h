// Serial scheduling, for tools whose output must repeat: work runs in the order of submission, and the host
// waits for it. Work is overtaken only when it has stalled, so that a kernel that waits for the host, or for
// another stream, still ends.
//
// The context owns this, and its scheduler tells it which work has started. Every call is safe from any
// thread, and takes no other lock than its own.
#pragma once

#include "emu/launch.h"

#include <sys/queue.h>

struct gpgpu_serial;

// Started work's place in line. It lives in the work's record, and starts as zeros.
struct gpgpu_turn {
    uint64_t age, id; // the line is in order of the first, and then of the second
    bool is_callback;
    bool is_overdue; // nothing waits for it any more
    unsigned slices; // in which it made progress
    unsigned spins;  // slices in a row in which it made none
    TAILQ_ENTRY(gpgpu_turn) in_line;
};

// NULL when the host has no memory.
struct gpgpu_serial *gpgpu_serial_create(void);
void gpgpu_serial_destroy(struct gpgpu_serial *serial);
// Ends every wait, now and from now on.
void gpgpu_serial_shut_down(struct gpgpu_serial *serial);

// Work that follows other work must begin before that ends, or the device would seem idle in between.
void gpgpu_serial_begin(struct gpgpu_serial *serial, struct gpgpu_turn *turn, struct gpgpu_turn start);
// Ignores a turn that never began.
void gpgpu_serial_end(struct gpgpu_serial *serial, struct gpgpu_turn *turn);

// False while older work is making progress.
bool gpgpu_serial_may_run(struct gpgpu_serial *serial, const struct gpgpu_turn *turn);
void gpgpu_serial_count_slice(struct gpgpu_serial *serial, struct gpgpu_turn *turn,
                              enum emu_progress progress);

// Waits until all the work with an age below `limit` has ended, has stalled, or waits behind such work.
void gpgpu_serial_settle(struct gpgpu_serial *serial, uint64_t limit);
