// What Heddle says to the user. Each message goes to stderr in one piece, so that threads never interleave.
#pragma once

// Prints "heddle: ", the text and a newline. Leaves errno as it was.
void gpgpu_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Takes a context's errors in place of stderr, on any thread. All zeros leaves them to stderr.
struct gpgpu_reporter {
    void (*take)(void *data, const char *text);
    void *data;
};

// Hands the text to the reporter, or prints it as an error.
void gpgpu_report(struct gpgpu_reporter reporter, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
