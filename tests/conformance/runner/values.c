#include "tests/conformance/runner/values.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct value_type types[] = {
    {"pred", "pred", VALUE_PREDICATE, 1, 1, 0}, {"b8", "b8", VALUE_UNSIGNED, 8, 1, 0},
    {"b16", "b16", VALUE_UNSIGNED, 16, 1, 0},   {"b32", "b32", VALUE_UNSIGNED, 32, 1, 0},
    {"b64", "b64", VALUE_UNSIGNED, 64, 1, 0},   {"u8", "u8", VALUE_UNSIGNED, 8, 1, 0},
    {"u16", "u16", VALUE_UNSIGNED, 16, 1, 0},   {"u32", "u32", VALUE_UNSIGNED, 32, 1, 0},
    {"u64", "u64", VALUE_UNSIGNED, 64, 1, 0},   {"s8", "s8", VALUE_SIGNED, 8, 1, 0},
    {"s16", "s16", VALUE_SIGNED, 16, 1, 0},     {"s32", "s32", VALUE_SIGNED, 32, 1, 0},
    {"s64", "s64", VALUE_SIGNED, 64, 1, 0},     {"u16x2", "b32", VALUE_UNSIGNED, 16, 2, 0},
    {"s16x2", "b32", VALUE_SIGNED, 16, 2, 0},   {"f16", "b16", VALUE_FLOAT, 16, 1, 5},
    {"f16x2", "b32", VALUE_FLOAT, 16, 2, 5},    {"bf16", "b16", VALUE_FLOAT, 16, 1, 8},
    {"bf16x2", "b32", VALUE_FLOAT, 16, 2, 8},   {"tf32", "b32", VALUE_FLOAT, 32, 1, 8},
    {"f32", "f32", VALUE_FLOAT, 32, 1, 8},      {"f64", "f64", VALUE_FLOAT, 64, 1, 11},
    {"e4m3", "b8", VALUE_FLOAT, 8, 1, 4},       {"e4m3x2", "b16", VALUE_FLOAT, 8, 2, 4},
    {"e5m2", "b8", VALUE_FLOAT, 8, 1, 5},       {"e5m2x2", "b16", VALUE_FLOAT, 8, 2, 5},
};

const struct value_type *value_type_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (!strcmp(types[i].name, name)) return &types[i];
    return NULL;
}

unsigned value_size(const struct value_type *type) {
    return (type->bits * type->parts + 7) / 8;
}

static uint64_t low_bits(unsigned count) {
    return count < 64 ? (1ULL << count) - 1 : UINT64_MAX;
}

static uint64_t part_of(const struct value_type *type, uint64_t bits, unsigned part) {
    return bits >> part * type->bits & low_bits(type->bits);
}

