// PTX's types and state spaces.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum ptx_type_class {
    PTX_CLASS_NONE,
    PTX_CLASS_PREDICATE,
    PTX_CLASS_BITS,
    PTX_CLASS_UNSIGNED,
    PTX_CLASS_SIGNED,
    PTX_CLASS_FLOAT,
    PTX_CLASS_OPAQUE,
};

enum ptx_type {
    PTX_NO_TYPE,
#define PTX_TYPE(id, spelling, class, bits) PTX_##id,
#include "frontend/types.def"
    PTX_TYPE_COUNT
};

enum ptx_space { PTX_GENERIC, PTX_REG, PTX_GLOBAL, PTX_CONST, PTX_SHARED, PTX_LOCAL, PTX_PARAM, PTX_TEX };

// Names come without the dot.
const char *ptx_type_name(enum ptx_type type);
const char *ptx_space_name(enum ptx_space space);
enum ptx_type_class ptx_type_class(enum ptx_type type);
// The width of a whole value: 32 for f16x2.
unsigned ptx_type_bits(enum ptx_type type);
