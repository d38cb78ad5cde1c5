// Commands that set, change and list breakpoints and watchpoints.
#include "frontend/text_stream.h"
#include "runtime/characters.h"
#include "runtime/debug/commands/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Splits "TARGET if CONDITION". The condition is NULL without one.
static size_t target_length(const char *text, const char **condition) {
    *condition = NULL;
    size_t length = 0;
    for (; text[length] && !*condition; length++) {
        const char *rest = text + length;
        if ((length == 0 || isspace((unsigned char)rest[-1])) && debug_take_word(&rest, "if"))
            *condition = rest;
    }
    if (*condition) length--;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return length;
}

static bool check_condition(struct debug_request *request, const char *condition) {
    return !condition || *condition ||
           debug_fail(request->failure, "Argument required (boolean expression).");
}

struct knowledge {
    bool has_code, has_lines;
};

static void note_name(void *data, const char *name, bool is_file) {
    (void)name;
    struct knowledge *known = data;
    known->has_code = true;
    known->has_lines |= is_file;
}

// For a location that was not found, as the failure says. A slip of the finger should not become a breakpoint
// that never hits, but a program that loads its kernels later has only pending ones.
static bool may_be_pending(struct debug_request *request, const char *location) {
    struct debug_console *console = request->console;
    if (console->pending != DEBUG_AUTO) return console->pending == DEBUG_ON;
    struct knowledge known = {0};
    debug_each_name(request->session, note_name, &known);
    if (!known.has_code) return true;
    struct debug_failure reason = *request->failure;
    char question[sizeof reason.text + 64];
    snprintf(question, sizeof question, "%s Make breakpoint pending on future module load? (y or [n]) ",
             reason.text);
    const char *advice = !known.has_lines && strstr(location, ".cu")
                             ? "The device code has no line information: compile with -lineinfo or -G."
                             : "For code that is loaded later, use \"set breakpoint pending on\".";
    return debug_confirm(console, question, false) ||
           debug_fail(request->failure, "%s\n%s", reason.text, advice);
}

static bool has_code(struct debug_request *request, const char *location) {
    struct debug_place place;
    if (!debug_find_location(request->session, location, &place, request->failure)) return false;
    return place.at.instruction || debug_fail(request->failure, "No device code at or after line %u of %s.",
                                              place.line, place.file ? basename(place.file) : "the PTX");
}

static void print_new_breakpoint(FILE *out, const struct debug_breakpoint *breakpoint) {
    const char *title = breakpoint->is_temporary ? "Temporary breakpoint" : "Breakpoint";
    fprintf(out, "%s %u ", breakpoint->trace ? "Dprintf" : title, breakpoint->number);
    if (breakpoint->place_count == 0) {
        fputc('(', out);
        debug_print_text(out, breakpoint->target);
        fputs(") pending.\n", out);
        return;
    }
    const struct debug_place *place = breakpoint->places;
    fputs("at ", out);
    debug_print_text(out, place->function);
    fputs(place->file ? ": file " : ": PTX", out);
    if (place->file) debug_print_text(out, basename(place->file));
    fprintf(out, "%s line %u.", place->file ? "," : "", place->line);
    if (breakpoint->place_count > 1) fprintf(out, " (%zu locations)", breakpoint->place_count);
    fputc('\n', out);
}

// At the location that takes the first `length` characters of the request.
static bool add_breakpoint(struct debug_request *request, size_t length, const char *condition,
                           const char *trace) {
    char location[PATH_MAX];
    if (!debug_resolve_location(request, request->text, length, location)) return false;
    if (!has_code(request, location) && !may_be_pending(request, location)) return false;
    const struct debug_breakpoint *breakpoint =
        debug_breakpoint_add(request->session, DEBUG_BREAK, location, condition,
                             request->variant & DEBUG_TEMPORARY, request->failure);
    if (!breakpoint) return false;
    if (!debug_breakpoint_set_trace(request->session, breakpoint->number, trace, request->failure)) {
        debug_breakpoint_delete(request->session, breakpoint->number);
        return false;
    }
    request->console->last_set = breakpoint->number;
    print_new_breakpoint(request->out, breakpoint);
    return true;
}

