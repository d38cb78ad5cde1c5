#include "runtime/graph/records.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"

#include <inttypes.h>

struct printer {
    struct gpgpu_graphs *graphs;
    unsigned detailed;
    bool with_handles;
    FILE *out;
};

static const char *const kind_names[] = {
    [GPGPU_NODE_EMPTY] = "EMPTY",
    [GPGPU_NODE_KERNEL] = "KERNEL",
    [GPGPU_NODE_COPY] = "MEMCPY",
    [GPGPU_NODE_FILL] = "MEMSET",
    [GPGPU_NODE_HOST] = "HOST",
    [GPGPU_NODE_CHILD] = "GRAPH",
    [GPGPU_NODE_RECORD] = "EVENT_RECORD",
    [GPGPU_NODE_WAIT] = "EVENT_WAIT",
    [GPGPU_NODE_ALLOCATE] = "MEM_ALLOC",
    [GPGPU_NODE_FREE] = "MEM_FREE",
    [GPGPU_NODE_CONDITIONAL] = "CONDITIONAL",
    [GPGPU_NODE_BATCH] = "BATCH_MEM_OP",
};

static const char *const conditional_names[] = {
    [GPGPU_IF] = "IF", [GPGPU_WHILE] = "WHILE", [GPGPU_SWITCH] = "SWITCH"};

static char side_of(struct gpgpu_context *context, struct gpgpu_place place) {
    struct gpgpu_allocation allocation;
    bool is_found = gpgpu_memory_find(context, place.address, &allocation);
    return is_found && allocation.kind & (GPGPU_MEMORY_DEVICE | GPGPU_MEMORY_MANAGED) ? 'D' : 'H';
}

static void print_summary(const struct printer *printer, const struct gpgpu_node *node) {
    struct gpgpu_context *context = printer->graphs->context;
    struct gpgpu_kernel_attributes kernel;
    fputs(kind_names[node->kind], printer->out);
    if (node->kind == GPGPU_NODE_KERNEL && !gpgpu_kernel_attributes(context, node->launch.kernel, &kernel))
        fprintf(printer->out, "\\n%s", kernel.name);
    if (node->kind == GPGPU_NODE_COPY)
        fprintf(printer->out, "\\n%cto%c", side_of(context, node->copy.source),
                side_of(context, node->copy.destination));
    if (node->kind == GPGPU_NODE_CONDITIONAL)
        fprintf(printer->out, "\\n%s", conditional_names[node->conditional.kind]);
}

static void print_box(FILE *out, struct gpgpu_extent extent, struct gpgpu_place destination) {
    fprintf(out, "\\n%" PRIu64 " x %" PRIu64 " x %" PRIu64 " bytes\\nto 0x%" PRIx64, extent.width,
            extent.height, extent.depth, destination.address);
}

static void print_details(FILE *out, const struct gpgpu_node *node) {
    const struct gpgpu_launch *launch = &node->launch;
    switch (node->kind) {
    case GPGPU_NODE_KERNEL:
        fprintf(out,
                "\\ngrid (%u, %u, %u)\\nblock (%u, %u, %u)\\nshared %" PRIu64
                "\\ncooperative %d\\npriority %d",
                launch->grid.x, launch->grid.y, launch->grid.z, launch->block.x, launch->block.y,
                launch->block.z, launch->dynamic_shared, launch->cooperative, node->priority);
        break;
    case GPGPU_NODE_COPY:
        print_box(out, node->copy.extent, node->copy.destination);
        fprintf(out, "\\nfrom 0x%" PRIx64, node->copy.source.address);
        break;
    case GPGPU_NODE_FILL:
        print_box(out, node->fill.extent, node->fill.destination);
        fprintf(out, "\\nvalue 0x%0*x", 2 * (int)node->fill.value_size, node->fill.value);
        break;
    case GPGPU_NODE_RECORD:
    case GPGPU_NODE_WAIT: fprintf(out, "\\nevent 0x%" PRIx64, node->event); break;
    case GPGPU_NODE_ALLOCATE:
        fprintf(out, "\\n%" PRIu64 " bytes at 0x%" PRIx64 "\\ndevice %u", node->allocation.size,
                node->allocation.address, node->allocation.device);
        break;
    case GPGPU_NODE_FREE: fprintf(out, "\\nat 0x%" PRIx64, node->address); break;
    case GPGPU_NODE_CONDITIONAL: fprintf(out, "\\ncondition 0x%" PRIx64, node->conditional.condition); break;
    default: break;
    }
}

static void print_node(const struct printer *printer, const struct graph_node *node) {
    const struct gpgpu_node *does = &node->action->node;
    fprintf(printer->out, "    graph_%u_node_%u [label=\"%u\\n", node->graph->id, node->id, node->id);
    print_summary(printer, does);
    for (unsigned i = 0; i < graph_body_count(does); i++)
        fprintf(printer->out, "\\ngraph_%u", graph_body(printer->graphs, does, i)->id);
    if (printer->detailed & 1u << does->kind) print_details(printer->out, does);
    if (printer->with_handles) fprintf(printer->out, "\\nhandle 0x%" PRIx64, node->handle);
    fputs("\"];\n", printer->out);
}

static void print_graph(const struct printer *printer, const struct graph *graph) {
    FILE *out = printer->out;
    fprintf(out, "  subgraph cluster_%u {\n    label=\"graph_%u\";\n", graph->id, graph->id);
    const struct graph_node *node;
    TAILQ_FOREACH (node, &graph->nodes, in_graph)
        print_node(printer, node);
    const struct graph_edge *edge;
    TAILQ_FOREACH (edge, &graph->edges, in_graph) {
        fprintf(out, "    graph_%u_node_%u -> graph_%u_node_%u", graph->id, edge->from->id, graph->id,
                edge->to->id);
        if (edge->data.from_port || edge->data.type)
            fprintf(out, " [label=\"port %u, type %u\"]", edge->data.from_port, edge->data.type);
        fputs(";\n", out);
    }
    fputs("  }\n", out);
    TAILQ_FOREACH (node, &graph->nodes, in_graph)
        for (unsigned i = 0; i < graph_body_count(&node->action->node); i++)
            print_graph(printer, graph_body(printer->graphs, &node->action->node, i));
}

enum gpgpu_status gpgpu_graph_print(struct gpgpu_context *context, uint64_t graph, unsigned detailed,
                                    bool with_handles, FILE *out) {
    struct gpgpu_graphs *graphs = graph_lock(context);
    const struct graph *found = graph_find(graphs, graph);
    if (!found) return graph_unlock(graphs, GPGPU_INVALID_VALUE);
    fputs("digraph dot {\n  node [shape=box];\n", out);
    print_graph(&(struct printer){graphs, detailed, with_handles, out}, found);
    fputs("}\n", out);
    return graph_unlock(graphs, GPGPU_OK);
}
