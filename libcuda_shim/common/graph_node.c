// Nodes of any kind, and the kinds that take little translation: empty, host, child, event and conditional.
#include "libcuda_shim/common/context.h"
#include "libcuda_shim/common/graph.h"
#include "libcuda_shim/common/stream.h"
#include "runtime/graph/executable.h"

_Static_assert((int)ABI_CONDITIONAL_IF == GPGPU_IF && (int)ABI_CONDITIONAL_WHILE == GPGPU_WHILE &&
                   (int)ABI_CONDITIONAL_SWITCH == GPGPU_SWITCH,
               "CUDA's kinds of conditional node pass to the runtime unchanged");

enum abi_error shim_node_put(const struct shim_call *call, const struct shim_target *target,
                             struct gpgpu_node *node) {
    if (target->kind == SHIM_GRAPH_NODE) return shim_error(gpgpu_node_set(call->gpu, target->node, node));
    if (target->kind == SHIM_EXECUTABLE_NODE)
        return shim_error(gpgpu_executable_set_node(call->gpu, target->owner, target->node, node));
    if (!target->added || (target->dependencies.count && !target->dependencies.nodes))
        return ABI_ERROR_INVALID_VALUE;
    return shim_error(
        gpgpu_graph_add_node(call->gpu, target->owner, target->dependencies, node, target->added));
}

enum abi_error shim_node_get(const struct shim_call *call, uint64_t handle, enum gpgpu_node_kind kind,
                             struct gpgpu_node *node) {
    enum gpgpu_status status = gpgpu_node_get(call->gpu, handle, node);
    return !status && node->kind != kind ? ABI_ERROR_INVALID_VALUE : shim_error(status);
}

enum abi_error shim_node_check_context(uint64_t context) {
    struct shim_context *found;
    return shim_context_find(context, &found);
}

static enum abi_error get_type(const struct shim_call *call, uint64_t handle, unsigned *type) {
    static const unsigned types[] = {
        [GPGPU_NODE_EMPTY] = ABI_NODE_EMPTY,       [GPGPU_NODE_KERNEL] = ABI_NODE_KERNEL,
        [GPGPU_NODE_COPY] = ABI_NODE_COPY,         [GPGPU_NODE_FILL] = ABI_NODE_FILL,
        [GPGPU_NODE_HOST] = ABI_NODE_HOST,         [GPGPU_NODE_CHILD] = ABI_NODE_CHILD,
        [GPGPU_NODE_RECORD] = ABI_NODE_RECORD,     [GPGPU_NODE_WAIT] = ABI_NODE_WAIT,
        [GPGPU_NODE_ALLOCATE] = ABI_NODE_ALLOCATE, [GPGPU_NODE_FREE] = ABI_NODE_FREE,
        [GPGPU_NODE_BATCH] = ABI_NODE_BATCH,       [GPGPU_NODE_CONDITIONAL] = ABI_NODE_CONDITIONAL,
    };
    struct gpgpu_node node;
    enum gpgpu_status status = gpgpu_node_get(call->gpu, handle, &node);
    return status ? shim_error(status) : SHIM_STORE(type, types[node.kind]);
}

static enum abi_error put_empty(const struct shim_call *call, const struct shim_target *target) {
    return shim_node_put(call, target, &(struct gpgpu_node){.kind = GPGPU_NODE_EMPTY});
}

static enum abi_error put_host(const struct shim_call *call, const struct shim_target *target,
                               const struct abi_host_node *given) {
    if (!given || !given->function) return ABI_ERROR_INVALID_VALUE;
    struct shim_host_work work = {.function = given->function, .data = given->data};
    struct gpgpu_node node = {.kind = GPGPU_NODE_HOST, .host = {shim_run_host_work, &work, sizeof work}};
    return shim_node_put(call, target, &node);
}

static enum abi_error get_host(const struct shim_call *call, uint64_t handle, struct abi_host_node *answer) {
    struct gpgpu_node node;
    enum abi_error error = shim_node_get(call, handle, GPGPU_NODE_HOST, &node);
    if (error) return error;
    const struct shim_host_work *work = node.host.data;
    return SHIM_STORE(answer, ((struct abi_host_node){work->function, work->data}));
}

static enum abi_error put_child(const struct shim_call *call, const struct shim_target *target,
                                uint64_t graph, unsigned ownership) {
    if (ownership > ABI_CHILD_MOVED) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_node node = {.kind = GPGPU_NODE_CHILD, .child = {graph, ownership == ABI_CHILD_MOVED}};
    return shim_node_put(call, target, &node);
}

