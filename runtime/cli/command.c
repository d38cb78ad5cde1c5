#include "runtime/cli/command.h"

#include "runtime/cli/inspect.h"
#include "runtime/cli/launch/request.h"
#include "runtime/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct heddle_switch launch_tools[] = {
    {"--debug", "attach the debugger, as any option of debug does too"},
    {"--profile", "attach the profiler, as any option of profile does too"},
    {"--check", "attach the checkers, as any option of check but --json does too"},
    {0},
};

#define ONLY(mode) GPGPU_IN_MODE(GPGPU_MODE_##mode)

const struct heddle_command heddle_commands[] = {
    {"run", "[OPTIONS] [--] PROGRAM [ARGUMENTS]", "run a CUDA program on the CPU", heddle_run,
     .modes = ONLY(RUN)},
    {"debug", "[OPTIONS] [--] PROGRAM [ARGUMENTS]", "step through its kernels, forwards and backwards",
     heddle_debug, .modes = ONLY(DEBUG)},
    {"dap", "", "do the same for an editor, by the Debug Adapter Protocol", .run = heddle_dap},
    {"profile", "[OPTIONS] [--] PROGRAM [ARGUMENTS]",
     "show what each line of its kernels costs in memory traffic", heddle_profile, .modes = ONLY(PROFILE)},
    {"check", "[OPTIONS] [--] PROGRAM [ARGUMENTS]", "find memory errors, races and synchronisation bugs",
     heddle_check, .modes = ONLY(CHECK)},
    {"path", "", "print the value of LD_PRELOAD that does what run does", .run = heddle_path},
    {"launch", "FILE [KERNEL] OPTIONS ARGUMENTS", "run one kernel with no host program, or replay a capture",
     heddle_launch, .modes = GPGPU_IN_EVERY_MODE, .options = cli_launch_options, .switches = launch_tools},
    {"inspect", "[OPTIONS] FILE", "list the kernels in a file, and say which cannot run", heddle_inspect,
     .switches = heddle_inspect_switches},
    {"doctor", "PROGRAM", "say whether a program can run, and what to change if not", .run = heddle_doctor},
    {0},
};

static void print_row(int width, const char *name, const char *operands, const char *help) {
    int used = printf("  %s %s", name, operands ? operands : "");
    printf("%*s  %s\n", used < width ? width - used : 0, "", help);
}

// Of those that the mode's command takes, the ones that `run` takes too, or the others.
static void print_options(enum gpgpu_mode mode, bool of_run) {
    for (const struct gpgpu_option *option = gpgpu_option_table; option->variable; option++)
        if (option->flag && option->modes & GPGPU_IN_MODE(mode) &&
            (bool)(option->modes & GPGPU_IN_MODE(GPGPU_MODE_RUN)) == of_run)
            print_row(21, option->flag, option->value_name, option->help);
}

static void print_switches(const struct heddle_switch *switches) {
    for (; switches->flag; switches++)
        print_row(21, switches->flag, NULL, switches->help);
}

int heddle_mode_help(enum gpgpu_mode mode) {
    const struct heddle_command *command = heddle_commands;
    while (strcmp(command->name, gpgpu_mode_names[mode]) != 0)
        command++;
    printf("usage: heddle %s %s\n\nRun a CUDA program on the CPU, and %s.\n\noptions:\n", command->name,
           command->operands, command->help);
    print_options(mode, false);
    puts("\noptions shared with run:");
    print_options(mode, true);
    return EXIT_SUCCESS;
}

static void print_launch_help(void) {
    puts("\noptions of launch, beside those of run:");
    for (const struct cli_option *option = cli_launch_options; option->flag; option++)
        print_row(21, option->flag, option->value_name, option->help);
    print_switches(launch_tools);
    puts("\narguments of launch, one for each of the kernel's parameters:\n"
         "  1000, f32:2.5                 a number, of the parameter's type or of one of\n"
         "                                " CLI_TYPE_NAMES "\n"
         "  MODE:NAME:TYPE[:SHAPE][=DATA] a buffer: in:x:f32:1000=range, out:c:f16:32x32, inout:y:s32=y.csv\n"
         "  ptr:NAME[+N], null            a pointer to a buffer's element N, or to nothing\n"
         "  struct:s32:3,f32:1,2,ptr:x    a struct, by its fields\n"
         "DATA is zero, a number, a list, range[:START[:STEP]], random[:LOW:HIGH][:SEED], or a file:\n"
         "text, .csv, .npy, or raw bytes in .bin.\n"
         "A capture has its own shape and arguments. Name its buffers as in --print arg2 or arg2:f32:4x4.");
}

int heddle_help(void) {
    puts("Heddle runs unmodified CUDA programs on a CPU.\n\n"
         "usage: heddle COMMAND ... | --help | --version\n\n"
         "commands:");
    for (const struct heddle_command *command = heddle_commands; command->name; command++)
        print_row(44, command->name, command->operands, command->help);
    puts("\noptions of run:");
    print_options(GPGPU_MODE_RUN, true);
    puts("\nEach option of run is also a variable: --threads 4 is HEDDLE_THREADS=4, and --trace is "
         "HEDDLE_TRACE=1.");
    for (enum gpgpu_mode mode = GPGPU_MODE_RUN + 1; mode < GPGPU_MODE_COUNT; mode++) {
        printf("\noptions of %s, beside those of run:\n", gpgpu_mode_names[mode]);
        print_options(mode, false);
    }
    print_launch_help();
    puts("\noptions of inspect:");
    print_switches(heddle_inspect_switches);
    return EXIT_SUCCESS;
}

int heddle_usage_error(const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    gpgpu_message("error: %s\nTry 'heddle --help'.", text);
    return HEDDLE_USAGE_ERROR;
}
