// An executable's insides: a plan, which is its shape and never changes, and the tasks, which updates
// replace.
//
// The graphs' lock guards both. A launch shares the plan and copies the tasks, and then needs no lock.
#pragma once

#include "runtime/graph/executable.h"
#include "runtime/graph/records.h"

#define GRAPH_ANY_DEVICE UINT32_MAX
#define GRAPH_NO_STEP UINT32_MAX

// A graph, or one inside it, as a range of steps in the order of insertion.
struct graph_section {
    uint32_t first, count;
};

// A node. Its section runs as lanes, each an inner stream: a chain of steps in which each depends on the one
// before. So only edges order anything.
struct graph_step {
    uint64_t node;
    uint32_t first_dependency, dependency_count;
    uint32_t first_body, body_count; // sections
    uint32_t lane;                   // the step that opens it
    uint32_t device;                 // of the lane, in that step; GRAPH_ANY_DEVICE if it has no kernel
    bool has_dependents, closes_lane;
    bool signals; // another lane waits for it
};

struct graph_plan {
    size_t references;
    uint32_t step_count;
    struct graph_section *sections; // the first is the whole graph
    struct graph_step *steps;
    uint32_t *dependencies;            // steps
    struct gpgpu_edge_data *edge_data; // of each dependency
    uint32_t *order;                   // in a section's range, its steps, each after its dependencies
    uint32_t *sequence;                // all steps in such an order, with a body's steps after their node's
    struct graph_index_entry *index;
};

// A step's action, with a reference.
struct graph_task {
    struct graph_action *action;
    bool is_disabled;
};

// A graph as it was at one moment.
struct graph_image {
    struct graph_plan *plan;
    struct graph_task *tasks; // one for each step
    struct graph_holdings holdings;
};

struct graph_executable {
    uint64_t graph; // that it was last made or updated from
    unsigned id;
    struct gpgpu_executable_options options;
    struct graph_image image;
    struct gpgpu_work *last_launch; // holds a reference, or is NULL
};

// Checks the graph's structure. The verdict is written only for a problem with that.
enum gpgpu_status graph_image_create(struct gpgpu_graphs *graphs, const struct graph *graph,
                                     struct gpgpu_graph_verdict *verdict, struct graph_image *image);
// False, with nothing to clear, when the host has no memory.
bool graph_image_copy(struct gpgpu_graphs *graphs, const struct graph_image *original,
                      struct graph_image *copy);
void graph_image_clear(struct gpgpu_graphs *graphs, struct graph_image *image);

// False if the plan was not made from that node.
bool graph_plan_find(const struct graph_plan *plan, uint64_t node, uint32_t *step);

static inline struct graph_executable *graph_find_executable(const struct gpgpu_graphs *graphs,
                                                             uint64_t handle) {
    return gpgpu_handles_find(&graphs->executables, handle);
}
void graph_executable_destroy(struct gpgpu_graphs *graphs, uint64_t handle);
// Whether the graph can have one executable only, and has one other than `handle`.
bool graph_has_other_executable(const struct gpgpu_graphs *graphs, const struct graph *graph,
                                uint64_t handle);
