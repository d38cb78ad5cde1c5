// Signals: words in memory that a stream writes, or waits for, in its own order.
//
// The other side may be a stream, a kernel, the host or another process. A stream that waits holds up no
// thread.
#pragma once

#include "runtime/stream.h"

enum gpgpu_signal_action {
    GPGPU_SIGNAL_WRITE,
    GPGPU_SIGNAL_AWAIT_AT_LEAST, // the difference, as a signed number, is not negative
    GPGPU_SIGNAL_AWAIT_EQUAL,
    GPGPU_SIGNAL_AWAIT_ANY_BIT,   // word & value
    GPGPU_SIGNAL_AWAIT_CLEAR_BIT, // ~(word | value)
};

struct gpgpu_signal {
    enum gpgpu_signal_action action;
    uint64_t address, value;
    unsigned size; // 4 or 8 bytes
};

// GPGPU_INVALID_VALUE unless the word is aligned, and kernels may do the same to it.
enum gpgpu_status gpgpu_signal_check(struct gpgpu_context *context, const struct gpgpu_signal *signal);

// Queues it, and never waits for it. This knows nothing of capture: a graph's batch node calls it, with an
// inner stream, each time that it runs.
enum gpgpu_status gpgpu_signal(struct gpgpu_context *context, uint64_t stream,
                               const struct gpgpu_signal *signal);
