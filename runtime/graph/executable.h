// Executables: graphs that have been checked and put in order, ready to launch. The context owns them.
//
// One does not change with its graph, and may outlive it. Updating or destroying it leaves the launches that
// were already made as they are. Its nodes are named by the nodes that it was made from.
#pragma once

#include "runtime/graph/graph.h"

struct gpgpu_executable_options {
    bool frees_on_launch; // what the launch before allocated and nothing has freed
    bool uses_priorities; // so an update may not change them
    uint64_t flags;       // the caller's own, kept for it
};

// Why a graph was refused.
enum gpgpu_graph_problem {
    GPGPU_GRAPH_FINE,
    GPGPU_GRAPH_OTHER_PROBLEM, // the status says which

    // By an instantiation, with GPGPU_INVALID_VALUE.
    GPGPU_GRAPH_BAD_STRUCTURE, // a cycle
    GPGPU_GRAPH_UNUSED_CONDITION,
    GPGPU_GRAPH_UNSUPPORTED_NODE, // of a kind that a conditional node's body may not have

    // By an update, with GPGPU_UPDATE_FAILED.
    GPGPU_GRAPH_TOPOLOGY_CHANGED,
    GPGPU_GRAPH_KIND_CHANGED,
    GPGPU_GRAPH_FUNCTION_CHANGED, // to one on another device
    GPGPU_GRAPH_PARAMETERS_CHANGED,
    GPGPU_GRAPH_ATTRIBUTES_CHANGED,
    GPGPU_GRAPH_UNSUPPORTED_UPDATE,
};

// Written on failure too.
struct gpgpu_graph_verdict {
    enum gpgpu_graph_problem problem;
    uint64_t node, from_node; // the node at fault, and its dependency that does not match; or 0
};

enum gpgpu_status gpgpu_graph_instantiate(struct gpgpu_context *context, uint64_t graph,
                                          struct gpgpu_executable_options options,
                                          struct gpgpu_graph_verdict *verdict, uint64_t *executable);
enum gpgpu_status gpgpu_executable_destroy(struct gpgpu_context *context, uint64_t executable);
// The id is as in gpgpu_graph_id.
enum gpgpu_status gpgpu_executable_describe(struct gpgpu_context *context, uint64_t executable,
                                            struct gpgpu_executable_options *options, unsigned *id);

// Runs it after the stream's earlier work and after its own earlier launches. It fails at once if a node's
// kernel, event or memory has gone.
enum gpgpu_status gpgpu_executable_launch(struct gpgpu_context *context, uint64_t executable,
                                          uint64_t stream);
// Orders the stream like a launch, but runs nothing.
enum gpgpu_status gpgpu_executable_upload(struct gpgpu_context *context, uint64_t executable,
                                          uint64_t stream);

// A change that gpgpu_executable_update would refuse is GPGPU_INVALID_VALUE. A kernel node keeps its
// priority, whether it is cooperative and, unless a new one is given, its cluster.
enum gpgpu_status gpgpu_executable_set_node(struct gpgpu_context *context, uint64_t executable, uint64_t node,
                                            const struct gpgpu_node *parameters);
// Only for kernel, copy and fill nodes.
enum gpgpu_status gpgpu_executable_enable_node(struct gpgpu_context *context, uint64_t executable,
                                               uint64_t node, bool enabled);
enum gpgpu_status gpgpu_executable_node_is_enabled(struct gpgpu_context *context, uint64_t executable,
                                                   uint64_t node, bool *enabled);

// Takes the parameters of all the nodes of a graph with the same shape, or of none.
enum gpgpu_status gpgpu_executable_update(struct gpgpu_context *context, uint64_t executable, uint64_t graph,
                                          struct gpgpu_graph_verdict *verdict);
