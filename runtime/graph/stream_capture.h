// Stream capture: while it lasts, work that is given to a stream becomes nodes of a graph, and does not run.
// (runtime/capture/ is another thing: launches that are saved to files.)
//
// Launches, copies, fills, gpgpu_stream_call, events, waits for the device, and stream-ordered allocation all
// see to this by themselves, as do gpgpu_memory_allocate, gpgpu_memory_free and registration. A call that
// breaks a rule invalidates the capture, which must still be ended.
#pragma once

#include "runtime/graph/graph.h"

// Whose captures forbid a thread the calls that are not ordered in a stream, such as an allocation.
enum gpgpu_stream_capture_mode {
    GPGPU_STREAM_CAPTURE_GLOBAL,  // its own unless relaxed, and other threads' global ones
    GPGPU_STREAM_CAPTURE_THREAD,  // its own unless relaxed
    GPGPU_STREAM_CAPTURE_RELAXED, // none
};

enum gpgpu_stream_capture_state {
    GPGPU_STREAM_NOT_CAPTURING,
    GPGPU_STREAM_CAPTURING,
    GPGPU_STREAM_CAPTURE_IS_INVALID,
};

struct gpgpu_stream_capture_info {
    enum gpgpu_stream_capture_state state;
    uint64_t id;                            // never used twice
    uint64_t graph;                         // 0 unless the capture is valid
    struct gpgpu_dependencies dependencies; // of the next node, with data; they last until the next change
};

// With `graph` 0 the capture makes its own, and `dependencies` must be empty.
enum gpgpu_status gpgpu_stream_capture_begin(struct gpgpu_context *context, uint64_t stream,
                                             enum gpgpu_stream_capture_mode mode, uint64_t graph,
                                             struct gpgpu_dependencies dependencies);
// `*graph` is 0 after a failure.
enum gpgpu_status gpgpu_stream_capture_end(struct gpgpu_context *context, uint64_t stream, uint64_t *graph);
enum gpgpu_status gpgpu_stream_capture_info(struct gpgpu_context *context, uint64_t stream,
                                            struct gpgpu_stream_capture_info *info);
enum gpgpu_status gpgpu_stream_capture_depend(struct gpgpu_context *context, uint64_t stream,
                                              struct gpgpu_dependencies dependencies, bool replaces);
// Sets the calling thread's mode, and returns the one before.
enum gpgpu_stream_capture_mode gpgpu_stream_capture_exchange_mode(struct gpgpu_context *context,
                                                                  enum gpgpu_stream_capture_mode mode);

// These become event nodes, where gpgpu_event_record and gpgpu_stream_wait_event would make edges. Outside a
// capture they are GPGPU_ILLEGAL_STATE.
enum gpgpu_status gpgpu_event_record_external(struct gpgpu_context *context, uint64_t event, uint64_t stream);
enum gpgpu_status gpgpu_stream_wait_external(struct gpgpu_context *context, uint64_t stream, uint64_t event);

// The rest are for calls that are written elsewhere. While nothing is captured, each costs one load.

// For work that a node can stand for. False if it is to be queued as usual. Otherwise the call is to return
// `*status`, and if that is GPGPU_OK, `*node` has become what gpgpu_node_get would give.
bool gpgpu_stream_capture_takes(struct gpgpu_context *context, uint64_t stream, struct gpgpu_node *node,
                                enum gpgpu_status *status);
// For a use of a stream that cannot be captured. GPGPU_OK if it may go ahead.
enum gpgpu_status gpgpu_stream_capture_forbid(struct gpgpu_context *context, uint64_t stream);
// For a call that the modes govern. GPGPU_OK if it may go ahead.
enum gpgpu_status gpgpu_stream_capture_check_unsafe(struct gpgpu_context *context);
