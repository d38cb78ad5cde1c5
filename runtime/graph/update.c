#include "runtime/graph/plan.h"
#include "runtime/memory.h"

#include <stdlib.h>

// What may change in a node

// Pageable memory, and memory that has gone, are all zeros.
static struct gpgpu_allocation memory_at(struct gpgpu_context *context, struct gpgpu_place place) {
    struct gpgpu_allocation allocation;
    return gpgpu_memory_find(context, place.address, &allocation) ? allocation : (struct gpgpu_allocation){0};
}

// The old memory may have been freed since, and then anything may replace it.
static bool on_same_device(struct gpgpu_context *context, struct gpgpu_place old, struct gpgpu_place new) {
    struct gpgpu_allocation before = memory_at(context, old), after = memory_at(context, new);
    return before.kind != GPGPU_MEMORY_DEVICE ||
           (after.kind == GPGPU_MEMORY_DEVICE && after.device == before.device);
}

static bool is_linear(struct gpgpu_extent extent) {
    return extent.height <= 1 && extent.depth <= 1;
}

static bool same_extent(struct gpgpu_extent one, struct gpgpu_extent other) {
    return one.width == other.width && one.height == other.height && one.depth == other.depth;
}

static bool same_place(struct gpgpu_place one, struct gpgpu_place other) {
    return one.address == other.address && one.pitch == other.pitch && one.slice_pitch == other.slice_pitch;
}

static bool may_change_copy(struct gpgpu_context *context, const struct gpgpu_copy *old,
                            const struct gpgpu_copy *new) {
    if (!is_linear(old->extent))
        return same_extent(old->extent, new->extent) && same_place(old->destination, new->destination) &&
               same_place(old->source, new->source);
    return is_linear(new->extent) && on_same_device(context, old->destination, new->destination) &&
           on_same_device(context, old->source, new->source);
}

static bool may_change_fill(struct gpgpu_context *context, const struct gpgpu_fill *old,
                            const struct gpgpu_fill *new) {
    if (!on_same_device(context, old->destination, new->destination)) return false;
    if (is_linear(old->extent)) return is_linear(new->extent);
    return same_extent(old->extent, new->extent) && old->value_size == new->value_size &&
           old->destination.pitch == new->destination.pitch;
}

static enum gpgpu_graph_problem compare_kernels(const struct graph_executable *executable,
                                                const struct graph_action *old,
                                                const struct graph_action *new) {
    if (old->device != new->device) return GPGPU_GRAPH_FUNCTION_CHANGED;
    bool differs = old->node.launch.cooperative != new->node.launch.cooperative ||
                   (executable->options.uses_priorities && old->node.priority != new->node.priority);
    return differs ? GPGPU_GRAPH_ATTRIBUTES_CHANGED : GPGPU_GRAPH_FINE;
}

static enum gpgpu_graph_problem compare_actions(struct gpgpu_context *context,
                                                const struct graph_executable *executable,
                                                const struct graph_action *before,
                                                const struct graph_action *after) {
    const struct gpgpu_node *old = &before->node, *new = &after->node;
    if (old->kind != new->kind) return GPGPU_GRAPH_KIND_CHANGED;
    bool is_allowed = true;
    switch (old->kind) {
    case GPGPU_NODE_KERNEL: return compare_kernels(executable, before, after);
    case GPGPU_NODE_COPY: is_allowed = may_change_copy(context, &old->copy, &new->copy); break;
    case GPGPU_NODE_FILL: is_allowed = may_change_fill(context, &old->fill, &new->fill); break;
    case GPGPU_NODE_BATCH: is_allowed = old->batch.size == new->batch.size; break;
    case GPGPU_NODE_ALLOCATE: is_allowed = old->allocation.device == new->allocation.device; break;
    case GPGPU_NODE_CONDITIONAL:
        is_allowed = old->conditional.kind == new->conditional.kind &&
                     old->conditional.body_count == new->conditional.body_count;
        break;
    default: break;
    }
    return is_allowed ? GPGPU_GRAPH_FINE : GPGPU_GRAPH_PARAMETERS_CHANGED;
}

// Pairing the steps of two plans. As in CUDA, the nodes that nothing depends on are paired in the order of
// insertion, and the rest through the edges of those, in theirs.

struct pairing {
    struct gpgpu_context *context;
    const struct graph_executable *executable;
    const struct graph_image *new;
    uint32_t *old_of, *new_of;
    struct gpgpu_graph_verdict *verdict;
};

static bool refuse(const struct pairing *pairing, enum gpgpu_graph_problem problem, uint32_t step,
                   uint32_t from) {
    const struct graph_step *steps = pairing->new->plan->steps;
    *pairing->verdict = (struct gpgpu_graph_verdict){problem, step == GRAPH_NO_STEP ? 0 : steps[step].node,
                                                     from == GRAPH_NO_STEP ? 0 : steps[from].node};
    return false;
}

