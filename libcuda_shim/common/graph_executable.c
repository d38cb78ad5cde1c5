// Instantiating, launching and updating graphs.
#include "libcuda_shim/common/graph.h"
#include "libcuda_shim/common/stream.h"
#include "runtime/graph/executable.h"

static unsigned instantiation_result(enum gpgpu_graph_problem problem) {
    switch (problem) {
    case GPGPU_GRAPH_BAD_STRUCTURE: return ABI_INSTANTIATION_BAD_STRUCTURE;
    case GPGPU_GRAPH_UNUSED_CONDITION: return ABI_INSTANTIATION_UNUSED_CONDITION;
    case GPGPU_GRAPH_UNSUPPORTED_NODE: return ABI_INSTANTIATION_UNSUPPORTED_NODE;
    default: return ABI_INSTANTIATION_ERROR;
    }
}

static unsigned update_result(enum gpgpu_graph_problem problem) {
    switch (problem) {
    case GPGPU_GRAPH_TOPOLOGY_CHANGED: return ABI_UPDATE_TOPOLOGY;
    case GPGPU_GRAPH_KIND_CHANGED: return ABI_UPDATE_NODE_TYPE;
    case GPGPU_GRAPH_FUNCTION_CHANGED: return ABI_UPDATE_FUNCTION;
    case GPGPU_GRAPH_PARAMETERS_CHANGED: return ABI_UPDATE_PARAMETERS;
    case GPGPU_GRAPH_ATTRIBUTES_CHANGED: return ABI_UPDATE_ATTRIBUTES;
    case GPGPU_GRAPH_UNSUPPORTED_UPDATE: return ABI_UPDATE_UNSUPPORTED;
    default: return ABI_UPDATE_ERROR;
    }
}

static bool are_valid_flags(uint64_t flags) {
    uint64_t exclusive = ABI_INSTANTIATE_AUTO_FREE | ABI_INSTANTIATE_DEVICE_LAUNCH;
    return !(flags & ~(exclusive | ABI_INSTANTIATE_UPLOAD | ABI_INSTANTIATE_NODE_PRIORITY)) &&
           (flags & exclusive) != exclusive;
}

static enum abi_error instantiate(const struct shim_call *call, uint64_t *executable, uint64_t graph,
                                  struct abi_instantiation *request) {
    if (!request) return ABI_ERROR_INVALID_VALUE;
    request->result = ABI_INSTANTIATION_ERROR;
    request->bad_node = 0;
    if (!executable || !are_valid_flags(request->flags)) return ABI_ERROR_INVALID_VALUE;

    struct gpgpu_executable_options options = {
        .frees_on_launch = request->flags & ABI_INSTANTIATE_AUTO_FREE,
        .uses_priorities = request->flags & ABI_INSTANTIATE_NODE_PRIORITY,
        .flags = request->flags & (ABI_INSTANTIATE_AUTO_FREE | ABI_INSTANTIATE_DEVICE_LAUNCH)};
    struct gpgpu_graph_verdict verdict = {0};
    uint64_t made;
    enum gpgpu_status status = gpgpu_graph_instantiate(call->gpu, graph, options, &verdict, &made);
    if (!status && request->flags & ABI_INSTANTIATE_UPLOAD) {
        status = gpgpu_executable_upload(call->gpu, made, shim_stream(call, request->upload_stream));
        if (status) gpgpu_executable_destroy(call->gpu, made);
    }
    request->result = status ? instantiation_result(verdict.problem) : ABI_INSTANTIATION_SUCCESS;
    request->bad_node = verdict.node;
    if (!status) *executable = made;
    return shim_error(status);
}

static enum abi_error instantiate_with_flags(const struct shim_call *call, uint64_t *executable,
                                             uint64_t graph, uint64_t flags) {
    if (flags & ABI_INSTANTIATE_UPLOAD) return ABI_ERROR_INVALID_VALUE;
    return instantiate(call, executable, graph, &(struct abi_instantiation){.flags = flags});
}

static enum abi_error instantiate_with_log(const struct shim_call *call, uint64_t *executable, uint64_t graph,
                                           uint64_t *bad_node, char *log, size_t log_size) {
    struct abi_instantiation request = {0};
    enum abi_error error = instantiate(call, executable, graph, &request);
    if (bad_node) *bad_node = request.bad_node;
    if (log)
        snprintf(log, log_size, "%s",
                 error ? shim_error_text(SHIM_DRIVER, shim_error_for_driver(error)) : "");
    return error;
}

static enum abi_error get_flags(const struct shim_call *call, uint64_t executable, uint64_t *flags) {
    struct gpgpu_executable_options options;
    enum gpgpu_status status = gpgpu_executable_describe(call->gpu, executable, &options, &(unsigned){0});
    return status ? shim_error(status) : SHIM_STORE(flags, options.flags);
}

