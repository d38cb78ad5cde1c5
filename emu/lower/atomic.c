// atom and red.
#include "emu/lower/addresses.h"

static enum emu_opcode float_addition(enum ptx_type type) {
    switch (type) {
    case PTX_F16: return EMU_atom_add_f16;
    case PTX_F16X2: return EMU_atom_add_f16x2;
    case PTX_BF16: return EMU_atom_add_bf16;
    case PTX_BF16X2: return EMU_atom_add_bf16x2;
    case PTX_F32: return EMU_atom_add_f32;
    case PTX_F64: return EMU_atom_add_f64;
    default: return EMU_NO_OPCODE;
    }
}

static enum emu_opcode take_update(struct emu_lowering *lowering) {
    enum ptx_type type = lowering->type;
    if (emu_half_type(type)) emu_take(lowering, PTX_MOD_NOFTZ);
    if (emu_is_float(type)) return emu_take(lowering, PTX_MOD_ADD) ? float_addition(type) : EMU_NO_OPCODE;
    if (type == PTX_B16) return emu_take(lowering, PTX_MOD_CAS) ? EMU_atom_cas_16 : EMU_NO_OPCODE;
    if (ptx_type_bits(type) != 32 && ptx_type_bits(type) != 64) return EMU_NO_OPCODE;
    switch (EMU_TAKE_ANY(lowering, PTX_MOD_ADD, PTX_MOD_AND, PTX_MOD_OR, PTX_MOD_XOR, PTX_MOD_EXCH,
                         PTX_MOD_CAS, PTX_MOD_MIN, PTX_MOD_MAX, PTX_MOD_INC, PTX_MOD_DEC)) {
    case PTX_MOD_ADD: return EMU_BY_WIDTH(atom_add, type);
    case PTX_MOD_AND: return EMU_BY_WIDTH(atom_and, type);
    case PTX_MOD_OR: return EMU_BY_WIDTH(atom_or, type);
    case PTX_MOD_XOR: return EMU_BY_WIDTH(atom_xor, type);
    case PTX_MOD_EXCH: return EMU_BY_WIDTH(atom_exch, type);
    case PTX_MOD_CAS: return EMU_BY_WIDTH(atom_cas, type);
    case PTX_MOD_MIN: return EMU_BY_INTEGER(atom_min, type);
    case PTX_MOD_MAX: return EMU_BY_INTEGER(atom_max, type);
    case PTX_MOD_INC: return type == PTX_U32 ? EMU_atom_inc : EMU_NO_OPCODE;
    case PTX_MOD_DEC: return type == PTX_U32 ? EMU_atom_dec : EMU_NO_OPCODE;
    default: return EMU_NO_OPCODE;
    }
}

bool emu_lower_atomic(struct emu_lowering *lowering) {
    bool has_result = lowering->instruction->opcode == PTX_OP_ATOM;
    if (!has_result && lowering->instruction->opcode != PTX_OP_RED) return false;
    enum emu_opcode opcode = take_update(lowering);
    if (opcode == EMU_NO_OPCODE || emu_take(lowering, PTX_MOD_ASYNC)) return false;

    struct emu_ordering ordering = emu_take_ordering(lowering);
    emu_take(lowering, PTX_MOD_L2_CACHE_HINT);
    struct emu_address address = emu_address_operand(lowering, &lowering->operands[has_result]);
    // Only the generic path knows that local memory has no atomics.
    if (address.space == PTX_LOCAL)
        address = (struct emu_address){PTX_GENERIC, emu_generic_address(lowering, address), 0};
    emu_value b = emu_operand(lowering, has_result + 1U);
    emu_value c = emu_take(lowering, PTX_MOD_CAS) ? emu_operand(lowering, 3) : b;
    if (ordering.releases) EMU_APPLY(lowering, EMU_fence_acquire_release, 0);

    struct emu_step *step =
        emu_add_access(lowering, address, EMU_ACCESS_ATOMIC, ptx_type_bits(lowering->type) / 8, 1);
    emu_value old = step->results[0];
    step->opcode = opcode;
    step->sources[1] = b;
    step->sources[2] = c;
    emu_observe_access(lowering);
    if (has_result) {
        emu_poll(lowering, old, address.base);
        emu_write(lowering, &lowering->operands[0], old);
    }
    return true;
}
