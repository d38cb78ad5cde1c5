// Prints what stands around the instructions: declarations, initialisers and debug information.
#include "frontend/print.h"

#include <inttypes.h>
#include <string.h>

enum { VALUES_PER_LINE = 32 };

static const char *linkage_prefix(enum ptx_linkage linkage) {
    static const char *const prefixes[] = {
        [PTX_INTERNAL] = "",       [PTX_VISIBLE] = ".visible ", [PTX_WEAK] = ".weak ",
        [PTX_EXTERN] = ".extern ", [PTX_COMMON] = ".common ",
    };
    return prefixes[linkage];
}

static void print_type(FILE *out, unsigned vector_length, enum ptx_type type) {
    if (vector_length > 1) fprintf(out, " .v%u", vector_length);
    fprintf(out, " .%s", ptx_type_name(type));
}

static unsigned element_size(const struct ptx_variable *variable) {
    return (ptx_type_bits(variable->type) + 7) / 8;
}

// An array of several dimensions comes out with one.
static void print_declaration(FILE *out, const struct ptx_variable *variable) {
    uint64_t item_size = (uint64_t)element_size(variable) * variable->vector_length;
    fprintf(out, "%s.%s", linkage_prefix(variable->linkage), ptx_space_name(variable->space));
    if (variable->managed) fputs(" .attribute(.managed)", out);
    if (variable->is_array || variable->alignment != item_size)
        fprintf(out, " .align %u", variable->alignment);
    print_type(out, variable->vector_length, variable->type);
    if (variable->pointee) fprintf(out, " %s", variable->pointee);
    fprintf(out, " %s", variable->name);
    if (variable->is_array && variable->size) fprintf(out, "[%" PRIu64 "]", variable->size / item_size);
    if (variable->is_array && !variable->size) fputs("[]", out);
}

static void print_relocation(FILE *out, const struct ptx_relocation *relocation) {
    bool masked = relocation->size == 1;
    if (masked) fprintf(out, "0x%" PRIX64 "(", UINT64_C(0xff) << relocation->shift);
    fprintf(out, relocation->generic ? "generic(%s)" : "%s",
            relocation->function ? relocation->function->name : relocation->variable->name);
    if (relocation->addend) fprintf(out, "+%" PRId64, relocation->addend);
    if (masked) fputc(')', out);
}

static void print_number(FILE *out, const struct ptx_variable *variable, uint64_t offset) {
    uint64_t bits = 0;
    unsigned size = element_size(variable);
    if (offset < variable->initial_size)
        memcpy(&bits, variable->initial_bytes + offset, size < sizeof bits ? size : sizeof bits);
    if (variable->type == PTX_F32)
        fprintf(out, "0f%08" PRIX64, bits);
    else if (variable->type == PTX_F64)
        fprintf(out, "0d%016" PRIX64, bits);
    else
        fprintf(out, "%" PRIu64, bits);
}

static void print_initializer(FILE *out, const struct ptx_variable *variable) {
    unsigned size = element_size(variable), length = variable->vector_length;
    uint32_t next = 0;
    fputs(variable->is_array ? " = {" : " = ", out);
    for (uint64_t i = 0; i * size < variable->initial_size || i % length; i++) {
        if (i) fputs(i % VALUES_PER_LINE ? ", " : ",\n\t", out);
        if (length > 1 && i % length == 0) fputc('{', out);
        if (next < variable->relocations.count && variable->relocations.items[next].offset == i * size)
            print_relocation(out, &variable->relocations.items[next++]);
        else
            print_number(out, variable, i * size);
        if (length > 1 && i % length == length - 1) fputc('}', out);
    }
    if (variable->is_array) fputc('}', out);
}

static void print_variable(FILE *out, const struct ptx_variable *variable) {
    print_declaration(out, variable);
    if (variable->opaque_fields) fprintf(out, " =%s", variable->opaque_fields);
    if (variable->initial_size) print_initializer(out, variable);
    fputs(";\n", out);
}

