// What `heddle doctor` prints: facts and problems, under the name of each file that has any.
//
// The caller owns the report, which starts zeroed and holds no memory.
#pragma once

#include "frontend/diagnostic.h"

#include <stdbool.h>

struct doctor_report {
    const char *heading; // of the current file, until something is printed under it
    unsigned problems;
    enum ptx_status status; // the worst of theirs
    bool saw_cuda;
};

void doctor_fact(struct doctor_report *report, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Something that keeps a valid program, or a part of it, from running. `advice` may be NULL.
void doctor_problem(struct doctor_report *report, const char *advice, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Input that cannot be examined.
void doctor_invalid(struct doctor_report *report, const char *advice, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// A problem with `subject`, which the diagnostics explain.
void doctor_diagnosed(struct doctor_report *report, const char *advice, const char *subject,
                      const struct ptx_diagnostics *diagnostics);
