// The settings of a context, and the one table that ties each to its flag, its variable and its help.
//
// Options are plain values, and own nothing.
#pragma once

#include "emu/block_filter.h"
#include "runtime/check/settings.h"
#include "runtime/launch_filter.h"
#include "runtime/message.h"
#include "runtime/profile/settings.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

// Which tool is attached. Each has the command of the same name.
enum gpgpu_mode { GPGPU_MODE_RUN, GPGPU_MODE_DEBUG, GPGPU_MODE_PROFILE, GPGPU_MODE_CHECK, GPGPU_MODE_COUNT };

extern const char *const gpgpu_mode_names[GPGPU_MODE_COUNT];

// Whether the mode's tool can fail a program that succeeds.
static inline bool gpgpu_mode_gives_verdict(enum gpgpu_mode mode) {
    return mode == GPGPU_MODE_PROFILE || mode == GPGPU_MODE_CHECK;
}

#define GPGPU_IN_MODE(mode) (1U << (mode))
enum { GPGPU_IN_EVERY_MODE = GPGPU_IN_MODE(GPGPU_MODE_COUNT) - 1 };

struct gpgpu_seed {
    bool is_set;
    uint64_t value;
};

// All zeros are the defaults.
struct gpgpu_options {
    enum gpgpu_mode mode;
    unsigned threads;      // 0: one for each CPU that the process may use
    unsigned device;       // 75 for sm_75; 0: follow the program's PTX
    unsigned device_count; // 0: one
    uint64_t memory_size;  // of each device; 0: see gpgpu_device_memory_size
    bool trace;            // implied by a trace file, unless that is for the next
    bool trace_api;
    bool launch_blocking;
    char trace_file[PATH_MAX];   // %p stands for the process id; empty: stderr
    char capture_file[PATH_MAX]; // likewise; empty: no capture
    struct gpgpu_launch_choice launches;
    struct gpgpu_seed seed;
    double timeout; // in seconds, for each launch; 0: none
    bool host_access;
    bool no_optimize;
    bool baseline;
    bool yield_always;
    bool serial;                    // see serial.h; implied by a tool or a seed
    struct emu_block_filter blocks; // empty: all of them
    struct gpgpu_reporter reporter; // of loads, launches and faults

    // The debugger's. The texts may be NULL, and are borrowed from the environment until the context is made.
    const char *command_file; // runs first
    const char *commands;     // one to a line
    bool batch;
    int adapter_socket; // 0: the console is the front

    char json[PATH_MAX]; // the report of the profiler or of the checkers; empty: not wanted
    struct profile_settings profile;
    struct check_settings check;
};

struct gpgpu_option {
    const char *flag; // NULL for one that has only a variable, and is left out of the help
    const char *variable;
    const char *value_name; // NULL for a switch, whose variable is 1 or 0
    const char *help;
    // Stores the value. Returns NULL, or what a valid value looks like.
    const char *(*parse)(const char *text, void *field);
    size_t offset;  // of the field in gpgpu_options
    unsigned modes; // those whose commands take the flag, as GPGPU_IN_MODE bits
};

// Ends with a row whose variable is NULL.
extern const struct gpgpu_option gpgpu_option_table[];

// Whether its value is the name of a file to write.
bool gpgpu_option_names_output(const struct gpgpu_option *option);

// The option of `run` whose flag is "--" and these `length` characters, or NULL.
const struct gpgpu_option *gpgpu_option_find(const char *name, size_t length);

// False, after a message that calls the option `name`, when the text is not a valid value.
bool gpgpu_option_set(struct gpgpu_options *options, const struct gpgpu_option *option, const char *name,
                      const char *text);

// Fills `options` from the HEDDLE_ variables; an empty one counts as unset. False, after a message, when one
// has a bad value: the caller should then fail initialisation with GPGPU_INVALID_OPTION.
bool gpgpu_options_from_environment(struct gpgpu_options *options);
// The same on top of the options that are there.
bool gpgpu_options_add_environment(struct gpgpu_options *options);
