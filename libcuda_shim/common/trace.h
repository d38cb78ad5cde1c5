// --trace-api: a line for each call, with its arguments and its result.
//
// While it is on, the tables hand out a tracer in place of each entry point, so an untraced call pays
// nothing. A tracer has no types. It takes its arguments as machine words, passes them on as they came, and
// reads them by the text of the entry point's parameters.
#pragma once

#include "libcuda_shim/entries.h"

#include <stdarg.h>
#include <stdint.h>

// No CUDA function takes more than two floating-point arguments.
struct shim_reals {
    double first, second;
};

struct shim_traced {
    const char *symbol;
    unsigned api;
    shim_function *function;
    const char *signature; // such as "enum abi_error(int *count)"; NULL for a function with no definition
};

// Whether calls of this symbol are to go through its tracer.
bool shim_trace_wants(const struct shim_traced *traced);

// Calls the function with these arguments, writes the line, and returns the result.
uint64_t shim_trace_call(const struct shim_traced *traced, const void *caller, struct shim_reals reals,
                         va_list given);

// Writes a line, if the trace is on, for a call that has no tracer.
void shim_trace_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

// The program's code that made the current call, given the entry point's return address.
const void *shim_trace_caller(const void *return_address);
