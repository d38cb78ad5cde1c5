// Findings fold twice. A table of the trails and host sites that have been seen answers for a repeat at once.
// A finding that is new to it is looked up in full, and may still join a report that has the same lines.
#include "runtime/check/log.h"

#include "frontend/text_stream.h"
#include "runtime/check/formats.h"
#include "runtime/check/log_file.h"
#include "runtime/debug/values/values.h"
#include "runtime/message.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 64, REMEMBERED_LAUNCHES = 1024 };

// Each place is the address of a trail, or an odd number for a host site, or 0.
struct key {
    enum emu_finding_kind kind;
    uint64_t first, second;
};

struct seen {
    struct key key;
    struct check_report *report; // NULL in an empty slot
    // 0, or the one launch that this holds for, when the launch's line is part of the report.
    uint64_t only_for;
};

struct check_log {
    pthread_mutex_t lock;
    struct seen *table; // open addressing
    size_t count, capacity;
    struct check_report *reports;
    struct check_outcome outcome;
    struct {
        uint64_t number, host_site;
        const char *parent;
    } launches[REMEMBERED_LAUNCHES];
    uint64_t latest_launch;

    char *program;
    uint64_t print_limit;
    void (*notice)(void *data, const struct emu_finding *finding);
    void *data;

    struct check_lookup lookup;
    struct check_suppressions *suppressions;
    struct check_text text;
    struct gpgpu_ledger ledger;
    struct gpgpu_report_file text_file, json, sarif;
};

static struct key key_of(enum emu_finding_kind kind, uint64_t first, uint64_t second) {
    bool is_race = kind == EMU_FOUND_RACE || kind == EMU_FOUND_SAME_VALUE_RACE;
    return is_race && first < second ? (struct key){kind, second, first} : (struct key){kind, first, second};
}

static uint64_t place_of(const struct emu_finding *finding, unsigned index, bool with_host) {
    if (index >= finding->witness_count) return 0;
    const struct emu_witness *witness = &finding->witnesses[index];
    if (witness->trail) return (uintptr_t)witness->trail;
    return with_host && witness->host_site ? witness->host_site << 1 | 1 : 0;
}

static struct key key_of_finding(const struct emu_finding *finding, bool with_host) {
    return key_of(finding->kind, place_of(finding, 0, with_host), place_of(finding, 1, with_host));
}

static struct seen *slot_for(const struct check_log *log, struct key key) {
    const uint64_t mixer = UINT64_C(0x9e3779b97f4a7c15);
    for (uint64_t hash = ((key.first + key.kind) * mixer + key.second) * mixer >> 32;; hash++) {
        struct seen *slot = &log->table[hash & (log->capacity - 1)];
        if (!slot->report ||
            (slot->key.first == key.first && slot->key.second == key.second && slot->key.kind == key.kind))
            return slot;
    }
}

static bool grow(struct check_log *log) {
    size_t old_capacity = log->capacity, capacity = old_capacity ? 2 * old_capacity : FIRST_CAPACITY;
    struct seen *old = log->table, *table = calloc(capacity, sizeof *table);
    if (!table) return false;
    log->table = table;
    log->capacity = capacity;
    for (size_t index = 0; index < old_capacity; index++)
        if (old[index].report) *slot_for(log, old[index].key) = old[index];
    free(old);
    return true;
}

static struct check_report *recall(const struct check_log *log, struct key key) {
    const struct seen *slot = slot_for(log, key);
    return !slot->only_for || slot->only_for == log->latest_launch ? slot->report : NULL;
}

// A key that there is no room for only costs time.
static void remember(struct check_log *log, struct key key, struct check_report *report) {
    if ((!key.first && !key.second) || (log->count >= log->capacity / 2 && !grow(log))) return;
    struct seen *slot = slot_for(log, key);
    if (recall(log, key)) return;
    log->count += !slot->report;
    *slot = (struct seen){key, report, report->is_of_library ? log->latest_launch : 0};
}

static void print_to(FILE *out, struct check_log *log, const struct check_report *report) {
    if (report)
        check_text_report(out, &log->text, report);
    else
        check_text_summary(out, &log->text, &log->outcome);
}

