#include "runtime/check/suppressions.h"

#include "runtime/characters.h"
#include "runtime/check/names.h"
#include "runtime/plain_text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LINE = 1 << 16, MOST_MISTAKES = 10 };

_Static_assert(EMU_FINDING_KIND_COUNT <= 64, "a rule has one bit for each kind");

static const char BLANKS[] = " \t";

struct reader {
    FILE *file;
    const char *path;
    uint32_t number;
    unsigned mistakes;
    struct check_rule **end;
    char *line; // of LONGEST_LINE bytes
};

// Shows the line too, if it is given.
static void refuse(struct reader *reader, const char *line, const char *reason) {
    reader->mistakes++;
    fputs("heddle: error: ", stderr);
    gpgpu_print_string(stderr, reader->path);
    fprintf(stderr, ":%u: %s\n", reader->number, reason);
    if (!line) return;
    fprintf(stderr, "%6u | ", reader->number);
    gpgpu_print_string(stderr, line);
    fputc('\n', stderr);
}

static void list_kinds(void) {
    fputs("  a rule starts with one of: *", stderr);
    for (unsigned check = 1; check_tool_name(check); check <<= 1)
        fprintf(stderr, " %s", check_tool_name(check));
    for (unsigned kind = 0; kind < EMU_FINDING_KIND_COUNT; kind++)
        fprintf(stderr, " %s", check_kind_name(kind));
    fputc('\n', stderr);
}

static bool is_word(const char *text, size_t length, const char *word) {
    return word && strlen(word) == length && memcmp(text, word, length) == 0;
}

static uint64_t kinds_named(const char *text, size_t length) {
    uint64_t kinds = 0;
    for (unsigned kind = 0; kind < EMU_FINDING_KIND_COUNT; kind++)
        if (is_word(text, length, "*") || is_word(text, length, check_kind_name(kind)) ||
            is_word(text, length, check_tool_name(check_kind_tool(kind))))
            kinds |= UINT64_C(1) << kind;
    return kinds;
}

// Where the pattern starts, or NULL.
static const char *read_subject(const char *text, enum check_subject *subject) {
    static const char *const names[] = {
        [CHECK_KERNEL] = "kernel:", [CHECK_FUNCTION] = "function:", [CHECK_FILE] = "file:"};
    for (*subject = 0; *subject < PTX_COUNT(names); ++*subject) {
        size_t length = strlen(names[*subject]);
        if (strncmp(text, names[*subject], length) == 0) return text + length + strspn(text + length, BLANKS);
    }
    return NULL;
}

static bool has_another_subject(const char *pattern) {
    enum check_subject subject;
    while ((pattern = strpbrk(pattern, BLANKS))) {
        const char *rest = read_subject(++pattern, &subject);
        if (rest && *rest != ':') return true; // "kernel::" is a namespace
    }
    return false;
}

static void add_rule(struct reader *reader, const char *text, const struct check_rule *fields) {
    size_t size = strlen(text) + 1;
    struct check_rule *rule = malloc(sizeof *rule + size);
    if (!rule) {
        refuse(reader, NULL, "out of memory");
        return;
    }
    *rule = *fields;
    memcpy(rule->text, text, size);
    rule->pattern = rule->text + (fields->pattern - text);
    *reader->end = rule;
    reader->end = &rule->next;
}

static void read_rule(struct reader *reader, const char *text) {
    size_t length = strcspn(text, BLANKS);
    const char *rest = text + length + strspn(text + length, BLANKS);
    if (is_word(text, length, "version")) {
        if (strcmp(rest, "1") != 0) refuse(reader, text, "this release reads version 1 of the format only");
        return;
    }
    struct check_rule rule = {.kinds = kinds_named(text, length), .line = reader->number};
    rule.pattern = read_subject(rest, &rule.subject);
    if (!rule.kinds) {
        refuse(reader, text, "no kind of finding or tool has this name");
        if (reader->mistakes == 1) list_kinds();
    } else if (!rule.pattern) {
        refuse(reader, text,
               "expected kernel:NAME, function:NAME, file:PATH or file:PATH:LINE after the kind");
    } else if (!*rule.pattern) {
        refuse(reader, text, "the pattern is missing; * matches anything");
    } else if (has_another_subject(rule.pattern)) {
        refuse(reader, text, "a rule has one pattern; give the other a line of its own");
    } else {
        add_rule(reader, text, &rule);
    }
}

// Without its comment and outer blanks. A # within a word, as in a lambda's name, starts no comment.
static char *trim(char *line) {
    line += gpgpu_byte_order_mark(line, strlen(line));
    line += strspn(line, BLANKS);
    char *end = line;
    while (*end && !(*end == '#' && (end == line || strchr(BLANKS, end[-1]))))
        end++;
    while (end != line && strchr(BLANKS, end[-1]))
        end--;
    *end = '\0';
    return line;
}

// Passes the NULs that pad a file's end. Gives EOF for those, and NUL if anything follows them.
static int next_symbol(FILE *file) {
    int symbol = getc(file);
    if (symbol) return symbol;
    for (int count = 0; !symbol && count < LONGEST_LINE; count++)
        symbol = getc(file);
    return symbol == EOF ? EOF : '\0';
}

