// Turns the operand column of the opcode table into rules for one spelling.
#include "frontend/bounds.h"
#include "frontend/notation.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    struct ptx_arena *arena;
    const struct ptx_mnemonic *mnemonic;
    const char *text;
};

static bool take(struct reader *reader, const char *text) {
    size_t length = strlen(text);
    if (strncmp(reader->text, text, length) != 0) return false;
    reader->text += length;
    return true;
}

static struct ptx_slice take_name(struct reader *reader) {
    const char *start = reader->text;
    while (isalnum((unsigned char)*reader->text) || *reader->text == '_')
        reader->text++;
    return (struct ptx_slice){start, reader->text - start};
}

static unsigned take_number(struct reader *reader, unsigned otherwise) {
    if (!isdigit((unsigned char)*reader->text)) return otherwise;
    char *end;
    unsigned number = (unsigned)strtoul(reader->text, &end, 10);
    reader->text = end;
    return number;
}

static unsigned take_prefixes(struct reader *reader) {
    static const struct {
        const char *sign;
        unsigned flags;
    } prefixes[] = {
        {"+=", PTX_RULE_READ | PTX_RULE_WRITTEN},
        {"=", PTX_RULE_WRITTEN},
        {"_", PTX_RULE_SINK},
        {"!", PTX_RULE_NOT},
        {"-", PTX_RULE_MINUS},
        {"#", PTX_RULE_CONSTANT},
        {"%", PTX_RULE_REGISTER},
        {"&", PTX_RULE_SYMBOL},
        {"$", PTX_RULE_SPECIAL},
        {"^", PTX_RULE_LAYERED},
    };
    unsigned flags = 0;
    for (size_t i = 0; i < PTX_COUNT(prefixes); i++)
        if (take(reader, prefixes[i].sign)) flags |= prefixes[i].flags;
    return flags & PTX_RULE_WRITTEN ? flags : flags | PTX_RULE_READ;
}

static enum ptx_type resized(enum ptx_type type, unsigned bits) {
    for (enum ptx_type other = PTX_NO_TYPE + 1; other < PTX_TYPE_COUNT; other++)
        if (ptx_type_class(other) == ptx_type_class(type) && ptx_type_bits(other) == bits) return other;
    return PTX_NO_TYPE;
}

static void take_type(struct reader *reader, struct ptx_rule *rule) {
    const uint8_t *types = reader->mnemonic->types;
    rule->type = types[0];
    if (!take(reader, ":")) return;
    struct ptx_slice name = take_name(reader);
    unsigned bits = ptx_type_bits(rule->type);
    if (isdigit((unsigned char)*name.text)) {
        rule->type = types[*name.text - '1'];
    } else if (ptx_slice_is(name, "wide")) {
        rule->type = resized(rule->type, bits * 2);
    } else if (ptx_slice_is(name, "half")) {
        rule->type = resized(rule->type, bits / 2);
    } else if (ptx_slice_is(name, "quarter")) {
        rule->type = resized(rule->type, bits / 4);
    } else if (ptx_slice_is(name, "pointer")) {
        rule->type = PTX_U64;
        rule->flags |= PTX_RULE_POINTER;
    } else {
        rule->type = ptx_type_named(name);
    }
    assert(rule->type != PTX_NO_TYPE);
}

// The number after `prefix` in the first modifier that has one there: 4 for "v" and .v4. Else 0.
static unsigned number_in_modifier(const struct ptx_mnemonic *mnemonic, const char *prefix) {
    size_t length = strlen(prefix);
    for (unsigned i = 0; i < mnemonic->modifier_count; i++) {
        const char *name = ptx_modifier_name(mnemonic->modifiers[i]);
        if (!strncmp(name, prefix, length) && isdigit((unsigned char)name[length]))
            return (unsigned)strtoul(name + length, NULL, 10);
    }
    return 0;
}

