#include "tests/conformance/runner/cases.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_REPEATS = 1 << 24, STATUS_BAD_INPUT = 2 };

struct reader {
    const char *path;
    unsigned line;
    char *unread, *rest; // of the file, and of this line
    struct test_case test;
    // Where a line of values goes.
    struct case_values *values;
    const struct value_type *type;
    bool are_inputs;
};

#define REJECT(reader, ...) case_reject((reader)->path, (reader)->line, __VA_ARGS__)

void case_reject(const char *path, unsigned line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%u: error: ", path, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(STATUS_BAD_INPUT);
}

static void *allocated(void *memory) {
    if (memory) return memory;
    fputs("error: out of memory\n", stderr);
    exit(STATUS_BAD_INPUT);
}

void *case_allocate(size_t count, size_t size) {
    return allocated(calloc(count ? count : 1, size));
}

size_t case_row_count(const struct test_case *test) {
    return test->row_length ? test->rows.count / test->row_length : 0;
}

const struct value *case_row(const struct test_case *test, size_t row) {
    return &test->rows.items[row * test->row_length];
}

static char *read_file(const struct reader *reader, const char *path) {
    FILE *in = fopen(path, "r");
    char *text = NULL;
    size_t capacity = 0;
    if (!in) REJECT(reader, "cannot open %s: %s", path, strerror(errno));
    if (getdelim(&text, &capacity, '\0', in) < 0) REJECT(reader, "cannot read anything from %s", path);
    fclose(in);
    return text;
}

static bool next_line(struct reader *reader) {
    reader->rest = strsep(&reader->unread, "\n");
    reader->line++;
    return reader->rest;
}

static char *rest_of_line(struct reader *reader) {
    char *text = reader->rest + strspn(reader->rest, " \t");
    reader->rest = strchr(text, '\0');
    return text;
}

// NULL at the end of the line, and at a comment.
static char *next_word(struct reader *reader) {
    char *word = reader->rest + strspn(reader->rest, " \t"), *end = word + strcspn(word, " \t");
    if (!*word || *word == '#') return NULL;
    reader->rest = end + (*end != '\0');
    *end = '\0';
    return word;
}

static char *need_word(struct reader *reader, const char *what) {
    char *word = next_word(reader);
    if (!word) REJECT(reader, "expected %s", what);
    return word;
}

static unsigned number_in(const struct reader *reader, const char *word) {
    char *end;
    unsigned long number = strtoul(word, &end, 10);
    if (!isdigit(*word) || *end || number > UINT_MAX) REJECT(reader, "'%s' is not a count", word);
    return (unsigned)number;
}

static const struct value_type *type_in(const struct reader *reader, const char *word) {
    const struct value_type *type = value_type_named(word);
    if (!type) REJECT(reader, "'%s' is not a type", word);
    return type;
}

static struct abi_dim3 read_shape(struct reader *reader) {
    unsigned sizes[3] = {number_in(reader, need_word(reader, "a size")), 1, 1};
    const char *word;
    for (unsigned i = 1; i < 3 && (word = next_word(reader)); i++)
        sizes[i] = number_in(reader, word);
    if (!sizes[0] || !sizes[1] || !sizes[2]) REJECT(reader, "a size cannot be 0");
    return (struct abi_dim3){sizes[0], sizes[1], sizes[2]};
}

// Every line of a case's PTX starts with a space, which tells it from the runner's own.
static void append_line(char **text, const char *line) {
    size_t length = *text ? strlen(*text) : 0;
    *text = allocated(realloc(*text, length + strlen(line) + sizeof " \n"));
    sprintf(*text + length, " %s\n", line);
}

// The rest of the line; or, if that is empty, the lines up to `end`.
static void read_ptx(struct reader *reader, char **text) {
    const char *line = rest_of_line(reader);
    if (*line) {
        append_line(text, line);
        return;
    }
    unsigned first = reader->line;
    while (next_line(reader)) {
        line = rest_of_line(reader);
        if (!strcmp(line, "end")) return;
        append_line(text, line);
    }
    case_reject(reader->path, first, "this PTX has no 'end'");
}

static void read_module_file(struct reader *reader) {
    char path[PATH_MAX];
    const char *slash = strrchr(reader->path, '/');
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - reader->path) : 0, reader->path,
             need_word(reader, "a file name"));
    free(reader->test.module);
    reader->test.module = read_file(reader, path);
    reader->test.version = NULL;
}

static void push(struct case_values *values, struct value value) {
    if (values->count == values->capacity) {
        values->capacity = values->capacity ? 2 * values->capacity : 256;
        values->items = allocated(realloc(values->items, values->capacity * sizeof value));
    }
    values->items[values->count++] = value;
}

static struct value value_in(const struct reader *reader, const struct value_type *type, char *word,
                             bool is_input) {
    struct value value;
    if (!value_parse(type, word, &value))
        REJECT(reader, "'%s' does not start a value of type %s", word, type->name);
    if (is_input && !value_is_input(&value)) REJECT(reader, "an input must be one value");
    return value;
}