static enum abi_error update(const struct shim_call *call, uint64_t executable, uint64_t graph,
                             struct abi_update_result *answer) {
    if (!answer) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_graph_verdict verdict = {0};
    enum gpgpu_status status = gpgpu_executable_update(call->gpu, executable, graph, &verdict);
    *answer = (struct abi_update_result){status ? update_result(verdict.problem) : ABI_UPDATE_SUCCESS,
                                         verdict.node, verdict.from_node};
    return shim_error(status);
}

static enum abi_error update_by_parts(const struct shim_call *call, uint64_t executable, uint64_t graph,
                                      uint64_t *bad_node, unsigned *result) {
    struct abi_update_result answer;
    enum abi_error error = update(call, executable, graph, &answer);
    if (bad_node) *bad_node = answer.bad_node;
    if (result) *result = answer.result;
    return error;
}

static enum abi_error get_enabled(const struct shim_call *call, uint64_t executable, uint64_t node,
                                  unsigned *answer) {
    bool enabled;
    enum gpgpu_status status = gpgpu_executable_node_is_enabled(call->gpu, executable, node, &enabled);
    return status ? shim_error(status) : SHIM_STORE(answer, enabled);
}

SHIM_STREAM_CALL(CUDART, cudaGraphInstantiateWithParams, PTSZ,
                 (uint64_t * executable, uint64_t graph, struct abi_instantiation *request),
                 instantiate(call, executable, graph, request));
SHIM_STREAM_CALL(DRIVER, cuGraphInstantiateWithParams, PTSZ,
                 (uint64_t * executable, uint64_t graph, struct abi_instantiation *request),
                 instantiate(call, executable, graph, request));
SHIM_BOTH_CALL(GraphInstantiateWithFlags, CONTEXT, (uint64_t * executable, uint64_t graph, uint64_t flags),
               instantiate_with_flags(call, executable, graph, flags));
SHIM_NOTE(CUDART, cudaGraphInstantiateWithFlags, "priorities of nodes are hints");
SHIM_NOTE(DRIVER, cuGraphInstantiateWithFlags, "priorities of nodes are hints");
SHIM_CALL(CUDART, cudaGraphInstantiate, CONTEXT, (uint64_t * executable, uint64_t graph, uint64_t flags),
          instantiate_with_flags(call, executable, graph, flags));
SHIM_CALL(DRIVER, cuGraphInstantiate, CONTEXT,
          (uint64_t * executable, uint64_t graph, uint64_t *bad_node, char *log, size_t log_size),
          instantiate_with_log(call, executable, graph, bad_node, log, log_size));
SHIM_CALL(DRIVER, cuGraphInstantiate_v2, CONTEXT,
          (uint64_t * executable, uint64_t graph, uint64_t *bad_node, char *log, size_t log_size),
          instantiate_with_log(call, executable, graph, bad_node, log, log_size));
SHIM_BOTH_CALL(GraphExecGetFlags, INIT, (uint64_t executable, uint64_t *flags),
               get_flags(call, executable, flags));
SHIM_BOTH_CALL(GraphExecDestroy, INIT, (uint64_t executable),
               shim_error(gpgpu_executable_destroy(call->gpu, executable)));

SHIM_BOTH_STREAM_CALL(GraphLaunch, (uint64_t executable, uint64_t stream),
                      shim_error(gpgpu_executable_launch(call->gpu, executable, shim_stream(call, stream))));
SHIM_BOTH_STREAM_CALL(GraphUpload, (uint64_t executable, uint64_t stream),
                      shim_error(gpgpu_executable_upload(call->gpu, executable, shim_stream(call, stream))));

SHIM_CALL(CUDART, cudaGraphExecUpdate, CONTEXT,
          (uint64_t executable, uint64_t graph, struct abi_update_result *answer),
          update(call, executable, graph, answer));
SHIM_CALL(DRIVER, cuGraphExecUpdate_v2, INIT,
          (uint64_t executable, uint64_t graph, struct abi_update_result *answer),
          update(call, executable, graph, answer));
SHIM_CALL(DRIVER, cuGraphExecUpdate, INIT,
          (uint64_t executable, uint64_t graph, uint64_t *bad_node, unsigned *result),
          update_by_parts(call, executable, graph, bad_node, result));
SHIM_BOTH_CALL(GraphNodeSetEnabled, INIT, (uint64_t executable, uint64_t node, unsigned enabled),
               shim_error(gpgpu_executable_enable_node(call->gpu, executable, node, enabled != 0)));
SHIM_BOTH_CALL(GraphNodeGetEnabled, INIT, (uint64_t executable, uint64_t node, unsigned *enabled),
               get_enabled(call, executable, node, enabled));

SHIM_NOTE(CUDART, cudaGraphLaunch, "only the host can launch a graph");
SHIM_NOTE(DRIVER, cuGraphLaunch, "only the host can launch a graph");
