// The values that cases spell, and whether a result matches one. Types are static.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum value_class { VALUE_PREDICATE, VALUE_UNSIGNED, VALUE_SIGNED, VALUE_FLOAT };

struct value_type {
    const char *name;
    const char *held_in; // the type of a register that holds one
    enum value_class class;
    unsigned bits, parts; // an f16x2 has two parts of 16 bits
    unsigned exponent_bits;
};

enum value_kind { VALUE_EXACT, VALUE_ANY, VALUE_NAN, VALUE_EITHER, VALUE_RANGE };

struct value_part {
    enum value_kind kind;
    uint64_t first, second; // bit patterns; the ends of a floating-point range are those of doubles
};

struct value {
    struct value_part parts[2];
};

// NULL when there is none of that name.
const struct value_type *value_type_named(const char *name);
// In memory. A predicate takes one byte.
unsigned value_size(const struct value_type *type);

// Overwrites `text`. False when it is not a value of the type.
bool value_parse(const struct value_type *type, char *text, struct value *value);
struct value value_exactly(const struct value_type *type, uint64_t bits);
// `start + index * step`, in the type's arithmetic.
struct value value_stepped(const struct value_type *type, const struct value *start, double step,
                           size_t index);

// Whether it names bits that an input can have. `nan` does: the quiet NaN with every bit but the sign.
bool value_is_input(const struct value *value);
uint64_t value_bits(const struct value_type *type, const struct value *value);
bool value_matches(const struct value_type *type, const struct value *value, uint64_t bits);
// `bits`, with zero in the parts that may be anything.
uint64_t value_specified_bits(const struct value_type *type, const struct value *value, uint64_t bits);

void value_print(FILE *out, const struct value_type *type, const struct value *value);
void value_print_bits(FILE *out, const struct value_type *type, uint64_t bits);