// VALUE, VALUE*COUNT or VALUE*COUNT+STEP
static void read_values(struct reader *reader, char *word) {
    if (!reader->values) REJECT(reader, "these values belong to nothing");
    for (; word; word = next_word(reader)) {
        char *repeat = strchr(word, '*');
        size_t count = 1;
        double step = 0;
        if (repeat) {
            *repeat++ = '\0';
            count = strtoul(repeat, &repeat, 10);
            if (*repeat == '+' || *repeat == '-') step = strtod(repeat, &repeat);
            if (*repeat || !count || count > MOST_REPEATS)
                REJECT(reader, "expected VALUE*COUNT or VALUE*COUNT+STEP");
        }
        struct value start = value_in(reader, reader->type, word, reader->are_inputs || step != 0);
        for (size_t i = 0; i < count; i++)
            push(reader->values, value_stepped(reader->type, &start, step, i));
    }
}

static struct case_column *column_named(struct reader *reader, const char *name) {
    struct test_case *test = &reader->test;
    for (unsigned i = 0; i < test->column_count; i++)
        if (!strcmp(test->columns[i].name, name)) return &test->columns[i];
    if (test->column_count == CASE_MOST_COLUMNS) REJECT(reader, "too many columns");
    test->columns[test->column_count] = (struct case_column){.name = name, .input = -1, .output = -1};
    return &test->columns[test->column_count++];
}

static void read_columns(struct reader *reader) {
    bool is_output = false;
    if (reader->test.column_count) REJECT(reader, "the case already has columns");
    for (char *word; (word = next_word(reader));) {
        if (!strcmp(word, "->")) {
            is_output = true;
            continue;
        }
        const char *name = strsep(&word, ":");
        if (!word) REJECT(reader, "expected NAME:TYPE");
        struct case_column *column = column_named(reader, name + (*name == '%'));
        const struct value_type *type = type_in(reader, word);
        int *place = is_output ? &column->output : &column->input;
        if (*place >= 0 || (column->type && column->type != type))
            REJECT(reader, "'%s' is already a column", name);
        column->type = type;
        column->register_only |= *name == '%';
        *place = (int)reader->test.row_length++;
    }
    if (!is_output) REJECT(reader, "expected '->' and the outputs");
}

static void read_row(struct reader *reader, char *word) {
    struct test_case *test = &reader->test;
    bool is_output = false;
    for (int place = 0; place < (int)test->row_length; place++, word = next_word(reader)) {
        const struct case_column *column = test->columns;
        while (column->input != place && column->output != place)
            column++;
        if (!is_output && column->output == place) {
            if (!word || strcmp(word, "->") != 0) REJECT(reader, "expected '->'");
            is_output = true;
            word = next_word(reader);
        }
        if (!word) REJECT(reader, "expected a value for '%s'", column->name);
        push(&test->rows, value_in(reader, column->type, word, !is_output));
    }
    if (word) REJECT(reader, "the row has more values than there are columns");
}

static void read_argument(struct reader *reader, enum case_argument_kind kind) {
    if (reader->test.argument_count == CASE_MOST_ARGUMENTS) REJECT(reader, "too many arguments");
    struct case_argument *argument = &reader->test.arguments[reader->test.argument_count++];
    argument->kind = kind;
    argument->name = need_word(reader, "a name");
    reader->type = argument->type = type_in(reader, need_word(reader, "a type"));
    reader->values = &argument->initial;
    reader->are_inputs = true;
    char *word = next_word(reader);
    for (; kind >= CASE_TEXTURE && word && strchr(word, '='); word = next_word(reader)) {
        if (argument->option_count == CASE_MOST_OPTIONS) REJECT(reader, "too many options");
        argument->options[argument->option_count++] = word;
    }
    read_values(reader, word);
}

static void read_expectation(struct reader *reader) {
    const char *name = need_word(reader, "a name");
    for (unsigned i = 0; i < reader->test.argument_count; i++) {
        struct case_argument *argument = &reader->test.arguments[i];
        if (strcmp(argument->name, name) != 0 || argument->kind == CASE_SCALAR) continue;
        reader->values = &argument->expected;
        reader->type = argument->type;
        reader->are_inputs = false;
        read_values(reader, next_word(reader));
        return;
    }
    REJECT(reader, "no buffer, variable or surface is named '%s'", name);
}

static bool read_instruction_line(struct reader *reader, const char *word) {
    struct test_case *test = &reader->test;
    if (!strcmp(word, "columns"))
        read_columns(reader);
    else if (!strcmp(word, "setup"))
        read_ptx(reader, &test->code);
    else if (!strcmp(word, "before"))
        read_ptx(reader, &test->before);
    else if (!strcmp(word, "after"))
        read_ptx(reader, &test->after);
    else if (!strcmp(word, "collective"))
        test->collective = true;
    else
        return false;
    return true;
}

