// mapa and getctarank: the rank of a block is the top byte of a 32-bit shared address.
#include "emu/lower/async.h"
#include "emu/lower/calls.h"

enum { LAST_RANK = UINT32_MAX >> EMU_RANK_SHIFT, OFFSET_FIELD = (1 << EMU_RANK_SHIFT) - 1 };

static bool names_ranks(const struct ptx_function *function) {
    PTX_EACH (instruction, function->instructions)
        if (instruction->opcode == PTX_OP_MAPA || instruction->opcode == PTX_OP_GETCTARANK ||
            (instruction->opcode == PTX_OP_CP && ptx_has_modifier(instruction, PTX_MOD_MULTICAST_CLUSTER)))
            return true;
    return false;
}

static bool any_function_names_ranks(const struct ptx_module *module) {
    PTX_EACH (function, module->functions)
        if (!(*function)->is_kernel && names_ranks(*function)) return true;
    return false;
}

// Follows the kernel's calls, since a module may hold a great deal else.
bool emu_needs_ranked_addresses(struct emu_compiler *compiler) {
    enum { FIRST_WITH_CLUSTERS = 90 };
    if (compiler->program->module->target < FIRST_WITH_CLUSTERS) return false;
    for (uint32_t index = 0; index < compiler->routines.count; index++) {
        const struct ptx_function *function = compiler->routines.items[index]->function;
        if (names_ranks(function)) return true;
        PTX_EACH (instruction, function->instructions) {
            if (instruction->opcode != PTX_OP_CALL) continue;
            const struct ptx_operand *callee = &instruction->operands[1];
            if (callee->kind != PTX_OPERAND_FUNCTION)
                return any_function_names_ranks(compiler->program->module);
            if (callee->function->is_defined && !callee->function->is_kernel)
                emu_routine_for(compiler, callee->function);
        }
    }
    return false;
}

// A rank that does not fit becomes one that no cluster has, so that the address faults when it is used.
emu_value emu_map_to_rank(struct emu_lowering *lowering, emu_value address, emu_value rank) {
    emu_value low = emu_resize(lowering, address, EMU_NARROW);
    rank = EMU_APPLY(lowering, EMU_min_u32, rank, emu_word(lowering, LAST_RANK));
    emu_value start = EMU_APPLY(lowering, EMU_shl_32, rank, emu_word(lowering, EMU_RANK_SHIFT));
    emu_value offset = EMU_APPLY(lowering, EMU_and_32, low, emu_word(lowering, OFFSET_FIELD));
    low = EMU_APPLY(lowering, EMU_add_32, start, offset);
    if (emu_value_class(lowering, address) == EMU_NARROW) return low;
    return EMU_APPLY(lowering, EMU_join_words, low, EMU_APPLY(lowering, EMU_high_word, address));
}

bool emu_lower_cluster(struct emu_lowering *lowering) {
    enum ptx_opcode opcode = lowering->instruction->opcode;
    if (opcode != PTX_OP_MAPA && opcode != PTX_OP_GETCTARANK) return false;
    emu_take(lowering, PTX_MOD_SHARED_CLUSTER);
    emu_value address = emu_operand(lowering, 1);
    emu_write(lowering, &lowering->operands[0],
              opcode == PTX_OP_MAPA
                  ? emu_map_to_rank(lowering, address, emu_operand(lowering, 2))
                  : EMU_APPLY(lowering, EMU_shr_u32, emu_resize(lowering, address, EMU_NARROW),
                              emu_word(lowering, EMU_RANK_SHIFT)));
    return true;
}
