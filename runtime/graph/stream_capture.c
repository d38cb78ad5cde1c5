// Begins and ends captures. stream_calls.c has what the other calls do in between.
#include "runtime/graph/branches.h"
#include "runtime/graph/hooks.h"
#include "runtime/parts.h"

#include <stdlib.h>

// Frontiers

static bool reserve(struct graph_frontier *frontier, size_t count) {
    if (count <= frontier->capacity) return true;
    void *nodes = reallocarray(frontier->nodes, 2 * count, sizeof *frontier->nodes);
    if (nodes) frontier->nodes = nodes;
    void *data = nodes ? reallocarray(frontier->data, 2 * count, sizeof *frontier->data) : NULL;
    if (!data) return false;
    frontier->data = data;
    frontier->capacity = 2 * count;
    return true;
}

static bool has_node(const struct graph_frontier *frontier, uint64_t node) {
    for (size_t i = 0; i < frontier->count; i++)
        if (frontier->nodes[i] == node) return true;
    return false;
}

bool graph_frontier_add(struct graph_frontier *frontier, struct gpgpu_dependencies dependencies) {
    if (!reserve(frontier, frontier->count + dependencies.count)) return false;
    for (size_t i = 0; i < dependencies.count; i++) {
        if (has_node(frontier, dependencies.nodes[i])) continue;
        frontier->nodes[frontier->count] = dependencies.nodes[i];
        frontier->data[frontier->count++] =
            dependencies.data ? dependencies.data[i] : (struct gpgpu_edge_data){0};
    }
    return true;
}

static void free_frontier(const struct graph_frontier *frontier) {
    free(frontier->nodes);
    free(frontier->data);
}

// Branches and captures

static struct graph_branch *find_branch(const struct gpgpu_graphs *graphs, uint64_t stream_id) {
    for (const struct graph_capture *capture = graphs->captures; capture; capture = capture->next)
        for (struct graph_branch *branch = capture->branches; branch; branch = branch->next)
            if (branch->stream.id == stream_id) return branch;
    return NULL;
}

struct graph_capture *graph_find_capture(const struct gpgpu_graphs *graphs, uint64_t id) {
    struct graph_capture *capture = graphs->captures;
    while (capture && capture->id != id)
        capture = capture->next;
    return capture;
}

struct graph_branch *graph_add_branch(struct graph_capture *capture, struct gpgpu_stream_attributes stream) {
    struct graph_branch *branch = malloc(sizeof *branch);
    if (!branch) return NULL;
    *branch = (struct graph_branch){capture, stream, .next = capture->branches};
    return capture->branches = branch;
}

// Its graph goes too, if that is its own and is not to be kept.
static void close_capture(struct gpgpu_graphs *graphs, struct graph_capture *capture, bool keeps_graph) {
    struct graph_capture **link = &graphs->captures;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    graphs->context->stream_captures--;
    struct graph *graph = graph_find(graphs, capture->graph);
    if (graph) graph->captures--;
    if (graph && capture->owns_graph && !keeps_graph) graph_destroy(graphs, graph);

    for (struct graph_branch *branch = capture->branches, *next; branch; branch = next) {
        next = branch->next;
        free_frontier(&branch->frontier);
        free(branch);
    }
    for (size_t i = 0; i < capture->record_count; i++)
        free_frontier(&capture->records[i]);
    free(capture->records);
    free_frontier(&capture->excused);
    free(capture);
}

static bool are_nodes_of(const struct gpgpu_graphs *graphs, uint64_t graph,
                         struct gpgpu_dependencies dependencies) {
    for (size_t i = 0; i < dependencies.count; i++) {
        const struct graph_node *node =
            dependencies.nodes ? graph_find_node(graphs, dependencies.nodes[i]) : NULL;
        if (!node || node->graph->handle != graph) return false;
    }
    return true;
}

