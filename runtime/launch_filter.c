#include "runtime/launch_filter.h"

#include "runtime/demangle.h"
#include "runtime/kernel_name.h"
#include "runtime/whole_number.h"

#include <inttypes.h>
#include <regex.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TERMS = 8, MOST_LISTED = 30 };

enum term_kind { TERM_NAME, TERM_SUBSTRING, TERM_REGEX, TERM_FUNCTION_REGEX };

struct term {
    enum term_kind kind;
    const char *text;
    regex_t regex;
};

// A kernel must satisfy every term.
struct pattern {
    char text[GPGPU_KERNEL_PATTERN_SIZE]; // cut up into those of the terms
    struct term terms[MOST_TERMS];
    unsigned count;
};

// Each name is judged once, since demangling costs more than a launch.
struct kernel {
    const char *name; // follows the record
    bool matches;
    uint64_t launches;
    struct kernel *next;
};

struct gpgpu_launch_filter {
    struct gpgpu_launch_choice choice;
    struct pattern pattern;
    uint64_t matched;
    void *by_name;
    struct kernel *first, **end; // in the order of their first launches
};

// Patterns

// compute-sanitizer's keys, which commas may join.
static const struct key {
    const char *prefix;
    enum term_kind kind;
} keys[] = {
    {"kne=", TERM_NAME},      {"kernel_name=", TERM_NAME},
    {"kns=", TERM_SUBSTRING}, {"kernel_substring=", TERM_SUBSTRING},
    {"regex=", TERM_REGEX},   {0},
};

static char *after_prefix(char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static const struct key *key_at(char *text) {
    const struct key *key = keys;
    while (key->prefix && !after_prefix(text, key->prefix))
        key++;
    return key->prefix ? key : NULL;
}

static bool add_term(struct pattern *pattern, enum term_kind kind, const char *text) {
    if (!*text || pattern->count == MOST_TERMS) return false;
    struct term *term = &pattern->terms[pattern->count];
    *term = (struct term){.kind = kind, .text = text};
    if (kind >= TERM_REGEX && regcomp(&term->regex, text, REG_EXTENDED | REG_NOSUB) != 0) return false;
    pattern->count++;
    return true;
}

// The pattern starts zeroed, and must be freed either way.
static bool compile(struct pattern *pattern, const char *text) {
    size_t length = strlen(text);
    if (length >= sizeof pattern->text) return false;
    char *next = memcpy(pattern->text, text, length + 1);
    const char *expression = after_prefix(next, "regex:");
    if (expression) return add_term(pattern, TERM_FUNCTION_REGEX, expression);
    if (!key_at(next)) return !strchr(next, '=') && add_term(pattern, TERM_NAME, next);
    for (const struct key *key; next && (key = key_at(next));) {
        char *value = next + strlen(key->prefix), *comma = strchr(value, ',');
        while (comma && !key_at(comma + 1))
            comma = strchr(comma + 1, ',');
        if (comma) *comma = '\0';
        if (!add_term(pattern, key->kind, value)) return false;
        next = comma ? comma + 1 : NULL;
    }
    return true;
}

static void free_pattern(struct pattern *pattern) {
    for (unsigned index = 0; index < pattern->count; index++)
        if (pattern->terms[index].kind >= TERM_REGEX) regfree(&pattern->terms[index].regex);
}

static bool finds(const struct term *term, const char *text) {
    if (term->kind == TERM_SUBSTRING) return strstr(text, term->text) != NULL;
    return regexec(&term->regex, text, 0, NULL, 0) == 0;
}

static void cut_template_arguments(char *name) {
    int depth = 0;
    for (char *at = strchr(name, '\0'); at-- != name;) {
        depth += (*at == '>') - (*at == '<');
        if (depth > 0) continue;
        if (*at == '<') *at = '\0';
        return;
    }
}

// Tries "ns::fill<int>", "ns::fill" and "fill", cutting up the demangled name as it goes.
static bool finds_in_function(const struct term *term, char *demangled) {
    const char *parameters = gpgpu_name_parameters(demangled);
    if (parameters) demangled[parameters - demangled] = '\0';
    char *name = after_prefix(demangled, "void ");
    if (!name) name = demangled;
    if (finds(term, name)) return true;
    cut_template_arguments(name);
    const char *colon = strrchr(name, ':');
    return finds(term, name) || (colon && finds(term, colon + 1));
}

static bool satisfies(const struct term *term, const char *name) {
    if (term->kind == TERM_NAME) return gpgpu_name_fit(name, term->text) != GPGPU_NO_FIT;
    char *demangled = gpgpu_demangle(name);
    if (!demangled) return false;
    // As in ncu, regex:float is not about a kernel's parameters, unless it plainly asks for more.
    bool sees_all =
        term->kind != TERM_FUNCTION_REGEX || strstr(term->text, "_Z") || strstr(term->text, "\\(");
    bool found =
        (sees_all && (finds(term, name) || finds(term, demangled))) || finds_in_function(term, demangled);
    free(demangled);
    return found;
}

// Options

const char *gpgpu_parse_kernel_name(const char *text, void *field) {
    struct pattern pattern = {0};
    bool valid = compile(&pattern, text);
    free_pattern(&pattern);
    if (!valid) return "a kernel's name, kns=PART, or regex:EXPR with a POSIX extended expression";
    memcpy(field, text, strlen(text) + 1);
    return NULL;
}

const char *gpgpu_parse_launch_skip(const char *text, void *field) {
    return gpgpu_parse_whole_number(text, 0, UINT64_MAX, field) ? NULL : "a number from 0 up";
}

const char *gpgpu_parse_launch_count(const char *text, void *field) {
    return gpgpu_parse_whole_number(text, 1, UINT64_MAX, field) ? NULL : "a number from 1 up";
}

// Filters

struct gpgpu_launch_filter *gpgpu_launch_filter_create(const struct gpgpu_launch_choice *choice) {
    struct gpgpu_launch_filter *filter = calloc(1, sizeof *filter);
    if (!filter) return NULL;
    filter->choice = *choice;
    filter->end = &filter->first;
    if (!*choice->kernel_name || compile(&filter->pattern, choice->kernel_name)) return filter;
    gpgpu_launch_filter_destroy(filter);
    return NULL;
}

void gpgpu_launch_filter_destroy(struct gpgpu_launch_filter *filter) {
    if (!filter) return;
    tdestroy(filter->by_name, free);
    free_pattern(&filter->pattern);
    free(filter);
}

static bool matches(const struct pattern *pattern, const char *name) {
    for (unsigned index = 0; index < pattern->count; index++)
        if (!satisfies(&pattern->terms[index], name)) return false;
    return true;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct kernel *)a)->name, ((const struct kernel *)b)->name);
}

