#include "runtime/cli/launch/element.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

enum { HALF_SIGN = 0x8000 };

static const char *const out_of_range[LIBRARY_TYPE_COUNT] = {
    [HEDDLE_S8] = "is out of range for s8",   [HEDDLE_U8] = "is out of range for u8",
    [HEDDLE_S16] = "is out of range for s16", [HEDDLE_U16] = "is out of range for u16",
    [HEDDLE_S32] = "is out of range for s32", [HEDDLE_U32] = "is out of range for u32",
    [HEDDLE_S64] = "is out of range for s64", [HEDDLE_U64] = "is out of range for u64",
    [HEDDLE_F16] = "is out of range for f16", [HEDDLE_BF16] = "is out of range for bf16",
    [HEDDLE_F32] = "is out of range for f32", [HEDDLE_F64] = "is out of range for f64",
};

// A 16-bit float.
struct half_format {
    int fraction_bits, lowest_exponent;
    unsigned infinity;
};

static struct half_format half_format(enum heddle_type type) {
    return type == HEDDLE_F16 ? (struct half_format){10, -14, 0x7c00} : (struct half_format){7, -126, 0x7f80};
}

static uint16_t encode_half(struct half_format format, long double value) {
    unsigned sign = signbit(value) ? HALF_SIGN : 0;
    if (isnan(value)) return (uint16_t)(sign | format.infinity | 1U << (format.fraction_bits - 1));
    if (fabsl(value) > FLT_MAX) return (uint16_t)(sign | format.infinity);
    int exponent =
        value == 0 || ilogbl(value) < format.lowest_exponent ? format.lowest_exponent : ilogbl(value);
    // The leading bit, and any carry out of the fraction, add to the exponent's field.
    unsigned bits = ((unsigned)(exponent - format.lowest_exponent) << format.fraction_bits) +
                    (unsigned)rintl(ldexpl(fabsl(value), format.fraction_bits - exponent));
    return (uint16_t)(sign | (bits < format.infinity ? bits : format.infinity));
}

static float decode_half(struct half_format format, unsigned bits) {
    unsigned magnitude = bits & (HALF_SIGN - 1), steps = magnitude >> format.fraction_bits;
    if (steps) steps--;
    float value = magnitude == format.infinity ? INFINITY : NAN;
    if (magnitude < format.infinity)
        value = ldexpf((float)(magnitude - (steps << format.fraction_bits)),
                       (int)steps + format.lowest_exponent - format.fraction_bits);
    return bits & HALF_SIGN ? -value : value;
}

static uint64_t top_bit(enum heddle_type type) {
    return UINT64_C(1) << (8 * library_type_size(type) - 1);
}

long double cli_integer_lowest(enum heddle_type type) {
    return library_type_is_signed_integer(type) ? -(long double)top_bit(type) : 0;
}

long double cli_integer_highest(enum heddle_type type) {
    return cli_integer_lowest(type) + (long double)(2 * top_bit(type) - 1);
}

// The host is little-endian, so a narrow value is the start of a wide one.
union element {
    uint64_t bits;
    float single;
    double wide;
};

long double cli_element_load(enum heddle_type type, const void *element) {
    union element value = {0};
    memcpy(&value, element, library_type_size(type));
    if (type == HEDDLE_F32) return value.single;
    if (type == HEDDLE_F64) return value.wide;
    if (!library_type_is_integer(type)) return decode_half(half_format(type), (unsigned)value.bits);
    if (!library_type_is_signed_integer(type)) return (long double)value.bits;
    return (long double)(int64_t)((value.bits ^ top_bit(type)) - top_bit(type));
}

const char *cli_element_store(enum heddle_type type, long double value, void *element) {
    union element stored = {0};
    if (library_type_is_integer(type)) {
        if (value < cli_integer_lowest(type) || value > cli_integer_highest(type)) return out_of_range[type];
        if (value != rintl(value)) return "is not an integer";
        stored.bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    } else {
        if (type == HEDDLE_F32)
            stored.single = (float)value;
        else if (type == HEDDLE_F64)
            stored.wide = (double)value;
        else
            stored.bits = encode_half(half_format(type), value);
        if (isinf(cli_element_load(type, &stored)) && !isinf(value)) return out_of_range[type];
    }
    memcpy(element, &stored, library_type_size(type));
    return NULL;
}

// Each float is read at its own precision, so that it is rounded once.
static bool read_number(enum heddle_type type, const char *text, long double *value) {
    bool is_true = strcasecmp(text, "true") == 0;
    *value = is_true;
    if (is_true || strcasecmp(text, "false") == 0) return true;
    char *end;
    *value = type == HEDDLE_F32   ? strtof(text, &end)
             : type == HEDDLE_F64 ? strtod(text, &end)
                                  : strtold(text, &end);
    return end != text && !*end && !isspace((unsigned char)*text);
}

bool cli_is_number(const char *text) {
    long double value;
    return read_number(HEDDLE_F64, text, &value);
}

const char *cli_element_parse(enum heddle_type type, const char *text, void *element) {
    long double value;
    errno = 0;
    if (!read_number(type, text, &value)) return "is not a number";
    if (errno == ERANGE && isinf(value)) return out_of_range[type];
    if (!library_type_is_integer(type) && strpbrk(text, "xX") && !strpbrk(text, "pP"))
        return "could be a float's value or its bits; write it in decimal, or with an exponent as in 0x1.8p3";
    return cli_element_store(type, value, element);
}

static bool reads_back(enum heddle_type type, const char *text, long double value) {
    union element again;
    return !cli_element_parse(type, text, &again) && cli_element_load(type, &again) == value;
}

const char *cli_element_format(enum heddle_type type, const void *element, char text[CLI_ELEMENT_TEXT_SIZE]) {
    long double value = cli_element_load(type, element);
    if (isnan(value)) return memcpy(text, "nan", sizeof "nan");
    if (library_type_is_integer(type) || (fabsl(value) < 1e9L && value == rintl(value))) {
        snprintf(text, CLI_ELEMENT_TEXT_SIZE, "%s%" PRIu64, signbit(value) ? "-" : "",
                 (uint64_t)fabsl(value));
        return text;
    }
    for (int digits = type == HEDDLE_F64 ? DBL_DIG : type == HEDDLE_F32 ? FLT_DIG : 2;; digits++) {
        snprintf(text, CLI_ELEMENT_TEXT_SIZE, "%.*g", digits, (double)value);
        if (digits == DBL_DECIMAL_DIG || reads_back(type, text, value)) return text;
    }
}
