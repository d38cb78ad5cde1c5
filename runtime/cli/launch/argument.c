#include "runtime/cli/launch/argument.h"

#include "runtime/arithmetic.h"
#include "runtime/cli/launch/error.h"
#include "runtime/library/handles.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define STRUCT "struct:"
#define POINTER "ptr:"

struct binding {
    const struct heddle_kernel *kernel;
    size_t index;
    const struct heddle_parameter *parameter;
    const struct cli_buffers *buffers;
};

// A number or a pointer.
struct value {
    enum heddle_type type;
    uint64_t bits;
    const struct cli_buffer *buffer; // that it points into
};

#define REFUSE(binding, format, ...)                                                                   \
    CLI_FAIL("cannot launch %s: in argument %zu, " format, heddle_kernel_signature((binding)->kernel), \
             (binding)->index + 1, __VA_ARGS__)

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

// No kernel's name has a lone colon, or starts like a number.
bool cli_is_argument(const char *word) {
    const char *colon = strchr(word, ':'), *digits = word + (*word == '-' || *word == '+');
    if (isdigit((unsigned char)*digits) || *digits == '.' || cli_is_number(word)) return true;
    return strcmp(word, "null") == 0 || (*word != '-' && colon && colon[1] != ':');
}

// NAME or NAME+ELEMENTS, which ends at the end of the text or at a colon.
static bool read_pointer(const struct binding *binding, const char *text, struct value *value) {
    size_t length = strcspn(text, "+:");
    const struct cli_buffer *buffer = cli_buffers_find(binding->buffers, text, length);
    if (!buffer) return REFUSE(binding, "there is no buffer '%.*s'", (int)length, text);
    uint64_t offset = 0;
    if (text[length] == '+' && (cli_element_parse(HEDDLE_U64, text + length + 1, &offset) ||
                                offset > cli_shape_count(&buffer->array.shape)))
        return REFUSE(binding, "'%s' is not within the buffer's %zu elements", text,
                      cli_shape_count(&buffer->array.shape));
    *value = (struct value){HEDDLE_POINTER, (uint64_t)cli_array_element(&buffer->array, offset), buffer};
    return true;
}

// `implied` is the type of a number that has none of its own.
static bool read_value(const struct binding *binding, const char *text, enum heddle_type implied,
                       struct value *value) {
    *value = (struct value){.type = HEDDLE_POINTER};
    if (strcmp(text, "null") == 0) return true;
    if (starts_with(text, POINTER) && !strchr(text + strlen(POINTER), ':'))
        return read_pointer(binding, text + strlen(POINTER), value);

    const char *colon = strchr(text, ':'), *number = colon ? colon + 1 : text;
    value->type = colon ? library_type_named(text, (size_t)(colon - text)) : implied;
    if (colon && value->type == HEDDLE_BYTES)
        return REFUSE(binding,
                      "'%s' must start with in:, out:, inout:, ptr:, struct:, or one of " CLI_TYPE_NAMES,
                      text);
    if (value->type == HEDDLE_POINTER)
        return REFUSE(binding, "'%s' must be a buffer, such as out:y:f32:1024, or ptr:NAME or null", text);
    if (value->type == HEDDLE_BYTES) return REFUSE(binding, "'%s' needs a type, as in s32:1 or f32:1", text);
    const char *problem = cli_element_parse(value->type, number, &value->bits);
    return !problem || REFUSE(binding, "'%s' %s", number, problem);
}

// PTX calls an int .u32, so a negative number is welcome there unless the C++ type is known.
static enum heddle_type implied_type(const struct binding *binding, const char *text) {
    enum heddle_type type = binding->parameter->type;
    bool may_be_signed =
        library_type_is_integer(type) && !binding->kernel->signature.parameters[binding->index].from_source;
    return may_be_signed && *text == '-' ? library_type_with_sign(type) : type;
}

// Any pointer may point to bytes.
static bool check_pointee(const struct binding *binding, const struct cli_buffer *buffer) {
    enum heddle_type wanted = binding->parameter->pointee, given = buffer->array.type;
    if (wanted == HEDDLE_BYTES || library_types_agree(wanted, HEDDLE_U8) || given == HEDDLE_U8 ||
        library_types_agree(wanted, given))
        return true;
    return REFUSE(binding, "buffer '%s' holds %s, but must hold %s", buffer->name, library_type_name(given),
                  library_type_name(wanted));
}

static bool bind_value(const struct binding *binding, const char *word, uint8_t *bytes,
                       struct heddle_argument *argument) {
    struct value value;
    if (cli_is_buffer(word) ? !read_pointer(binding, strchr(word, ':') + 1, &value)
                            : !read_value(binding, word, implied_type(binding, word), &value))
        return false;
    argument->type = value.type;
    argument->size = library_type_size(value.type);
    memcpy(bytes, &value.bits, argument->size);
    return !value.buffer || check_pointee(binding, value.buffer);
}

static bool bind_fields(const struct binding *binding, char *fields, uint8_t *bytes,
                        struct heddle_argument *argument) {
    size_t end = 0, alignment = binding->parameter->alignment;
    for (struct value value = {0}; fields;) {
        if (!read_value(binding, strsep(&fields, ","), value.type, &value)) return false;
        size_t size = library_type_size(value.type), offset = gpgpu_round_up(end, size);
        memcpy(bytes + offset, &value.bits, size);
        end = offset + size;
    }
    argument->type = HEDDLE_BYTES;
    argument->size = gpgpu_round_up(end, alignment);
    return true;
}

bool cli_argument_bind(const char *word, const struct heddle_kernel *kernel, size_t index,
                       const struct cli_buffers *buffers, struct heddle_argument *argument) {
    struct binding binding = {kernel, index, heddle_kernel_parameter(kernel, index), buffers};
    // No character stands for more than a 64-bit field.
    uint8_t *bytes = calloc((strlen(word) + 1) * sizeof(uint64_t) + binding.parameter->alignment, 1);
    argument->value = bytes;
    if (!bytes) return CLI_FAIL("out of memory");
    if (!starts_with(word, STRUCT)) return bind_value(&binding, word, bytes, argument);
    char *fields = strdup(word + strlen(STRUCT));
    bool bound = fields ? bind_fields(&binding, fields, bytes, argument) : CLI_FAIL("out of memory");
    free(fields);
    return bound;
}
