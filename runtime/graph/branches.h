// The state of the stream captures that are under way. The graphs' lock guards it, and must be held here.
#pragma once

#include "runtime/graph/records.h"
#include "runtime/graph/stream_capture.h"

// The nodes that come before a point in a capture. It starts as zeros.
struct graph_frontier {
    uint64_t *nodes;
    struct gpgpu_edge_data *data;
    size_t count, capacity;
};

// A stream that has begun or joined a capture.
struct graph_branch {
    struct graph_capture *capture;
    struct gpgpu_stream_attributes stream;
    struct graph_frontier frontier;
    struct graph_branch *next;
};

struct graph_capture {
    uint64_t id;
    uint64_t graph;
    bool owns_graph, is_invalid;
    enum gpgpu_stream_capture_mode mode;
    pthread_t thread;
    uint64_t origin; // the id of the stream that began it
    struct graph_branch *branches;
    struct graph_frontier excused;  // nodes that need not be joined
    struct graph_frontier *records; // what its events stand for
    size_t record_count;
    struct graph_capture *next;
};

// Leaves out the nodes that it has. False when the host has no memory.
bool graph_frontier_add(struct graph_frontier *frontier, struct gpgpu_dependencies dependencies);

static inline struct gpgpu_dependencies graph_frontier_view(const struct graph_frontier *frontier) {
    return (struct gpgpu_dependencies){frontier->nodes, frontier->data, frontier->count};
}

// NULL for none.
struct graph_capture *graph_find_capture(const struct gpgpu_graphs *graphs, uint64_t id);
// NULL when the host has no memory.
struct graph_branch *graph_add_branch(struct graph_capture *capture, struct gpgpu_stream_attributes stream);

// Whether a use of `stream` would wait for this branch, because it is the legacy stream of the same device.
static inline bool graph_branch_blocks(const struct graph_branch *branch, uint64_t stream) {
    return !branch->stream.non_blocking && stream == gpgpu_legacy_stream(branch->stream.device);
}
