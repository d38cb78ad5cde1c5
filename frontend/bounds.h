// The most that the front end takes. Each limit is far above real use, and passing one is a clear error.
#pragma once

enum {
    PTX_MOST_TEXT_BYTES = 256 << 20,       // of one module, after decompression too
    PTX_MOST_NESTING = 256,                // of { } in a function
    PTX_MOST_PARSER_DEPTH = 4096,          // which bounds the nesting of expressions
    PTX_MOST_REGISTERS = 1 << 20,          // that one function uses
    PTX_MOST_SPELLED_OUT_BYTES = 16 << 20, // for all name<count> but registers: about 100,000 names
    PTX_MOST_DIMENSIONS = 16,              // of an array
    PTX_MOST_INITIAL_BYTES = 256 << 20,    // of all a module's initialisers
    PTX_MOST_OPERANDS = 16,                // of an instruction
    PTX_MOST_ITEMS = 8192,                 // in a vector or argument list
};

#define PTX_TEXT_LIMIT "the limit of 256 MiB"
#define PTX_MOST_VARIABLE_BYTES (1ULL << 40)
