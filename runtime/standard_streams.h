// What the tools' reports need of the program's standard output and error.
#pragma once

#include <stdbool.h>

// Whether stderr is a terminal that shows colour, and the user has not set NO_COLOR.
bool gpgpu_stderr_takes_colour(void);
// So that what the program has printed comes before a report. It never waits for the stream.
void gpgpu_flush_program_output(void);
