// Copy propagation. Most registers that nvcc emits are written once; where one is only a copy of another
// such, or of a constant, parameter or special register, its readers read the original. Needs the live
// values.
#include "emu/passes/passes.h"

// Nodes are in an order where such a value's write comes before its reads, so one walk resolves whole chains.
void emu_propagate_copies(struct emu_compiler *compiler, struct emu_routine *routine) {
    struct emu_usage *usage = emu_count_usage(compiler, routine);
    emu_value *originals = PTX_NEW(&compiler->arena, emu_value, routine->classes.count);
    // One that can be read before its write may carry a value round a loop, as if it were written twice.
    EMU_EACH_LIVE (value, routine, routine->nodes.items[0])
        usage[value].writes = UINT32_MAX;

    PTX_EACH (node, routine->nodes)
        PTX_EACH (step, (*node)->steps) {
            for (unsigned index = 0; index < step->source_count; index++)
                if (emu_is_own(step->sources[index]) && originals[step->sources[index]])
                    step->sources[index] = originals[step->sources[index]];
            if (!emu_is_copy(step)) continue;
            emu_value copy = step->results[0], original = step->sources[0];
            bool is_settled =
                emu_is_own(original) ? usage[original].writes == 1 : emu_is_fixed(compiler, original);
            if (is_settled && emu_is_own(copy) && usage[copy].writes == 1) originals[copy] = original;
        }
}