bool debug_do_break(struct debug_request *request) {
    const char *condition;
    size_t length = target_length(request->text, &condition);
    return check_condition(request, condition) && add_breakpoint(request, length, condition, NULL);
}

bool debug_do_dprintf(struct debug_request *request) {
    const char *format = strchr(request->text, '"');
    const char *comma = format ? memrchr(request->text, ',', (size_t)(format - request->text)) : NULL;
    if (!comma || debug_skip_space(comma + 1) != format)
        return debug_fail(request->failure,
                          "Format string required: dprintf LOCATION,\"FORMAT\",EXPRESSION...");
    return add_breakpoint(request, (size_t)(comma - request->text), NULL, format);
}

bool debug_do_watch(struct debug_request *request) {
    // Every watchpoint is on a location, so gdb's option for that changes nothing.
    const char *text = request->text;
    if (debug_take_character(&text, '-') &&
        (debug_take_word(&text, "l") || debug_take_word(&text, "location")))
        request->text = text;
    const char *condition;
    size_t length = target_length(request->text, &condition);
    if (length == 0) return debug_fail(request->failure, "Argument required (expression to compute).");
    if (!check_condition(request, condition)) return false;
    char *target = strndup(request->text, length);
    if (!target) return debug_fail_memory(request);
    const struct debug_breakpoint *watchpoint =
        debug_breakpoint_add(request->session, (enum debug_breakpoint_kind)request->variant, target,
                             condition, false, request->failure);
    free(target);
    if (!watchpoint) return false;
    request->console->last_set = watchpoint->number;
    debug_print_watchpoint(request->out, watchpoint);
    return true;
}

// NUMBER or FIRST-LAST.
static bool take_range(const char **text, uint64_t *first, uint64_t *last) {
    if (!debug_take_number(text, first)) return false;
    *last = *first;
    return !debug_take_character(text, '-') || (debug_take_number(text, last) && *last >= *first);
}

static bool exists(struct debug_request *request, uint64_t number) {
    return (number <= UINT_MAX && debug_breakpoint_find(request->session, (unsigned)number)) ||
           debug_fail(request->failure, "No breakpoint number %" PRIu64 ".", number);
}

// A range may have gaps, but a number on its own must be in use.
static bool check_list(struct debug_request *request) {
    for (const char *text = request->text; *text;) {
        uint64_t first, last;
        if (!take_range(&text, &first, &last))
            return debug_fail(request->failure,
                              "Arguments must be breakpoint numbers, or ranges such as 2-4.");
        if (first == last && !exists(request, first)) return false;
    }
    return true;
}

// An empty list has them all.
static bool is_listed(const char *list, unsigned number) {
    if (!*list) return true;
    for (uint64_t first, last; take_range(&list, &first, &last);)
        if (first <= number && number <= last) return true;
    return false;
}

bool debug_do_edit(struct debug_request *request) {
    if (request->variant == DEBUG_DELETE && debug_take_word(&request->text, "display"))
        return debug_do_undisplay(request);
    debug_take_word(&request->text, "breakpoints");
    if (!check_list(request)) return false;
    const struct debug_breakpoint *breakpoint;
    for (size_t index = 0; (breakpoint = debug_breakpoint_at(request->session, index));) {
        bool is_chosen = is_listed(request->text, breakpoint->number);
        if (is_chosen && request->variant == DEBUG_DELETE) {
            debug_breakpoint_delete(request->session, breakpoint->number);
            continue;
        }
        if (is_chosen)
            debug_breakpoint_enable(request->session, breakpoint->number, request->variant == DEBUG_ENABLE);
        index++;
    }
    return true;
}

static bool is_at(const struct debug_breakpoint *breakpoint, const struct debug_place *place) {
    for (size_t index = 0; index < breakpoint->place_count; index++) {
        const struct debug_place *own = &breakpoint->places[index];
        if (own->at.instruction == place->at.instruction) return true;
        if (own->file && place->file && own->line == place->line && strcmp(own->file, place->file) == 0)
            return true;
    }
    return false;
}

