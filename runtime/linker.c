#include "runtime/linker.h"

#include "frontend/container.h"
#include "frontend/parse.h"
#include "runtime/modules.h"
#include "runtime/parts.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct addition {
    struct ptx_joined_text parts;
    const char *name;
    bool is_archive;
    unsigned target, count;
    enum gpgpu_status status;
    struct ptx_diagnostics diagnostics;
};

static enum gpgpu_status check(const struct ptx_source *source, struct ptx_diagnostics *diagnostics) {
    struct ptx_module *module = ptx_parse(source, diagnostics);
    enum gpgpu_status status =
        module ? GPGPU_OK : gpgpu_status_of(diagnostics, GPGPU_NOT_SUPPORTED, GPGPU_INVALID_PTX);
    ptx_module_free(module);
    return status;
}

// Each is parsed alone first, so that a mistake is blamed on its own call and its own line.
static void add_text(struct addition *addition, const struct ptx_source *source) {
    addition->status = check(source, &addition->diagnostics);
    if (!addition->status &&
        !ptx_join(&addition->parts, source, addition->is_archive, &addition->diagnostics))
        addition->status = GPGPU_OUT_OF_MEMORY;
}

static bool add_image(void *data, const struct ptx_image *image) {
    struct addition *addition = data;
    for (size_t i = 0; i < image->part_count && !addition->status; i++)
        add_image(addition, &image->parts[i]);
    if (image->parts) return !addition->status;

    char member[PATH_MAX];
    snprintf(member, sizeof member, "%s (part %u)", addition->name, ++addition->count);
    struct ptx_source source = {.name = addition->is_archive ? member : addition->name};
    char *text = ptx_image_text(image, addition->target, &source.size, &addition->diagnostics);
    source.text = text;
    if (text)
        add_text(addition, &source);
    else
        addition->status = gpgpu_status_of(&addition->diagnostics, GPGPU_NO_PTX, GPGPU_INVALID_IMAGE);
    // What is in no container is taken for text, which the result of another link is.
    if (image->is_text && addition->status == GPGPU_INVALID_PTX) addition->status = GPGPU_INVALID_IMAGE;
    free(text);
    return !addition->status;
}

enum gpgpu_status gpgpu_linker_add(struct gpgpu_context *context, struct gpgpu_linker *linker,
                                   enum gpgpu_input_kind kind, const struct ptx_source *input, char **log) {
    struct addition addition = {.name = input->name,
                                .is_archive = kind == GPGPU_INPUT_ARCHIVE,
                                .target = gpgpu_context_device(context)->target};
    struct ptx_diagnostics *diagnostics = &addition.diagnostics;
    if (kind == GPGPU_INPUT_PTX)
        add_text(&addition,
                 &(struct ptx_source){input->name, input->text, strnlen(input->text, input->size)});
    else if (!ptx_visit_bytes(input->text, input->size, add_image, &addition, diagnostics))
        addition.status = gpgpu_status_of(diagnostics, GPGPU_NO_PTX, GPGPU_INVALID_IMAGE);

    struct ptx_source parts = {input->name, addition.parts.text, addition.parts.size};
    if (!addition.status && parts.text && !ptx_join(&linker->image, &parts, false, diagnostics))
        addition.status = GPGPU_OUT_OF_MEMORY;
    free(addition.parts.text);
    gpgpu_print_diagnostics(context->options.reporter, diagnostics, "cannot link", input->name, log);
    return addition.status;
}

enum gpgpu_status gpgpu_linker_finish(struct gpgpu_context *context, const struct gpgpu_linker *linker,
                                      const void **image, size_t *size, char **log) {
    static const char empty[] = ".version 7.0\n.target sm_50\n.address_size 64\n";
    struct ptx_source source = {"<linked>", linker->image.text, linker->image.size};
    if (!source.text) source = (struct ptx_source){source.name, empty, strlen(empty)};
    struct ptx_diagnostics diagnostics = {0};
    enum gpgpu_status status = check(&source, &diagnostics);
    gpgpu_print_diagnostics(context->options.reporter, &diagnostics, "cannot link", "the inputs", log);
    *image = source.text;
    *size = source.size + 1;
    return status;
}

void gpgpu_linker_free(struct gpgpu_linker *linker) {
    free(linker->image.text);
    *linker = (struct gpgpu_linker){0};
}
