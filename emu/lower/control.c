// Branches, calls and the ends of threads.
#include "emu/lower/calls.h"

static void lower_brx(struct emu_lowering *lowering) {
    EMU_APPLY(lowering, EMU_branch_indexed, emu_operand(lowering, 0));
    PTX_EACH (label, lowering->operands[1].targets->labels)
        emu_add_successor(lowering, lowering->label_nodes[*label]);
}

static bool lower_stack_instruction(struct emu_lowering *lowering) {
    switch (lowering->instruction->opcode) {
    case PTX_OP_ALLOCA: emu_lower_alloca(lowering); return true;
    case PTX_OP_STACKSAVE:
        emu_write(lowering, &lowering->operands[0],
                  emu_resize(lowering, lowering->stack_top, emu_class_of_type(lowering->type)));
        return true;
    case PTX_OP_STACKRESTORE:
        emu_assign(lowering, lowering->stack_top, emu_resize(lowering, emu_operand(lowering, 0), EMU_NARROW));
        return true;
    default: return false;
    }
}

// .uni only promises what the scheduler finds out for itself.
bool emu_lower_control(struct emu_lowering *lowering) {
    switch (lowering->instruction->opcode) {
    case PTX_OP_CALL:
        emu_take(lowering, PTX_MOD_UNI);
        emu_lower_call(lowering);
        return true;
    case PTX_OP_BRA: emu_add_successor(lowering, lowering->label_nodes[lowering->operands[0].index]); break;
    case PTX_OP_BRX: lower_brx(lowering); break;
    case PTX_OP_RET: emu_lower_return(lowering); break;
    case PTX_OP_EXIT: emu_lower_exit(lowering); break;
    case PTX_OP_TRAP:
    case PTX_OP_BRKPT: EMU_APPLY(lowering, EMU_trap, lowering->routine->way_back); break;
    default: return lower_stack_instruction(lowering);
    }
    EMU_TAKE_ANY(lowering, PTX_MOD_UNI, PTX_MOD_IDX);
    // What follows is reached only through a label.
    lowering->node = emu_new_node(lowering->compiler, lowering->routine);
    return true;
}