// Prints the summary when `report` is NULL.
static void print(struct check_log *log, const struct check_report *report) {
    char *text;
    size_t length;
    FILE *piece = ptx_text_stream(&text, &length);
    if (piece) print_to(piece, log, report);
    if (piece && fclose(piece) == 0)
        check_log_file_write(&log->text_file, text, length);
    else
        print_to(stderr, log, report);
    free(text);
}

static void announce(struct check_log *log, struct check_report *report) {
    if (report->is_suppressed) {
        log->outcome.suppressed++;
        return;
    }
    log->outcome.findings++;
    report->is_printed = !log->print_limit || log->outcome.findings <= log->print_limit;
    if (report->is_printed)
        print(log, report);
    else
        log->outcome.unprinted++;
}

void check_log_note_launch(struct check_log *log, uint64_t launch, uint64_t host_site, const char *parent) {
    pthread_mutex_lock(&log->lock);
    log->launches[launch % REMEMBERED_LAUNCHES].number = log->latest_launch = launch;
    log->launches[launch % REMEMBERED_LAUNCHES].host_site = host_site;
    log->launches[launch % REMEMBERED_LAUNCHES].parent = parent;
    pthread_mutex_unlock(&log->lock);
}

static struct check_report *describe(const struct check_log *log, struct emu_finding finding) {
    for (unsigned index = 0; index < finding.witness_count; index++) {
        struct emu_witness *witness = &finding.witnesses[index];
        size_t slot = witness->launch % REMEMBERED_LAUNCHES;
        if (witness->trail && log->launches[slot].number == witness->launch)
            witness->host_site = log->launches[slot].host_site;
    }
    struct check_report *report = check_report_create(&log->lookup, &finding);
    for (unsigned index = 0; report && index < report->side_count; index++) {
        struct check_side *side = &report->sides[index];
        size_t slot = side->witness.launch % REMEMBERED_LAUNCHES;
        if (side->kernel && log->launches[slot].number == side->witness.launch)
            side->parent_symbol = log->launches[slot].parent;
    }
    return report;
}

// The report that a finding joins or starts. NULL when the host has no memory.
static struct check_report *file_finding(struct check_log *log, const struct emu_finding *finding) {
    struct check_report *report = describe(log, *finding), **link = &log->reports;
    if (!report) return NULL;
    report->is_suppressed = log->suppressions && check_suppressions_match(log->suppressions, report);
    while (*link && !((*link)->is_suppressed == report->is_suppressed && check_reports_fold(*link, report)))
        link = &(*link)->next;
    if (*link) {
        check_report_destroy(report);
    } else {
        *link = report;
        announce(log, report);
    }
    remember(log, key_of_finding(finding, true), *link);
    remember(log, key_of_finding(finding, false), *link);
    return *link;
}

static void take_finding(void *data, const struct emu_finding *finding) {
    struct check_log *log = data;
    pthread_mutex_lock(&log->lock);
    struct check_report *report = recall(log, key_of_finding(finding, true));
    if (!report) report = file_finding(log, finding);
    bool is_news = report && !report->count && !report->is_suppressed;
    if (report)
        report->count += finding->count ? finding->count : 1;
    else
        log->outcome.has_lost_reports = true;
    pthread_mutex_unlock(&log->lock);
    if (is_news && log->notice) log->notice(log->data, finding);
}

static bool take_repeat(void *data, enum emu_finding_kind kind, const struct emu_trail *first,
                        const struct emu_trail *second, uint64_t count) {
    struct check_log *log = data;
    pthread_mutex_lock(&log->lock);
    struct check_report *report = recall(log, key_of(kind, (uintptr_t)first, (uintptr_t)second));
    if (report) report->count += count ? count : 1;
    pthread_mutex_unlock(&log->lock);
    return report != NULL;
}

static void give_up(void *data, enum emu_check check) {
    struct check_log *log = data;
    pthread_mutex_lock(&log->lock);
    log->outcome.given_up |= check;
    log->outcome.has_lost_reports |= check == EMU_NO_CHECK;
    pthread_mutex_unlock(&log->lock);
}

