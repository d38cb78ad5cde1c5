#include "runtime/library/signature.h"

#include "frontend/text_stream.h"
#include "runtime/demangle.h"
#include "runtime/kernel_name.h"
#include "runtime/library/types.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// As the demangler spells them.
static const struct {
    const char *name;
    enum heddle_type type;
} source_types[] = {
    {"bool", HEDDLE_U8},
    {"signed char", HEDDLE_S8},
    {"unsigned char", HEDDLE_U8},
    {"short", HEDDLE_S16},
    {"unsigned short", HEDDLE_U16},
    {"int", HEDDLE_S32},
    {"unsigned int", HEDDLE_U32},
    {"long", HEDDLE_S64},
    {"unsigned long", HEDDLE_U64},
    {"long long", HEDDLE_S64},
    {"unsigned long long", HEDDLE_U64},
    {"__half", HEDDLE_F16},
    {"__nv_bfloat16", HEDDLE_BF16},
    {"float", HEDDLE_F32},
    {"double", HEDDLE_F64},
};

static bool drop_ending(const char *text, size_t *length, const char *ending) {
    size_t size = strlen(ending);
    if (*length < size || memcmp(text + *length - size, ending, size) != 0) return false;
    *length -= size;
    return true;
}

static void drop_qualifiers(const char *text, size_t *length) {
    while (drop_ending(text, length, " const") || drop_ending(text, length, " volatile") ||
           drop_ending(text, length, " restrict"))
        continue;
}

static enum heddle_type number_type(const char *text, size_t length) {
    drop_qualifiers(text, &length);
    for (size_t index = 0; index < PTX_COUNT(source_types); index++)
        if (strlen(source_types[index].name) == length && memcmp(source_types[index].name, text, length) == 0)
            return source_types[index].type;
    return HEDDLE_BYTES;
}

static void refine(struct library_parameter *parameter, const char *text, size_t length) {
    drop_qualifiers(text, &length);
    bool is_pointer = drop_ending(text, &length, "*") || drop_ending(text, &length, "&");
    enum heddle_type number = number_type(text, length), type = is_pointer ? HEDDLE_POINTER : number;
    if (type == HEDDLE_BYTES || library_type_size(type) != parameter->shown.size) return;
    parameter->shown.type = type;
    parameter->shown.pointee = is_pointer ? number : HEDDLE_BYTES;
    parameter->from_source = true;
}

static size_t count_parameters(const char *open) {
    size_t count = 0;
    for (const char *at = open; *at == '(' || *at == ','; at += 1 + gpgpu_name_parameter_length(at + 1))
        count += at[1] != ')';
    return count;
}

// A name that disagrees with the PTX on the number of parameters tells nothing.
static void refine_all(struct library_signature *signature) {
    const char *at = gpgpu_name_parameters(signature->text);
    if (!at || count_parameters(at) != signature->count) return;
    for (size_t index = 0; index < signature->count; index++) {
        at += 1 + strspn(at + 1, " ");
        size_t length = gpgpu_name_parameter_length(at);
        refine(&signature->parameters[index], at, length);
        at += length;
    }
}

static struct heddle_parameter from_ptx(const struct ptx_variable *variable) {
    enum heddle_type type = variable->pointee ? HEDDLE_POINTER : library_type_from_ptx(variable->type);
    return (struct heddle_parameter){
        .name = variable->name,
        .type = library_type_size(type) == variable->size ? type : HEDDLE_BYTES,
        .size = variable->size,
        .alignment = variable->alignment,
    };
}

static void print_declaration(FILE *out, const struct ptx_function *kernel) {
    fprintf(out, "%s(", kernel->name);
    for (uint32_t index = 0; index < kernel->signature.parameters.count; index++) {
        const struct ptx_variable *variable = kernel->signature.parameters.items[index];
        fprintf(out, "%s.%s%s %s", index ? ", " : "", ptx_type_name(variable->type),
                variable->pointee ? " .ptr" : "", variable->name);
        unsigned bits = ptx_type_bits(variable->type);
        if (variable->is_array) fprintf(out, "[%" PRIu64 "]", variable->size * 8 / bits);
    }
    fputc(')', out);
}

char *library_signature_text(const struct ptx_function *kernel) {
    char *text = gpgpu_demangle(kernel->name);
    if (!text || gpgpu_name_parameters(text)) return text;
    free(text);
    size_t length;
    FILE *out = ptx_text_stream(&text, &length);
    if (!out) return NULL;
    print_declaration(out, kernel);
    fclose(out);
    return text;
}

bool library_signature_create(struct library_signature *signature, const struct ptx_function *kernel) {
    signature->count = kernel->signature.parameters.count;
    signature->text = library_signature_text(kernel);
    signature->parameters = calloc(signature->count + 1, sizeof *signature->parameters);
    if (!signature->text || !signature->parameters) return false;
    for (size_t index = 0; index < signature->count; index++)
        signature->parameters[index].shown = from_ptx(kernel->signature.parameters.items[index]);
    refine_all(signature);
    return true;
}

void library_signature_free(struct library_signature *signature) {
    free(signature->text);
    free(signature->parameters);
}

bool library_parameter_accepts(const struct library_parameter *parameter, enum heddle_type type,
                               size_t size) {
    enum heddle_type wanted = parameter->shown.type;
    if (size != parameter->shown.size) return false;
    if (type == HEDDLE_BYTES || wanted == HEDDLE_BYTES || library_types_agree(type, wanted)) return true;
    return type == HEDDLE_POINTER && library_type_is_integer(wanted) && !parameter->from_source;
}