static enum abi_error get_child(const struct shim_call *call, uint64_t handle, uint64_t *graph) {
    struct gpgpu_node node;
    enum abi_error error = shim_node_get(call, handle, GPGPU_NODE_CHILD, &node);
    return error ? error : SHIM_STORE(graph, node.child.graph);
}

static enum abi_error put_event(const struct shim_call *call, const struct shim_target *target,
                                enum gpgpu_node_kind kind, uint64_t event) {
    if (!event) return ABI_ERROR_INVALID_VALUE;
    return shim_node_put(call, target, &(struct gpgpu_node){.kind = kind, .event = event});
}

static enum abi_error get_event(const struct shim_call *call, uint64_t handle, enum gpgpu_node_kind kind,
                                uint64_t *event) {
    struct gpgpu_node node;
    enum abi_error error = shim_node_get(call, handle, kind, &node);
    return error ? error : SHIM_STORE(event, node.event);
}

static enum abi_error create_condition(const struct shim_call *call, uint64_t *condition, uint64_t graph,
                                       uint64_t context, unsigned initial, unsigned flags) {
    if (!condition || flags & ~ABI_CONDITION_RESETS) return ABI_ERROR_INVALID_VALUE;
    enum abi_error error = shim_node_check_context(context);
    return error ? error
                 : shim_error(gpgpu_condition_create(call->gpu, graph, flags != 0, initial, condition));
}

static enum abi_error put_conditional(const struct shim_call *call, const struct shim_target *target,
                                      struct abi_conditional_node *given) {
    if (given->type > ABI_CONDITIONAL_SWITCH) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_node node = {.kind = GPGPU_NODE_CONDITIONAL,
                              .conditional = {given->condition, given->type, given->body_count, NULL}};
    enum abi_error error = shim_node_check_context(given->context);
    if (!error) error = shim_node_put(call, target, &node);
    if (!error && target->kind == SHIM_NEW_NODE) given->bodies = node.conditional.bodies;
    return error;
}

static enum abi_error put_any(const struct shim_call *call, const struct shim_target *target,
                              struct abi_node *given) {
    if (!given || given->reserved[0] || given->reserved[1] || given->reserved[2] || given->last_reserved)
        return ABI_ERROR_INVALID_VALUE;
    switch (given->type) {
    case ABI_NODE_KERNEL: return shim_put_kernel(call, target, &given->kernel);
    case ABI_NODE_COPY:
        if (given->copy.flags || given->copy.reserved) return ABI_ERROR_INVALID_VALUE;
        return call->api == SHIM_DRIVER
                   ? shim_put_driver_copy(call, target, &given->copy.driver, given->copy.context)
                   : shim_put_cudart_copy(call, target, &given->copy.cudart);
    case ABI_NODE_FILL: return shim_put_fill(call, target, &given->fill.rows, given->fill.context);
    case ABI_NODE_HOST: return put_host(call, target, &given->host);
    case ABI_NODE_CHILD: return put_child(call, target, given->child.graph, given->child.ownership);
    case ABI_NODE_EMPTY: return put_empty(call, target);
    case ABI_NODE_WAIT: return put_event(call, target, GPGPU_NODE_WAIT, given->event);
    case ABI_NODE_RECORD: return put_event(call, target, GPGPU_NODE_RECORD, given->event);
    case ABI_NODE_ALLOCATE: return shim_put_allocation(call, target, &given->allocation);
    case ABI_NODE_FREE: return shim_put_free(call, target, given->address);
    case ABI_NODE_CONDITIONAL: return put_conditional(call, target, &given->conditional);
    case ABI_NODE_BATCH: return shim_put_batch(call, target, &given->batch);
    case ABI_NODE_SEMAPHORE_SIGNAL:
    case ABI_NODE_SEMAPHORE_WAIT: return shim_refuse("a graph node for external semaphores");
    default: return ABI_ERROR_INVALID_VALUE;
    }
}

static enum abi_error add_any(const struct shim_call *call, struct shim_target *target,
                              const struct gpgpu_edge_data *data, struct abi_node *given) {
    target->dependencies.data = data;
    return put_any(call, target, given);
}

SHIM_WITHOUT_EDGE_DATA(SHIM_CALL, GraphAddNode, CONTEXT, (SHIM_ADD_PARAMETERS, struct abi_node *given),
                       put_any(call, SHIM_ADD, given));
SHIM_WITH_EDGE_DATA(SHIM_CALL, GraphAddNode, CONTEXT,
                    (uint64_t * added, uint64_t graph, const uint64_t *dependencies,
                     const struct gpgpu_edge_data *data, size_t dependency_count, struct abi_node *given),
                    add_any(call, SHIM_ADD, data, given));
