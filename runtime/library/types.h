// The facts about each heddle_type, and its name in signatures and on the command line.
#pragma once

#include "frontend/types.h"
#include "runtime/include/heddle.h"

enum { LIBRARY_TYPE_COUNT = HEDDLE_F64 + 1 };

// "f32", "pointer" or "bytes".
const char *library_type_name(enum heddle_type type);
// 0 for HEDDLE_BYTES.
size_t library_type_size(enum heddle_type type);
// PTX_NO_TYPE for HEDDLE_BYTES.
enum ptx_type library_type_in_ptx(enum heddle_type type);

// These two give a type of number, or HEDDLE_BYTES when there is none. "i32" is another name for "s32".
enum heddle_type library_type_named(const char *name, size_t length);
enum heddle_type library_type_from_ptx(enum ptx_type type);

static inline bool library_type_is_integer(enum heddle_type type) {
    return type >= HEDDLE_S8 && type <= HEDDLE_U64;
}

bool library_type_is_signed_integer(enum heddle_type type);

// The signed integer type of the same size.
enum heddle_type library_type_with_sign(enum heddle_type type);

// Equal, or integers that differ only in sign, which compilers do not record.
bool library_types_agree(enum heddle_type a, enum heddle_type b);
