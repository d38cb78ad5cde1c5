// mov, with its packing and unpacking forms.
#include "emu/lower/lowering.h"

// The value whose parts are `count` items of a vector from `first` on, the lowest first.
static emu_value pack(struct emu_lowering *lowering, const struct ptx_operand *first, unsigned count,
                      unsigned width) {
    if (count == 1) return emu_read(lowering, first);
    emu_value low = pack(lowering, first, count / 2, width / 2);
    emu_value high = pack(lowering, first + count / 2, count / 2, width / 2);
    return emu_join(lowering, low, high, width / 2);
}

static void unpack(struct emu_lowering *lowering, const struct ptx_operand *first, unsigned count,
                   unsigned width, emu_value whole) {
    if (count == 1) {
        emu_write(lowering, first, whole);
        return;
    }
    // The upper part comes first, since a part may be written to the register that holds the whole.
    emu_value high = width == 64 ? EMU_APPLY(lowering, EMU_high_word, whole)
                                 : EMU_APPLY(lowering, EMU_shr_u32, whole, emu_word(lowering, width / 2));
    unpack(lowering, first, count / 2, width / 2, emu_resize(lowering, whole, EMU_NARROW));
    unpack(lowering, first + count / 2, count / 2, width / 2, high);
}

static void move_quad(struct emu_lowering *lowering, const struct ptx_operand *target,
                      const struct ptx_operand *source) {
    unsigned half = (source->kind == PTX_OPERAND_VECTOR ? source->count : target->count) / 2U;
    bool packs = source->kind == PTX_OPERAND_VECTOR;
    emu_value low = packs ? pack(lowering, source->items, half, 64) : emu_read(lowering, source);
    emu_value high =
        packs ? pack(lowering, source->items + half, half, 64) : emu_upper_half(lowering, source);
    if (target->kind == PTX_OPERAND_VECTOR) {
        unpack(lowering, target->items, half, 64, low);
        unpack(lowering, target->items + half, half, 64, high);
    } else {
        emu_write(lowering, target, low);
        emu_assign(lowering, emu_upper_half(lowering, target), high);
    }
}

// Through copies, since the two vectors may share registers.
static void move_vector(struct emu_lowering *lowering, const struct ptx_operand *target,
                        const struct ptx_operand *source) {
    emu_value copies[4];
    if (source->kind != PTX_OPERAND_VECTOR || source->count != target->count ||
        source->count > PTX_COUNT(copies)) {
        emu_refuse(lowering);
        return;
    }
    for (unsigned index = 0; index < source->count; index++) {
        copies[index] = emu_temporary(lowering, emu_class_of_type(lowering->type));
        emu_assign(lowering, copies[index], emu_read(lowering, &source->items[index]));
    }
    for (unsigned index = 0; index < source->count; index++)
        emu_write(lowering, &target->items[index], copies[index]);
}

bool emu_lower_move(struct emu_lowering *lowering) {
    if (lowering->instruction->opcode != PTX_OP_MOV) return false;
    const struct ptx_operand *target = &lowering->operands[0], *source = &lowering->operands[1];
    unsigned width = ptx_type_bits(lowering->type);
    if (EMU_TAKE_ANY(lowering, PTX_MOD_V2, PTX_MOD_V4))
        move_vector(lowering, target, source);
    else if (width == 128)
        move_quad(lowering, target, source);
    else if (target->kind == PTX_OPERAND_VECTOR)
        unpack(lowering, target->items, target->count, width, emu_read(lowering, source));
    else if (source->kind == PTX_OPERAND_VECTOR)
        emu_write(lowering, target, pack(lowering, source->items, source->count, width));
    else
        emu_write(lowering, target, emu_read(lowering, source));
    return true;
}
