// Removes the steps that nothing depends on, and the results that nothing reads.
#include "emu/passes/passes.h"

static bool is_needed(const struct emu_step *step, const bool *wanted) {
    if (emu_step_has(step, EMU_EFFECT)) return true;
    if (emu_step_has(step, EMU_HINT)) return emu_is_own(step->sources[0]) && wanted[step->sources[0]];
    return !emu_is_own(step->results[0]) || wanted[step->results[0]];
}

// True when it found more. Going backwards, only what a loop carries needs another round.
static bool find_wanted_values(const struct emu_routine *routine, bool *wanted) {
    bool found = false;
    for (uint32_t node = routine->nodes.count; node-- > 0;)
        for (uint32_t at = routine->nodes.items[node]->steps.count; at-- > 0;) {
            const struct emu_step *step = &routine->nodes.items[node]->steps.items[at];
            if (!is_needed(step, wanted)) continue;
            for (unsigned index = 0; index < step->source_count; index++)
                if (emu_is_own(step->sources[index]) && !wanted[step->sources[index]])
                    found = wanted[step->sources[index]] = true;
        }
    return found;
}

void emu_remove_dead_steps(struct emu_compiler *compiler, struct emu_routine *routine) {
    bool *wanted = PTX_NEW(&compiler->arena, bool, routine->classes.count);
    while (find_wanted_values(routine, wanted)) {
    }
    PTX_EACH (node, routine->nodes)
        PTX_EACH (step, (*node)->steps) {
            bool checks_nothing = step->opcode == EMU_check_stack && !compiler->program->stack_grows;
            if (checks_nothing || !is_needed(step, wanted)) step->opcode = EMU_NO_OPCODE;
            for (unsigned index = 0; index < step->result_count; index++)
                if (emu_is_own(step->results[index]) && !wanted[step->results[index]])
                    step->results[index] = 0;
        }
    emu_sweep_steps(routine);
}
