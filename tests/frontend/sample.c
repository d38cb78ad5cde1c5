#include "tests/frontend/sample.h"

#include <stdlib.h>
#include <string.h>

void sample_print_start(FILE *out, const char *target) {
    static const char *const types[] = {"pred", "b8", "b16", "b32", "b64", "b128", "u8",    "u16", "u32",
                                        "u64",  "s8", "s16", "s32", "s64", "f16",  "f16x2", "f32", "f64"};
    fprintf(out, ".version 9.0\n.target %s\n.address_size 64\n.func callee() { ret; }\n", target);
    fputs(".global .b64 global[4];\n.shared .b64 shared[4];\n.entry kernel(.param .b64 parameter) {\n", out);
    for (size_t i = 0; i < PTX_COUNT(types); i++)
        if (strcmp(types[i], "b128") != 0 || strtol(target + strlen("sm_"), NULL, 10) >= 70)
            fprintf(out, ".reg .%s %%%s_<600>;\n", types[i], types[i]);
    fputs("label:\ntargets: .branchtargets label;\n", out);
}

void sample_print_end(FILE *out) {
    fputs("}\n", out);
}

struct writer {
    FILE *out;
    bool full;
    unsigned registers;
};

static void print_register(struct writer *writer, enum ptx_type type) {
    bool is_float = type == PTX_F32 || type == PTX_F64;
    bool is_packed =
        type == PTX_U16X2 || type == PTX_S16X2 || (ptx_type_class(type) == PTX_CLASS_FLOAT && !is_float);
    if (is_packed)
        fprintf(writer->out, "%%b%u_%u", ptx_type_bits(type), writer->registers++);
    else
        fprintf(writer->out, "%%%s_%u", ptx_type_name(type), writer->registers++);
}

static void print_constant(struct writer *writer, const struct ptx_rule *rule) {
    if (rule->values)
        fprintf(writer->out, "%ld", strtol(rule->values, NULL, 10));
    else
        fputs(rule->flags & PTX_RULE_CONSTANT ? "1" : "32", writer->out);
}

// ptxas crashes on a sink for a bf16 atomic, so that is left out.
static void print_value(struct writer *writer, const struct ptx_rule *rule) {
    static const char *const selectors[] = {[1] = ".h1", [2] = ".h10", [4] = ".b3210"};
    if (rule->flags & PTX_RULE_CONSTANT || (writer->full && rule->values)) {
        print_constant(writer, rule);
    } else if (rule->flags & PTX_RULE_ONLY_SINK ||
               (writer->full && rule->flags & PTX_RULE_SINK && !rule->length && rule->type != PTX_BF16 &&
                rule->type != PTX_BF16X2)) {
        fputc('_', writer->out);
    } else if (rule->length) {
        for (unsigned i = 0; i < rule->length; i++) {
            fputs(i ? ", " : "{", writer->out);
            print_register(writer, !i && rule->flags & PTX_RULE_LAYERED ? PTX_U32 : rule->type);
        }
        fputc('}', writer->out);
    } else {
        if (writer->full && rule->flags & PTX_RULE_NOT) fputc('!', writer->out);
        print_register(writer, rule->type);
        if (writer->full && rule->selector_lanes) fputs(selectors[rule->selector_lanes], writer->out);
    }
    if (rule->flags & (writer->full ? PTX_RULE_MAY_PAIR : PTX_RULE_PAIR)) {
        fputc('|', writer->out);
        print_register(writer, PTX_PRED);
    }
}

static void print_operand(struct writer *writer, const struct ptx_rule *rule, bool in_tensor_memory) {
    if (rule->kind == PTX_RULE_VALUE) {
        print_value(writer, rule);
    } else if (rule->kind == PTX_RULE_LABEL || rule->kind == PTX_RULE_TARGETS) {
        fputs(rule->kind == PTX_RULE_LABEL ? "label" : "targets", writer->out);
    } else {
        fputc('[', writer->out);
        print_register(writer, in_tensor_memory ? PTX_B32 : PTX_U64);
        if (rule->coordinates) {
            fputs(", ", writer->out);
            print_value(writer, rule->coordinates);
        }
        fputc(']', writer->out);
    }
}

void sample_print_instruction(FILE *out, unsigned form, uint64_t spelling, bool full) {
    char text[PTX_SPELLING_SIZE];
    ptx_form_spelling(form, spelling, text);
    struct ptx_arena arena = {0};
    const struct ptx_mnemonic *mnemonic = ptx_mnemonic_read(&arena, text);
    struct writer writer = {out, full, 0};
    char *unified = strstr(text, ".unified");
    if (unified) memmove(unified, unified + strlen(".unified"), strlen(unified) - strlen(".unified") + 1);
    fprintf(out, "%s%s", text, mnemonic->opcode == PTX_OP_CALL ? " callee" : "");
    bool in_tensor_memory =
        mnemonic->opcode == PTX_OP_TCGEN05 && !strstr(text, ".commit") && !strstr(text, ".alloc");
    PTX_EACH (candidate, mnemonic->candidates) {
        for (unsigned i = 0; candidate->form == form && i < candidate->rule_count; i++) {
            const struct ptx_rule *rule = &candidate->rules[i];
            if (!full && rule->flags & PTX_RULE_OPTIONAL) continue;
            fputs(i ? ", " : " ", out);
            print_operand(&writer, rule, in_tensor_memory);
            if (unified && rule->kind == PTX_RULE_ADDRESS) fputs(".unified", out);
        }
    }
    fputs(";\n", out);
    ptx_arena_free(&arena);
}