// False if either is paired with another.
static bool pair(const struct pairing *pairing, uint32_t old, uint32_t new) {
    if (pairing->old_of[new] != GRAPH_NO_STEP || pairing->new_of[old] != GRAPH_NO_STEP)
        return pairing->old_of[new] == old;
    pairing->old_of[new] = old;
    pairing->new_of[old] = new;
    return true;
}

static bool pair_exits(const struct pairing *pairing, struct graph_section old, struct graph_section new) {
    const struct graph_step *old_steps = pairing->executable->image.plan->steps;
    uint32_t next = old.first, end = old.first + old.count;
    for (uint32_t step = new.first; step < new.first + new.count; step++) {
        if (pairing->new->plan->steps[step].has_dependents) continue;
        while (next < end && old_steps[next].has_dependents)
            next++;
        if (next == end) return refuse(pairing, GPGPU_GRAPH_TOPOLOGY_CHANGED, step, GRAPH_NO_STEP);
        pair(pairing, next++, step);
    }
    return true;
}

static bool pair_sections(const struct pairing *pairing, struct graph_section old, struct graph_section new);

// The step has been paired already.
static bool pair_around(const struct pairing *pairing, uint32_t index) {
    const struct graph_image *old_image = &pairing->executable->image;
    const struct graph_plan *old_plan = old_image->plan, *new_plan = pairing->new->plan;
    uint32_t old_index = pairing->old_of[index];
    const struct graph_step *old = &old_plan->steps[old_index], *new = &new_plan->steps[index];
    if (old->dependency_count != new->dependency_count)
        return refuse(pairing, GPGPU_GRAPH_TOPOLOGY_CHANGED, index, GRAPH_NO_STEP);
    for (uint32_t i = 0; i < new->dependency_count; i++) {
        uint32_t old_edge = old->first_dependency + i, new_edge = new->first_dependency + i;
        uint32_t from = new_plan->dependencies[new_edge];
        if (!pair(pairing, old_plan->dependencies[old_edge], from) ||
            !graph_same_edge_data(&old_plan->edge_data[old_edge], &new_plan->edge_data[new_edge]))
            return refuse(pairing, GPGPU_GRAPH_TOPOLOGY_CHANGED, index, from);
    }
    enum gpgpu_graph_problem problem =
        compare_actions(pairing->context, pairing->executable, old_image->tasks[old_index].action,
                        pairing->new->tasks[index].action);
    if (problem) return refuse(pairing, problem, index, GRAPH_NO_STEP);
    for (uint32_t i = 0; i < new->body_count; i++)
        if (!pair_sections(pairing, old_plan->sections[old->first_body + i],
                           new_plan->sections[new->first_body + i]))
            return false;
    return true;
}

static bool pair_sections(const struct pairing *pairing, struct graph_section old, struct graph_section new) {
    if (old.count != new.count)
        return refuse(pairing, GPGPU_GRAPH_TOPOLOGY_CHANGED, GRAPH_NO_STEP, GRAPH_NO_STEP);
    if (!pair_exits(pairing, old, new)) return false;
    for (uint32_t i = new.count; i > 0; i--)
        if (!pair_around(pairing, pairing->new->plan->order[new.first + i - 1])) return false;
    return true;
}

// NULL when the host has no memory.
static uint32_t *unpaired(const struct graph_plan *plan) {
    uint32_t *steps = reallocarray(NULL, plan->step_count + 1, sizeof *steps);
    for (uint32_t i = 0; steps && i < plan->step_count; i++)
        steps[i] = GRAPH_NO_STEP;
    return steps;
}

// On success the image is left with the old actions.
static enum gpgpu_status swap_actions(struct gpgpu_context *context, struct graph_executable *executable,
                                      uint32_t section, struct graph_image *image,
                                      struct gpgpu_graph_verdict *verdict) {
    const struct graph_plan *plan = executable->image.plan;
    struct pairing pairing = {context, executable, image, unpaired(image->plan), unpaired(plan), verdict};
    enum gpgpu_status status = pairing.old_of && pairing.new_of ? GPGPU_OK : GPGPU_OUT_OF_MEMORY;
    if (!status && !pair_sections(&pairing, plan->sections[section], image->plan->sections[0]))
        status = GPGPU_UPDATE_FAILED;
    for (uint32_t i = 0; !status && i < image->plan->step_count; i++) {
        struct graph_task *task = &executable->image.tasks[pairing.old_of[i]];
        struct graph_action *old = task->action;
        task->action = image->tasks[i].action;
        image->tasks[i].action = old;
    }
    free(pairing.old_of);
    free(pairing.new_of);
    return status;
}

