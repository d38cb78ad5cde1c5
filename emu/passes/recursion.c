// Each routine has registers of its own, so an ordinary call saves nothing. A call that may come back into
// the caller pushes what the caller still needs, just below the callee's frame. Needs the live values.
#include "emu/lower/addresses.h"
#include "emu/lower/calls.h"
#include "emu/passes/passes.h"

enum { SAVED_BYTES = 8 };

// Empties a node so that steps can be put at its start. The caller then adds its own steps again.
static struct emu_node reopen(struct emu_lowering *lowering, struct emu_node *node) {
    struct emu_node before = *node;
    node->steps = (__typeof__(node->steps)){0};
    lowering->node = node;
    return before;
}

static void restore_steps(struct emu_lowering *lowering, const struct emu_node *before, uint32_t from) {
    for (uint32_t index = from; index < before->steps.count; index++)
        PTX_APPEND(&lowering->compiler->arena, lowering->node->steps, before->steps.items[index]);
}

static void push(struct emu_lowering *lowering, struct emu_address address, emu_value value) {
    enum emu_class class = emu_value_class(lowering, value);
    if (class == EMU_PREDICATE)
        value = emu_select(lowering, value, emu_word(lowering, 1), emu_word(lowering, 0));
    emu_store(lowering, address, class == EMU_WIDE ? 8 : 4, value);
}

static void pop(struct emu_lowering *lowering, struct emu_address address, emu_value value) {
    enum emu_class class = emu_value_class(lowering, value);
    emu_value saved = emu_load(lowering, address, class == EMU_WIDE ? 8 : 4);
    if (class == EMU_PREDICATE) emu_is_not_zero(lowering, saved);
    emu_last_step(lowering->node)->results[0] = value;
}

// The call returns to a node of its own, since others may lead to the one that follows.
static void save_around(struct emu_lowering *lowering, struct emu_node *call) {
    struct emu_node *after = call->successors.items[0];
    emu_value frame = emu_link_value(lowering->compiler, EMU_LINK_FRAME);
    int64_t size = 0;
    EMU_EACH_LIVE (value, lowering->routine, after)
        size += SAVED_BYTES;
    size = (size + EMU_FRAME_ALIGNMENT - 1) & -EMU_FRAME_ALIGNMENT;

    struct emu_node before = reopen(lowering, call);
    struct emu_address address = {PTX_LOCAL, before.steps.items[0].sources[0], 0};
    lowering->instruction = before.steps.items[0].instruction;
    EMU_APPLY(lowering, EMU_check_stack, address.base, emu_constant(lowering, EMU_WIDE, size));
    EMU_EACH_LIVE (value, lowering->routine, after) {
        push(lowering, address, value);
        address.offset += SAVED_BYTES;
    }
    emu_assign(lowering, frame, emu_add_constant(lowering, address.base, size));
    restore_steps(lowering, &before, 1);

    call->successors.count = 0;
    emu_continue(lowering);
    emu_add_successor(lowering, after);
    address = (struct emu_address){PTX_LOCAL, frame, -size};
    EMU_EACH_LIVE (value, lowering->routine, after) {
        pop(lowering, address, value);
        address.offset += SAVED_BYTES;
    }
}

void emu_save_around_recursion(struct emu_compiler *compiler, struct emu_routine *routine) {
    struct emu_lowering lowering = {.compiler = compiler, .routine = routine};
    uint32_t count = routine->nodes.count;
    for (uint32_t index = 0; index < count; index++)
        if (emu_may_recurse(routine, routine->nodes.items[index]))
            save_around(&lowering, routine->nodes.items[index]);
    if (routine->nodes.count == count) return;
    emu_simplify_flow(compiler, routine);
    emu_order_nodes(compiler, routine);
    emu_find_live_values(compiler, routine);
}
