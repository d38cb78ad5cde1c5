#include "runtime/profile/guards.h"

#include "frontend/text_stream.h"
#include "runtime/characters.h"
#include "runtime/message.h"
#include "runtime/profile/metrics.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 128, LONGEST_NUMBER = 40, TEXT_SIZE = 256, MESSAGE_SIZE = 512, MOST_SHOWN = 10 };
enum order { BELOW = 1, EQUAL = 2, ABOVE = 4 };

// The longer come first.
static const struct comparison {
    const char *sign;
    unsigned orders;
} comparisons[] = {
    {">=", ABOVE | EQUAL}, {"<=", BELOW | EQUAL}, {"==", EQUAL}, {"!=", BELOW | ABOVE},
    {">", ABOVE},          {"<", BELOW},          {0},
};

struct guard {
    const struct profile_metric *metric;
    unsigned failing_orders;
    double limit;
    char text[TEXT_SIZE];
    uint64_t judged, failed; // launches
};

struct profile_guards {
    const struct gpgpu_ledger *ledger;
    size_t count;
    struct guard items[];
};

// Reading

static const char *after_blanks(const char *text) {
    return text + strspn(text, " \t\n");
}

// The program may have chosen a locale with a decimal comma. NAN unless it is a finite number.
static double read_limit(const char *text, size_t length) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return NAN;
    char *end;
    double limit = strtod_l(text, &end, plain);
    freelocale(plain);
    return length && length <= LONGEST_NUMBER && end == text + length && isfinite(limit) ? limit : NAN;
}

// Steps past one guard and its semicolon. Returns NULL, or what a valid one looks like.
static const char *read_guard(const char **text, struct guard *guard) {
    static const char form[] = "METRIC > NUMBER, or the same with <, >=, <=, == or !=";
    const char *start = after_blanks(*text);
    size_t length = strcspn(start, " \t\n<>=!;");
    const char *sign = after_blanks(start + length);
    const struct comparison *comparison = comparisons;
    while (comparison->sign && strncmp(sign, comparison->sign, strlen(comparison->sign)) != 0)
        comparison++;
    if (!length || !comparison->sign) return form;

    const char *number = after_blanks(sign + strlen(comparison->sign));
    size_t digits = strcspn(number, " \t\n;");
    const char *end = after_blanks(number + digits);
    *guard = (struct guard){.failing_orders = comparison->orders, .limit = read_limit(number, digits)};
    if (isnan(guard->limit) || (*end && *end != ';')) return form;

    char name[LONGEST_NAME + 1];
    snprintf(name, sizeof name, "%.*s", (int)length, start);
    guard->metric = profile_metric_find(name);
    if (!guard->metric) return "about a known metric; docs/profiling.md lists them, and so does --json";
    snprintf(guard->text, sizeof guard->text, "%s %s %.*s", name, comparison->sign, (int)digits, number);
    *text = *end ? after_blanks(end + 1) : end;
    return NULL;
}

const char *profile_parse_guards(const char *text, void *field) {
    const char *rest = text;
    do {
        struct guard guard;
        const char *expected = read_guard(&rest, &guard);
        if (expected) return expected;
    } while (*rest);
    *(const char **)field = text;
    return NULL;
}

struct profile_guards *profile_guards_create(const char *text, const struct gpgpu_ledger *ledger) {
    size_t most = 1;
    for (const char *at = text; at && *at; at++)
        most += *at == ';';
    struct profile_guards *guards = calloc(1, sizeof *guards + most * sizeof *guards->items);
    if (!guards) return NULL;
    guards->ledger = ledger;
    while (text && *text && !read_guard(&text, &guards->items[guards->count]))
        guards->count++;
    return guards;
}

void profile_guards_destroy(struct profile_guards *guards) {
    free(guards);
}

// Judging

// The ledger knows a guard by this message too.
static const char *idle_message(const struct guard *guard, char message[MESSAGE_SIZE]) {
    snprintf(message, MESSAGE_SIZE,
             "--fail-if '%s' checked nothing, because no profiled launch had a value for that metric",
             guard->text);
    return message;
}

void profile_guards_expect(const char *text, const struct gpgpu_ledger *ledger) {
    char message[MESSAGE_SIZE];
    for (struct guard guard; text && *text && !read_guard(&text, &guard);)
        gpgpu_ledger_add(ledger, GPGPU_ENTRY_EXPECTED, idle_message(&guard, message));
}

static void show_failure(const struct guard *guard, const struct profile_record *launch, double value) {
    char *name = NULL;
    size_t length;
    FILE *out = ptx_text_stream(&name, &length);
    if (out) {
        gpgpu_print_string(out, launch->kernel);
        fclose(out);
    }
    gpgpu_message("error: launch %" PRIu64 " of %s fails --fail-if '%s': %s is %.15g", launch->launch,
                  name ? name : launch->mangled, guard->text, guard->metric->name, value);
    free(name);
}

void profile_guards_check(struct profile_guards *guards, const struct profile_record *launch) {
    char message[MESSAGE_SIZE];
    for (struct guard *guard = guards->items; guard != guards->items + guards->count; guard++) {
        double value = profile_metric_value(guard->metric, launch, &launch->counters);
        if (isnan(value)) continue;
        if (!guard->judged++) gpgpu_ledger_add(guards->ledger, GPGPU_ENTRY_MET, idle_message(guard, message));
        enum order order = value < guard->limit ? BELOW : value > guard->limit ? ABOVE : EQUAL;
        if (!(order & guard->failing_orders)) continue;
        // Both at once, since the process may not live to its end.
        if (!guard->failed) gpgpu_ledger_add(guards->ledger, GPGPU_ENTRY_FAILED, "");
        if (++guard->failed <= MOST_SHOWN) show_failure(guard, launch, value);
    }
}

bool profile_guards_conclude(const struct profile_guards *guards) {
    bool passed = true;
    char message[MESSAGE_SIZE];
    for (const struct guard *guard = guards->items; guard != guards->items + guards->count; guard++) {
        if (guard->failed) {
            gpgpu_message("error: %" PRIu64 " of %" PRIu64 " %s failed --fail-if '%s'", guard->failed,
                          guard->judged, guard->judged == 1 ? "launch" : "launches", guard->text);
            passed = false;
        } else if (!guard->judged &&
                   !gpgpu_ledger_has(guards->ledger, GPGPU_ENTRY_EXPECTED, idle_message(guard, message))) {
            gpgpu_message("error: %s", message);
            passed = false;
        }
    }
    return passed;
}
