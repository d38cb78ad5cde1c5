// The instructions that steer a GPU's caches, registers and counters. None changes memory or faults.
#include "emu/lower/addresses.h"

bool emu_lower_hint(struct emu_lowering *lowering) {
    switch (lowering->instruction->opcode) {
    case PTX_OP_PMEVENT: emu_take(lowering, PTX_MOD_MASK); return true;
    case PTX_OP_SETMAXNREG:
        EMU_TAKE_ANY(lowering, PTX_MOD_INC, PTX_MOD_DEC, PTX_MOD_SYNC, PTX_MOD_ALIGNED);
        return true;
    case PTX_OP_CREATEPOLICY:
        // A policy is opaque, and only hints read it.
        EMU_TAKE_ANY(lowering, PTX_MOD_RANGE, PTX_MOD_FRACTIONAL, PTX_MOD_CVT);
        emu_write(lowering, &lowering->operands[0], emu_constant(lowering, EMU_WIDE, 0));
        break;
    case PTX_OP_DISCARD: // lets memory hold anything, and so also what it held
    case PTX_OP_PREFETCH:
    case PTX_OP_PREFETCHU:
    case PTX_OP_APPLYPRIORITY: break;
    default: return false;
    }
    emu_take_space(lowering);
    EMU_TAKE_ANY(lowering, PTX_MOD_L1, PTX_MOD_L2);
    emu_take_cache_hints(lowering);
    return true;
}
