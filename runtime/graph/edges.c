#include "runtime/graph/records.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT = 0, PROGRAMMATIC_PORT = 1, LAUNCH_PORT = 2, PROGRAMMATIC_TYPE = 1 };

static const struct gpgpu_edge_data no_data;

bool graph_same_edge_data(const struct gpgpu_edge_data *data, const struct gpgpu_edge_data *other) {
    return memcmp(data, other, sizeof *data) == 0;
}

static bool is_kernel(const struct graph_node *node) {
    return node->action->node.kind == GPGPU_NODE_KERNEL;
}

static bool suits(const struct gpgpu_edge_data *data, const struct graph_node *from,
                  const struct graph_node *to) {
    if (!graph_same_edge_data(data,
                              &(struct gpgpu_edge_data){.from_port = data->from_port, .type = data->type}))
        return false;
    if (data->from_port > LAUNCH_PORT || (data->from_port != DEFAULT && !is_kernel(from))) return false;
    if (data->type == PROGRAMMATIC_TYPE) return is_kernel(from) && is_kernel(to);
    return data->type == DEFAULT && data->from_port != PROGRAMMATIC_PORT;
}

struct gpgpu_edge_data graph_overlapping_edge(const struct graph_node *from, struct gpgpu_edge_data data) {
    if (!from || !is_kernel(from) || !graph_same_edge_data(&data, &no_data)) return data;
    return (struct gpgpu_edge_data){.from_port = PROGRAMMATIC_PORT, .type = PROGRAMMATIC_TYPE};
}

// Looks through the shorter list, so that a wide fork or join costs no more than a chain.
static struct graph_edge *find_edge(const struct graph_node *from, const struct graph_node *to) {
    struct graph_edge *edge;
    if (from->outgoing_count < to->incoming_count) {
        TAILQ_FOREACH (edge, &from->outgoing, in_from)
            if (edge->to == to) break;
    } else {
        TAILQ_FOREACH (edge, &to->incoming, in_to)
            if (edge->from == from) break;
    }
    return edge;
}

enum gpgpu_status graph_connect(struct graph_node *from, struct graph_node *to,
                                const struct gpgpu_edge_data *data) {
    if (!data) data = &no_data;
    if (from == to || from->graph != to->graph || !suits(data, from, to) || find_edge(from, to))
        return GPGPU_INVALID_VALUE;
    struct graph_edge *edge = malloc(sizeof *edge);
    if (!edge) return GPGPU_OUT_OF_MEMORY;
    *edge = (struct graph_edge){.from = from, .to = to, .data = *data};
    TAILQ_INSERT_TAIL(&from->graph->edges, edge, in_graph);
    TAILQ_INSERT_TAIL(&from->outgoing, edge, in_from);
    TAILQ_INSERT_TAIL(&to->incoming, edge, in_to);
    from->outgoing_count++;
    to->incoming_count++;
    return GPGPU_OK;
}

static void disconnect(struct graph_edge *edge) {
    TAILQ_REMOVE(&edge->from->graph->edges, edge, in_graph);
    TAILQ_REMOVE(&edge->from->outgoing, edge, in_from);
    TAILQ_REMOVE(&edge->to->incoming, edge, in_to);
    edge->from->outgoing_count--;
    edge->to->incoming_count--;
    free(edge);
}

void graph_disconnect_all(struct graph_node *node) {
    for (struct graph_edge *edge = TAILQ_FIRST(&node->incoming), *next; edge; edge = next) {
        next = TAILQ_NEXT(edge, in_to);
        disconnect(edge);
    }
    for (struct graph_edge *edge = TAILQ_FIRST(&node->outgoing), *next; edge; edge = next) {
        next = TAILQ_NEXT(edge, in_from);
        disconnect(edge);
    }
}

static bool names_nodes_of(const struct gpgpu_graphs *graphs, const struct graph *graph,
                           struct gpgpu_edges edges) {
    if (!graph || (edges.count && (!edges.from || !edges.to))) return false;
    for (size_t i = 0; i < edges.count; i++) {
        const struct graph_node *from = graph_find_node(graphs, edges.from[i]),
                                *to = graph_find_node(graphs, edges.to[i]);
        if (!from || !to || from->graph != graph || to->graph != graph) return false;
    }
    return true;
}

static struct graph_edge *listed_edge(const struct gpgpu_graphs *graphs, struct gpgpu_edges edges,
                                      size_t index) {
    return find_edge(graph_find_node(graphs, edges.from[index]), graph_find_node(graphs, edges.to[index]));
}

static void remove_listed(const struct gpgpu_graphs *graphs, struct gpgpu_edges edges) {
    for (size_t i = 0; i < edges.count; i++) {
        struct graph_edge *edge = listed_edge(graphs, edges, i);
        if (edge) disconnect(edge);
    }
}

