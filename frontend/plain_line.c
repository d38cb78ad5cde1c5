// The short way for most lines of compiled PTX: an instruction whose operands are all plain.
//
// The scanner matches such a line whole, and it is taken apart here with the same actions that the grammar
// would call. The scanner's pattern vouches for its shape, so nothing here can meet a syntax error.
#include "frontend/parser.h"

#include <stdlib.h>

struct cursor {
    struct ptx_parser *parser;
    const char *at;
    uint32_t line;
};

static struct ptx_position position_of(const struct cursor *cursor) {
    return (struct ptx_position){cursor->line, (uint32_t)(cursor->at - cursor->parser->module->source.text)};
}

static inline struct ptx_word *take_word(struct cursor *cursor) {
    static const bool ends_word[256] = {
        ['\t'] = true, [' '] = true, [','] = true, [';'] = true, ['+'] = true, [']'] = true};
    const char *start = cursor->at, *end = start + 1;
    while (!ends_word[(unsigned char)*end])
        end++;
    cursor->at = end;
    return (*start == '%' ? ptx_intern_register : ptx_intern)(&cursor->parser->words, start, end - start);
}

static inline uint64_t take_integer(struct cursor *cursor) {
    bool negative = *cursor->at == '-';
    uint64_t bits = 0;
    for (cursor->at += negative; *cursor->at >= '0' && *cursor->at <= '9'; cursor->at++)
        bits = bits * 10 + (*cursor->at - '0');
    return negative ? -bits : bits;
}

static inline void take_scalar(struct cursor *cursor) {
    struct ptx_value value = {.position = position_of(cursor)};
    if (*cursor->at == '%' || *cursor->at == '$') {
        value.kind = PTX_VALUE_NAME;
        value.word = take_word(cursor);
        if (*cursor->at == '+') {
            cursor->at++;
            value.bits = take_integer(cursor);
        }
    } else if (cursor->at[1] == 'f' || cursor->at[1] == 'd') {
        char *end;
        value.kind = cursor->at[1] == 'f' ? PTX_VALUE_SINGLE : PTX_VALUE_DOUBLE;
        value.bits = strtoull(cursor->at + 2, &end, 16);
        cursor->at = end;
    } else {
        value.kind = PTX_VALUE_INTEGER;
        value.bits = take_integer(cursor);
    }
    ptx_push_operand(cursor->parser, &value);
}

void ptx_add_plain_line(struct ptx_parser *parser, struct ptx_position start) {
    struct cursor cursor = {parser, parser->module->source.text + start.offset, start.line};
    if (*cursor.at == '@') {
        bool negated = cursor.at[1] == '!';
        cursor.at += 1 + negated;
        struct ptx_value guard = {.position = position_of(&cursor)};
        guard.word = take_word(&cursor);
        ptx_set_guard(parser, &guard, negated);
        cursor.at++;
    }
    parser->mnemonic.position = position_of(&cursor);
    parser->mnemonic.word = take_word(&cursor);
    while (*cursor.at != ';') {
        while (*cursor.at == ',' || *cursor.at == ' ' || *cursor.at == '\t')
            cursor.at++;
        struct ptx_position bracket = position_of(&cursor);
        bool is_address = *cursor.at == '[';
        cursor.at += is_address;
        take_scalar(&cursor);
        cursor.at += is_address;
        if (is_address) ptx_group_operands(parser, PTX_OPERAND_ADDRESS, bracket, 1);
    }
    ptx_end_instruction(parser, position_of(&cursor));
}
