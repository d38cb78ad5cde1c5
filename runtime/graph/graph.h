// Graphs: nodes that say what to do, and edges that say in which order. executable.h runs them.
//
// The context owns them, and they outlast a reset. Graphs, nodes, executables, conditions and user objects
// are named by handles, but as in CUDA a bad one is GPGPU_INVALID_VALUE. A call that fails changes nothing.
#pragma once

#include "runtime/graph/node.h"

#include <stdio.h>

// All zeros, except on an edge that lets a kernel start early. Such an edge is checked and kept, but orders
// like any other.
struct gpgpu_edge_data {
    uint8_t from_port; // 1 for the programmatic trigger, 2 for the start of all blocks
    uint8_t to_port;
    uint8_t type; // 1 for programmatic
    uint8_t reserved[5];
};

// The nodes that a node is to follow.
struct gpgpu_dependencies {
    const uint64_t *nodes;
    const struct gpgpu_edge_data *data; // or NULL for all zeros
    size_t count;
};

struct gpgpu_edges {
    const uint64_t *from, *to;
    const struct gpgpu_edge_data *data; // or NULL for all zeros
    size_t count;
};

// The answer to a query, in the caller's arrays, any of which may be NULL. With none, `count` becomes the
// number of edges. Otherwise it gives their length, and becomes the number filled in; the rest are zeroed.
// Without `data`, filling in an edge that has some is GPGPU_LOSSY_QUERY.
struct gpgpu_edge_query {
    uint64_t *from, *to;
    struct gpgpu_edge_data *data;
    size_t count;
};

enum gpgpu_status gpgpu_graph_create(struct gpgpu_context *context, uint64_t *graph);
// Refuses a graph that a node or a stream capture holds.
enum gpgpu_status gpgpu_graph_destroy(struct gpgpu_context *context, uint64_t graph);
// GPGPU_NOT_SUPPORTED for a graph with allocation or free nodes or conditions, and for a conditional node's
// body.
enum gpgpu_status gpgpu_graph_clone(struct gpgpu_context *context, uint64_t graph, uint64_t *clone);
enum gpgpu_status gpgpu_graph_find_in_clone(struct gpgpu_context *context, uint64_t original_node,
                                            uint64_t clone, uint64_t *node);
// A small number that no other graph or executable has.
enum gpgpu_status gpgpu_graph_id(struct gpgpu_context *context, uint64_t graph, unsigned *id);

// On success, `*parameters` becomes what gpgpu_node_get would give: an address, a child or bodies.
enum gpgpu_status gpgpu_graph_add_node(struct gpgpu_context *context, uint64_t graph,
                                       struct gpgpu_dependencies dependencies, struct gpgpu_node *parameters,
                                       uint64_t *node);
enum gpgpu_status gpgpu_node_destroy(struct gpgpu_context *context, uint64_t node);
enum gpgpu_status gpgpu_node_get(struct gpgpu_context *context, uint64_t node, struct gpgpu_node *parameters);
// The kind cannot change. `parameters` may point into the node itself, so get, change and set is safe.
enum gpgpu_status gpgpu_node_set(struct gpgpu_context *context, uint64_t node,
                                 const struct gpgpu_node *parameters);

enum gpgpu_status gpgpu_graph_add_edges(struct gpgpu_context *context, uint64_t graph,
                                        struct gpgpu_edges edges);
enum gpgpu_status gpgpu_graph_remove_edges(struct gpgpu_context *context, uint64_t graph,
                                           struct gpgpu_edges edges);

// Queries answer in the order of insertion, but a graph's edges are grouped by the node that they leave.
// `nodes` and `count` work as in a gpgpu_edge_query.
enum gpgpu_status gpgpu_graph_nodes(struct gpgpu_context *context, uint64_t graph, bool roots_only,
                                    uint64_t *nodes, size_t *count);
enum gpgpu_status gpgpu_graph_edges(struct gpgpu_context *context, uint64_t graph,
                                    struct gpgpu_edge_query *query);
enum gpgpu_status gpgpu_node_edges(struct gpgpu_context *context, uint64_t node, bool outgoing,
                                   struct gpgpu_edge_query *query);

// In Graphviz's DOT language. `detailed` has the bit `1 << kind` for nodes whose parameters are to be shown.
enum gpgpu_status gpgpu_graph_print(struct gpgpu_context *context, uint64_t graph, unsigned detailed,
                                    bool with_handles, FILE *out);

// A value that kernels set with cudaGraphSetConditional, for a conditional node in this graph or one inside
// it. With `resets`, each launch starts it at `initial`.
enum gpgpu_status gpgpu_condition_create(struct gpgpu_context *context, uint64_t graph, bool resets,
                                         uint32_t initial, uint64_t *condition);

// User objects count references to something of the program's, and call `destroy` on the thread for callbacks
// when the last has gone. A graph's references are shared by its clones, executables and their launches.
// Counts run from 1 to INT_MAX.
enum gpgpu_status gpgpu_user_object_create(struct gpgpu_context *context, void (*destroy)(void *data),
                                           void *data, unsigned count, uint64_t *object);
enum gpgpu_status gpgpu_user_object_retain(struct gpgpu_context *context, uint64_t object, unsigned count);
enum gpgpu_status gpgpu_user_object_release(struct gpgpu_context *context, uint64_t object, unsigned count);
// With `moves`, the references are the caller's own, and not new ones.
enum gpgpu_status gpgpu_graph_retain_object(struct gpgpu_context *context, uint64_t graph, uint64_t object,
                                            unsigned count, bool moves);
enum gpgpu_status gpgpu_graph_release_object(struct gpgpu_context *context, uint64_t graph, uint64_t object,
                                             unsigned count);