static void print_parameters(FILE *out, const struct ptx_variable *const *parameters, uint32_t count,
                             bool on_lines) {
    fputc('(', out);
    for (uint32_t i = 0; i < count; i++) {
        if (i) fputs(on_lines ? "," : ", ", out);
        if (on_lines) fputs("\n\t", out);
        print_declaration(out, parameters[i]);
    }
    fputs(on_lines && count ? "\n)" : ")", out);
}

static void print_signature(FILE *out, const char *name, const struct ptx_signature *signature,
                            bool on_lines) {
    if (signature->results.count) {
        print_parameters(out, signature->results.items, signature->results.count, false);
        fputc(' ', out);
    }
    fputs(name, out);
    print_parameters(out, signature->parameters.items, signature->parameters.count, on_lines);
    if (signature->no_return) fputs(" .noreturn", out);
}

static void print_directive(FILE *out, const char *name, const uint32_t *numbers, unsigned count) {
    if (!numbers[0]) return;
    fprintf(out, "\n%s %u", name, numbers[0]);
    for (unsigned i = 1; i < count; i++)
        fprintf(out, ", %u", numbers[i]);
}

static void print_header(FILE *out, const struct ptx_function *function) {
    fprintf(out, "\n%s%s ", linkage_prefix(function->linkage), function->is_kernel ? ".entry" : ".func");
    print_signature(out, function->name, &function->signature, true);
}

static void print_prototype(FILE *out, const struct ptx_function *function) {
    print_header(out, function);
    fputs(";\n", out);
}

static void print_registers(FILE *out, const struct ptx_register_declaration *registers) {
    fputs(".reg", out);
    print_type(out, registers->vector_length, registers->type);
    fprintf(out, " %s", registers->name);
    if (registers->numbered) fprintf(out, "<%u>", registers->count);
    fputs(";\n", out);
}

static void print_targets(FILE *out, const struct ptx_function *function, const struct ptx_targets *targets) {
    fprintf(out, "%s: ", targets->name);
    if (targets->prototype) {
        fputs(".callprototype ", out);
        print_signature(out, "_ ", targets->prototype, false);
    }
    for (uint32_t i = 0; i < targets->labels.count; i++)
        fprintf(out, "%s %s", i ? "," : ".branchtargets",
                function->labels.items[targets->labels.items[i]].name);
    for (uint32_t i = 0; i < targets->functions.count; i++)
        fprintf(out, "%s %s", i ? "," : ".calltargets", targets->functions.items[i]->name);
    fputs(";\n", out);
}

static void print_location(FILE *out, const struct ptx_location *location) {
    const struct ptx_location *call = location->inlined_at;
    fprintf(out, ".loc %u %u %u", location->file_number, location->line, location->column);
    if (call) {
        fprintf(out, ", function_name %s", location->function_label);
        if (location->function_offset) fprintf(out, "+%u", location->function_offset);
        fprintf(out, ", inlined_at %u %u %u", call->file_number, call->line, call->column);
    }
    fputc('\n', out);
}

static void print_pragma(FILE *out, const char *text) {
    fprintf(out, ".pragma %s;\n", text);
}

static void print_statement(FILE *out, const struct ptx_function *function,
                            const struct ptx_statement *statement) {
    if (statement->kind != PTX_STATEMENT_LABEL) fputc('\t', out);
    switch (statement->kind) {
    case PTX_STATEMENT_OPEN: fputs("{\n", out); break;
    case PTX_STATEMENT_CLOSE: fputs("}\n", out); break;
    case PTX_STATEMENT_REGISTERS: print_registers(out, statement->registers); break;
    case PTX_STATEMENT_VARIABLE: print_variable(out, statement->variable); break;
    case PTX_STATEMENT_LABEL: fprintf(out, "%s:\n", function->labels.items[statement->label].name); break;
    case PTX_STATEMENT_TARGETS: print_targets(out, function, statement->targets); break;
    case PTX_STATEMENT_LOCATION: print_location(out, statement->location); break;
    default: print_pragma(out, statement->text);
    }
}