static uint64_t bits_of_double(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static double double_of_bits(uint64_t bits) {
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static double decode_float(const struct value_type *type, uint64_t bits) {
    int fraction_bits = (int)(type->bits - 1 - type->exponent_bits);
    int top = (1 << type->exponent_bits) - 1, exponent = (int)(bits >> fraction_bits) & top;
    uint64_t fraction = bits & low_bits(fraction_bits);
    // e4m3 has no infinity, and spends all but one pattern of its top exponent on numbers.
    bool special = exponent == top && (type->exponent_bits != 4 || fraction == low_bits(fraction_bits));
    double size = special ? (fraction ? NAN : INFINITY)
                  : exponent
                      ? ldexp((double)(fraction | 1ULL << fraction_bits), exponent - top / 2 - fraction_bits)
                      : ldexp((double)fraction, 1 - top / 2 - fraction_bits);
    return bits >> (type->bits - 1) ? -size : size;
}

// Rounds to nearest.
static uint64_t encode_float(const struct value_type *type, double number) {
    if (type->bits == 64) return bits_of_double(number);
    int fraction_bits = (int)(type->bits - 1 - type->exponent_bits);
    int top = (1 << type->exponent_bits) - 1, least = 1 - top / 2;
    uint64_t largest = type->exponent_bits == 4 ? low_bits(7) : (uint64_t)top << fraction_bits,
             size = largest;
    if (isfinite(number)) {
        int exponent = number == 0 || ilogb(number) < least ? least : ilogb(number);
        size = ((uint64_t)(exponent - least) << fraction_bits) +
               (uint64_t)nearbyint(ldexp(fabs(number), fraction_bits - exponent));
    }
    return (uint64_t)(signbit(number) != 0) << (type->bits - 1) | (size < largest ? size : largest);
}

static bool parse_unsigned(const char *text, int base, uint64_t most, uint64_t *number) {
    char *end;
    errno = 0;
    *number = strtoull(text, &end, base);
    return *text != '-' && end != text && !*end && !errno && *number <= most;
}

static bool parse_double(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end);
    return end != text && !*end && !isnan(*number);
}

static bool parse_bits(const struct value_type *type, const char *text, uint64_t *bits) {
    uint64_t mask = low_bits(type->bits);
    if (text[0] == '0' && text[1] == 'x') return parse_unsigned(text, 16, mask, bits);
    if (type->class == VALUE_FLOAT) {
        double number;
        if (!parse_double(text, &number)) return false;
        *bits = encode_float(type, number);
        return true;
    }
    if (*text != '-') return parse_unsigned(text, 10, mask, bits);
    if (!parse_unsigned(text + 1, 10, mask / 2 + 1, bits)) return false;
    *bits = -*bits & mask;
    return true;
}

// Cuts `text` at the mark, and returns what follows; or NULL.
static char *cut(char *text, const char *mark) {
    char *at = strstr(text, mark);
    if (!at) return NULL;
    *at = '\0';
    return at + strlen(mark);
}

static bool parse_end(const struct value_type *type, const char *text, uint64_t *end) {
    if (!parse_bits(type, text, end)) return false;
    if (type->class == VALUE_FLOAT) *end = bits_of_double(decode_float(type, *end));
    return true;
}

static bool parse_part(const struct value_type *type, char *text, struct value_part *part) {
    bool is_float = type->class == VALUE_FLOAT;
    char *rest;
    *part = (struct value_part){VALUE_RANGE, 0, 0};
    if (!strcmp(text, "?")) {
        part->kind = VALUE_ANY;
        return true;
    }
    if (!strcmp(text, "nan")) {
        *part = (struct value_part){VALUE_NAN, low_bits(type->bits - 1), 0};
        return is_float;
    }
    if ((rest = cut(text, "..")))
        return parse_end(type, text, &part->first) && parse_end(type, rest, &part->second);
    if ((rest = cut(text, "~"))) {
        double middle, bound;
        if (!is_float || !parse_double(text, &middle) || !parse_double(rest, &bound)) return false;
        *part =
            (struct value_part){VALUE_RANGE, bits_of_double(middle - bound), bits_of_double(middle + bound)};
        return true;
    }
    rest = cut(text, "|");
    part->kind = rest ? VALUE_EITHER : VALUE_EXACT;
    return parse_bits(type, text, &part->first) && (!rest || parse_bits(type, rest, &part->second));
}

struct value value_exactly(const struct value_type *type, uint64_t bits) {
    struct value value = {0};
    for (unsigned i = 0; i < type->parts; i++)
        value.parts[i].first = part_of(type, bits, i);
    return value;
}

bool value_parse(const struct value_type *type, char *text, struct value *value) {
    uint64_t bits;
    if (text[0] == '0' && text[1] == 'x' &&
        parse_unsigned(text, 16, low_bits(type->bits * type->parts), &bits)) {
        *value = value_exactly(type, bits);
        return true;
    }
    *value = (struct value){0};
    if (type->parts == 1) return parse_part(type, text, &value->parts[0]);
    char *high = cut(text, ",");
    if (!high && strcmp(text, "?") != 0) return false;
    return parse_part(type, text, &value->parts[0]) && parse_part(type, high ? high : text, &value->parts[1]);
}

struct value value_stepped(const struct value_type *type, const struct value *start, double step,
                           size_t index) {
    struct value value = *start;
    for (unsigned i = 0; i < type->parts && step != 0; i++) {
        uint64_t *bits = &value.parts[i].first;
        *bits = type->class == VALUE_FLOAT
                    ? encode_float(type, decode_float(type, *bits) + step * (double)index)
                    : (*bits + (uint64_t)(int64_t)step * index) & low_bits(type->bits);
    }
    return value;
}

bool value_is_input(const struct value *value) {
    for (size_t i = 0; i < COUNT_OF(value->parts); i++)
        if (value->parts[i].kind != VALUE_EXACT && value->parts[i].kind != VALUE_NAN) return false;
    return true;
}

uint64_t value_bits(const struct value_type *type, const struct value *value) {
    return value->parts[0].first | (type->parts == 2 ? value->parts[1].first << type->bits : 0);
}

static bool is_in_range(const struct value_type *type, const struct value_part *part, uint64_t bits) {
    if (type->class == VALUE_FLOAT) {
        double number = decode_float(type, bits);
        return double_of_bits(part->first) <= number && number <= double_of_bits(part->second);
    }
    uint64_t sign = (uint64_t)(type->class == VALUE_SIGNED) << (type->bits - 1);
    return (part->first ^ sign) <= (bits ^ sign) && (bits ^ sign) <= (part->second ^ sign);
}

static bool part_matches(const struct value_type *type, const struct value_part *part, uint64_t bits) {
    switch (part->kind) {
    case VALUE_EXACT: return bits == part->first;
    case VALUE_NAN: return isnan(decode_float(type, bits));
    case VALUE_EITHER: return bits == part->first || bits == part->second;
    case VALUE_RANGE: return is_in_range(type, part, bits);
    case VALUE_ANY: break;
    }
    return true;
}

bool value_matches(const struct value_type *type, const struct value *value, uint64_t bits) {
    for (unsigned i = 0; i < type->parts; i++)
        if (!part_matches(type, &value->parts[i], part_of(type, bits, i))) return false;
    return true;
}

uint64_t value_specified_bits(const struct value_type *type, const struct value *value, uint64_t bits) {
    uint64_t specified = 0;
    for (unsigned i = 0; i < type->parts; i++)
        if (value->parts[i].kind != VALUE_ANY) specified |= part_of(type, bits, i) << i * type->bits;
    return specified;
}

static void print_number(FILE *out, const struct value_type *type, uint64_t bits) {
    fprintf(out, "0x%" PRIx64, bits);
    if (type->class == VALUE_FLOAT) fprintf(out, "(%.9g)", decode_float(type, bits));
}

static void print_part(FILE *out, const struct value_type *type, const struct value_part *part) {
    if (part->kind == VALUE_ANY || part->kind == VALUE_NAN) {
        fputs(part->kind == VALUE_ANY ? "?" : "nan", out);
    } else if (part->kind == VALUE_RANGE && type->class == VALUE_FLOAT) {
        fprintf(out, "%.17g..%.17g", double_of_bits(part->first), double_of_bits(part->second));
    } else {
        print_number(out, type, part->first);
        if (part->kind == VALUE_EXACT) return;
        fputs(part->kind == VALUE_RANGE ? ".." : "|", out);
        print_number(out, type, part->second);
    }
}

void value_print(FILE *out, const struct value_type *type, const struct value *value) {
    for (unsigned i = 0; i < type->parts; i++) {
        if (i) fputc(',', out);
        print_part(out, type, &value->parts[i]);
    }
}

void value_print_bits(FILE *out, const struct value_type *type, uint64_t bits) {
    struct value value = value_exactly(type, bits);
    value_print(out, type, &value);
}
