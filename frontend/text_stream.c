#include "frontend/text_stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct gathering {
    char **text;
    size_t *length, capacity;
};

static ssize_t append(void *cookie, const char *bytes, size_t size) {
    struct gathering *gathering = cookie;
    size_t length = *gathering->length + size;
    if (*gathering->text && length >= gathering->capacity) {
        gathering->capacity = length + gathering->capacity;
        char *longer = realloc(*gathering->text, gathering->capacity);
        if (!longer) free(*gathering->text);
        *gathering->text = longer;
    }
    if (!*gathering->text) {
        *gathering->length = 0;
        errno = ENOMEM;
        return 0;
    }
    memcpy(*gathering->text + *gathering->length, bytes, size);
    (*gathering->text)[length] = '\0';
    *gathering->length = length;
    return (ssize_t)size;
}

static int cut(void *cookie, off64_t *offset, int origin) {
    const struct gathering *gathering = cookie;
    if (origin != SEEK_SET) *offset += (off64_t)*gathering->length;
    if (!*gathering->text || (size_t)*offset > *gathering->length) return -1;
    *gathering->length = (size_t)*offset;
    (*gathering->text)[*offset] = '\0';
    return 0;
}

static int finish(void *cookie) {
    int result = *((struct gathering *)cookie)->text ? 0 : EOF;
    free(cookie);
    return result;
}

FILE *ptx_text_stream(char **text, size_t *length) {
    static const cookie_io_functions_t functions = {.write = append, .seek = cut, .close = finish};
    struct gathering *gathering = malloc(sizeof *gathering);
    *text = calloc(1, 1);
    *length = 0;
    if (gathering && *text) {
        *gathering = (struct gathering){text, length, .capacity = 1};
        FILE *stream = fopencookie(gathering, "w", functions);
        if (stream) return stream; // NOLINT(clang-analyzer-unix.Malloc): the stream keeps it
    }
    free(gathering);
    free(*text);
    *text = NULL;
    return NULL;
}