static enum gpgpu_status update(struct gpgpu_graphs *graphs, uint64_t handle, struct graph *graph,
                                struct gpgpu_graph_verdict *verdict) {
    struct graph_executable *executable = graph_find_executable(graphs, handle);
    if (!executable || !graph) return GPGPU_INVALID_VALUE;
    if (graph_has_other_executable(graphs, graph, handle)) {
        verdict->problem = GPGPU_GRAPH_UNSUPPORTED_UPDATE;
        return GPGPU_UPDATE_FAILED;
    }
    struct graph_image image;
    enum gpgpu_status status = graph_image_create(graphs, graph, &(struct gpgpu_graph_verdict){0}, &image);
    if (!status) status = swap_actions(graphs->context, executable, 0, &image, verdict);
    if (!status) {
        struct graph_holdings old = executable->image.holdings;
        executable->image.holdings = image.holdings;
        image.holdings = old;
        executable->graph = graph->handle;
        graph->executable = handle;
        verdict->problem = GPGPU_GRAPH_FINE;
    }
    graph_image_clear(graphs, &image);
    return status;
}

enum gpgpu_status gpgpu_executable_update(struct gpgpu_context *context, uint64_t executable, uint64_t graph,
                                          struct gpgpu_graph_verdict *verdict) {
    *verdict = (struct gpgpu_graph_verdict){.problem = GPGPU_GRAPH_OTHER_PROBLEM};
    struct gpgpu_graphs *graphs = graph_lock(context);
    return graph_unlock(graphs, update(graphs, executable, graph_find(graphs, graph), verdict));
}

// One node

static enum gpgpu_status set_child(struct gpgpu_graphs *graphs, struct graph_executable *executable,
                                   uint32_t step, const struct graph *child) {
    if (!child) return GPGPU_INVALID_VALUE;
    if (graph_is_unique(child)) return GPGPU_NOT_SUPPORTED;
    struct gpgpu_graph_verdict verdict;
    struct graph_image image;
    enum gpgpu_status status = graph_image_create(graphs, child, &verdict, &image);
    if (!status)
        status = swap_actions(graphs->context, executable, executable->image.plan->steps[step].first_body,
                              &image, &verdict);
    if (!status && !graph_holdings_share(graphs, &executable->image.holdings, &image.holdings))
        status = GPGPU_OUT_OF_MEMORY;
    graph_image_clear(graphs, &image);
    return status == GPGPU_UPDATE_FAILED ? GPGPU_INVALID_VALUE : status;
}

static bool is_plain_range(struct gpgpu_extent extent) {
    return is_linear(extent) && extent.width && extent.height && extent.depth;
}

static enum gpgpu_status set_step(struct gpgpu_graphs *graphs, struct graph_executable *executable,
                                  uint32_t step, struct gpgpu_node parameters) {
    struct graph_task *task = &executable->image.tasks[step];
    const struct gpgpu_node *old = &task->action->node;
    if (parameters.kind != old->kind) return GPGPU_INVALID_VALUE;
    switch (parameters.kind) {
    case GPGPU_NODE_ALLOCATE:
    case GPGPU_NODE_FREE:
    case GPGPU_NODE_CONDITIONAL: return GPGPU_NOT_SUPPORTED;
    case GPGPU_NODE_CHILD:
        return set_child(graphs, executable, step, graph_find(graphs, parameters.child.graph));
    case GPGPU_NODE_COPY:
        if (!is_plain_range(parameters.copy.extent)) return GPGPU_INVALID_VALUE;
        break;
    case GPGPU_NODE_KERNEL:
        parameters.priority = old->priority;
        parameters.launch.cooperative = old->launch.cooperative;
        if (!parameters.launch.cluster.x) parameters.launch.cluster = old->launch.cluster;
        break;
    default: break;
    }
    struct graph_action *action;
    enum gpgpu_status status = graph_action_create(graphs, &parameters, &action);
    if (status) return status;
    if (compare_actions(graphs->context, executable, task->action, action)) status = GPGPU_INVALID_VALUE;
    graph_action_release(graphs, status ? action : task->action);
    if (!status) task->action = action;
    return status;
}

enum gpgpu_status gpgpu_executable_set_node(struct gpgpu_context *context, uint64_t executable, uint64_t node,
                                            const struct gpgpu_node *parameters) {
    struct gpgpu_graphs *graphs = graph_lock(context);
    struct graph_executable *found = graph_find_executable(graphs, executable);
    uint32_t step;
    if (!found || !graph_find_node(graphs, node) || !graph_plan_find(found->image.plan, node, &step))
        return graph_unlock(graphs, GPGPU_INVALID_VALUE);
    return graph_unlock(graphs, set_step(graphs, found, step, *parameters));
}