// A line ends in LF, CRLF or CR. False at the end, and for what is not text at all.
static bool read_line(struct reader *reader) {
    reader->number++;
    size_t length = 0;
    int symbol;
    while ((symbol = next_symbol(reader->file)) != EOF && symbol != '\n' && symbol != '\r') {
        if (!symbol || length == LONGEST_LINE - 1) {
            refuse(reader, NULL,
                   symbol ? "the line is too long" : "this is not text; save the file as UTF-8");
            return false;
        }
        reader->line[length++] = (char)symbol;
    }
    reader->line[length] = '\0';
    if (symbol == '\r') {
        int next = getc(reader->file);
        if (next != '\n' && next != EOF) ungetc(next, reader->file);
    }
    return symbol != EOF || length;
}

static void cannot_read(const char *path) {
    const char *reason = strerror(errno);
    fputs("heddle: error: cannot read the suppressions in ", stderr);
    gpgpu_print_string(stderr, path);
    fprintf(stderr, ": %s\n", reason);
}

static bool read_rules(struct check_suppressions *suppressions) {
    struct reader reader = {.path = suppressions->path, .end = &suppressions->rules};
    reader.line = malloc(LONGEST_LINE);
    reader.file = reader.line ? fopen(reader.path, "re") : NULL;
    if (!reader.file) {
        cannot_read(reader.path);
        free(reader.line);
        return false;
    }
    while (reader.mistakes < MOST_MISTAKES && !feof(reader.file) && !ferror(reader.file) &&
           read_line(&reader)) {
        const char *text = trim(reader.line);
        if (*text) read_rule(&reader, text);
    }
    bool is_read = !ferror(reader.file);
    if (!is_read) cannot_read(reader.path);
    fclose(reader.file);
    free(reader.line);
    return is_read && !reader.mistakes;
}

struct check_suppressions *check_suppressions_read(const char *path) {
    size_t size = strlen(path) + 1;
    struct check_suppressions *suppressions = calloc(1, sizeof *suppressions + size);
    if (!suppressions) {
        cannot_read(path);
        return NULL;
    }
    memcpy(suppressions->path, path, size);
    if (read_rules(suppressions)) return suppressions;
    check_suppressions_destroy(suppressions);
    return NULL;
}

void check_suppressions_destroy(struct check_suppressions *suppressions) {
    if (!suppressions) return;
    for (struct check_rule *rule; (rule = suppressions->rules); free(rule))
        suppressions->rules = rule->next;
    free(suppressions);
}

// Only * and ? are special, since C++ names have brackets of their own.
static bool glob_matches(const char *pattern, const char *text) {
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == '?' || *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

// The whole text, or what follows any separator in it.
static bool ending_matches(const char *pattern, const char *text, const char *separator) {
    while (!glob_matches(pattern, text)) {
        text = strstr(text, separator);
        if (!text) return false;
        text += strlen(separator);
    }
    return true;
}

static bool bare_name_matches(const char *pattern, const char *name, bool keeps_arguments) {
    char *bare = check_bare_name(name, keeps_arguments);
    bool matches =
        bare && (keeps_arguments ? glob_matches(pattern, bare) : ending_matches(pattern, bare, "::"));
    free(bare);
    return matches;
}

static bool name_matches(const char *pattern, const char *name, const char *symbol) {
    if (symbol && glob_matches(pattern, symbol)) return true;
    return name && (glob_matches(pattern, name) || bare_name_matches(pattern, name, true) ||
                    bare_name_matches(pattern, name, false));
}

static bool file_matches(const char *pattern, const struct check_frame *frame) {
    if (!frame->file) return frame->object && ending_matches(pattern, frame->object, "/");
    if (ending_matches(pattern, frame->file, "/")) return true;
    char *place;
    if (!strchr(pattern, ':') || asprintf(&place, "%s:%u", frame->file, frame->line) < 0) return false;
    bool matches = ending_matches(pattern, place, "/");
    free(place);
    return matches;
}

static bool backtrace_matches(const struct check_rule *rule, const struct check_backtrace *backtrace) {
    PTX_EACH (frame, backtrace->frames) {
        if (rule->subject == CHECK_FILE && file_matches(rule->pattern, frame)) return true;
        if (rule->subject == CHECK_FUNCTION && name_matches(rule->pattern, frame->function, frame->symbol))
            return true;
    }
    return false;
}

static bool rule_matches(const struct check_rule *rule, const struct check_report *report) {
    if (!(rule->kinds >> report->kind & 1)) return false;
    for (unsigned index = 0; index < report->side_count; index++) {
        const struct check_side *side = &report->sides[index];
        if (rule->subject == CHECK_KERNEL ? name_matches(rule->pattern, side->kernel, side->kernel_symbol)
                                          : backtrace_matches(rule, &side->backtrace))
            return true;
    }
    return report->kind == EMU_FOUND_LEAK && backtrace_matches(rule, &report->made);
}

bool check_suppressions_match(struct check_suppressions *suppressions, const struct check_report *report) {
    bool matches = false;
    for (struct check_rule *rule = suppressions->rules; rule; rule = rule->next)
        if (rule_matches(rule, report)) matches = rule->is_used = true;
    return matches;
}
