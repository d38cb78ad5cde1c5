// `heddle run`, `debug`, `profile`, `check` and `path`. The launcher sets variables, so a bare preload can do
// all that it does, save to gather the verdicts of several processes.
#include "runtime/cli/clients.h"
#include "runtime/cli/command.h"
#include "runtime/cli/preload.h"
#include "runtime/cli/supervisor.h"
#include "runtime/message.h"
#include "runtime/options.h"
#include "runtime/output_file.h"
#include "runtime/profile/guards.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// As env(1) has them, to stay clear of the statuses that programs use.
enum { LAUNCHER_FAILED = 125, CANNOT_EXECUTE = 126, NOT_FOUND = 127 };

// What gdb calls the debugger's options too.
static const struct spelling {
    const char *word, *flag;
} spellings[] = {{"--command", "-x"}, {"--eval-command", "-ex"}, {"--ex", "-ex"}, {"-batch", "--batch"}, {0}};

static bool is_spelt(const char *word, const char *flag) {
    size_t length = strcspn(word, "=");
    return strlen(flag) == length && memcmp(word, flag, length) == 0;
}

static const struct gpgpu_option *find_option(const char *word) {
    for (const struct spelling *spelling = spellings; spelling->word; spelling++)
        if (is_spelt(word, spelling->word)) word = spelling->flag;
    for (const struct gpgpu_option *option = gpgpu_option_table; option->variable; option++)
        if (option->flag && is_spelt(word, option->flag)) return option;
    return NULL;
}

static bool extend_variable(const char *name, char separator, const char *addition) {
    const char *old = getenv(name);
    if (!old || !*old) return setenv(name, addition, 1) == 0;
    char *list;
    if (asprintf(&list, "%s%c%s", old, separator, addition) < 0) return false;
    bool extended = setenv(name, list, 1) == 0;
    free(list);
    return extended;
}

static int export_command(const char *command) {
    return extend_variable(find_option("-ex")->variable, '\n', command) ? 0 : LAUNCHER_FAILED;
}

// Gives `lead` and then the whole path, since the program may start in another folder.
static int anchor_input(const char *what, const char *lead, const char *path, char **text) {
    if (access(path, R_OK) != 0) {
        gpgpu_message("error: cannot read the %s in '%s': %s", what, path, strerror(errno));
        return HEDDLE_USAGE_ERROR;
    }
    char folder[PATH_MAX];
    bool is_relative = path[0] != '/' && getcwd(folder, sizeof folder);
    int length = asprintf(text, "%s%s%s%s", lead, is_relative ? folder : "", is_relative ? "/" : "", path);
    return length < 0 ? LAUNCHER_FAILED : 0;
}

// As a command, a file keeps its place among the others.
static int export_command_file(const char *path) {
    if (strchr(path, '\n')) return heddle_usage_error("the name of a file of commands cannot hold a newline");
    char *command;
    int status = anchor_input("commands", "source ", path, &command);
    if (status) return status;
    status = export_command(command);
    free(command);
    return status;
}

static int export_value(const struct gpgpu_option *option, const char *value) {
    return setenv(option->variable, value, 1) == 0 ? 0 : LAUNCHER_FAILED;
}

static int export_suppressions(const struct gpgpu_option *option, const char *path) {
    char *anchored;
    int status = anchor_input("suppressions", "", path, &anchored);
    if (status) return status;
    status = export_value(option, anchored);
    free(anchored);
    return status;
}

// The flags add to each other, but replace the variable.
static int export_tools(const struct gpgpu_option *option, const char *list) {
    static bool is_repeated;
    if (!is_repeated) unsetenv(option->variable);
    is_repeated = true;
    return extend_variable(option->variable, ',', list) ? 0 : LAUNCHER_FAILED;
}

// compute-sanitizer's --leak-check has a value, which ours may leave out.
static const char *take_leak_level(char ***next) {
    bool is_given = **next && (strcmp(**next, "full") == 0 || strcmp(**next, "no") == 0);
    return is_given ? *(*next)++ : "full";
}

