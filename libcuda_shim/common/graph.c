// Graphs as a whole, their edges, and user objects.
#include "libcuda_shim/common/graph.h"

#include "libcuda_shim/common/stream.h"
#include "runtime/message.h"
#include "runtime/output_file.h"

#include <errno.h>
#include <string.h>

static enum abi_error create(const struct shim_call *call, uint64_t *graph, unsigned flags) {
    return graph && !flags ? shim_error(gpgpu_graph_create(call->gpu, graph)) : ABI_ERROR_INVALID_VALUE;
}

static enum abi_error clone_graph(const struct shim_call *call, uint64_t *clone, uint64_t graph) {
    return clone ? shim_error(gpgpu_graph_clone(call->gpu, graph, clone)) : ABI_ERROR_INVALID_VALUE;
}

static enum abi_error find_in_clone(const struct shim_call *call, uint64_t *node, uint64_t original,
                                    uint64_t clone) {
    if (!node) return ABI_ERROR_INVALID_VALUE;
    return shim_error(gpgpu_graph_find_in_clone(call->gpu, original, clone, node));
}

static enum abi_error list_nodes(const struct shim_call *call, uint64_t graph, bool roots_only,
                                 uint64_t *nodes, size_t *count) {
    if (!count || (nodes && !*count)) return ABI_ERROR_INVALID_VALUE;
    return shim_error(gpgpu_graph_nodes(call->gpu, graph, roots_only, nodes, count));
}

static enum abi_error list_edges(const struct shim_call *call, uint64_t graph, struct gpgpu_edge_query query,
                                 size_t *count) {
    if (!count || !query.from != !query.to || (query.data && !query.from) || (query.from && !*count))
        return ABI_ERROR_INVALID_VALUE;
    query.count = query.from ? *count : 0;
    enum gpgpu_status status = gpgpu_graph_edges(call->gpu, graph, &query);
    if (!status) *count = query.count;
    return shim_error(status);
}

// The query has only the array for the far ends.
static enum abi_error list_neighbours(const struct shim_call *call, uint64_t node, bool outgoing,
                                      struct gpgpu_edge_query query, size_t *count) {
    bool has_array = query.from || query.to;
    if (!count || (query.data && !has_array) || (has_array && !*count)) return ABI_ERROR_INVALID_VALUE;
    query.count = has_array ? *count : 0;
    enum gpgpu_status status = gpgpu_node_edges(call->gpu, node, outgoing, &query);
    if (!status) *count = query.count;
    return shim_error(status);
}

static enum abi_error change_edges(const struct shim_call *call, uint64_t graph, bool adds,
                                   struct gpgpu_edges edges) {
    if (edges.count && (!edges.from || !edges.to)) return ABI_ERROR_INVALID_VALUE;
    return shim_error((adds ? gpgpu_graph_add_edges : gpgpu_graph_remove_edges)(call->gpu, graph, edges));
}

static unsigned detailed_kinds(unsigned flags) {
    static const unsigned asked_by[] = {
        [GPGPU_NODE_KERNEL] = ABI_DOT_KERNELS | ABI_DOT_ATTRIBUTES,
        [GPGPU_NODE_COPY] = ABI_DOT_COPIES,
        [GPGPU_NODE_FILL] = ABI_DOT_FILLS,
        [GPGPU_NODE_HOST] = ABI_DOT_HOSTS,
        [GPGPU_NODE_RECORD] = ABI_DOT_EVENTS,
        [GPGPU_NODE_WAIT] = ABI_DOT_EVENTS,
        [GPGPU_NODE_ALLOCATE] = ABI_DOT_ALLOCATIONS,
        [GPGPU_NODE_FREE] = ABI_DOT_FREES,
        [GPGPU_NODE_CONDITIONAL] = ABI_DOT_CONDITIONALS,
        [GPGPU_NODE_BATCH] = ABI_DOT_BATCHES,
    };
    unsigned kinds = 0;
    for (unsigned kind = 0; kind < SHIM_COUNT(asked_by); kind++)
        if (flags & (asked_by[kind] | ABI_DOT_VERBOSE)) kinds |= 1U << kind;
    return kinds;
}

static enum abi_error print(const struct shim_call *call, uint64_t graph, const char *path, unsigned flags) {
    // A bad graph must not cost the file what it holds.
    enum gpgpu_status status = path ? gpgpu_graph_id(call->gpu, graph, &(unsigned){0}) : GPGPU_INVALID_VALUE;
    if (status) return shim_error(status);
    struct gpgpu_output_file file;
    if (gpgpu_output_file_open(&file, path)) {
        status = gpgpu_graph_print(call->gpu, graph, detailed_kinds(flags),
                                   flags & (ABI_DOT_HANDLES | ABI_DOT_VERBOSE), file.stream);
        if (status) gpgpu_output_file_abandon(&file);
        if (status || gpgpu_output_file_commit(&file)) return shim_error(status);
    }
    gpgpu_message("error: cannot write the graph to %s: %s", path, strerror(errno));
    return errno == ENOMEM ? ABI_ERROR_OUT_OF_MEMORY : ABI_ERROR_OPERATING_SYSTEM;
}

static enum abi_error create_object(const struct shim_call *call, uint64_t *object, void *data,
                                    shim_host_function *destroy, unsigned count, unsigned flags) {
    if (!object || !destroy || flags != ABI_USER_OBJECT_UNSYNCHRONIZED) return ABI_ERROR_INVALID_VALUE;
    return shim_error(gpgpu_user_object_create(call->gpu, destroy, data, count, object));
}

