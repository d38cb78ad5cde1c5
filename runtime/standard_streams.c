#include "runtime/standard_streams.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool gpgpu_stderr_takes_colour(void) {
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") != 0;
}

void gpgpu_flush_program_output(void) {
    // Another thread may hold the stream for ever.
    if (ftrylockfile(stdout) != 0) return;
    fflush(stdout);
    funlockfile(stdout);
}
