#include "runtime/graph/plan.h"
#include "runtime/memory.h"

#include <stdlib.h>

struct graph_index_entry {
    uint64_t node;
    uint32_t step;
};

struct sizes {
    uint32_t sections, steps, dependencies;
};

// A step's place in the search for an order.
struct visit {
    enum { UNSEEN, OPEN, PLACED } state;
    uint32_t caller, next_dependency;
};

struct builder {
    struct gpgpu_graphs *graphs;
    struct graph_image *image;
    struct gpgpu_graph_verdict *verdict;
    struct sizes used;
    uint32_t sequence_count;
    struct visit *visits;
};

static void measure(const struct gpgpu_graphs *graphs, const struct graph *graph, struct sizes *sizes) {
    sizes->sections++;
    const struct graph_node *node;
    TAILQ_FOREACH (node, &graph->nodes, in_graph) {
        sizes->steps++;
        sizes->dependencies += (uint32_t)node->incoming_count;
        for (unsigned i = 0; i < graph_body_count(&node->action->node); i++)
            measure(graphs, graph_body(graphs, &node->action->node, i), sizes);
    }
}

static enum gpgpu_status refuse(const struct builder *builder, enum gpgpu_graph_problem problem,
                                uint64_t node) {
    *builder->verdict = (struct gpgpu_graph_verdict){problem, .node = node};
    return GPGPU_INVALID_VALUE;
}

static void add_steps(struct builder *builder, const struct graph *graph, struct graph_section *section) {
    struct graph_plan *plan = builder->image->plan;
    struct sizes *used = &builder->used;
    section->first = used->steps;
    struct graph_node *node;
    TAILQ_FOREACH (node, &graph->nodes, in_graph)
        node->scratch = section->first + section->count++;
    TAILQ_FOREACH (node, &graph->nodes, in_graph) {
        uint32_t index = used->steps++;
        plan->steps[index] = (struct graph_step){
            .node = node->handle,
            .first_dependency = used->dependencies,
            .dependency_count = (uint32_t)node->incoming_count,
            .first_body = used->sections,
            .body_count = graph_body_count(&node->action->node),
            .has_dependents = node->outgoing_count > 0,
        };
        used->sections += plan->steps[index].body_count;
        plan->index[index] = (struct graph_index_entry){node->handle, index};
        builder->image->tasks[index].action = graph_action_retain(node->action);
        const struct graph_edge *edge;
        TAILQ_FOREACH (edge, &node->incoming, in_to) {
            plan->edge_data[used->dependencies] = edge->data;
            plan->dependencies[used->dependencies++] = (uint32_t)edge->from->scratch;
        }
    }
}

// A depth-first search, which keeps the order of insertion wherever the edges allow it.
static enum gpgpu_status put_in_order(const struct builder *builder, struct graph_section section) {
    const struct graph_plan *plan = builder->image->plan;
    struct visit *visits = builder->visits;
    uint32_t placed = section.first;
    for (uint32_t start = section.first; start < section.first + section.count; start++) {
        if (visits[start].state == PLACED) continue;
        visits[start] = (struct visit){OPEN, .caller = GRAPH_NO_STEP};
        for (uint32_t at = start; at != GRAPH_NO_STEP;) {
            const struct graph_step *step = &plan->steps[at];
            if (visits[at].next_dependency == step->dependency_count) {
                visits[at].state = PLACED;
                plan->order[placed++] = at;
                at = visits[at].caller;
                continue;
            }
            uint32_t next = plan->dependencies[step->first_dependency + visits[at].next_dependency++];
            if (visits[next].state == OPEN) return refuse(builder, GPGPU_GRAPH_BAD_STRUCTURE, step->node);
            if (visits[next].state == PLACED) continue;
            visits[next] = (struct visit){OPEN, .caller = at};
            at = next;
        }
    }
    return GPGPU_OK;
}

// The step goes on in the lane of a dependency that is still the last there, or else opens a new one.
static void choose_lane(const struct graph_image *image, uint32_t index) {
    struct graph_step *steps = image->plan->steps, *step = &steps[index];
    const struct graph_action *action = image->tasks[index].action;
    uint32_t device = action->node.kind == GPGPU_NODE_KERNEL ? action->device : GRAPH_ANY_DEVICE;
    const uint32_t *dependencies = image->plan->dependencies + step->first_dependency;
    step->lane = index;
    step->device = device;
    step->closes_lane = true;
    for (uint32_t i = 0; i < step->dependency_count && step->lane == index; i++) {
        struct graph_step *before = &steps[dependencies[i]], *opener = &steps[before->lane];
        if (!before->closes_lane) continue;
        if (opener->device == GRAPH_ANY_DEVICE) opener->device = device;
        if (device != GRAPH_ANY_DEVICE && device != opener->device) continue;
        before->closes_lane = false;
        step->lane = before->lane;
    }
    for (uint32_t i = 0; i < step->dependency_count; i++)
        if (steps[dependencies[i]].lane != step->lane) steps[dependencies[i]].signals = true;
}

static bool is_pageable(struct gpgpu_context *context, struct gpgpu_place place) {
    return !place.on_device && !gpgpu_memory_find(context, place.address, &(struct gpgpu_allocation){0});
}

// A conditional node's body may run any number of times, or never, and without the host's help.
static bool may_repeat(struct gpgpu_context *context, const struct gpgpu_node *node) {
    enum gpgpu_node_kind kind = node->kind;
    if (kind == GPGPU_NODE_COPY)
        return !is_pageable(context, node->copy.source) && !is_pageable(context, node->copy.destination);
    return kind == GPGPU_NODE_EMPTY || kind == GPGPU_NODE_KERNEL || kind == GPGPU_NODE_FILL ||
           kind == GPGPU_NODE_CHILD || kind == GPGPU_NODE_CONDITIONAL;
}

