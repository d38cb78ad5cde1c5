// Writing that fails with an error where the kernel would end the program with a signal: at a closed pipe,
// and at the limit of `ulimit -f`. The program's own writes keep their signals.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// All of the bytes. A failure sets errno.
bool gpgpu_quiet_write(int descriptor, const void *bytes, size_t size);

// The stream owns the descriptor, which is closed on failure. After one write has failed all do, in the same
// way, so that a file never has a gap. It cannot seek, and has no fileno. NULL for a negative descriptor.
FILE *gpgpu_quiet_stream(int descriptor);
// False, with the first failure in errno, if any write has failed.
bool gpgpu_quiet_flush(FILE *stream);