static int export_option(const struct gpgpu_option *option, char ***next) {
    const char *word = *(*next)++;
    if (!option) return heddle_usage_error("unknown option '%s'", word);

    const char *equals = strchr(word, '='), *value = equals ? equals + 1 : NULL;
    if (option->parse == check_parse_leaks) {
        if (!value) value = take_leak_level(next);
    } else if (!option->value_name) {
        if (value) return heddle_usage_error("%s takes no value", option->flag);
        value = "1";
    } else if (!value) {
        if (!**next) return heddle_usage_error("%s needs a value", option->flag);
        value = *(*next)++;
    }
    struct gpgpu_options checked = {0};
    if (!gpgpu_option_set(&checked, option, option->flag, value)) return HEDDLE_USAGE_ERROR;
    if (checked.command_file) return export_command_file(value);
    if (checked.commands) return export_command(value);
    if (checked.profile.guards) return extend_variable(option->variable, ';', value) ? 0 : LAUNCHER_FAILED;
    bool implies_check = option->modes == (GPGPU_IN_MODE(GPGPU_MODE_DEBUG) | GPGPU_IN_MODE(GPGPU_MODE_CHECK));
    if (implies_check && export_value(find_option("--check"), "1") != 0) return LAUNCHER_FAILED;
    if (checked.check.checks) return export_tools(option, value);
    return *checked.check.suppressions ? export_suppressions(option, value) : export_value(option, value);
}

static int export_mode(enum gpgpu_mode mode) {
    return setenv("HEDDLE_MODE", gpgpu_mode_names[mode], 1) == 0 ? 0 : LAUNCHER_FAILED;
}

// gdb's flag to leave out its banner. There is none to leave out.
static bool is_quiet_flag(const char *word) {
    return strcmp(word, "-q") == 0 || strcmp(word, "--quiet") == 0;
}

// The tool that `launch` attaches when its options suit all of `modes`.
static enum gpgpu_mode choose_mode(unsigned modes, enum gpgpu_mode inherited) {
    if (modes & GPGPU_IN_MODE(inherited)) return inherited;
    if (modes & GPGPU_IN_MODE(GPGPU_MODE_PROFILE)) return GPGPU_MODE_PROFILE;
    return modes & GPGPU_IN_MODE(GPGPU_MODE_CHECK) ? GPGPU_MODE_CHECK : GPGPU_MODE_DEBUG;
}

static enum gpgpu_mode mode_named(const char *name) {
    for (enum gpgpu_mode mode = 0; name && mode < GPGPU_MODE_COUNT; mode++)
        if (strcmp(name, gpgpu_mode_names[mode]) == 0) return mode;
    return GPGPU_MODE_RUN;
}

static int attach_to_launch(unsigned modes) {
    static unsigned possible = GPGPU_IN_EVERY_MODE;
    static enum gpgpu_mode inherited;
    if (modes == GPGPU_IN_EVERY_MODE) return 0;
    if (possible == GPGPU_IN_EVERY_MODE) inherited = mode_named(getenv("HEDDLE_MODE"));
    if (!(possible & modes))
        return heddle_usage_error("the options of %s and of %s cannot be mixed",
                                  gpgpu_mode_names[choose_mode(possible, inherited)],
                                  gpgpu_mode_names[choose_mode(modes, inherited)]);
    possible &= modes;
    return export_mode(choose_mode(possible, inherited));
}

int heddle_export_option(char ***next) {
    const char *word = **next;
    if (is_quiet_flag(word)) {
        ++*next;
        return 0;
    }
    const struct gpgpu_option *option = find_option(word);
    enum gpgpu_mode named = strncmp(word, "--", 2) == 0 ? mode_named(word + 2) : GPGPU_MODE_RUN;
    if (named != GPGPU_MODE_RUN && !option) {
        ++*next;
        return attach_to_launch(GPGPU_IN_MODE(named));
    }
    // --check names a mode, and is an option of the debugger's too.
    int status = option ? attach_to_launch(option->modes | (named ? GPGPU_IN_MODE(named) : 0)) : 0;
    return status ? status : export_option(option, next);
}

static int execute(char **program) {
    char *preload = heddle_preload_list();
    // AddressSanitizer aborts under any preload, in case that replaces malloc. Ours does not.
    bool ready = preload && extend_variable("LD_PRELOAD", ':', preload) && heddle_prepare_clients(preload) &&
                 extend_variable("ASAN_OPTIONS", ':', "verify_asan_link_order=0");
    free(preload);
    if (!ready) return LAUNCHER_FAILED;

    execvp(program[0], program);
    int error = errno;
    if (error == ENOENT && !strchr(program[0], '/') && access(program[0], X_OK) == 0)
        gpgpu_message("error: '%s' is not in PATH; did you mean './%s'?", program[0], program[0]);
    else
        gpgpu_message("error: cannot run '%s': %s", program[0], strerror(error));
    return error == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
}

