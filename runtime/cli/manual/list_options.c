// Prints the commands and their options for fill.py, a row to a line, with tabs between the fields.
#include "runtime/cli/command.h"
#include "runtime/cli/launch/request.h"
#include "runtime/device.h"

#include <stdio.h>

enum { HIGHEST_TARGET = 999 };

static void print_option(const char *flag, const char *value_name, const char *variable, const char *help) {
    printf("option\t%s\t%s\t%s\t%s\n", flag, value_name ? value_name : "", variable, help);
}

int main(void) {
    puts("version\t" HEDDLE_VERSION);
    struct gpgpu_device device;
    for (unsigned target = 1; target <= HIGHEST_TARGET; target++)
        if (gpgpu_device_describe(target, &device)) printf("device\tsm_%u\n", target);

    for (const struct heddle_command *command = heddle_commands; command->name; command++) {
        printf("command\t%s\t%s\t%s\n", command->name, command->operands, command->help);
        for (const struct cli_option *option = command->options; option && option->flag; option++)
            print_option(option->flag, option->value_name, "", option->help);
        for (const struct heddle_switch *option = command->switches; option && option->flag; option++)
            print_option(option->flag, NULL, "", option->help);
        for (const struct gpgpu_option *option = gpgpu_option_table; option->variable; option++)
            if (option->flag && option->modes & command->modes)
                print_option(option->flag, option->value_name, option->variable, option->help);
    }
    return 0;
}
