#include "runtime/report_file.h"

#include "runtime/message.h"
#include "runtime/quiet_stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void fail(struct gpgpu_report_file *file, const char *pattern) {
    gpgpu_message("error: cannot write %s to %s: %s", file->what, pattern, strerror(errno));
    gpgpu_output_file_abandon(&file->output);
    gpgpu_ledger_add(file->ledger, GPGPU_ENTRY_FAILED, "");
    file->has_failed = true;
}

void gpgpu_report_file_fail(struct gpgpu_report_file *file) {
    fail(file, file->pattern);
}

// %p stays in the pattern, because the process may yet fork.
bool gpgpu_report_file_plan(struct gpgpu_report_file *file, const char *what, const char *pattern,
                            const struct gpgpu_ledger *ledger) {
    *file = (struct gpgpu_report_file){.what = what, .ledger = ledger};
    if (!*pattern) return true;
    char *trial = gpgpu_output_file_plan(pattern);
    if (trial) file->pattern = gpgpu_output_file_anchor(pattern);
    if (!file->pattern) fail(file, pattern);
    free(trial);
    return !file->has_failed;
}

FILE *gpgpu_report_file_open(struct gpgpu_report_file *file) {
    if (!file->pattern || file->has_failed) return NULL;
    char *name = gpgpu_output_file_name(file->pattern);
    if (!name || !gpgpu_output_file_open(&file->output, name)) gpgpu_report_file_fail(file);
    free(name);
    if (file->output.draft) {
        stat(file->output.path, &file->before);
        gpgpu_ledger_add(file->ledger, GPGPU_ENTRY_DRAFT, file->output.draft);
    }
    return file->output.stream;
}

void gpgpu_report_file_flush(struct gpgpu_report_file *file) {
    FILE *stream = file->output.stream;
    if (stream && !gpgpu_quiet_flush(stream)) gpgpu_report_file_fail(file);
}

// Without a ledger, the only sign of another process is a file that has come since this one was opened.
static bool is_taken(const struct gpgpu_report_file *file) {
    struct stat now;
    if (stat(file->output.path, &now) != 0) return false;
    if (gpgpu_ledger_has(file->ledger, GPGPU_ENTRY_BEGAN, NULL))
        return gpgpu_ledger_has(file->ledger, GPGPU_ENTRY_CLAIMED, file->output.path);
    return now.st_ino != file->before.st_ino || now.st_mtim.tv_sec != file->before.st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != file->before.st_mtim.tv_nsec;
}

// report.json becomes report.PID.json, or if need be report.PID-2.json.
static char *free_name_like(const char *path) {
    const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path, *dot = strrchr(base, '.');
    if (!dot || dot == base) dot = strchr(base, '\0');
    for (unsigned attempt = 1;; attempt++) {
        char number[16] = "", *name;
        if (attempt > 1) snprintf(number, sizeof number, "-%u", attempt);
        if (asprintf(&name, "%.*s.%d%s%s", (int)(dot - path), path, getpid(), number, dot) < 0) return NULL;
        if (access(name, F_OK) != 0) return name;
        free(name);
    }
}

static bool step_aside(struct gpgpu_report_file *file) {
    char *name = free_name_like(file->output.path);
    if (!name) return false;
    gpgpu_message("warning: %s holds another report of this run, so %s of process %d is in %s; %%p in a name "
                  "gives each process its own",
                  file->output.path, file->what, getpid(), name);
    free(file->output.path);
    file->output.path = name;
    return true;
}

static bool publish(struct gpgpu_report_file *file, bool is_empty) {
    if (!file->output.draft) return gpgpu_output_file_commit(&file->output);
    if (is_taken(file)) {
        if (is_empty) {
            gpgpu_output_file_abandon(&file->output);
            return true;
        }
        if (!step_aside(file)) return false;
    }
    if (!is_empty) gpgpu_ledger_add(file->ledger, GPGPU_ENTRY_CLAIMED, file->output.path);
    return gpgpu_output_file_commit(&file->output);
}

bool gpgpu_report_file_commit(struct gpgpu_report_file *file, bool is_empty) {
    if (!file->output.stream) return !file->has_failed;
    int lock = gpgpu_ledger_lock(file->ledger);
    if (!publish(file, is_empty)) gpgpu_report_file_fail(file);
    if (lock >= 0) close(lock);
    return !file->has_failed;
}

void gpgpu_report_file_free(struct gpgpu_report_file *file) {
    gpgpu_output_file_abandon(&file->output);
    free(file->pattern);
}
