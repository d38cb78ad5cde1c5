// Tidies the control-flow graph.
#include "emu/passes/passes.h"

// The node that really follows. The limit ends a loop that has nothing in it.
static struct emu_node *past_empty_nodes(struct emu_node *start, uint32_t limit) {
    struct emu_node *node = start;
    while (node->steps.count == 0 && node->successors.count == 1 && limit-- > 0)
        node = node->successors.items[0];
    // Shortens the chain for whoever follows it next.
    while (start != node && start->steps.count == 0) {
        struct emu_node *next = start->successors.items[0];
        start->successors.items[0] = node;
        start = next;
    }
    return node;
}

static void count_predecessors(struct emu_compiler *compiler, struct emu_routine *routine) {
    PTX_LIST(struct emu_node *) pending = {0};
    PTX_EACH (node, routine->nodes)
        (*node)->predecessor_count = 0;
    routine->nodes.items[0]->predecessor_count = 1;
    PTX_APPEND(&compiler->arena, pending, routine->nodes.items[0]);
    while (pending.count) {
        const struct emu_node *node = pending.items[--pending.count];
        PTX_EACH (successor, node->successors)
            if ((*successor)->predecessor_count++ == 0) PTX_APPEND(&compiler->arena, pending, *successor);
    }
}

static void absorb_successors(struct emu_compiler *compiler, struct emu_node *node) {
    while (node->predecessor_count && !emu_step_has(emu_last_step(node), EMU_WAITS | EMU_TRANSFERS)) {
        struct emu_node *next = node->successors.items[0];
        if (next->predecessor_count != 1 || next->callees.count || next == node) return;
        PTX_EACH (step, next->steps)
            PTX_APPEND(&compiler->arena, node->steps, *step);
        node->successors = next->successors;
        *next = (struct emu_node){.number = next->number};
    }
}

void emu_simplify_flow(struct emu_compiler *compiler, struct emu_routine *routine) {
    PTX_EACH (node, routine->nodes)
        PTX_EACH (successor, (*node)->successors)
            *successor = past_empty_nodes(*successor, routine->nodes.count);
    count_predecessors(compiler, routine);
    PTX_EACH (node, routine->nodes)
        absorb_successors(compiler, *node);
}

static bool only_exits(const struct emu_node *node) {
    return node->steps.count == 1 && node->steps.items[0].opcode == EMU_exit;
}

void emu_exit_early(struct emu_compiler *compiler, struct emu_routine *routine) {
    PTX_EACH (item, routine->nodes) {
        struct emu_node *node = *item, **successors = node->successors.items;
        struct emu_step *branch = emu_last_step(node);
        if (!branch || (branch->opcode != EMU_branch_if && branch->opcode != EMU_branch_unless)) continue;
        bool chosen_exit = only_exits(successors[0]);
        if (!chosen_exit && !only_exits(successors[1])) continue;
        branch->opcode = (branch->opcode == EMU_branch_if) == chosen_exit ? EMU_exit_if : EMU_exit_unless;
        successors[0] = successors[chosen_exit];
        node->successors.count = 1;
    }
    emu_simplify_flow(compiler, routine);
}