bool debug_do_clear(struct debug_request *request) {
    char location[PATH_MAX];
    struct debug_place place;
    if (!debug_resolve_location(request, request->text, SIZE_MAX, location)) return false;
    bool is_known = debug_find_location(request->session, location, &place, request->failure), found = false;
    const struct debug_breakpoint *breakpoint;
    for (size_t index = 0; (breakpoint = debug_breakpoint_at(request->session, index));) {
        if (breakpoint->kind != DEBUG_BREAK ||
            !(strcmp(breakpoint->target, location) == 0 || (is_known && is_at(breakpoint, &place)))) {
            index++;
            continue;
        }
        fprintf(request->out, "Deleted breakpoint %u\n", breakpoint->number);
        debug_breakpoint_delete(request->session, breakpoint->number);
        found = true;
    }
    if (found || !is_known) return found;
    return debug_fail(request->failure, "No breakpoint at %s.", *request->text ? request->text : "this line");
}

// 0 on failure.
static unsigned take_breakpoint(struct debug_request *request) {
    uint64_t number;
    if (!debug_take_number(&request->text, &number)) {
        debug_fail(request->failure, "Argument required (a breakpoint number).");
        return 0;
    }
    return exists(request, number) ? (unsigned)number : 0;
}

bool debug_do_condition(struct debug_request *request) {
    unsigned number = take_breakpoint(request);
    const char *condition = *request->text ? request->text : NULL;
    if (!number || !debug_breakpoint_set_condition(request->session, number, condition, request->failure))
        return false;
    if (!condition) fprintf(request->out, "Breakpoint %u now unconditional.\n", number);
    return true;
}

bool debug_do_ignore(struct debug_request *request) {
    unsigned number = take_breakpoint(request);
    int64_t count = 0;
    if (!number || !debug_need_argument(request, "how many hits to pass") ||
        !debug_take_integer(request, &count))
        return false;
    debug_breakpoint_ignore(request->session, number, count > 0 ? (uint64_t)count : 0);
    if (count <= 0)
        fprintf(request->out, "Will stop next time breakpoint %u is reached.\n", number);
    else if (count == 1)
        fprintf(request->out, "Will ignore next crossing of breakpoint %u.\n", number);
    else
        fprintf(request->out, "Will ignore next %" PRId64 " crossings of breakpoint %u.\n", count, number);
    return true;
}

// Up to "end". The caller frees them; NULL without memory.
static char *read_lines(struct debug_console *console) {
    char *lines = NULL;
    size_t length;
    FILE *out = ptx_text_stream(&lines, &length);
    for (const char *line; (line = debug_console_read(console, ">"));) {
        const char *rest = line = debug_skip_space(line);
        if (debug_take_word(&rest, "end") && !*rest) break;
        if (out && *line) fprintf(out, "%s\n", line);
    }
    if (out) fclose(out);
    return lines;
}

bool debug_do_commands(struct debug_request *request) {
    struct debug_console *console = request->console;
    unsigned number = *request->text ? take_breakpoint(request) : console->last_set;
    bool is_valid =
        number ? debug_need_end(request) && exists(request, number)
               : !*request->failure->text && debug_fail(request->failure, "No breakpoints specified.");
    bool is_typed = !console->queue && debug_input_is_interactive(console->input);
    // In a script the lines follow whatever happens, and must not be run as commands of their own.
    if (!is_valid && is_typed) return false;
    if (is_typed)
        fprintf(request->out,
                "Type commands for breakpoint %u, one per line.\nEnd with a line saying just \"end\".\n",
                number);
    char *lines = read_lines(console);
    bool is_set = is_valid &&
                  ((lines && debug_note_set(&console->scripts, number, lines)) || debug_fail_memory(request));
    free(lines);
    return is_set;
}

static void print_what(FILE *out, const struct debug_place *place) {
    fputs("in ", out);
    debug_print_text(out, place->function);
    fputs(" at ", out);
    debug_print_line_name(out, place);
}

static void print_details(const struct debug_request *request, const struct debug_breakpoint *breakpoint) {
    FILE *out = request->out;
    if (breakpoint->condition) {
        fputs("\tstop only if ", out);
        debug_print_text(out, breakpoint->condition);
        fputc('\n', out);
    }
    if (breakpoint->hits)
        fprintf(out, "\tbreakpoint already hit %" PRIu64 " time%s\n", breakpoint->hits,
                breakpoint->hits > 1 ? "s" : "");
    if (breakpoint->ignore_count) fprintf(out, "\tignore next %" PRIu64 " hits\n", breakpoint->ignore_count);
    if (breakpoint->trace) {
        fputs("        printf ", out);
        debug_print_text(out, breakpoint->trace);
        fputc('\n', out);
    }
    const char *lines = debug_note_find(request->console->scripts, breakpoint->number);
    for (size_t length; lines && *lines; lines += length + 1) {
        length = strcspn(lines, "\n");
        fputs("        ", out);
        gpgpu_print_as_text(out, lines, length);
        fputc('\n', out);
    }
}