// With `graph` 0 it makes one.
static enum gpgpu_status open_capture(struct gpgpu_graphs *graphs, struct gpgpu_stream_attributes stream,
                                      enum gpgpu_stream_capture_mode mode, uint64_t graph,
                                      struct gpgpu_dependencies dependencies) {
    struct graph_capture *capture = malloc(sizeof *capture);
    struct graph *target = !capture ? NULL : graph ? graph_find(graphs, graph) : graph_create(graphs);
    if (!target) {
        free(capture);
        return GPGPU_OUT_OF_MEMORY;
    }
    *capture = (struct graph_capture){
        .id = ++graphs->last_capture_id,
        .graph = target->handle,
        .owns_graph = !graph,
        .mode = mode,
        .thread = pthread_self(),
        .origin = stream.id,
        .next = graphs->captures,
    };
    graphs->captures = capture;
    graphs->context->stream_captures++;
    target->captures++;
    struct graph_branch *branch = graph_add_branch(capture, stream);
    if (branch && graph_frontier_add(&branch->frontier, dependencies)) return GPGPU_OK;
    close_capture(graphs, capture, false);
    return GPGPU_OUT_OF_MEMORY;
}

enum gpgpu_status gpgpu_stream_capture_begin(struct gpgpu_context *context, uint64_t stream,
                                             enum gpgpu_stream_capture_mode mode, uint64_t graph,
                                             struct gpgpu_dependencies dependencies) {
    struct gpgpu_stream_attributes attributes;
    enum gpgpu_status status = gpgpu_stream_attributes(context, stream, &attributes);
    if (status) return status;
    if (stream == gpgpu_legacy_stream(attributes.device)) return GPGPU_CAPTURE_UNSUPPORTED;
    struct gpgpu_graphs *graphs = graph_lock(context);
    if (mode > GPGPU_STREAM_CAPTURE_RELAXED || (graph && !graph_find(graphs, graph)) ||
        !are_nodes_of(graphs, graph, dependencies))
        return graph_unlock(graphs, GPGPU_INVALID_VALUE);
    if (find_branch(graphs, attributes.id) || (graph && graph_find(graphs, graph)->captures))
        return graph_unlock(graphs, GPGPU_ILLEGAL_STATE);
    return graph_unlock(graphs, open_capture(graphs, attributes, mode, graph, dependencies));
}

// A node's scratch is 0 until it is reached, and then links it into a stack.
enum { BOTTOM = 1 };

static void reach(struct graph_node *node, uint64_t *top) {
    if (!node || node->scratch) return;
    node->scratch = *top;
    *top = node->handle;
}

static void reach_all(const struct gpgpu_graphs *graphs, const struct graph_frontier *frontier) {
    uint64_t top = BOTTOM;
    for (size_t i = 0; i < frontier->count; i++)
        reach(graph_find_node(graphs, frontier->nodes[i]), &top);
    while (top != BOTTOM) {
        const struct graph_node *node = graph_find_node(graphs, top);
        top = node->scratch;
        const struct graph_edge *edge;
        TAILQ_FOREACH (edge, &node->incoming, in_to)
            reach(edge->from, &top);
    }
}

// Whether the origin's stream follows all the work of the others.
static bool is_joined(const struct gpgpu_graphs *graphs, const struct graph *graph,
                      const struct graph_branch *origin) {
    const struct graph_capture *capture = origin->capture;
    if (!capture->branches->next) return true;
    struct graph_node *node;
    TAILQ_FOREACH (node, &graph->nodes, in_graph)
        node->scratch = 0;
    reach_all(graphs, &origin->frontier);
    reach_all(graphs, &capture->excused);
    for (const struct graph_branch *branch = capture->branches; branch; branch = branch->next)
        for (size_t i = 0; i < branch->frontier.count; i++) {
            node = graph_find_node(graphs, branch->frontier.nodes[i]);
            if (node && !node->scratch) return false;
        }
    return true;
}

static enum gpgpu_status end(struct gpgpu_graphs *graphs, const struct graph_branch *branch,
                             uint64_t *result) {
    if (!branch) return GPGPU_ILLEGAL_STATE;
    struct graph_capture *capture = branch->capture;
    if (branch->stream.id != capture->origin) {
        capture->is_invalid = true;
        return GPGPU_CAPTURE_UNMATCHED;
    }
    const struct graph *graph = graph_find(graphs, capture->graph);
    enum gpgpu_status status = GPGPU_OK;
    if (capture->mode != GPGPU_STREAM_CAPTURE_RELAXED && !pthread_equal(capture->thread, pthread_self()))
        status = GPGPU_CAPTURE_WRONG_THREAD;
    else if (capture->is_invalid || !graph)
        status = GPGPU_CAPTURE_INVALIDATED;
    else if (!is_joined(graphs, graph, branch))
        status = GPGPU_CAPTURE_UNJOINED;
    else
        *result = capture->graph;
    close_capture(graphs, capture, !status);
    return status;
}

