#include "runtime/debug/commands/editor.h"

#include "runtime/characters.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

enum { HISTORY_LINES = 1000, DEFAULT_COLUMNS = 80, MOST_LISTED = 200 };

// clang-format off
#define LIBEDIT_FUNCTIONS(X) \
    X(el_init) X(el_end) X(el_gets) X(el_set) X(el_source) X(el_line) X(el_insertstr) X(el_resize) \
    X(history_init) X(history_end) X(history)
// clang-format on

struct debug_editor {
#define DECLARE(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    LIBEDIT_FUNCTIONS(DECLARE)
#undef DECLARE
    FILE *in, *out;
    locale_t locale; // the user's, whatever the program's is
    EditLine *line;
    History *lines;
    char history_file[PATH_MAX]; // empty for none
    struct debug_completer completer;
    const char *prompt;
    bool was_dropped;
};

// libedit hands its callbacks nothing of ours, except through a function that is itself found only from here.
static _Thread_local struct debug_editor *reading;

// Completion

struct offers {
    const char *word;
    char **items;
    size_t count;
};

static void take_offer(void *sink, const char *text) {
    struct offers *offers = sink;
    if (strncmp(text, offers->word, strlen(offers->word)) != 0) return;
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ') return;
    char **items = reallocarray(offers->items, offers->count + 1, sizeof *items);
    if (!items) return;
    offers->items = items;
    items[offers->count] = strdup(text);
    if (items[offers->count]) offers->count++;
}