static void print_row(const struct debug_request *request, const struct debug_breakpoint *breakpoint) {
    static const char *const types[] = {[DEBUG_BREAK] = "breakpoint",
                                        [DEBUG_WATCH_WRITE] = "watchpoint",
                                        [DEBUG_WATCH_READ] = "read watchpoint",
                                        [DEBUG_WATCH_ACCESS] = "acc watchpoint"};
    FILE *out = request->out;
    size_t places = breakpoint->kind == DEBUG_BREAK ? breakpoint->place_count : 0;
    fprintf(out, "%-7u %-15s %-4s %-3s ", breakpoint->number,
            breakpoint->trace ? "dprintf" : types[breakpoint->kind],
            breakpoint->is_temporary ? "del" : "keep", breakpoint->is_enabled ? "y" : "n");
    if (places == 1) {
        print_what(out, breakpoint->places);
    } else {
        if (breakpoint->kind == DEBUG_BREAK) fputs(places ? "<MULTIPLE> " : "<PENDING> ", out);
        debug_print_text(out, breakpoint->target);
    }
    fputc('\n', out);
    print_details(request, breakpoint);
    for (size_t index = 0; places > 1 && index < places; index++) {
        fprintf(out, "%33s", "");
        print_what(out, &breakpoint->places[index]);
        fputc('\n', out);
    }
}

bool debug_do_info_breakpoints(struct debug_request *request) {
    if (!check_list(request)) return false;
    bool only_watchpoints = request->variant, found = false;
    const struct debug_breakpoint *breakpoint;
    for (size_t index = 0; (breakpoint = debug_breakpoint_at(request->session, index)); index++) {
        if (!is_listed(request->text, breakpoint->number) ||
            (only_watchpoints && breakpoint->kind == DEBUG_BREAK))
            continue;
        if (!found) fputs("Num     Type            Disp Enb What\n", request->out);
        found = true;
        print_row(request, breakpoint);
    }
    if (!found)
        fputs(only_watchpoints ? "No watchpoints.\n" : "No breakpoints or watchpoints.\n", request->out);
    if (!only_watchpoints && debug_breaks_on_launch(request->session))
        fputs("The program stops at every launch.\n", request->out);
    return true;
}

static void save_breakpoint(const struct debug_request *request, const struct debug_breakpoint *breakpoint,
                            FILE *script) {
    unsigned number = breakpoint->number;
    if (breakpoint->kind != DEBUG_BREAK) {
        fprintf(script, "echo Watchpoint %u deleted because the memory that it watched is gone.\\n\n",
                number);
        return;
    }
    if (breakpoint->trace)
        fprintf(script, "carry-over %u dprintf %s,%s\n", number, breakpoint->target, breakpoint->trace);
    else
        fprintf(script, "carry-over %u %s %s\n", number, breakpoint->is_temporary ? "tbreak" : "break",
                breakpoint->target);
    if (breakpoint->condition) fprintf(script, "condition %u %s\n", number, breakpoint->condition);
    if (!breakpoint->is_enabled) fprintf(script, "disable %u\n", number);
    if (breakpoint->ignore_count)
        fprintf(script, "carry-over 0 ignore %u %" PRIu64 "\n", number, breakpoint->ignore_count);
    const char *lines = debug_note_find(request->console->scripts, number);
    if (lines) fprintf(script, "commands %u\n%send\n", number, lines);
}

void debug_save_breakpoints(const struct debug_request *request, FILE *script) {
    fputs("set breakpoint pending on\n", script);
    const struct debug_breakpoint *breakpoint;
    for (size_t index = 0; (breakpoint = debug_breakpoint_at(request->session, index)); index++)
        save_breakpoint(request, breakpoint, script);
    fprintf(script, "carry-over %u\n", request->console->last_set);
}
