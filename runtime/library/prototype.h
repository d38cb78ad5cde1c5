// The signature of a host function, as heddle_context_add_function takes it. A prototype is a plain value.
#pragma once

#include "emu/host_call.h"
#include "runtime/include/heddle.h"

enum library_passing { LIBRARY_BY_VALUE, LIBRARY_ARRAY, LIBRARY_STRING };

struct library_formal {
    enum library_passing passing;
    enum heddle_type type; // of the value, or of an array's elements
    bool is_const;
    bool is_counted; // `count` is the index of the parameter that holds the count
    uint64_t count;
};

struct library_prototype {
    enum heddle_type result; // HEDDLE_BYTES for void
    bool takes_data;
    unsigned count;
    struct library_formal formals[EMU_MOST_HOST_ARGUMENTS];
};

// Returns NULL, or what was expected at the place that `*text` then points to.
const char *library_prototype_parse(const char **text, struct library_prototype *prototype);
