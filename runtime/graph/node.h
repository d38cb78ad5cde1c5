// What a node of a graph does, as one value with a kind.
//
// A call that takes one checks it as the matching stream call would, and copies all that it points to. One
// that is given back points into the node, and lasts until the node is changed or destroyed.
#pragma once

#include "runtime/copy.h"
#include "runtime/launch.h"

enum gpgpu_node_kind {
    GPGPU_NODE_EMPTY,
    GPGPU_NODE_KERNEL,
    GPGPU_NODE_COPY,
    GPGPU_NODE_FILL,
    GPGPU_NODE_HOST,
    GPGPU_NODE_CHILD,
    GPGPU_NODE_RECORD,
    GPGPU_NODE_WAIT,
    GPGPU_NODE_ALLOCATE,
    GPGPU_NODE_FREE,
    GPGPU_NODE_CONDITIONAL,
    GPGPU_NODE_BATCH,
};

// The arguments of gpgpu_stream_call.
struct gpgpu_host_node {
    void (*function)(void *data, enum gpgpu_status status);
    const void *data;
    size_t size;
};

// Operations on values in memory. Each time that the node runs, `submit` is to queue them without waiting.
struct gpgpu_batch_node {
    enum gpgpu_status (*submit)(struct gpgpu_context *context, uint64_t stream, const void *data,
                                size_t size);
    const void *data;
    size_t size;
};

struct gpgpu_child_node {
    uint64_t graph; // given back: the node's own
    bool is_moved;  // the node takes the graph itself, and not a clone
};

struct gpgpu_allocation_node {
    unsigned device;
    uint32_t peers; // a bit for each other device that may reach it
    uint64_t size;
    uint64_t address; // given back
};

enum gpgpu_conditional_kind {
    GPGPU_IF,     // runs the first body unless the value is 0, and else the second, if there is one
    GPGPU_WHILE,  // runs its one body until the value is 0
    GPGPU_SWITCH, // runs the body that the value numbers, if there is one
};

struct gpgpu_conditional_node {
    uint64_t condition; // from gpgpu_condition_create; no two nodes may share one
    enum gpgpu_conditional_kind kind;
    unsigned body_count;
    const uint64_t *bodies; // given back: graphs that the node owns, which start empty
};

struct gpgpu_node {
    enum gpgpu_node_kind kind;
    union {
        // Given back with both `arguments` and `packed`, for the same bytes. A call that takes a node
        // accepts that, and reads `arguments`. In these three, `stream` and `asynchronous` mean nothing.
        struct gpgpu_launch launch;
        struct gpgpu_copy copy;
        struct gpgpu_fill fill;
        struct gpgpu_host_node host;
        struct gpgpu_child_node child;
        uint64_t event; // to record or wait for
        struct gpgpu_allocation_node allocation;
        uint64_t address; // to free
        struct gpgpu_conditional_node conditional;
        struct gpgpu_batch_node batch;
    };
    int priority; // of a kernel: a hint, which a captured node takes from its stream

    // The caller's own bytes, kept for it with any alignment, and cloned with the node. A node that was
    // captured from a stream has none.
    const void *note;
    size_t note_size;
};