SHIM_BOTH_CALL(GraphNodeSetParams, CONTEXT, (uint64_t node, struct abi_node *given),
               put_any(call, SHIM_SET, given));
SHIM_BOTH_CALL(GraphExecNodeSetParams, CONTEXT, (uint64_t executable, uint64_t node, struct abi_node *given),
               put_any(call, SHIM_SET_IN_EXECUTABLE, given));
SHIM_BOTH_CALL(GraphNodeGetType, INIT, (uint64_t node, unsigned *type), get_type(call, node, type));
SHIM_BOTH_CALL(GraphDestroyNode, INIT, (uint64_t node), shim_error(gpgpu_node_destroy(call->gpu, node)));

SHIM_BOTH_CALL(GraphAddEmptyNode, INIT, (SHIM_ADD_PARAMETERS), put_empty(call, SHIM_ADD));

SHIM_BOTH_CALL(GraphAddHostNode, INIT, (SHIM_ADD_PARAMETERS, const struct abi_host_node *given),
               put_host(call, SHIM_ADD, given));
SHIM_BOTH_CALL(GraphHostNodeSetParams, INIT, (uint64_t node, const struct abi_host_node *given),
               put_host(call, SHIM_SET, given));
SHIM_BOTH_CALL(GraphExecHostNodeSetParams, INIT,
               (uint64_t executable, uint64_t node, const struct abi_host_node *given),
               put_host(call, SHIM_SET_IN_EXECUTABLE, given));
SHIM_BOTH_CALL(GraphHostNodeGetParams, INIT, (uint64_t node, struct abi_host_node *answer),
               get_host(call, node, answer));

SHIM_BOTH_CALL(GraphAddChildGraphNode, INIT, (SHIM_ADD_PARAMETERS, uint64_t child),
               put_child(call, SHIM_ADD, child, 0));
SHIM_BOTH_CALL(GraphExecChildGraphNodeSetParams, INIT, (uint64_t executable, uint64_t node, uint64_t child),
               put_child(call, SHIM_SET_IN_EXECUTABLE, child, 0));
SHIM_BOTH_CALL(GraphChildGraphNodeGetGraph, INIT, (uint64_t node, uint64_t *child),
               get_child(call, node, child));

SHIM_BOTH_CALL(GraphAddEventRecordNode, INIT, (SHIM_ADD_PARAMETERS, uint64_t event),
               put_event(call, SHIM_ADD, GPGPU_NODE_RECORD, event));
SHIM_BOTH_CALL(GraphEventRecordNodeSetEvent, INIT, (uint64_t node, uint64_t event),
               put_event(call, SHIM_SET, GPGPU_NODE_RECORD, event));
SHIM_BOTH_CALL(GraphExecEventRecordNodeSetEvent, INIT, (uint64_t executable, uint64_t node, uint64_t event),
               put_event(call, SHIM_SET_IN_EXECUTABLE, GPGPU_NODE_RECORD, event));
SHIM_BOTH_CALL(GraphEventRecordNodeGetEvent, INIT, (uint64_t node, uint64_t *event),
               get_event(call, node, GPGPU_NODE_RECORD, event));

SHIM_BOTH_CALL(GraphAddEventWaitNode, INIT, (SHIM_ADD_PARAMETERS, uint64_t event),
               put_event(call, SHIM_ADD, GPGPU_NODE_WAIT, event));
SHIM_BOTH_CALL(GraphEventWaitNodeSetEvent, INIT, (uint64_t node, uint64_t event),
               put_event(call, SHIM_SET, GPGPU_NODE_WAIT, event));
SHIM_BOTH_CALL(GraphExecEventWaitNodeSetEvent, INIT, (uint64_t executable, uint64_t node, uint64_t event),
               put_event(call, SHIM_SET_IN_EXECUTABLE, GPGPU_NODE_WAIT, event));
SHIM_BOTH_CALL(GraphEventWaitNodeGetEvent, INIT, (uint64_t node, uint64_t *event),
               get_event(call, node, GPGPU_NODE_WAIT, event));

SHIM_CALL(CUDART, cudaGraphConditionalHandleCreate, CONTEXT,
          (uint64_t * condition, uint64_t graph, unsigned initial, unsigned flags),
          create_condition(call, condition, graph, 0, initial, flags));
SHIM_CALL(DRIVER, cuGraphConditionalHandleCreate, INIT,
          (uint64_t * condition, uint64_t graph, uint64_t context, unsigned initial, unsigned flags),
          create_condition(call, condition, graph, context, initial, flags));

SHIM_NOTE(CUDART13, cudaGraphAddNode, "nodes for external semaphores are refused");
SHIM_NOTE(DRIVER, cuGraphAddNode_v2, "nodes for external semaphores are refused");
