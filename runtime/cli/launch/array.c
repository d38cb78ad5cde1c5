#include "runtime/cli/launch/array.h"

#include "runtime/cli/launch/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool cli_shape_append(struct cli_shape *shape, uint64_t size) {
    size_t count = cli_shape_count(shape), most = PTRDIFF_MAX / sizeof(double);
    if (shape->rank == CLI_MOST_AXES || size > most / (count ? count : 1)) return false;
    shape->sizes[shape->rank++] = size;
    return true;
}

size_t cli_shape_count(const struct cli_shape *shape) {
    size_t count = 1;
    for (unsigned axis = 0; axis < shape->rank; axis++)
        count *= shape->sizes[axis];
    return count;
}

const char *cli_shape_format(const struct cli_shape *shape, char text[CLI_SHAPE_TEXT_SIZE]) {
    int used = 0;
    *text = '\0';
    for (unsigned axis = 0; axis < shape->rank && used < CLI_SHAPE_TEXT_SIZE; axis++)
        used +=
            snprintf(text + used, CLI_SHAPE_TEXT_SIZE - used, "%s%zu", axis ? "x" : "", shape->sizes[axis]);
    return text;
}

static struct cli_shape without_ones(const struct cli_shape *shape) {
    struct cli_shape rest = {0};
    for (unsigned axis = 0; axis < shape->rank; axis++)
        if (shape->sizes[axis] != 1) rest.sizes[rest.rank++] = shape->sizes[axis];
    return rest;
}

// The one with fewer axes may join the other's first ones, as a table of text does.
bool cli_shapes_agree(const struct cli_shape *a, const struct cli_shape *b) {
    struct cli_shape first = without_ones(a), second = without_ones(b);
    while (first.rank > 1 && second.rank > 1)
        if (first.sizes[--first.rank] != second.sizes[--second.rank]) return false;
    return cli_shape_count(a) == cli_shape_count(b);
}

bool cli_array_allocate(struct cli_array *array) {
    array->bytes = calloc(cli_array_size(array) + 1, 1);
    return array->bytes || CLI_FAIL("out of memory for %zu bytes of data", cli_array_size(array));
}
