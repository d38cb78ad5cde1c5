// The CSV report, as RFC 4180 has it: a row for each launch, followed by one for each of its lines.
#include "runtime/characters.h"
#include "runtime/json_text.h"
#include "runtime/profile/metrics.h"
#include "runtime/profile/reports.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// A spreadsheet may skip blanks before it looks for a formula.
static bool starts_formula(const char *text) {
    text += strspn(text, " \t");
    return *text && strchr("=+-@", *text);
}

// Writes the comma too. Control characters become escapes, so a row is always one line.
static void write_text(FILE *out, const char *text) {
    fputs(*text == '\t' || starts_formula(text) ? ",\"'" : ",\"", out);
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        gpgpu_print_as_text(out, text, (size_t)(quote - text));
        fputs("\"\"", out);
    }
    gpgpu_print_string(out, text);
    fputc('"', out);
}

// That of the whole launch when `line` is NULL.
static void write_row(FILE *out, const struct profile_record *launch, const struct profile_line *line) {
    fprintf(out, "%s,%" PRIu64, line ? "line" : "launch", launch->launch);
    write_text(out, launch->kernel);
    fprintf(out, ",%d", launch->is_partial);
    if (line) {
        write_text(out, line->file ? line->file : "");
        fprintf(out, ",%u", line->number);
        write_text(out, line->text + strspn(line->text, " \t"));
        fprintf(out, ",%u", line->live_registers);
    } else {
        fputs(",,,,", out);
    }
    const struct profile_metric *metric;
    for (size_t index = 0; (metric = profile_metric_at(index)); index++) {
        double value = profile_metric_value(metric, launch, line ? &line->counters : &launch->counters);
        char number[GPGPU_NUMBER_SIZE] = "";
        if (!isnan(value) && (!line || metric->is_per_line)) gpgpu_format_number(number, value);
        fprintf(out, ",%s", number);
    }
    fputs("\r\n", out);
}

void profile_begin_csv(FILE *out) {
    fputs("scope,id,kernel,partial,file,line,text,live_registers", out);
    const struct profile_metric *metric;
    for (size_t index = 0; (metric = profile_metric_at(index)); index++)
        fprintf(out, ",%s", metric->name);
    fputs("\r\n", out);
}

void profile_write_csv(FILE *out, const struct profile_record *launch) {
    write_row(out, launch, NULL);
    for (size_t index = 0; index < launch->line_count; index++)
        if (launch->lines[index].counters.of[EMU_COUNT_INSTRUCTIONS])
            write_row(out, launch, &launch->lines[index]);
}
