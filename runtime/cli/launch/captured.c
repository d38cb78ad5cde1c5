#include "runtime/cli/launch/captured.h"

#include "runtime/demangle.h"
#include "runtime/library/signature.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Where a buffer starts, and what it holds unless the command line says otherwise.
struct place {
    uint64_t address;
    uint64_t size; // 0 for the rest of its allocation
    enum heddle_type type;
};

// A name that is the prefix and a number, with nothing else.
static bool is_numbered(const char *name, const char *prefix, int base, uint64_t *number) {
    size_t length = strlen(prefix);
    if (strncmp(name, prefix, length) != 0 || !isxdigit((unsigned char)name[length])) return false;
    char *end;
    *number = strtoull(name + length, &end, base);
    return !*end;
}

static bool find_argument(const struct capture_replay *replay, uint64_t number, struct place *place) {
    const struct capture *capture = replay->capture;
    if (!number || number > capture->arguments.count)
        return CLI_FAIL("there is no arg%" PRIu64 ": the kernel has %zu arguments, which count from 1",
                        number, capture->arguments.count);
    const struct capture_argument *argument = &capture->arguments.items[number - 1];
    if (argument->size != sizeof place->address)
        return CLI_FAIL("arg%" PRIu64 " is not a pointer; `heddle inspect` lists the arguments", number);
    memcpy(&place->address, argument->bytes, sizeof place->address);
    struct library_signature signature = {0};
    bool described = library_signature_create(&signature, replay->function);
    if (described) place->type = signature.parameters[number - 1].shown.pointee;
    library_signature_free(&signature);
    return described || CLI_FAIL("out of memory");
}

static bool is_called(const char *stored, const char *name) {
    char *demangled = gpgpu_demangle(stored);
    bool same = strcmp(stored, name) == 0 || (demangled && strcmp(demangled, name) == 0);
    free(demangled);
    return same;
}

static bool find_variable(const struct capture_replay *replay, const char *name, struct place *place) {
    const struct gpgpu_placement *placement = &replay->capture->placement;
    for (size_t index = 0; index < placement->count; index++) {
        const struct gpgpu_placed_variable *placed = &placement->items[index];
        const struct ptx_variable *variable =
            is_called(placed->name, name) ? ptx_find_variable(replay->module, placed->name) : NULL;
        if (!variable) continue;
        *place = (struct place){placed->address, variable->size, library_type_from_ptx(variable->type)};
        return true;
    }
    return CLI_FAIL("there is no buffer '%s'; in a capture, name an argument such as arg1, a variable, or an "
                    "address from `heddle inspect`",
                    name);
}

static bool find_place(const struct capture_replay *replay, const char *name, struct place *place) {
    uint64_t number;
    if (is_numbered(name, "arg", 10, &number)) return find_argument(replay, number, place);
    return is_numbered(name, "0x", 16, &place->address) || find_variable(replay, name, place);
}

// Cuts TYPE[:SHAPE] off the text, and reads it. A C++ name's double colon is no separator.
static bool read_form(char *text, struct cli_array *array) {
    char *colon = strchr(text, ':');
    while (colon && colon[1] == ':')
        colon = strchr(colon + 2, ':');
    if (!colon) return true;
    *colon = '\0';
    size_t length = strcspn(colon + 1, ":");
    const char *next = colon + 1 + length;
    array->type = library_type_named(colon + 1, length);
    if (array->type == HEDDLE_BYTES) return CLI_FAIL("the type of '%s' must be one of " CLI_TYPE_NAMES, text);
    return !*next || cli_shape_read(&next, &array->shape) ||
           CLI_FAIL("the shape of '%s' must be one such as 1024 or 32x32", text);
}

static bool settle(const struct capture *capture, struct place place, struct cli_buffer *buffer) {
    const struct gpgpu_mapping *mapping = capture_find(capture, place.address);
    uint64_t offset = mapping ? place.address - mapping->allocation.address : 0;
    if (!mapping || offset >= mapping->allocation.size)
        return CLI_FAIL("'%s' is 0x%" PRIx64 ", which is in no allocation", buffer->name, place.address);
    struct cli_array *array = &buffer->array;
    uint64_t size = place.size ? place.size : mapping->allocation.size - offset;
    if (array->type == HEDDLE_BYTES) array->type = place.type == HEDDLE_BYTES ? HEDDLE_U8 : place.type;
    if (!array->shape.rank) cli_shape_append(&array->shape, size / library_type_size(array->type));
    array->bytes = mapping->host + offset;
    return (cli_array_size(array) && cli_array_size(array) <= size) ||
           CLI_FAIL("'%s' has only %" PRIu64 " bytes", buffer->name, size);
}

static bool find_buffer(const struct capture_replay *replay, const struct cli_action *action,
                        struct cli_buffer *buffer) {
    char *name = strndup(action->word, cli_action_name_length(action));
    if (!name) return CLI_FAIL("out of memory");
    *buffer = (struct cli_buffer){.word = action->word, .array.type = HEDDLE_BYTES};
    struct place place = {.type = HEDDLE_BYTES};
    bool found = read_form(name, &buffer->array) && find_place(replay, name, &place);
    snprintf(buffer->name, sizeof buffer->name, "%s", name);
    free(name);
    return found && settle(replay->capture, place, buffer);
}

bool cli_find_captured_buffers(struct cli_request *request, const struct capture_replay *replay) {
    for (struct cli_action *action = request->actions; action != request->actions + request->action_count;
         action++) {
        action->buffer = &request->buffers.items[request->buffers.count++];
        if (!find_buffer(replay, action, action->buffer)) return false;
    }
    return true;
}
