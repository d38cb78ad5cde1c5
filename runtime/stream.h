// Streams: queues of work that run in order, beside the host and beside one another.
//
// The context owns them. Work in the legacy stream waits for all earlier work in the blocking streams, and
// their later work waits for it.
#pragma once

#include "runtime/context.h"

// Handles that are always valid. Each host thread has a blocking stream of its own, which ends with it.
enum { GPGPU_LEGACY_STREAM = 1, GPGPU_THREAD_STREAM = 2 };

struct gpgpu_stream_attributes {
    uint64_t id; // never used twice; observers know the stream by it
    bool non_blocking;
    int priority;
};

// The priority is a hint: it is clamped to the device's range and kept, but all streams take equal turns.
enum gpgpu_status gpgpu_stream_create(struct gpgpu_context *context, bool non_blocking, int priority,
                                      uint64_t *stream);
// Returns at once; work that is pending still runs.
enum gpgpu_status gpgpu_stream_destroy(struct gpgpu_context *context, uint64_t stream);
enum gpgpu_status gpgpu_stream_attributes(struct gpgpu_context *context, uint64_t stream,
                                          struct gpgpu_stream_attributes *attributes);

enum gpgpu_status gpgpu_stream_synchronize(struct gpgpu_context *context, uint64_t stream);
// GPGPU_NOT_READY while work is pending.
enum gpgpu_status gpgpu_stream_query(struct gpgpu_context *context, uint64_t stream);

// Calls `function` in stream order on a thread of the runtime's own, and holds the stream until it returns.
// It gets a copy of the `size` bytes at `data`. Once accepted it is called exactly once, unless the context
// shuts down first; after a kernel's fault, `status` is the sticky error.
enum gpgpu_status gpgpu_stream_call(struct gpgpu_context *context, uint64_t stream,
                                    void (*function)(void *data, enum gpgpu_status status), const void *data,
                                    size_t size);
