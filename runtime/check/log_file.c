#include "runtime/check/log_file.h"

#include "runtime/quiet_stream.h"
#include "runtime/standard_streams.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

// The first process of the run to come empties it.
static FILE *open_shared(const char *path, const struct gpgpu_ledger *ledger) {
    int lock = gpgpu_ledger_lock(ledger);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, DEFFILEMODE);
    if (descriptor >= 0 && !gpgpu_ledger_has(ledger, GPGPU_ENTRY_CLAIMED, path)) {
        if (ftruncate(descriptor, 0) == 0) {
            gpgpu_ledger_add(ledger, GPGPU_ENTRY_CLAIMED, path);
        } else {
            close(descriptor);
            descriptor = -1;
        }
    }
    if (lock >= 0) close(lock);
    return gpgpu_quiet_stream(descriptor);
}

static void open_file(struct gpgpu_report_file *file) {
    char *name = gpgpu_output_file_name(file->pattern);
    if (name && gpgpu_output_file_open(&file->output, name) && file->output.draft) {
        FILE *stream = open_shared(file->output.path, file->ledger);
        gpgpu_output_file_abandon(&file->output);
        file->output.stream = stream;
    }
    if (!file->output.stream) gpgpu_report_file_fail(file);
    free(name);
}

bool check_log_file_plan(struct gpgpu_report_file *file, const char *pattern,
                         const struct gpgpu_ledger *ledger) {
    if (!gpgpu_report_file_plan(file, "the log", pattern, ledger)) return false;
    // An earlier run's verdict must not outlast a crash of this one.
    struct stat status;
    if (file->pattern && *ledger->path && stat(file->pattern, &status) == 0 && S_ISREG(status.st_mode)) {
        open_file(file);
        gpgpu_output_file_abandon(&file->output);
    }
    return !file->has_failed;
}

bool check_log_file_has_colour(const struct gpgpu_report_file *file) {
    return !file->pattern && gpgpu_stderr_takes_colour();
}

void check_log_file_write(struct gpgpu_report_file *file, const char *text, size_t length) {
    if (file->pattern && !file->has_failed && !file->output.stream) open_file(file);
    if (file->output.stream) {
        fwrite(text, 1, length, file->output.stream);
        gpgpu_report_file_flush(file);
        char *name = file->has_failed ? gpgpu_output_file_name(file->pattern) : NULL;
        if (name) gpgpu_output_file_mark_cut(name);
        free(name);
    }
    if (file->output.stream) return;
    fwrite(text, 1, length, stderr);
    fflush(stderr);
}
