#include "runtime/library/prototype.h"

#include "runtime/library/types.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct word {
    const char *text;
    size_t length;
};

struct parser {
    const char *next;
    struct word names[EMU_MOST_HOST_ARGUMENTS], counts[EMU_MOST_HOST_ARGUMENTS];
};

static struct word peek(struct parser *parser) {
    parser->next += strspn(parser->next, " ");
    struct word word = {parser->next, 0};
    while (isalnum((unsigned char)word.text[word.length]) || word.text[word.length] == '_')
        word.length++;
    return word;
}

static struct word take_word(struct parser *parser) {
    struct word word = peek(parser);
    parser->next += word.length;
    return word;
}

static bool accept(struct parser *parser, const char *token) {
    size_t length = peek(parser).length, wanted = strlen(token);
    if ((length && length != wanted) || strncmp(parser->next, token, wanted) != 0) return false;
    parser->next += wanted;
    return true;
}

// Compilers widen anything narrower before a call.
static bool is_passable(enum heddle_type type) {
    return library_type_size(type) >= sizeof(uint32_t);
}

static const char *parse_formal(struct parser *parser, struct library_formal *formal, unsigned index) {
    if (accept(parser, "string")) {
        formal->passing = LIBRARY_STRING;
        take_word(parser);
        return NULL;
    }
    formal->is_const = accept(parser, "const");
    struct word type = take_word(parser);
    formal->type = library_type_named(type.text, type.length);
    if (formal->type != HEDDLE_BYTES && accept(parser, "[")) {
        formal->passing = LIBRARY_ARRAY;
        parser->counts[index] = take_word(parser);
        if (!parser->counts[index].length || !accept(parser, "]")) return "a count and ']'";
    } else if (!is_passable(formal->type)) {
        parser->next = type.text;
        return "s32, u32, s64, u64, f32, f64, an array or a string";
    }
    parser->names[index] = take_word(parser);
    return NULL;
}

static bool resolve_count(const struct parser *parser, struct library_prototype *prototype, unsigned array) {
    struct library_formal *formal = &prototype->formals[array];
    struct word count = parser->counts[array];
    char *end;
    formal->count = strtoull(count.text, &end, 10);
    if (end == count.text + count.length) return true;
    for (unsigned index = 0; index < prototype->count; index++) {
        struct word name = parser->names[index];
        if (name.length != count.length || memcmp(name.text, count.text, count.length) != 0) continue;
        formal->is_counted = true;
        formal->count = index;
        return prototype->formals[index].passing == LIBRARY_BY_VALUE &&
               library_type_is_integer(prototype->formals[index].type);
    }
    return false;
}

static const char *parse_formals(struct parser *parser, struct library_prototype *prototype) {
    prototype->takes_data = accept(parser, "data");
    bool more = prototype->takes_data ? accept(parser, ",") : !accept(parser, "void") && *parser->next != ')';
    for (; more; more = accept(parser, ",")) {
        if (prototype->count == EMU_MOST_HOST_ARGUMENTS) return "at most 16 parameters";
        unsigned index = prototype->count++;
        const char *expected = parse_formal(parser, &prototype->formals[index], index);
        if (expected) return expected;
    }
    return accept(parser, ")") ? NULL : "',' or ')'";
}

static const char *parse(struct parser *parser, struct library_prototype *prototype) {
    if (!accept(parser, "void")) {
        struct word type = peek(parser);
        prototype->result = library_type_named(type.text, type.length);
        if (!is_passable(prototype->result)) return "void, s32, u32, s64, u64, f32 or f64";
        take_word(parser);
    }
    const char *expected = accept(parser, "(") ? parse_formals(parser, prototype) : "'('";
    if (expected) return expected;
    if (*peek(parser).text) return "the end";
    for (unsigned index = 0; index < prototype->count; index++) {
        if (prototype->formals[index].passing != LIBRARY_ARRAY || resolve_count(parser, prototype, index))
            continue;
        parser->next = parser->counts[index].text;
        return "a number, or the name of an integer parameter";
    }
    return NULL;
}

const char *library_prototype_parse(const char **text, struct library_prototype *prototype) {
    struct parser parser = {.next = *text};
    *prototype = (struct library_prototype){0};
    const char *expected = parse(&parser, prototype);
    *text = parser.next;
    return expected;
}
