// One number of a given type: to and from text, and to and from a long double, which holds every one exactly.
//
// Elements need no alignment. A call that can fail returns NULL, or words to follow the value in a message,
// such as "is out of range for f16".
#pragma once

#include "runtime/library/types.h"

#define CLI_TYPE_NAMES "s8, u8, s16, u16, s32, u32, s64, u64, f16, bf16, f32 and f64"

enum { CLI_ELEMENT_TEXT_SIZE = 48 };

// Whether the text is a number of any type and size.
bool cli_is_number(const char *text);

// Floats round to nearest. Nothing else may change the value: an overflow or a lost fraction is a failure.
const char *cli_element_parse(enum heddle_type type, const char *text, void *element);
const char *cli_element_store(enum heddle_type type, long double value, void *element);

long double cli_element_load(enum heddle_type type, const void *element);
// With few digits, but enough to be read back as the same value. Returns `text`.
const char *cli_element_format(enum heddle_type type, const void *element, char text[CLI_ELEMENT_TEXT_SIZE]);

// Of an integer type.
long double cli_integer_lowest(enum heddle_type type);
long double cli_integer_highest(enum heddle_type type);
