// Links modules while the program runs. The result is an image that gpgpu_module_load takes.
//
// The caller owns the linker, which starts zeroed, and uses it from one thread at a time. No pointer to an
// input is kept. What goes wrong is printed, and `log` gets it too, as text that the caller frees, or NULL.
#pragma once

#include "frontend/parts.h"
#include "runtime/context.h"

enum gpgpu_input_kind {
    GPGPU_INPUT_PTX,
    GPGPU_INPUT_BINARY,  // a cubin, a fatbin, a host object, or another link's result
    GPGPU_INPUT_ARCHIVE, // only the members that are needed are linked
};

struct gpgpu_linker {
    struct ptx_joined_text image;
};

// An input that fails leaves the linker as it was.
enum gpgpu_status gpgpu_linker_add(struct gpgpu_context *context, struct gpgpu_linker *linker,
                                   enum gpgpu_input_kind kind, const struct ptx_source *input, char **log);
// The image is the linker's, and lasts until the next input.
enum gpgpu_status gpgpu_linker_finish(struct gpgpu_context *context, const struct gpgpu_linker *linker,
                                      const void **image, size_t *size, char **log);
void gpgpu_linker_free(struct gpgpu_linker *linker);
