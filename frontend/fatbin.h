// What the readers of containers share. Private to the front end.
#pragma once

#include "frontend/container.h"

#define PTX_FATBIN_MAGIC "\x50\xed\x55\xba"
#define PTX_ELF_MAGIC "\177ELF"

bool ptx_has_magic(const void *bytes, size_t size, const char *magic);
// The size of the fatbin at `bytes`, of which `size` can be read; 0 after a report.
size_t ptx_fatbin_size(const uint8_t *bytes, size_t size, struct ptx_diagnostics *diagnostics);
// Whether it has neither PTX nor machine code, like the fatbin that nvcc adds to every program that it links.
bool ptx_image_is_hollow(const struct ptx_image *image);
// ptx_image_text, for an image that has parts.
char *ptx_linked_text(const struct ptx_image *image, unsigned target, size_t *size,
                      struct ptx_diagnostics *diagnostics);
// Reports a message that has no place in a text, and returns false.
bool ptx_container_fail(struct ptx_diagnostics *diagnostics, enum ptx_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
