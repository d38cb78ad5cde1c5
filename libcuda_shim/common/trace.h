// --trace-api: a line for each call, with its arguments and its result.
//
// While it is on, the tables hand out a tracer in place of each entry point, so an untraced call pays
// nothing. A tracer has no types. It takes its arguments as machine words, passes them on as they came, and
// reads them by the text of the entry point's parameters.
#pragma once

#include "libcuda_shim/entries.h"

#include <stdint.h>

struct shim_traced {
    const char *symbol;
    unsigned api;
    shim_function *function, *tracer;
    const char *signature; // such as "enum abi_error(int *count)"; NULL for a function with no definition
};

// Whether calls of this symbol are to go through its tracer.
bool shim_trace_wants(const struct shim_traced *traced);

// Where every tracer goes. Calls the function with the program's arguments, writes the line, and returns the
// result. The bits of `record` are the address of a shim_traced, and the arguments that are not reals follow
// it.
uint64_t shim_trace_call(double first_real, double second_real, double record, ...);

// Writes a line, if the trace is on, for a call that has no tracer.
void shim_trace_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

// The program's code that made the current call, given the entry point's return address.
const void *shim_trace_caller(const void *return_address);
