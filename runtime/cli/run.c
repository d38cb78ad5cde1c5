// `heddle run` and `heddle path`. The launcher only sets variables, so a bare preload can do all that it
// does.
#include "runtime/cli/command.h"
#include "runtime/cli/preload.h"
#include "runtime/message.h"
#include "runtime/options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// As env(1) has them, to stay clear of the statuses that programs use.
enum { LAUNCHER_FAILED = 125, CANNOT_EXECUTE = 126, NOT_FOUND = 127 };

int heddle_export_option(char ***next) {
    const char *word = *(*next)++;
    size_t length = strcspn(word, "=");
    const struct gpgpu_option *option = word[1] == '-' ? gpgpu_option_find(word + 2, length - 2) : NULL;
    if (!option) return heddle_usage_error("unknown option '%s'", word);

    const char *value = word[length] ? word + length + 1 : NULL;
    if (!option->value_name) {
        if (value) return heddle_usage_error("%s takes no value", option->flag);
        value = "1";
    } else if (!value) {
        if (!**next) return heddle_usage_error("%s needs a value", option->flag);
        value = *(*next)++;
    }
    struct gpgpu_options checked = {0};
    if (!gpgpu_option_set(&checked, option, option->flag, value)) return HEDDLE_USAGE_ERROR;
    return setenv(option->variable, value, 1) == 0 ? 0 : LAUNCHER_FAILED;
}

// Adds to the end of a colon-separated list.
static bool extend_variable(const char *name, const char *addition) {
    const char *old = getenv(name);
    if (!old || !*old) return setenv(name, addition, 1) == 0;
    char *list;
    if (asprintf(&list, "%s:%s", old, addition) < 0) return false;
    bool extended = setenv(name, list, 1) == 0;
    free(list);
    return extended;
}

static int execute(char **program) {
    char *preload = heddle_preload_list();
    // AddressSanitizer aborts under any preload, in case that replaces malloc. Ours does not.
    bool ready = preload && extend_variable("LD_PRELOAD", preload) &&
                 extend_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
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

int heddle_run(int count, char **arguments) {
    char **next = arguments + 1, **end = arguments + count;
    while (next != end && (*next)[0] == '-') {
        if (strcmp(*next, "--help") == 0 || strcmp(*next, "-h") == 0) return heddle_help();
        if (strcmp(*next, "--") == 0) {
            next++;
            break;
        }
        int status = heddle_export_option(&next);
        if (status) return status;
    }
    if (next == end) return heddle_usage_error("run needs a program");

    struct gpgpu_options options;
    if (!gpgpu_options_from_environment(&options)) return HEDDLE_USAGE_ERROR;
    return execute(next);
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
