// A stream that gathers text in memory. glibc's open_memstream, which it replaces, drops what it has no room
// for and then reports success.
#pragma once

#include <stdio.h>

// After each flush or the close, `*text` is all that was written, with a NUL after it, and the caller frees
// it. Once memory has run out, it is NULL and both calls fail. Seeking back cuts it short. NULL without
// memory.
FILE *ptx_text_stream(char **text, size_t *length);
