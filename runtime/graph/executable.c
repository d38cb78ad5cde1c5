#include "runtime/graph/plan.h"
#include "runtime/graph/stream_capture.h"
#include "runtime/scheduler.h"

#include <stdlib.h>

bool graph_has_other_executable(const struct gpgpu_graphs *graphs, const struct graph *graph,
                                uint64_t handle) {
    const struct graph_executable *latest = graph_find_executable(graphs, graph->executable);
    return graph_is_unique(graph) && latest && graph->executable != handle && latest->graph == graph->handle;
}

static enum gpgpu_status recheck(struct gpgpu_context *context, const struct graph_image *image,
                                 struct gpgpu_graph_verdict *verdict) {
    for (uint32_t i = 0; i < image->plan->step_count; i++) {
        enum gpgpu_status status = graph_action_recheck(context, image->tasks[i].action);
        if (!status) continue;
        verdict->node = image->plan->steps[i].node;
        return status;
    }
    return GPGPU_OK;
}

static enum gpgpu_status instantiate(struct gpgpu_graphs *graphs, struct graph *graph,
                                     struct gpgpu_executable_options options,
                                     struct gpgpu_graph_verdict *verdict, uint64_t *result) {
    if (!graph) return GPGPU_INVALID_VALUE;
    if (graph_has_other_executable(graphs, graph, 0) || (graph->owner && graph_is_unique(graph)) ||
        graph_is_body(graph))
        return GPGPU_NOT_SUPPORTED;
    struct graph_executable *executable = malloc(sizeof *executable);
    if (!executable) return GPGPU_OUT_OF_MEMORY;
    *executable = (struct graph_executable){.graph = graph->handle, .options = options};
    uint64_t handle = 0;
    enum gpgpu_status status = graph_image_create(graphs, graph, verdict, &executable->image);
    if (!status) status = recheck(graphs->context, &executable->image, verdict);
    if (!status) handle = gpgpu_handles_add(&graphs->executables, executable);
    if (!handle) {
        graph_image_clear(graphs, &executable->image);
        free(executable);
        return status ? status : GPGPU_OUT_OF_MEMORY;
    }
    executable->id = ++graphs->last_id;
    *result = graph->executable = handle;
    *verdict = (struct gpgpu_graph_verdict){.problem = GPGPU_GRAPH_FINE};
    return GPGPU_OK;
}

enum gpgpu_status gpgpu_graph_instantiate(struct gpgpu_context *context, uint64_t graph,
                                          struct gpgpu_executable_options options,
                                          struct gpgpu_graph_verdict *verdict, uint64_t *executable) {
    *verdict = (struct gpgpu_graph_verdict){.problem = GPGPU_GRAPH_OTHER_PROBLEM};
    enum gpgpu_status status = gpgpu_stream_capture_check_unsafe(context);
    if (status) return status;
    struct gpgpu_graphs *graphs = graph_lock(context);
    return graph_unlock(graphs, instantiate(graphs, graph_find(graphs, graph), options, verdict, executable));
}

void graph_executable_destroy(struct gpgpu_graphs *graphs, uint64_t handle) {
    struct graph_executable *executable = gpgpu_handles_remove(&graphs->executables, handle);
    graph_image_clear(graphs, &executable->image);
    gpgpu_work_release(executable->last_launch);
    free(executable);
}

enum gpgpu_status gpgpu_executable_destroy(struct gpgpu_context *context, uint64_t executable) {
    enum gpgpu_status status = gpgpu_stream_capture_check_unsafe(context);
    if (status) return status;
    struct gpgpu_graphs *graphs = graph_lock(context);
    if (!graph_find_executable(graphs, executable)) return graph_unlock(graphs, GPGPU_INVALID_VALUE);
    graph_executable_destroy(graphs, executable);
    return graph_unlock(graphs, GPGPU_OK);
}

enum gpgpu_status gpgpu_executable_describe(struct gpgpu_context *context, uint64_t executable,
                                            struct gpgpu_executable_options *options, unsigned *id) {
    struct gpgpu_graphs *graphs = graph_lock(context);
    const struct graph_executable *found = graph_find_executable(graphs, executable);
    if (!found) return graph_unlock(graphs, GPGPU_INVALID_VALUE);
    *options = found->options;
    *id = found->id;
    return graph_unlock(graphs, GPGPU_OK);
}

// NULL unless the node can be disabled.
static struct graph_task *find_switch(const struct gpgpu_graphs *graphs, uint64_t executable, uint64_t node) {
    const struct graph_executable *found = graph_find_executable(graphs, executable);
    uint32_t step;
    if (!found || !graph_find_node(graphs, node) || !graph_plan_find(found->image.plan, node, &step))
        return NULL;
    struct graph_task *task = &found->image.tasks[step];
    enum gpgpu_node_kind kind = task->action->node.kind;
    return kind == GPGPU_NODE_KERNEL || kind == GPGPU_NODE_COPY || kind == GPGPU_NODE_FILL ? task : NULL;
}

enum gpgpu_status gpgpu_executable_enable_node(struct gpgpu_context *context, uint64_t executable,
                                               uint64_t node, bool enabled) {
    struct gpgpu_graphs *graphs = graph_lock(context);
    struct graph_task *task = find_switch(graphs, executable, node);
    if (task) task->is_disabled = !enabled;
    return graph_unlock(graphs, task ? GPGPU_OK : GPGPU_INVALID_VALUE);
}

enum gpgpu_status gpgpu_executable_node_is_enabled(struct gpgpu_context *context, uint64_t executable,
                                                   uint64_t node, bool *enabled) {
    struct gpgpu_graphs *graphs = graph_lock(context);
    const struct graph_task *task = find_switch(graphs, executable, node);
    if (task) *enabled = !task->is_disabled;
    return graph_unlock(graphs, task ? GPGPU_OK : GPGPU_INVALID_VALUE);
}
