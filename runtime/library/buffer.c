// A buffer is managed memory, so it has one address for the host and for kernels. Launches end before they
// return, so none is ever running when a buffer goes.
#include "runtime/library/handles.h"
#include "runtime/memory/allocator.h"

#include <stdlib.h>
#include <string.h>

static void free_record(struct heddle_buffer *buffer) {
    free(buffer->name);
    free(buffer->purpose);
    free(buffer);
}

static struct heddle_buffer *create_record(const char *name, bool read_only) {
    struct heddle_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer) return NULL;
    buffer->name = strdup(name);
    if (asprintf(&buffer->purpose, "%sbuffer '%s'", read_only ? "read-only " : "", name) < 0)
        buffer->purpose = NULL;
    if (buffer->name && buffer->purpose) return buffer;
    free_record(buffer);
    return NULL;
}

static enum heddle_status check(struct heddle_context *context, const char *name, size_t size,
                                unsigned flags) {
    if (!name || !*name) return library_fail(context, HEDDLE_INVALID_ARGUMENT, "a buffer needs a name");
    if (heddle_buffer_find(context, name))
        return library_fail(context, HEDDLE_INVALID_ARGUMENT, "there is already a buffer '%s'", name);
    if (!size) return library_fail(context, HEDDLE_INVALID_ARGUMENT, "buffer '%s' would be empty", name);
    if (flags & ~(unsigned)HEDDLE_READ_ONLY)
        return library_fail(context, HEDDLE_UNSUPPORTED, "buffer '%s' has unknown flags: 0x%x", name, flags);
    return library_start(context);
}

enum heddle_status heddle_buffer_create(struct heddle_context *context, const char *name, size_t size,
                                        unsigned flags, struct heddle_buffer **buffer) {
    enum heddle_status status = check(context, name, size, flags);
    if (status) return status;
    bool read_only = flags & HEDDLE_READ_ONLY;
    struct heddle_buffer *created = create_record(name, read_only);
    if (!created) return library_out_of_memory(context);
    struct gpgpu_request request = {.kind = GPGPU_MEMORY_MANAGED,
                                    .size = size,
                                    .use = GPGPU_FOR_BUFFER,
                                    .exact = true,
                                    .read_only = read_only,
                                    .purpose = created->purpose};
    if (gpgpu_allocator_allocate(context->gpu->allocator, request, &created->address)) {
        free_record(created);
        return library_fail(context, HEDDLE_OUT_OF_MEMORY,
                            "there is no room for the %zu bytes of buffer '%s'", size, name);
    }
    gpgpu_allocator_zero(context->gpu->allocator, created->address);
    created->context = context;
    created->size = size;
    LIST_INSERT_HEAD(&context->buffers, created, link);
    *buffer = created;
    return HEDDLE_OK;
}

void heddle_buffer_destroy(struct heddle_buffer *buffer) {
    if (!buffer) return;
    gpgpu_allocator_release(buffer->context->gpu->allocator, buffer->address);
    LIST_REMOVE(buffer, link);
    free_record(buffer);
}

struct heddle_buffer *heddle_buffer_find(struct heddle_context *context, const char *name) {
    struct heddle_buffer *buffer = name ? LIST_FIRST(&context->buffers) : NULL;
    while (buffer && strcmp(buffer->name, name) != 0)
        buffer = LIST_NEXT(buffer, link);
    return buffer;
}

void *heddle_buffer_data(const struct heddle_buffer *buffer) {
    return (void *)buffer->address;
}

size_t heddle_buffer_size(const struct heddle_buffer *buffer) {
    return buffer->size;
}