static enum abi_error retain_object(const struct shim_call *call, uint64_t graph, uint64_t object,
                                    unsigned count, unsigned flags) {
    if (flags & ~ABI_USER_OBJECT_MOVED) return ABI_ERROR_INVALID_VALUE;
    return shim_error(gpgpu_graph_retain_object(call->gpu, graph, object, count, flags != 0));
}

SHIM_BOTH_CALL(GraphCreate, INIT, (uint64_t * graph, unsigned flags), create(call, graph, flags));
SHIM_BOTH_CALL(GraphDestroy, INIT, (uint64_t graph), shim_error(gpgpu_graph_destroy(call->gpu, graph)));
SHIM_BOTH_CALL(GraphClone, INIT, (uint64_t * clone, uint64_t graph), clone_graph(call, clone, graph));
SHIM_BOTH_CALL(GraphNodeFindInClone, INIT, (uint64_t * node, uint64_t original, uint64_t clone),
               find_in_clone(call, node, original, clone));
SHIM_BOTH_CALL(GraphGetNodes, INIT, (uint64_t graph, uint64_t *nodes, size_t *count),
               list_nodes(call, graph, false, nodes, count));
SHIM_BOTH_CALL(GraphGetRootNodes, INIT, (uint64_t graph, uint64_t *nodes, size_t *count),
               list_nodes(call, graph, true, nodes, count));
SHIM_BOTH_CALL(GraphDebugDotPrint, INIT, (uint64_t graph, const char *path, unsigned flags),
               print(call, graph, path, flags));

SHIM_WITHOUT_EDGE_DATA(SHIM_CALL, GraphGetEdges, INIT,
                       (uint64_t graph, uint64_t *from, uint64_t *to, size_t *count),
                       list_edges(call, graph, (struct gpgpu_edge_query){.from = from, .to = to}, count));
SHIM_WITH_EDGE_DATA(SHIM_CALL, GraphGetEdges, INIT,
                    (uint64_t graph, uint64_t *from, uint64_t *to, struct gpgpu_edge_data *data,
                     size_t *count),
                    list_edges(call, graph, (struct gpgpu_edge_query){.from = from, .to = to, .data = data},
                               count));
SHIM_WITHOUT_EDGE_DATA(SHIM_CALL, GraphNodeGetDependencies, INIT,
                       (uint64_t node, uint64_t *from, size_t *count),
                       list_neighbours(call, node, false, (struct gpgpu_edge_query){.from = from}, count));
SHIM_WITH_EDGE_DATA(SHIM_CALL, GraphNodeGetDependencies, INIT,
                    (uint64_t node, uint64_t *from, struct gpgpu_edge_data *data, size_t *count),
                    list_neighbours(call, node, false, (struct gpgpu_edge_query){.from = from, .data = data},
                                    count));
SHIM_WITHOUT_EDGE_DATA(SHIM_CALL, GraphNodeGetDependentNodes, INIT,
                       (uint64_t node, uint64_t *to, size_t *count),
                       list_neighbours(call, node, true, (struct gpgpu_edge_query){.to = to}, count));
SHIM_WITH_EDGE_DATA(SHIM_CALL, GraphNodeGetDependentNodes, INIT,
                    (uint64_t node, uint64_t *to, struct gpgpu_edge_data *data, size_t *count),
                    list_neighbours(call, node, true, (struct gpgpu_edge_query){.to = to, .data = data},
                                    count));
SHIM_WITHOUT_EDGE_DATA(SHIM_CALL, GraphAddDependencies, INIT,
                       (uint64_t graph, const uint64_t *from, const uint64_t *to, size_t count),
                       change_edges(call, graph, true, (struct gpgpu_edges){from, to, NULL, count}));
SHIM_WITH_EDGE_DATA(SHIM_CALL, GraphAddDependencies, INIT,
                    (uint64_t graph, const uint64_t *from, const uint64_t *to,
                     const struct gpgpu_edge_data *data, size_t count),
                    change_edges(call, graph, true, (struct gpgpu_edges){from, to, data, count}));
SHIM_WITHOUT_EDGE_DATA(SHIM_CALL, GraphRemoveDependencies, INIT,
                       (uint64_t graph, const uint64_t *from, const uint64_t *to, size_t count),
                       change_edges(call, graph, false, (struct gpgpu_edges){from, to, NULL, count}));
SHIM_WITH_EDGE_DATA(SHIM_CALL, GraphRemoveDependencies, INIT,
                    (uint64_t graph, const uint64_t *from, const uint64_t *to,
                     const struct gpgpu_edge_data *data, size_t count),
                    change_edges(call, graph, false, (struct gpgpu_edges){from, to, data, count}));

SHIM_BOTH_CALL(UserObjectCreate, INIT,
               (uint64_t * object, void *data, shim_host_function *destroy, unsigned count, unsigned flags),
               create_object(call, object, data, destroy, count, flags));
SHIM_BOTH_CALL(UserObjectRetain, INIT, (uint64_t object, unsigned count),
               shim_error(gpgpu_user_object_retain(call->gpu, object, count)));
SHIM_BOTH_CALL(UserObjectRelease, INIT, (uint64_t object, unsigned count),
               shim_error(gpgpu_user_object_release(call->gpu, object, count)));
SHIM_BOTH_CALL(GraphRetainUserObject, INIT, (uint64_t graph, uint64_t object, unsigned count, unsigned flags),
               retain_object(call, graph, object, count, flags));
SHIM_BOTH_CALL(GraphReleaseUserObject, INIT, (uint64_t graph, uint64_t object, unsigned count),
               shim_error(gpgpu_graph_release_object(call->gpu, graph, object, count)));
