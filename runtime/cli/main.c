#include "runtime/cli/command.h"
#include "runtime/message.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int dispatch(int count, char **arguments) {
    if (count < 1) return heddle_usage_error("no command given");
    const char *name = arguments[0];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) return heddle_help();
    if (strcmp(name, "--version") == 0) {
        puts("heddle " HEDDLE_VERSION);
        return EXIT_SUCCESS;
    }
    for (const struct heddle_command *command = heddle_commands; command->name; command++)
        if (strcmp(name, command->name) == 0) return command->run(count, arguments);
    return heddle_usage_error("unknown command '%s'", name);
}

int main(int argc, char **argv) {
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) == 0 && !ferror(stdout)) return status;
    gpgpu_message("error: cannot write the output: %s", strerror(errno));
    return EXIT_FAILURE;
}