enum gpgpu_status gpgpu_graph_add_edges(struct gpgpu_context *context, uint64_t graph,
                                        struct gpgpu_edges edges) {
    struct gpgpu_graphs *graphs = graph_lock(context);
    if (!names_nodes_of(graphs, graph_find(graphs, graph), edges))
        return graph_unlock(graphs, GPGPU_INVALID_VALUE);
    for (size_t i = 0; i < edges.count; i++) {
        enum gpgpu_status status =
            graph_connect(graph_find_node(graphs, edges.from[i]), graph_find_node(graphs, edges.to[i]),
                          edges.data ? &edges.data[i] : NULL);
        if (!status) continue;
        remove_listed(graphs, (struct gpgpu_edges){edges.from, edges.to, .count = i});
        return graph_unlock(graphs, status);
    }
    return graph_unlock(graphs, GPGPU_OK);
}

enum gpgpu_status gpgpu_graph_remove_edges(struct gpgpu_context *context, uint64_t graph,
                                           struct gpgpu_edges edges) {
    struct gpgpu_graphs *graphs = graph_lock(context);
    const struct graph *found = graph_find(graphs, graph);
    if (!names_nodes_of(graphs, found, edges)) return graph_unlock(graphs, GPGPU_INVALID_VALUE);
    if (found->memory_nodes && edges.count) return graph_unlock(graphs, GPGPU_NOT_SUPPORTED);
    for (size_t i = 0; i < edges.count; i++) {
        const struct graph_edge *edge = listed_edge(graphs, edges, i);
        if (!edge || (edges.data && !graph_same_edge_data(&edge->data, &edges.data[i])))
            return graph_unlock(graphs, GPGPU_INVALID_VALUE);
    }
    remove_listed(graphs, edges);
    return graph_unlock(graphs, GPGPU_OK);
}

// Queries

enum list { OF_GRAPH, OUTGOING, INCOMING };

// The first edge that leaves this node or a later one, or NULL.
static const struct graph_edge *first_from(const struct graph_node *node) {
    while (node && !node->outgoing_count)
        node = TAILQ_NEXT(node, in_graph);
    return node ? TAILQ_FIRST(&node->outgoing) : NULL;
}

static const struct graph_edge *next_in(enum list list, const struct graph_edge *edge) {
    if (list == INCOMING) return TAILQ_NEXT(edge, in_to);
    const struct graph_edge *next = TAILQ_NEXT(edge, in_from);
    return next || list == OUTGOING ? next : first_from(TAILQ_NEXT(edge->from, in_graph));
}

// `edge` is NULL for zeros.
static void fill_in(const struct gpgpu_edge_query *query, size_t index, const struct graph_edge *edge) {
    if (query->from) query->from[index] = edge ? edge->from->handle : 0;
    if (query->to) query->to[index] = edge ? edge->to->handle : 0;
    if (query->data) query->data[index] = edge ? edge->data : no_data;
}

static enum gpgpu_status answer(struct gpgpu_edge_query *query, const struct graph_edge *first,
                                enum list list) {
    bool only_counts = !query->from && !query->to && !query->data;
    size_t given = 0;
    for (const struct graph_edge *edge = first; edge && (only_counts || given < query->count);
         edge = next_in(list, edge)) {
        if (!only_counts && !query->data && !graph_same_edge_data(&edge->data, &no_data))
            return GPGPU_LOSSY_QUERY;
        fill_in(query, given++, edge);
    }
    for (size_t i = given; !only_counts && i < query->count; i++)
        fill_in(query, i, NULL);
    query->count = given;
    return GPGPU_OK;
}

enum gpgpu_status gpgpu_graph_edges(struct gpgpu_context *context, uint64_t graph,
                                    struct gpgpu_edge_query *query) {
    struct gpgpu_graphs *graphs = graph_lock(context);
    const struct graph *found = graph_find(graphs, graph);
    return graph_unlock(graphs, found ? answer(query, first_from(TAILQ_FIRST(&found->nodes)), OF_GRAPH)
                                      : GPGPU_INVALID_VALUE);
}

enum gpgpu_status gpgpu_node_edges(struct gpgpu_context *context, uint64_t node, bool outgoing,
                                   struct gpgpu_edge_query *query) {
    struct gpgpu_graphs *graphs = graph_lock(context);
    const struct graph_node *found = graph_find_node(graphs, node);
    if (!found) return graph_unlock(graphs, GPGPU_INVALID_VALUE);
    return graph_unlock(graphs, outgoing ? answer(query, TAILQ_FIRST(&found->outgoing), OUTGOING)
                                         : answer(query, TAILQ_FIRST(&found->incoming), INCOMING));
}
