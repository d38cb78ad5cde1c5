// Numbers of one type in row-major order. Whoever sets an array's bytes says who owns them.
#pragma once

#include "runtime/cli/launch/element.h"

enum { CLI_MOST_AXES = 32, CLI_SHAPE_TEXT_SIZE = 96 };

// A rank of 0 means that the shape is not known yet.
struct cli_shape {
    unsigned rank;
    size_t sizes[CLI_MOST_AXES];
};

struct cli_array {
    enum heddle_type type;
    struct cli_shape shape;
    uint8_t *bytes;
};

// False when there are too many axes, or the elements could not be addressed.
bool cli_shape_append(struct cli_shape *shape, uint64_t size);
size_t cli_shape_count(const struct cli_shape *shape);
// Such as "3x4". Returns `text`.
const char *cli_shape_format(const struct cli_shape *shape, char text[CLI_SHAPE_TEXT_SIZE]);
// Whether data of one shape can fill the other without scrambling its rows.
bool cli_shapes_agree(const struct cli_shape *a, const struct cli_shape *b);

// Gives the array bytes, which the caller frees. False after a message.
bool cli_array_allocate(struct cli_array *array);

static inline size_t cli_array_size(const struct cli_array *array) {
    return cli_shape_count(&array->shape) * library_type_size(array->type);
}

static inline uint8_t *cli_array_element(const struct cli_array *array, size_t index) {
    return array->bytes + index * library_type_size(array->type);
}
