// Prints a program's operations. A register is `r` and its offset in cache lines; `?` marks results that may
// merge.
#include "emu/code.h"

#include <inttypes.h>

static void print_register(FILE *out, const struct emu_program *program, uint32_t offset) {
    PTX_EACH (preset, program->presets) {
        if (preset->offset != offset) continue;
        switch (preset->kind) {
        case EMU_PRESET_CONSTANT: fprintf(out, "0x%" PRIx64, preset->bits); break;
        case EMU_PRESET_PARAMETER: fprintf(out, "param[%" PRIu64 "]", preset->bits); break;
        case EMU_PRESET_SPECIAL:
            fprintf(out, "%%%s.%u", ptx_special_name((enum ptx_special)preset->bits), preset->size);
            break;
        case EMU_PRESET_DYNAMIC_SHARED: fputs("dynamic_shared", out); break;
        case EMU_PRESET_HOISTED: fprintf(out, "hoisted%" PRIu64, preset->bits); break;
        default: fprintf(out, "link%" PRIu64, preset->bits);
        }
        return;
    }
    if (offset == EMU_SINK || offset == program->exchange)
        fputs(offset == EMU_SINK ? "_" : "exchange", out);
    else
        fprintf(out, "r%u", offset / 64);
}

static void print_registers(FILE *out, const struct emu_program *program, const uint32_t *offsets,
                            unsigned count) {
    for (unsigned index = 0; index < count; index++) {
        fputs(index ? ", " : " ", out);
        print_register(out, program, offsets[index]);
    }
}

static void print_argument(FILE *out, const struct emu_op *op) {
    const union emu_argument *argument = &op->argument;
    if (emu_operations[op->opcode].traits & EMU_ACCESSES) {
        fprintf(out, " [%s%+d]", ptx_space_name(argument->access.space), argument->access.offset);
        return;
    }
    switch (op->opcode) {
    case EMU_jump:
    case EMU_branch_if:
    case EMU_branch_unless:
    case EMU_call: fprintf(out, " -> %u", argument->jump.target); break;
    case EMU_branch_indexed:
    case EMU_call_indirect:
        for (uint32_t index = 0; index < argument->table.count; index++)
            fprintf(out, "%s%u", index ? ", " : " -> ", argument->table.cases[index].target);
        break;
    case EMU_rounded: fprintf(out, " [%s]", emu_operations[argument->rounded.opcode].name); break;
    default:
        if (emu_operations[op->opcode].result == EMU_PREDICATE && argument->number) fputs(" [inverted]", out);
    }
}

void emu_program_print(FILE *out, const struct emu_program *program) {
    fprintf(out, "// gangs of %u warps, %u bytes of registers, %u bytes of stack\n", program->gang_warps,
            program->register_bytes, program->stack_bytes);
    for (uint32_t pc = 0; pc < program->ops.count; pc++) {
        const struct emu_op *op = &program->ops.items[pc];
        const struct emu_op_detail *detail = &program->details.items[pc];
        if (pc == program->prologue)
            fputs("prologue:\n", out);
        else if (pc == 0 || detail[-1].function != detail->function)
            fprintf(out, "%s:\n", detail->function->name);
        fprintf(out, "%6u ", pc);
        print_registers(out, program, op->results, op->result_count);
        fprintf(out, "%s %s",
                !op->result_count ? ""
                : op->overwrites  ? " ?="
                                  : " =",
                emu_operations[op->opcode].name);
        print_registers(out, program, detail->sources, op->source_count);
        print_argument(out, op);
        if (detail->instruction) fprintf(out, "  // line %u", detail->instruction->position.line);
        fputc('\n', out);
    }
}
