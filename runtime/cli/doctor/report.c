#include "runtime/cli/doctor/report.h"

#include <stdio.h>
#include <string.h>

static void start_line(struct doctor_report *report) {
    if (report->heading) printf("%s:\n", report->heading);
    report->heading = NULL;
    fputs("  ", stdout);
}

static void start_problem(struct doctor_report *report, enum ptx_status status) {
    start_line(report);
    fputs("problem: ", stdout);
    report->problems++;
    if (status > report->status) report->status = status;
}

static void end_problem(const char *advice) {
    putchar('\n');
    if (advice) printf("    fix: %s\n", advice);
}

void doctor_fact(struct doctor_report *report, const char *format, ...) {
    start_line(report);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

void doctor_problem(struct doctor_report *report, const char *advice, const char *format, ...) {
    start_problem(report, PTX_UNSUPPORTED);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    end_problem(advice);
}

void doctor_invalid(struct doctor_report *report, const char *advice, const char *format, ...) {
    start_problem(report, PTX_INVALID);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    end_problem(advice);
}

void doctor_diagnosed(struct doctor_report *report, const char *advice, const char *subject,
                      const struct ptx_diagnostics *diagnostics) {
    start_problem(report, diagnostics->status);
    fputs(subject, stdout);
    for (const char *line = diagnostics->text; line && *line;) {
        int length = (int)strcspn(line, "\n");
        printf("\n    %.*s", length, line);
        line += length + (line[length] != '\0');
    }
    end_problem(advice);
}
