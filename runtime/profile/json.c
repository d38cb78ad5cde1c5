// The JSON report. Each launch's lines and findings take a line of text each.
#include "runtime/json_text.h"
#include "runtime/profile/findings.h"
#include "runtime/profile/metrics.h"
#include "runtime/profile/reports.h"

#include <inttypes.h>
#include <math.h>

static void write_cache(FILE *out, const char *key, struct emu_cache_geometry cache) {
    fprintf(out, ", \"%s\": {\"size\": %" PRIu64 ", \"line\": %u, \"ways\": %u}", key, cache.size, cache.line,
            cache.ways);
}

static void write_shape(FILE *out, const char *key, struct emu_dim3 shape) {
    fprintf(out, ", \"%s\": [%u, %u, %u]", key, shape.x, shape.y, shape.z);
}

// Those of the whole launch when `line` is NULL.
static void write_metrics(FILE *out, const struct profile_record *launch, const struct profile_line *line) {
    fputs("\"metrics\": {", out);
    const char *before = line ? "" : "\n    ";
    const struct profile_metric *metric;
    for (size_t index = 0; (metric = profile_metric_at(index)); index++) {
        if (line && !metric->is_per_line) continue;
        double value = profile_metric_value(metric, launch, line ? &line->counters : &launch->counters);
        char number[GPGPU_NUMBER_SIZE] = "null";
        if (!isnan(value)) gpgpu_format_number(number, value);
        fprintf(out, "%s\"%s\": %s", before, metric->name, number);
        before = line ? ", " : ",\n    ";
    }
    fputc('}', out);
}

static void write_place(FILE *out, const struct profile_line *line) {
    gpgpu_json_member(out, "", "file", line ? line->file : NULL);
    if (line)
        fprintf(out, ", \"line\": %u", line->number);
    else
        fputs(", \"line\": null", out);
}

static void write_lines(FILE *out, const struct profile_record *launch) {
    fputs(",\n   \"lines\": [", out);
    const char *before = "";
    for (size_t index = 0; index < launch->line_count; index++) {
        const struct profile_line *line = &launch->lines[index];
        if (!line->counters.of[EMU_COUNT_INSTRUCTIONS]) continue;
        fprintf(out, "%s\n    {", before);
        write_place(out, line);
        gpgpu_json_member(out, ", ", "text", line->text);
        fprintf(out, ", \"live_registers\": %u, ", line->live_registers);
        write_metrics(out, launch, line);
        fputc('}', out);
        before = ",";
    }
    fputc(']', out);
}

static void write_findings(FILE *out, const struct profile_record *launch) {
    struct profile_finding findings[PROFILE_MOST_FINDINGS];
    size_t count = profile_findings(launch, findings);
    fputs(",\n   \"findings\": [", out);
    for (size_t index = 0; index < count; index++) {
        gpgpu_json_member(out, index ? ",\n    {" : "\n    {", "kind", findings[index].kind);
        fputs(", ", out);
        write_place(out, findings[index].line);
        gpgpu_json_member(out, ", ", "what", findings[index].what);
        gpgpu_json_member(out, ", ", "advice", findings[index].advice);
        fputc('}', out);
    }
    fputc(']', out);
}

void profile_begin_json(FILE *out, const struct profile_run *run) {
    gpgpu_json_member(out, "{\"version\": 1,\n \"device\": {", "name", run->device->name);
    fprintf(out, ", \"target\": \"sm_%u\", \"sm_count\": %u", run->device->target, run->geometry.sm_count);
    write_cache(out, "l1", run->geometry.l1);
    write_cache(out, "l2", run->geometry.l2);
    fputs("},\n \"estimates\": [", out);
    const char *before = "";
    const struct profile_metric *metric;
    for (size_t index = 0; (metric = profile_metric_at(index)); index++) {
        if (!metric->is_estimate) continue;
        fprintf(out, "%s\"%s\"", before, metric->name);
        before = ", ";
    }
    fputs("],\n \"launches\": [", out);
}

void profile_write_json(FILE *out, const struct profile_record *launch, bool is_first) {
    gpgpu_json_member(out, is_first ? "\n  {" : ",\n  {", "kernel", launch->kernel);
    gpgpu_json_member(out, ", ", "mangled", launch->mangled);
    fprintf(out, ", \"id\": %" PRIu64, launch->launch);
    write_shape(out, "grid", launch->grid);
    write_shape(out, "block", launch->block);
    fprintf(out, ", \"partial\": %s,\n   ", launch->is_partial ? "true" : "false");
    write_metrics(out, launch, NULL);
    write_lines(out, launch);
    write_findings(out, launch);
    fputc('}', out);
}

void profile_end_json(FILE *out) {
    fputs("]}\n", out);
}
