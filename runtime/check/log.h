// The findings of a run: it folds repeats, applies suppressions, prints each report as it comes, and writes
// the summary and the report files at the end.
//
// The caller owns the log. Safe from any thread.
#pragma once

#include "emu/check/finding.h"
#include "runtime/check/host_sites.h"

// The texts may be NULL, and are copied. File names take %p.
struct check_log_config {
    const char *program;
    const char *log_file; // NULL for stderr
    const char *json_file, *sarif_file;
    const char *suppression_file;
    uint64_t print_limit; // 0 for none
    struct check_host *host;

    // May be NULL. Called on the finder's thread, after a new finding that is not suppressed has been
    // printed.
    void (*notice)(void *data, const struct emu_finding *finding);
    void *data;
};

struct check_log;

// NULL after a message, such as for a mistake in the suppressions.
struct check_log *check_log_create(const struct check_log_config *config);
void check_log_destroy(struct check_log *log);

struct emu_finding_sink check_log_sink(struct check_log *log);

// As each launch begins. A kernel with no line of the user's, such as one of Thrust's, is reported at the
// line that launched it.
// `parent` is the symbol of the kernel that launched it, which must outlive the log, or NULL.
void check_log_note_launch(struct check_log *log, uint64_t launch, uint64_t host_site, const char *parent);

// Writes the summary and the files. True if the run is clean: nothing was found but what was suppressed, no
// checker gave up, and all was written.
bool check_log_finish(struct check_log *log);
// After that: whether some file could not be written.
bool check_log_lacks_files(const struct check_log *log);
