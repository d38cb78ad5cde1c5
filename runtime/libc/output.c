#include "runtime/libc/output.h"

#include "runtime/message.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Through stdio, so that it takes its place among what the host has printed.
static void emit(struct gpgpu_output *output, const char *text, size_t length) {
    if (!length || (fwrite(text, 1, length, stdout) == length && fflush(stdout) == 0)) return;
    if (!output->has_failed) gpgpu_message("error: cannot write what kernels print: %s", strerror(errno));
    output->has_failed = true;
}

static void emit_held(struct gpgpu_output *output) {
    emit(output, output->bytes, output->length);
    output->length = 0;
}

static bool make_room(struct gpgpu_output *output, size_t length) {
    size_t needed = output->length + length;
    if (needed > output->limit) return false;
    if (needed <= output->capacity) return true;
    char *bytes = realloc(output->bytes, 2 * needed);
    if (!bytes) return false;
    output->bytes = bytes;
    output->capacity = 2 * needed;
    return true;
}

void gpgpu_output_write(struct gpgpu_output *output, const char *text, size_t length) {
    if (!length) return;
    pthread_mutex_lock(&output->lock);
    if (make_room(output, length)) {
        memcpy(output->bytes + output->length, text, length);
        output->length += length;
    } else {
        emit_held(output);
        emit(output, text, length);
    }
    pthread_mutex_unlock(&output->lock);
}

void gpgpu_output_flush(struct gpgpu_output *output) {
    pthread_mutex_lock(&output->lock);
    emit_held(output);
    pthread_mutex_unlock(&output->lock);
}