static void print_definition(FILE *out, const struct ptx_function *function) {
    print_header(out, function);
    print_directive(out, ".maxntid", function->max_threads, 3);
    print_directive(out, ".reqntid", function->required_threads, 3);
    print_directive(out, ".reqnctapercluster", function->required_cluster, 3);
    print_directive(out, ".maxnreg", &function->max_registers, 1);
    print_directive(out, ".minnctapersm", &function->min_blocks_per_sm, 1);
    print_directive(out, ".maxclusterrank", &function->max_cluster_rank, 1);
    if (function->explicit_cluster) fputs("\n.explicitcluster", out);
    if (function->blocks_are_clusters) fputs("\n.blocksareclusters", out);
    fputs("\n{\n", out);
    for (uint32_t i = 0, next = 0; i <= function->instructions.count; i++) {
        while (next < function->statements.count && function->statements.items[next].instruction == i)
            print_statement(out, function, &function->statements.items[next++]);
        if (i == function->instructions.count) break;
        fputc('\t', out);
        ptx_print_instruction(out, function, &function->instructions.items[i]);
        fputc('\n', out);
    }
    fputs("}\n", out);
}

static void print_file(FILE *out, const struct ptx_file *file) {
    fprintf(out, ".file %u \"", file->number);
    for (const unsigned char *byte = (const unsigned char *)file->path; *byte; byte++)
        fprintf(out, *byte < ' ' || *byte > '~' || *byte == '"' || *byte == '\\' ? "\\%03o" : "%c", *byte);
    fputs("\"\n", out);
}

static void print_reference(FILE *out, const struct ptx_section_reference *reference) {
    fprintf(out, "\n.b%u %s", reference->size * 8, reference->name);
    if (reference->base) fprintf(out, "-%s", reference->base);
    if (reference->addend) fprintf(out, "+%" PRIu64, (uint64_t)reference->addend);
}

static void print_section(FILE *out, const struct ptx_section *section) {
    uint32_t label = 0, reference = 0, on_line = 0;
    fprintf(out, ".section %s\n{", section->name);
    for (uint32_t at = 0;;) {
        for (; label < section->labels.count && section->labels.items[label].offset == at; on_line = 0)
            fprintf(out, "\n%s:", section->labels.items[label++].name);
        if (at == section->bytes.count) break;
        if (reference < section->references.count && section->references.items[reference].offset == at) {
            print_reference(out, &section->references.items[reference]);
            at += section->references.items[reference++].size;
            on_line = 0;
        } else {
            fprintf(out, on_line++ % VALUES_PER_LINE ? ",%u" : "\n.b8 %u", section->bytes.items[at++]);
        }
    }
    fputs("\n}\n", out);
}

// The IR has one object for all the declarations of a name, and aliases resolved, so a use may come before
// the statement that remains. Declaring every function first settles that, as a signature needs no other
// name.
static void print_prototypes(FILE *out, const struct ptx_module *module) {
    PTX_EACH (function, module->functions)
        if (!(*function)->is_kernel || (*function)->address_taken || !(*function)->is_defined)
            print_prototype(out, *function);
}

void ptx_print_module(FILE *out, const struct ptx_module *module) {
    fprintf(out, ".version %u.%u\n.target sm_%u%.1s%s%s\n.address_size %u\n", module->version / 10,
            module->version % 10, module->target, &module->target_suffix,
            module->independent_textures ? ", texmode_independent" : "", module->debug ? ", debug" : "",
            module->address_size);
    print_prototypes(out, module);
    PTX_EACH (statement, module->statements) {
        if (statement->kind == PTX_STATEMENT_DEFINITION)
            print_definition(out, statement->function);
        else if (statement->kind == PTX_STATEMENT_ALIAS)
            fprintf(out, ".alias %s, %s;\n", statement->function->name, statement->function->aliasee->name);
        else if (statement->kind == PTX_STATEMENT_VARIABLE)
            print_variable(out, statement->variable);
        else
            print_pragma(out, statement->text);
    }
    PTX_EACH (file, module->files)
        print_file(out, file);
    PTX_EACH (section, module->sections)
        print_section(out, section);
}
