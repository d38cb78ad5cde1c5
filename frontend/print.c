#include "frontend/print.h"

#include <inttypes.h>
#include <string.h>

static void print_offset(FILE *out, int64_t offset) {
    if (offset) fprintf(out, "+%" PRId64, offset);
}

static void print_operand(FILE *out, const struct ptx_function *function, const struct ptx_operand *operand);

static void print_items(FILE *out, const struct ptx_function *function, const struct ptx_operand *operand,
                        const char *open, const char *separator, const char *close) {
    fputs(open, out);
    for (unsigned i = 0; i < operand->count; i++) {
        if (i) fputs(separator, out);
        print_operand(out, function, &operand->items[i]);
        if (!i) print_offset(out, operand->offset);
    }
    fputs(close, out);
}

static void print_register(FILE *out, const struct ptx_function *function,
                           const struct ptx_operand *operand) {
    const struct ptx_register *named = &function->registers.items[operand->index];
    if (operand->negated) fputc(named->type == PTX_PRED ? '!' : '-', out);
    fputs(named->name, out);
    if (operand->selector.unit)
        fprintf(out, ".%c%0*x", operand->selector.unit, operand->selector.count, operand->selector.digits);
    print_offset(out, operand->offset);
}

static void print_operand(FILE *out, const struct ptx_function *function, const struct ptx_operand *operand) {
    char special[PTX_SPECIAL_SPELLING_SIZE];
    switch ((enum ptx_operand_kind)operand->kind) {
    case PTX_OPERAND_NONE: break;
    case PTX_OPERAND_SINK: fputc('_', out); break;
    case PTX_OPERAND_REGISTER: print_register(out, function, operand); break;
    case PTX_OPERAND_SPECIAL:
        ptx_special_spelling(operand->special.name, operand->special.number, special);
        fputs(special, out);
        break;
    case PTX_OPERAND_INTEGER: fprintf(out, "%" PRId64, (int64_t)operand->bits); break;
    case PTX_OPERAND_FLOAT:
        fprintf(out, operand->single ? "0f%08" PRIX64 : "0d%016" PRIX64, operand->bits);
        break;
    case PTX_OPERAND_VARIABLE:
        fputs(operand->variable->name, out);
        print_offset(out, operand->offset);
        break;
    case PTX_OPERAND_FUNCTION: fputs(operand->function->name, out); break;
    case PTX_OPERAND_LABEL: fputs(function->labels.items[operand->index].name, out); break;
    case PTX_OPERAND_TARGETS: fputs(operand->targets->name, out); break;
    case PTX_OPERAND_ADDRESS: print_items(out, function, operand, "[", ", ", "]"); break;
    case PTX_OPERAND_VECTOR: print_items(out, function, operand, "{", ", ", "}"); break;
    case PTX_OPERAND_PAIR: print_items(out, function, operand, "", "|", ""); break;
    case PTX_OPERAND_LIST: print_items(out, function, operand, "(", ", ", ")"); break;
    }
}

// An instruction may run over several lines, and have comments among them.
static void print_on_one_line(FILE *out, const char *text) {
    bool gap = false;
    while (*text) {
        const char *end = !strncmp(text, "/*", 2) ? strstr(text + 2, "*/") : NULL;
        size_t blank = end                       ? (size_t)(end - text) + 2
                       : !strncmp(text, "//", 2) ? strcspn(text, "\n")
                                                 : strspn(text, " \t\r\n\f\v");
        if (!blank && gap) fputc(' ', out);
        if (!blank) fputc(*text++, out);
        gap = blank;
        text += blank;
    }
}

static void print_mnemonic(FILE *out, const struct ptx_instruction *instruction) {
    fputs(ptx_opcode_name(instruction->opcode), out);
    for (unsigned i = 0; i < instruction->modifier_count; i++)
        if (instruction->modifiers[i] != PTX_MOD_UNIFIED)
            fprintf(out, ".%s", ptx_modifier_name(instruction->modifiers[i]));
    for (unsigned i = 0; i < instruction->type_count; i++)
        fprintf(out, ".%s", ptx_type_name(instruction->types[i]));
}

void ptx_print_instruction(FILE *out, const struct ptx_function *function,
                           const struct ptx_instruction *instruction) {
    if (instruction->guard) {
        fputc('@', out);
        print_operand(out, function, instruction->guard);
        fputc(' ', out);
    }
    if (instruction->opcode == PTX_OP_UNKNOWN)
        print_on_one_line(out, instruction->text);
    else
        print_mnemonic(out, instruction);
    const char *separator = " ";
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const struct ptx_operand *operand = &instruction->operands[i];
        bool is_empty_results = operand->kind == PTX_OPERAND_LIST && !operand->count && !i;
        if (operand->kind == PTX_OPERAND_NONE || is_empty_results) continue;
        fputs(separator, out);
        print_operand(out, function, operand);
        if (operand->kind == PTX_OPERAND_ADDRESS && ptx_has_modifier(instruction, PTX_MOD_UNIFIED))
            fputs(".unified", out);
        separator = ", ";
    }
    fputc(';', out);
}