static void take_length(struct reader *reader, struct ptx_rule *rule) {
    if (!take(reader, "*")) return;
    unsigned length = take_number(reader, 1);
    if (take(reader, "v")) length *= number_in_modifier(reader->mnemonic, "v");
    if (take(reader, "x")) length *= number_in_modifier(reader->mnemonic, "x");
    if (take(reader, "n")) length *= number_in_modifier(reader->mnemonic, "m64n");
    if (take(reader, "/4")) length /= 4;
    if (take(reader, "/2")) length /= 2;
    rule->length = (uint16_t)length;
    rule->longest = (uint16_t)(take(reader, "..") ? take_number(reader, length) : length);
}

static struct ptx_rule take_value(struct reader *reader) {
    struct ptx_rule rule = {.kind = PTX_RULE_VALUE, .flags = take_prefixes(reader)};
    struct ptx_slice name = take_name(reader);
    if (rule.flags & PTX_RULE_SINK && !name.length) rule.flags |= PTX_RULE_ONLY_SINK;
    if (ptx_slice_is(name, "label")) rule.kind = PTX_RULE_LABEL;
    if (ptx_slice_is(name, "targets")) rule.kind = PTX_RULE_TARGETS;
    if (take(reader, "{.sel")) {
        rule.selector_lanes = (uint8_t)take_number(reader, 1);
        take(reader, "}");
    }
    take_type(reader, &rule);
    if (take(reader, "+")) rule.flags |= PTX_RULE_WIDER;
    take_length(reader, &rule);
    if (take(reader, "{|p}")) rule.flags |= PTX_RULE_MAY_PAIR;
    if (take(reader, "|p")) rule.flags |= PTX_RULE_MAY_PAIR | PTX_RULE_PAIR;
    if (take(reader, "(")) {
        size_t length = strcspn(reader->text, ")");
        rule.values = ptx_arena_string(reader->arena, reader->text, length);
        reader->text += length + 1;
    }
    return rule;
}

static struct ptx_rule take_operand(struct reader *reader) {
    if (!take(reader, "[")) return take_value(reader);
    struct ptx_rule rule = {.kind = PTX_RULE_ADDRESS, .flags = PTX_RULE_READ};
    if (ptx_slice_is(take_name(reader), "image")) rule.kind = PTX_RULE_IMAGE;
    if (take(reader, ", ")) {
        struct ptx_rule *coordinates = PTX_NEW(reader->arena, struct ptx_rule, 1);
        *coordinates = take_value(reader);
        rule.coordinates = coordinates;
    }
    take(reader, "]");
    take_type(reader, &rule);
    return rule;
}

// Reads " if .a|b", and says whether the spelling has one of those modifiers.
static bool take_condition(struct reader *reader) {
    if (!take(reader, " if .")) return true;
    bool holds = false;
    do {
        struct ptx_slice name = {reader->text, strcspn(reader->text, "|,")};
        reader->text += name.length;
        for (unsigned i = 0; i < reader->mnemonic->modifier_count; i++)
            holds |= ptx_slice_is(name, ptx_modifier_name(reader->mnemonic->modifiers[i]));
    } while (take(reader, "|"));
    return holds;
}

struct ptx_candidate ptx_rules_read(struct ptx_arena *arena, unsigned form,
                                    const struct ptx_mnemonic *mnemonic) {
    struct reader reader = {arena, mnemonic, ptx_form_at(form)->operands};
    struct ptx_candidate candidate = {.form = (uint16_t)form};
    struct ptx_rule rules[PTX_MOST_OPERANDS];
    for (bool more = *reader.text; more; more = take(&reader, ", ")) {
        bool optional = take(&reader, "{");
        struct ptx_rule rule = take_operand(&reader);
        if (optional && take(&reader, "}")) rule.flags |= PTX_RULE_OPTIONAL;
        if (!take_condition(&reader)) continue;
        assert(candidate.rule_count < PTX_MOST_OPERANDS);
        rules[candidate.rule_count++] = rule;
        if (!optional) candidate.required_count++;
    }
    assert(!*reader.text && "the opcode table has an operand that is not in its notation");
    candidate.rules = memcpy(PTX_NEW(arena, struct ptx_rule, candidate.rule_count), rules,
                             candidate.rule_count * sizeof *rules);
    return candidate;
}