// Returns with the lock held. `*branch` is NULL unless the stream is being captured.
static enum gpgpu_status lock_branch(struct gpgpu_context *context, uint64_t stream,
                                     struct graph_branch **branch) {
    struct gpgpu_stream_attributes attributes;
    enum gpgpu_status status = gpgpu_stream_attributes(context, stream, &attributes);
    const struct gpgpu_graphs *graphs = graph_lock(context);
    *branch = status ? NULL : find_branch(graphs, attributes.id);
    return status;
}

enum gpgpu_status gpgpu_stream_capture_end(struct gpgpu_context *context, uint64_t stream, uint64_t *graph) {
    *graph = 0;
    struct graph_branch *branch;
    enum gpgpu_status status = lock_branch(context, stream, &branch);
    return graph_unlock(context->graphs, status ? status : end(context->graphs, branch, graph));
}

static bool is_blocked(const struct gpgpu_graphs *graphs, uint64_t stream) {
    for (const struct graph_capture *capture = graphs->captures; capture; capture = capture->next)
        for (const struct graph_branch *branch = capture->branches; branch; branch = branch->next)
            if (graph_branch_blocks(branch, stream)) return true;
    return false;
}

static struct gpgpu_stream_capture_info describe(const struct graph_branch *branch) {
    if (!branch) return (struct gpgpu_stream_capture_info){.state = GPGPU_STREAM_NOT_CAPTURING};
    const struct graph_capture *capture = branch->capture;
    if (capture->is_invalid)
        return (struct gpgpu_stream_capture_info){GPGPU_STREAM_CAPTURE_IS_INVALID, .id = capture->id};
    return (struct gpgpu_stream_capture_info){GPGPU_STREAM_CAPTURING, capture->id, capture->graph,
                                              graph_frontier_view(&branch->frontier)};
}

enum gpgpu_status gpgpu_stream_capture_info(struct gpgpu_context *context, uint64_t stream,
                                            struct gpgpu_stream_capture_info *info) {
    struct graph_branch *branch;
    enum gpgpu_status status = lock_branch(context, stream, &branch);
    if (!status && is_blocked(context->graphs, stream)) status = GPGPU_CAPTURE_IMPLICIT;
    if (!status) *info = describe(branch);
    return graph_unlock(context->graphs, status);
}

// `dependencies` may be the branch's own frontier.
static enum gpgpu_status depend(const struct gpgpu_graphs *graphs, struct graph_branch *branch,
                                struct gpgpu_dependencies dependencies, bool replaces) {
    if (!branch) return GPGPU_ILLEGAL_STATE;
    struct graph_capture *capture = branch->capture;
    if (capture->is_invalid) return GPGPU_CAPTURE_INVALIDATED;
    if (!are_nodes_of(graphs, capture->graph, dependencies)) return GPGPU_INVALID_VALUE;
    struct graph_frontier frontier = {0};
    bool is_done = graph_frontier_add(replaces ? &capture->excused : &frontier,
                                      graph_frontier_view(&branch->frontier)) &&
                   graph_frontier_add(&frontier, dependencies);
    free_frontier(is_done ? &branch->frontier : &frontier);
    if (is_done) branch->frontier = frontier;
    return is_done ? GPGPU_OK : GPGPU_OUT_OF_MEMORY;
}

enum gpgpu_status gpgpu_stream_capture_depend(struct gpgpu_context *context, uint64_t stream,
                                              struct gpgpu_dependencies dependencies, bool replaces) {
    struct graph_branch *branch;
    enum gpgpu_status status = lock_branch(context, stream, &branch);
    return graph_unlock(context->graphs,
                        status ? status : depend(context->graphs, branch, dependencies, replaces));
}

// The branch of another stream stays, for its work must still have been joined.
void gpgpu_stream_capture_forget(struct gpgpu_context *context, uint64_t stream) {
    if (!context->stream_captures) return;
    struct graph_branch *branch;
    lock_branch(context, stream, &branch);
    if (branch && branch->stream.id == branch->capture->origin)
        close_capture(context->graphs, branch->capture, false);
    graph_unlock(context->graphs, GPGPU_OK);
}

void gpgpu_stream_capture_abandon_all(struct gpgpu_context *context) {
    struct gpgpu_graphs *graphs = graph_lock(context);
    while (graphs->captures)
        close_capture(graphs, graphs->captures, false);
    graph_unlock(graphs, GPGPU_OK);
}