struct emu_finding_sink check_log_sink(struct check_log *log) {
    return (struct emu_finding_sink){log, take_repeat, take_finding, give_up};
}

static const char *or_empty(const char *text) {
    return text ? text : "";
}

static bool set_up(struct check_log *log, const struct check_log_config *config) {
    log->print_limit = config->print_limit;
    log->notice = config->notice;
    log->data = config->data;
    log->program = strdup(or_empty(config->program));
    log->lookup = (struct check_lookup){config->host, debug_evaluator_create(), gpgpu_source_files_create()};
    if (!log->program || !log->lookup.symbols || !log->lookup.sources || !grow(log)) {
        gpgpu_message("error: out of memory");
        return false;
    }
    if (*or_empty(config->suppression_file)) {
        log->suppressions = check_suppressions_read(config->suppression_file);
        if (!log->suppressions) return false;
    }
    gpgpu_ledger_find(&log->ledger);
    return gpgpu_report_file_plan(&log->json, "the JSON report", or_empty(config->json_file), &log->ledger) &&
           gpgpu_report_file_plan(&log->sarif, "the SARIF report", or_empty(config->sarif_file),
                                  &log->ledger) &&
           check_log_file_plan(&log->text_file, or_empty(config->log_file), &log->ledger);
}

struct check_log *check_log_create(const struct check_log_config *config) {
    struct check_log *log = calloc(1, sizeof *log);
    if (!log) {
        gpgpu_message("error: out of memory");
        return NULL;
    }
    pthread_mutex_init(&log->lock, NULL);
    if (!set_up(log, config)) {
        check_log_destroy(log);
        return NULL;
    }
    if (!getcwd(log->text.folder, sizeof log->text.folder)) log->text.folder[0] = '\0';
    log->text.has_colour = check_log_file_has_colour(&log->text_file);
    return log;
}

void check_log_destroy(struct check_log *log) {
    if (!log) return;
    for (struct check_report *report; (report = log->reports); check_report_destroy(report))
        log->reports = report->next;
    gpgpu_report_file_free(&log->text_file);
    gpgpu_report_file_free(&log->json);
    gpgpu_report_file_free(&log->sarif);
    check_suppressions_destroy(log->suppressions);
    gpgpu_source_files_destroy(log->lookup.sources);
    if (log->lookup.symbols) debug_evaluator_destroy(log->lookup.symbols);
    pthread_mutex_destroy(&log->lock);
    free(log->program);
    free(log->table);
    free(log);
}

static void total(struct check_log *log) {
    struct check_outcome *outcome = &log->outcome;
    outcome->program = *log->program ? log->program : NULL;
    outcome->reports = log->reports;
    outcome->suppressions = log->suppressions;
    outcome->occurrences = 0;
    for (const struct check_report *report = log->reports; report; report = report->next)
        if (!report->is_suppressed) outcome->occurrences += report->count;
}

// A process with nothing to say leaves the files to one that has something.
static bool write_files(struct check_log *log, bool is_empty) {
    FILE *out = gpgpu_report_file_open(&log->json);
    if (out) check_write_json(out, &log->outcome);
    bool has_json = gpgpu_report_file_commit(&log->json, is_empty);
    out = gpgpu_report_file_open(&log->sarif);
    if (out && !check_write_sarif(out, &log->outcome)) gpgpu_report_file_fail(&log->sarif);
    return gpgpu_report_file_commit(&log->sarif, is_empty) && has_json;
}

bool check_log_finish(struct check_log *log) {
    pthread_mutex_lock(&log->lock);
    total(log);
    print(log, NULL);
    bool is_clean = !log->outcome.findings && check_is_complete(&log->outcome);
    bool is_written = write_files(log, is_clean) && !log->text_file.has_failed;
    pthread_mutex_unlock(&log->lock);
    return is_clean && is_written;
}

bool check_log_lacks_files(const struct check_log *log) {
    return log->json.has_failed || log->sarif.has_failed || log->text_file.has_failed;
}
