// Messages about bad or unsupported input, collected for the caller to print or hand on.
//
// The caller owns the collection: it starts zeroed and ends with ptx_diagnostics_free.
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

// Ordered from harmless to worst.
enum ptx_status { PTX_OK, PTX_UNSUPPORTED, PTX_INVALID, PTX_OUT_OF_MEMORY };

// A PTX text, and the name that messages call it by.
struct ptx_source {
    const char *name;
    const char *text;
    size_t size;
};

// A place in a PTX text. Lines count from 1; the column follows from the offset.
struct ptx_position {
    uint32_t line, offset;
};

struct ptx_diagnostics {
    enum ptx_status status; // the worst reported so far
    unsigned count;         // all reports, those left out of the text too
    char *text;             // whole lines, ready to print; NULL when there are none
    size_t length;
};

// Adds "name:line:column: error: message", then the line with a caret. Without a source, only the message.
void ptx_report(struct ptx_diagnostics *diagnostics, enum ptx_status status, const struct ptx_source *source,
                struct ptx_position position, const char *format, ...) __attribute__((format(printf, 5, 6)));
void ptx_report_list(struct ptx_diagnostics *diagnostics, enum ptx_status status,
                     const struct ptx_source *source, struct ptx_position position, const char *format,
                     va_list arguments) __attribute__((format(printf, 5, 0)));
void ptx_diagnostics_free(struct ptx_diagnostics *diagnostics);