static enum gpgpu_status add_section(struct builder *builder, const struct graph *graph, uint32_t number,
                                     bool is_conditional) {
    struct graph_image *image = builder->image;
    struct graph_plan *plan = image->plan;
    if (graph->captures) return GPGPU_CAPTURE_UNSUPPORTED;
    for (const struct graph_condition *condition = graph->conditions; condition; condition = condition->next)
        if (!condition->has_node) return refuse(builder, GPGPU_GRAPH_UNUSED_CONDITION, 0);
    if (!graph_holdings_share(builder->graphs, &image->holdings, &graph->holdings))
        return GPGPU_OUT_OF_MEMORY;

    struct graph_section *section = &plan->sections[number];
    add_steps(builder, graph, section);
    enum gpgpu_status status = put_in_order(builder, *section);
    for (uint32_t i = 0; !status && i < section->count; i++) {
        uint32_t index = plan->sequence[builder->sequence_count++] = plan->order[section->first + i];
        const struct graph_step *step = &plan->steps[index];
        const struct gpgpu_node *node = &image->tasks[index].action->node;
        if (is_conditional && !may_repeat(builder->graphs->context, node))
            return refuse(builder, GPGPU_GRAPH_UNSUPPORTED_NODE, step->node);
        choose_lane(image, index);
        for (unsigned body = 0; !status && body < step->body_count; body++)
            status = add_section(builder, graph_body(builder->graphs, node, body), step->first_body + body,
                                 is_conditional || node->kind == GPGPU_NODE_CONDITIONAL);
    }
    return status;
}

static void release_plan(struct graph_plan *plan) {
    if (!plan || --plan->references) return;
    free(plan->sections);
    free(plan->steps);
    free(plan->dependencies);
    free(plan->edge_data);
    free(plan->order);
    free(plan->sequence);
    free(plan->index);
    free(plan);
}

// Never NULL for a count of 0.
static void *zeros(size_t count, size_t size) {
    return calloc(count + 1, size);
}

static struct graph_plan *allocate_plan(struct sizes sizes) {
    struct graph_plan *plan = malloc(sizeof *plan);
    if (!plan) return NULL;
    *plan = (struct graph_plan){
        .references = 1,
        .step_count = sizes.steps,
        .sections = zeros(sizes.sections, sizeof *plan->sections),
        .steps = zeros(sizes.steps, sizeof *plan->steps),
        .dependencies = zeros(sizes.dependencies, sizeof *plan->dependencies),
        .edge_data = zeros(sizes.dependencies, sizeof *plan->edge_data),
        .order = zeros(sizes.steps, sizeof *plan->order),
        .sequence = zeros(sizes.steps, sizeof *plan->sequence),
        .index = zeros(sizes.steps, sizeof *plan->index),
    };
    if (plan->sections && plan->steps && plan->dependencies && plan->edge_data && plan->order &&
        plan->sequence && plan->index)
        return plan;
    release_plan(plan);
    return NULL;
}

static int compare_entries(const void *first, const void *second) {
    const struct graph_index_entry *a = first, *b = second;
    return (a->node > b->node) - (a->node < b->node);
}

bool graph_plan_find(const struct graph_plan *plan, uint64_t node, uint32_t *step) {
    const struct graph_index_entry *entry = bsearch(&(struct graph_index_entry){.node = node}, plan->index,
                                                    plan->step_count, sizeof *entry, compare_entries);
    if (entry) *step = entry->step;
    return entry;
}

enum gpgpu_status graph_image_create(struct gpgpu_graphs *graphs, const struct graph *graph,
                                     struct gpgpu_graph_verdict *verdict, struct graph_image *image) {
    struct sizes sizes = {0};
    measure(graphs, graph, &sizes);
    *image = (struct graph_image){allocate_plan(sizes), .tasks = zeros(sizes.steps, sizeof *image->tasks)};
    struct builder builder = {graphs, image, verdict, .used = {.sections = 1},
                              .visits = zeros(sizes.steps, sizeof(struct visit))};
    enum gpgpu_status status = image->plan && image->tasks && builder.visits
                                   ? add_section(&builder, graph, 0, false)
                                   : GPGPU_OUT_OF_MEMORY;
    free(builder.visits);
    if (status)
        graph_image_clear(graphs, image);
    else
        qsort(image->plan->index, sizes.steps, sizeof *image->plan->index, compare_entries);
    return status;
}

bool graph_image_copy(struct gpgpu_graphs *graphs, const struct graph_image *original,
                      struct graph_image *copy) {
    uint32_t count = original->plan->step_count;
    *copy = (struct graph_image){original->plan, .tasks = zeros(count, sizeof *copy->tasks)};
    copy->plan->references++;
    if (!copy->tasks || !graph_holdings_share(graphs, &copy->holdings, &original->holdings)) {
        graph_image_clear(graphs, copy);
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        copy->tasks[i] = original->tasks[i];
        graph_action_retain(copy->tasks[i].action);
    }
    return true;
}

void graph_image_clear(struct gpgpu_graphs *graphs, struct graph_image *image) {
    for (uint32_t i = 0; image->plan && image->tasks && i < image->plan->step_count; i++)
        graph_action_release(graphs, image->tasks[i].action);
    free(image->tasks);
    release_plan(image->plan);
    graph_holdings_clear(graphs, &image->holdings);
    *image = (struct graph_image){0};
}
