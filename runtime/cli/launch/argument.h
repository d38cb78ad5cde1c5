// The words that stand for a kernel's arguments:
//
//   42, f32:2.5           a number, with the parameter's type or its own
//   in:x:f32:8=range      a buffer (buffer.h)
//   ptr:x, ptr:x+4, null  a pointer into a buffer, in elements, or to nothing
//   struct:s32:1,2,ptr:x  fields in C's layout; one without a type has that of the one before
#pragma once

#include "runtime/cli/launch/buffer.h"

// Whether the word is an argument rather than a kernel's name or an option.
bool cli_is_argument(const char *word);

// Makes the argument for the kernel's parameter of this index, once the buffers are made. Its value is the
// caller's to free, also on failure. False after a message.
bool cli_argument_bind(const char *word, const struct heddle_kernel *kernel, size_t index,
                       const struct cli_buffers *buffers, struct heddle_argument *argument);
