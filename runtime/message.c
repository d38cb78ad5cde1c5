#include "runtime/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void gpgpu_message(const char *format, ...) {
    int saved_errno = errno;
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0) text = NULL;
    va_end(arguments);
    fprintf(stderr, "heddle: %s\n", text ? text : "out of memory");
    free(text);
    errno = saved_errno;
}

void gpgpu_report(struct gpgpu_reporter reporter, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0) text = NULL;
    va_end(arguments);
    if (reporter.take)
        reporter.take(reporter.data, text ? text : "out of memory");
    else
        gpgpu_message("error: %s", text ? text : "out of memory");
    free(text);
}
