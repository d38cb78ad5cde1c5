// Text files as editors and other systems save them, made plain. The caller owns the text throughout.
#pragma once

#include <stddef.h>

// The length of the UTF-8 byte-order mark that a text starts with, or 0.
size_t gpgpu_byte_order_mark(const char *text, size_t size);

// Drops a byte-order mark and any NULs or Ctrl-Z at the end, and turns CRLF and CR into LF. The text has room
// for a NUL after it. Returns NULL, or why it is not text, as a phrase to follow the file's name.
const char *gpgpu_make_text_plain(char *text, size_t *size);