// NULL when the host has no memory.
static struct kernel *record_of(struct gpgpu_launch_filter *filter, const char *name) {
    struct kernel **found = tfind(&(struct kernel){.name = name}, &filter->by_name, compare_names);
    if (found) return *found;
    size_t size = strlen(name) + 1;
    struct kernel *kernel = malloc(sizeof *kernel + size);
    if (!kernel) return NULL;
    *kernel =
        (struct kernel){.name = memcpy(kernel + 1, name, size), .matches = matches(&filter->pattern, name)};
    if (!tsearch(kernel, &filter->by_name, compare_names)) {
        free(kernel);
        return NULL;
    }
    *filter->end = kernel;
    filter->end = &kernel->next;
    return kernel;
}

bool gpgpu_launch_filter_passes(struct gpgpu_launch_filter *filter, const char *name) {
    struct kernel *kernel = record_of(filter, name);
    if (kernel) kernel->launches++;
    if (!(kernel ? kernel->matches : matches(&filter->pattern, name))) return false;
    uint64_t number = filter->matched++, skip = filter->choice.skip, count = filter->choice.count;
    return number >= skip && (!count || number - skip < count);
}

static const char *launches(uint64_t count) {
    return count == 1 ? "launch" : "launches";
}

void gpgpu_launch_filter_explain(const struct gpgpu_launch_filter *filter, FILE *out) {
    if (!filter->first) {
        fputs("no kernel was launched", out);
        return;
    }
    if (filter->matched > filter->choice.skip) {
        fputs("no chosen launch started, because earlier work failed or the program did not wait for it",
              out);
        return;
    }
    if (filter->matched)
        fprintf(out, "--launch-skip is %" PRIu64 ", but only %" PRIu64 " %s matched", filter->choice.skip,
                filter->matched, launches(filter->matched));
    else
        fprintf(out, "no launch matched '%s'", filter->choice.kernel_name);
    fputs("; these kernels were launched:", out);
    size_t count = 0;
    for (const struct kernel *kernel = filter->first; kernel; kernel = kernel->next) {
        if (++count > MOST_LISTED) continue;
        char *name = gpgpu_demangle(kernel->name);
        fprintf(out, "\n  %s: %" PRIu64 " %s", name ? name : kernel->name, kernel->launches,
                launches(kernel->launches));
        free(name);
    }
    if (count > MOST_LISTED) fprintf(out, "\n  and %zu more", count - MOST_LISTED);
}