static int compare_offers(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void sort_and_merge(struct offers *offers) {
    qsort(offers->items, offers->count, sizeof *offers->items, compare_offers);
    size_t kept = 1;
    for (size_t index = 1; index < offers->count; index++) {
        if (strcmp(offers->items[index], offers->items[kept - 1]) == 0)
            free(offers->items[index]);
        else
            offers->items[kept++] = offers->items[index];
    }
    offers->count = kept;
}

static void list_offers(FILE *out, const struct offers *offers) {
    struct winsize window = {0};
    ioctl(fileno(out), TIOCGWINSZ, &window);
    size_t count = offers->count < MOST_LISTED ? offers->count : MOST_LISTED, width = 1;
    for (size_t index = 0; index < count; index++)
        if (strlen(offers->items[index]) + 2 > width) width = strlen(offers->items[index]) + 2;
    size_t columns = (window.ws_col ? window.ws_col : DEFAULT_COLUMNS) / width;
    for (size_t index = 0; index < count; index++) {
        if (columns && index % columns)
            fprintf(out, "%*s", (int)(width - strlen(offers->items[index - 1])), "");
        else
            fputc('\n', out);
        gpgpu_print_string(out, offers->items[index]);
    }
    if (count < offers->count) fprintf(out, "\n... and %zu more", offers->count - count);
    fputc('\n', out);
}

// Adds what all the offers agree on, or else lists them.
static unsigned char apply_offers(const struct debug_editor *editor, struct offers *offers) {
    sort_and_merge(offers);
    char *first = offers->items[0];
    const char *last = offers->items[offers->count - 1];
    size_t typed = strlen(offers->word), agreed = typed;
    while (first[agreed] && first[agreed] == last[agreed])
        agreed++;
    if (offers->count > 1 && agreed == typed) {
        list_offers(editor->out, offers);
        return CC_REDISPLAY;
    }
    first[agreed] = '\0';
    editor->el_insertstr(editor->line, first + typed);
    if (offers->count == 1) editor->el_insertstr(editor->line, " ");
    return CC_REFRESH;
}

static unsigned char complete(EditLine *line, int key) {
    (void)key;
    const struct debug_editor *editor = reading;
    const LineInfo *info = editor->el_line(line);
    size_t word = (size_t)(info->cursor - info->buffer);
    char *text = editor->completer.complete ? strndup(info->buffer, word) : NULL;
    if (!text) return CC_ERROR;
    while (word && !strchr(" \t([*&+,=!|", text[word - 1]))
        word--;
    struct offers offers = {.word = text + word};
    editor->completer.complete(editor->completer.data, text, word, take_offer, &offers);
    unsigned char outcome = offers.count ? apply_offers(editor, &offers) : CC_ERROR;
    for (size_t index = 0; index < offers.count; index++)
        free(offers.items[index]);
    free(offers.items);
    free(text);
    return outcome;
}

// History

static void find_history_file(char path[PATH_MAX]) {
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    int length = PATH_MAX;
    if (state && *state == '/')
        length = snprintf(path, PATH_MAX, "%s/heddle/history", state);
    else if (home && *home == '/')
        length = snprintf(path, PATH_MAX, "%s/.local/state/heddle/history", home);
    if (length >= PATH_MAX) *path = '\0';
}

static void make_folders_for(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

// Saved at once, since the program may end the process at any time.
static void remember(struct debug_editor *editor, char *line) {
    HistEvent event;
    line[strcspn(line, "\n")] = '\0';
    bool is_answer = strchr(editor->prompt, '?');
    if (is_answer || !line[strspn(line, " \t")]) return;
    editor->history(editor->lines, &event, H_ENTER, line);
    if (!*editor->history_file) return;
    make_folders_for(editor->history_file);
    editor->history(editor->lines, &event, H_SAVE, editor->history_file);
}

// Reading

static const char *give_prompt(EditLine *line) {
    (void)line;
    return reading->prompt;
}

static unsigned char drop_line(EditLine *line, int key) {
    (void)line;
    (void)key;
    reading->was_dropped = true;
    return CC_EOF;
}

// Before the prompt shows, so that no key meets the old settings. Ctrl-C becomes a key like any other, in
// place of a signal that any thread might take.
static void prepare_terminal(const struct debug_editor *editor) {
    editor->el_resize(editor->line);
    editor->el_set(editor->line, EL_PREP_TERM, 1);
    struct termios settings;
    if (tcgetattr(fileno(editor->in), &settings) != 0) return;
    settings.c_cc[VINTR] = _POSIX_VDISABLE;
    tcsetattr(fileno(editor->in), TCSADRAIN, &settings);
}

char *debug_editor_read(struct debug_editor *editor, const char *prompt) {
    locale_t program_locale = uselocale(editor->locale);
    reading = editor;
    editor->prompt = prompt;
    editor->was_dropped = false;
    const char *typed;
    int count;
    do {
        prepare_terminal(editor);
        typed = editor->el_gets(editor->line, &count);
    } while (!typed && count < 0 && errno == EINTR && fputc('\r', editor->out) != EOF);
    char *line = typed && count > 0 && !editor->was_dropped ? strdup(typed) : NULL;
    if (line) remember(editor, line);
    fflush(editor->out);
    uselocale(program_locale);
    return editor->was_dropped ? strdup((char[]){DEBUG_CONTROL_C, '\0'}) : line;
}

// Opening

static bool find_functions(struct debug_editor *editor) {
    void *library = dlopen("libedit.so.2", RTLD_NOW | RTLD_LOCAL); // as Debian numbers it
    if (!library) library = dlopen("libedit.so.0", RTLD_NOW | RTLD_LOCAL);
    bool found = library;
#define FIND(name) found = found && (*(void **)&editor->name = dlsym(library, #name));
    LIBEDIT_FUNCTIONS(FIND)
#undef FIND
    if (!found) dlerror();
    return found;
}

static FILE *open_stream(int terminal, const char *mode) {
    int descriptor = fcntl(terminal, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return descriptor < 0 ? NULL : fdopen(descriptor, mode);
}

static void configure(struct debug_editor *editor) {
    static const char *const bindings[][2] = {{"^I", "heddle-complete"},
                                              {"^C", "heddle-drop-line"},
                                              {"^R", "em-inc-search-prev"},
                                              {"^W", "ed-delete-prev-word"},
                                              {"\\e[3~", "ed-delete-next-char"}};
    EditLine *line = editor->line;
    editor->el_set(line, EL_EDITOR, "emacs");
    editor->el_set(line, EL_PROMPT, give_prompt);
    editor->el_set(line, EL_HIST, editor->history, editor->lines);
    editor->el_set(line, EL_ADDFN, "heddle-complete", "Complete the word", complete);
    editor->el_set(line, EL_ADDFN, "heddle-drop-line", "Drop the line", drop_line);
    editor->el_source(line, NULL);
    for (size_t index = 0; index < sizeof bindings / sizeof *bindings; index++)
        editor->el_set(line, EL_BIND, bindings[index][0], bindings[index][1], NULL);

    HistEvent event;
    editor->history(editor->lines, &event, H_SETSIZE, HISTORY_LINES);
    editor->history(editor->lines, &event, H_SETUNIQUE, 1);
    find_history_file(editor->history_file);
    if (*editor->history_file) editor->history(editor->lines, &event, H_LOAD, editor->history_file);
}

struct debug_editor *debug_editor_open(int terminal, struct debug_completer completer) {
    struct debug_editor *editor = calloc(1, sizeof *editor);
    if (!editor) return NULL;
    editor->completer = completer;
    editor->in = open_stream(terminal, "r");
    editor->out = open_stream(terminal, "w");
    editor->locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    locale_t program_locale = uselocale(editor->locale);
    if (editor->in && editor->out && find_functions(editor)) editor->lines = editor->history_init();
    if (editor->lines) editor->line = editor->el_init("heddle", editor->in, editor->out, editor->out);
    if (editor->line) configure(editor);
    uselocale(program_locale);
    if (editor->line) return editor;
    debug_editor_close(editor);
    return NULL;
}

void debug_editor_close(struct debug_editor *editor) {
    if (!editor) return;
    if (editor->line) editor->el_end(editor->line);
    if (editor->lines) editor->history_end(editor->lines);
    if (editor->locale) freelocale(editor->locale);
    if (editor->in) fclose(editor->in);
    if (editor->out) fclose(editor->out);
    free(editor);
}