// A report goes where the user meant, whatever folder a script runs its programs in.
static int anchor_report(const struct gpgpu_option *option) {
    const char *pattern = getenv(option->variable);
    if (!pattern || !*pattern) return 0;
    char *trial = gpgpu_output_file_plan(pattern),
         *anchored = trial ? gpgpu_output_file_anchor(pattern) : NULL;
    bool is_ready = anchored && setenv(option->variable, anchored, 1) == 0;
    if (!is_ready) gpgpu_message("error: cannot write %s %s: %s", option->flag, pattern, strerror(errno));
    free(anchored);
    free(trial);
    return is_ready ? 0 : EXIT_FAILURE;
}

static int supervise(const struct gpgpu_options *options, char **program) {
    for (const struct gpgpu_option *option = gpgpu_option_table; option->variable; option++) {
        bool is_report = gpgpu_option_names_output(option) && option->modes != GPGPU_IN_EVERY_MODE &&
                         option->modes & GPGPU_IN_MODE(options->mode);
        int status = is_report ? anchor_report(option) : 0;
        if (status) return status;
    }
    struct gpgpu_ledger ledger;
    if (!gpgpu_ledger_create(&ledger)) return LAUNCHER_FAILED;
    if (options->mode == GPGPU_MODE_PROFILE) profile_guards_expect(options->profile.guards, &ledger);
    int status = heddle_supervise(&ledger, check_exit_code(&options->check), execute, program);
    return status < 0 ? LAUNCHER_FAILED : status;
}

static int export_option_of(enum gpgpu_mode mode, char ***next) {
    const struct gpgpu_option *option = find_option(**next);
    if (option && !(option->modes & GPGPU_IN_MODE(mode)))
        return heddle_usage_error("%s has no option '%s'", gpgpu_mode_names[mode], **next);
    return export_option(option, next);
}

static int run_in_mode(enum gpgpu_mode mode, char **next) {
    bool is_like_gdb = mode == GPGPU_MODE_DEBUG;
    while (*next && (*next)[0] == '-') {
        if (strcmp(*next, "--help") == 0 || strcmp(*next, "-h") == 0)
            return mode == GPGPU_MODE_RUN ? heddle_help() : heddle_mode_help(mode);
        if (strcmp(*next, "--") == 0 || (is_like_gdb && strcmp(*next, "--args") == 0)) {
            next++;
            break;
        }
        int status = 0;
        if (is_like_gdb && is_quiet_flag(*next))
            next++;
        else
            status = export_option_of(mode, &next);
        if (status) return status;
    }
    if (!*next) return heddle_usage_error("%s needs a program", gpgpu_mode_names[mode]);

    struct gpgpu_options options;
    if (!gpgpu_options_from_environment(&options)) return HEDDLE_USAGE_ERROR;
    return gpgpu_mode_gives_verdict(mode) ? supervise(&options, next) : execute(next);
}

int heddle_run(int count, char **arguments) {
    (void)count;
    return run_in_mode(GPGPU_MODE_RUN, arguments + 1);
}

static int run_with_tool(enum gpgpu_mode mode, char **next) {
    int status = export_mode(mode);
    return status ? status : run_in_mode(mode, next);
}

int heddle_debug(int count, char **arguments) {
    (void)count;
    return run_with_tool(GPGPU_MODE_DEBUG, arguments + 1);
}

int heddle_profile(int count, char **arguments) {
    (void)count;
    return run_with_tool(GPGPU_MODE_PROFILE, arguments + 1);
}

int heddle_check(int count, char **arguments) {
    (void)count;
    return run_with_tool(GPGPU_MODE_CHECK, arguments + 1);
}

int heddle_path(int count, char **arguments) {
    if (count == 2 && strcmp(arguments[1], "--help") == 0) return heddle_help();
    if (count > 1) return heddle_usage_error("path takes no arguments");
    char *preload = heddle_preload_list();
    if (!preload) return EXIT_FAILURE;
    puts(preload);
    free(preload);
    return EXIT_SUCCESS;
}
