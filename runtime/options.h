// The settings of a context, and the one table that ties each to its flag, its variable and its help.
//
// Options are plain values, and own nothing.
#pragma once

#include "emu/block_filter.h"
#include "runtime/message.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

// All zeros are the defaults.
struct gpgpu_options {
    unsigned threads;          // 0: one for each CPU that the process may use
    unsigned device;           // 75 for sm_75; 0: follow the program's PTX
    bool trace;                // implied by a trace file
    char trace_file[PATH_MAX]; // %p stands for the process id; empty: stderr
    bool host_access;
    bool no_optimize;
    bool baseline;
    bool yield_always;
    struct emu_block_filter blocks; // empty: all of them
    struct gpgpu_reporter reporter; // of loads, launches and faults
};

struct gpgpu_option {
    const char *flag; // NULL for one that has only a variable, and is left out of the help
    const char *variable;
    const char *value_name; // NULL for a switch, whose variable is 1 or 0
    const char *help;
    // Stores the value. Returns NULL, or what a valid value looks like.
    const char *(*parse)(const char *text, void *field);
    size_t offset; // of the field in gpgpu_options
};

// Ends with a row whose variable is NULL.
extern const struct gpgpu_option gpgpu_option_table[];

// The option whose flag is "--" and these `length` characters, or NULL.
const struct gpgpu_option *gpgpu_option_find(const char *name, size_t length);

// False, after a message that calls the option `name`, when the text is not a valid value.
bool gpgpu_option_set(struct gpgpu_options *options, const struct gpgpu_option *option, const char *name,
                      const char *text);

// Fills `options` from the HEDDLE_ variables; an empty one counts as unset. False, after a message, when one
// has a bad value: the caller should then fail initialisation with GPGPU_INVALID_OPTION.
bool gpgpu_options_from_environment(struct gpgpu_options *options);
// The same on top of the options that are there.
bool gpgpu_options_add_environment(struct gpgpu_options *options);