static bool read_kernel_line(struct reader *reader, const char *word) {
    struct test_case *test = &reader->test;
    if (!strcmp(word, "code"))
        read_ptx(reader, &test->code);
    else if (!strcmp(word, "file"))
        read_module_file(reader);
    else if (!strcmp(word, "entry"))
        test->entry = need_word(reader, "a kernel's name");
    else if (!strcmp(word, "directives"))
        test->directives = rest_of_line(reader);
    else if (!strcmp(word, "grid"))
        test->grid = read_shape(reader);
    else if (!strcmp(word, "block"))
        test->block = read_shape(reader);
    else if (!strcmp(word, "cluster"))
        test->cluster = read_shape(reader);
    else if (!strcmp(word, "shared"))
        test->dynamic_shared = number_in(reader, need_word(reader, "a size"));
    else if (!strcmp(word, "cooperative"))
        test->cooperative = true;
    else if (!strcmp(word, "buffer"))
        read_argument(reader, CASE_BUFFER);
    else if (!strcmp(word, "variable"))
        read_argument(reader, CASE_VARIABLE);
    else if (!strcmp(word, "scalar"))
        read_argument(reader, CASE_SCALAR);
    else if (!strcmp(word, "texture"))
        read_argument(reader, CASE_TEXTURE);
    else if (!strcmp(word, "surface"))
        read_argument(reader, CASE_SURFACE);
    else if (!strcmp(word, "expect"))
        read_expectation(reader);
    else if (!strcmp(word, "error"))
        test->error = need_word(reader, "an error's name");
    else
        return false;
    return true;
}

static void read_line(struct reader *reader, char *word) {
    struct test_case *test = &reader->test;
    bool is_value = !isalpha(*word) || !strncmp(word, "nan", 3) || !strncmp(word, "inf", 3);
    if (!test->title) REJECT(reader, "expected 'instruction' or 'kernel'");
    if (is_value)
        (test->is_instruction ? read_row : read_values)(reader, word);
    else if (!strcmp(word, "target"))
        test->target = need_word(reader, "a target, such as sm_80");
    else if (!strcmp(word, "version"))
        test->version = need_word(reader, "a PTX version");
    else if (!strcmp(word, "module"))
        read_ptx(reader, &test->module);
    else if (!(test->is_instruction ? read_instruction_line : read_kernel_line)(reader, word))
        REJECT(reader, "'%s' means nothing in this kind of case", word);
    if (!is_value && (word = next_word(reader))) REJECT(reader, "unexpected '%s'", word);
}

static const char *problem_with(const struct test_case *test) {
    if (strncmp(test->target, "sm_", 3) != 0) return "its target is not of the form sm_80";
    if (test->is_instruction) {
        if (!case_row_count(test)) return "it has no rows";
        return test->collective && case_row_count(test) % 32 ? "a collective needs 32 rows for each warp"
                                                             : NULL;
    }
    bool checks = test->error;
    for (const struct case_argument *at = test->arguments; at < test->arguments + test->argument_count;
         at++) {
        if (!at->initial.count) return "an argument has no values";
        if (at->expected.count && at->expected.count != at->initial.count)
            return "it expects more or fewer values than a buffer holds";
        if (at->expected.count) checks = true;
    }
    if (!test->code == !test->entry) return "it needs either 'code' or 'entry'";
    return checks ? NULL : "it expects nothing";
}

static void finish(struct test_case *test, void (*visit)(const struct test_case *, void *), void *data) {
    if (!test->title) return;
    const char *problem = problem_with(test);
    if (problem) case_reject(test->path, test->line, "the case cannot run: %s", problem);
    visit(test, data);
    void *owned[] = {test->module, test->code, test->before, test->after, test->rows.items};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    for (unsigned i = 0; i < test->argument_count; i++) {
        free(test->arguments[i].initial.items);
        free(test->arguments[i].expected.items);
    }
}

void cases_read(const char *path, void (*visit)(const struct test_case *test, void *data), void *data) {
    struct reader reader = {.path = path};
    char *text = reader.unread = read_file(&reader, path);
    while (next_line(&reader)) {
        char *word = next_word(&reader);
        if (!word) continue;
        bool is_instruction = !strcmp(word, "instruction");
        if (!is_instruction && strcmp(word, "kernel") != 0) {
            read_line(&reader, word);
            continue;
        }
        finish(&reader.test, visit, data);
        reader.values = NULL;
        reader.test = (struct test_case){.path = path,
                                         .title = rest_of_line(&reader),
                                         .line = reader.line,
                                         .is_instruction = is_instruction,
                                         .target = "sm_50",
                                         .version = "8.8",
                                         .grid = {1, 1, 1},
                                         .block = {32, 1, 1}};
    }
    finish(&reader.test, visit, data);
    free(text);
}
