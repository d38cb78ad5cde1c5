#include "runtime/cli/launch/lines.h"

#include "runtime/cli/launch/error.h"

#include <stdlib.h>
#include <string.h>

enum {
    END_OF_FILE_MARK = 0x1a,
    NO_BREAK_SPACE = 0xa0,
    MINUS_SIGN = 0x2212,
    BYTE_ORDER_MARK = 0xfeff,
    FULL_WIDTH_FIRST = 0xff01,
    FULL_WIDTH_LAST = 0xff5e,
};

struct decoder {
    const uint8_t *next, *end;
    enum { UTF8, UTF16_LITTLE, UTF16_BIG } encoding;
};

// The ASCII for a character outside it that can be part of a table of numbers, or '\0'.
static char lookalike(unsigned code) {
    if (code >= FULL_WIDTH_FIRST && code <= FULL_WIDTH_LAST) return (char)(code - FULL_WIDTH_FIRST + '!');
    if (code == MINUS_SIGN) return '-';
    return code == BYTE_ORDER_MARK || code == NO_BREAK_SPACE ? ' ' : '\0';
}

// Any other character passes a byte at a time.
static char decode_utf8(struct decoder *decoder) {
    const uint8_t *at = decoder->next;
    ptrdiff_t length = *at >> 5 == 0x6 ? 2 : *at >> 4 == 0xe ? 3 : 0;
    if (!length || decoder->end - at < length) return (char)*decoder->next++;
    unsigned code = *at & (0x7f >> length);
    for (ptrdiff_t index = 1; index < length; index++)
        code = at[index] >> 6 == 0x2 ? code << 6 | (at[index] & 0x3f) : 0;
    if (!lookalike(code)) return (char)*decoder->next++;
    decoder->next += length;
    return lookalike(code);
}

// Any other character becomes a '?'.
static char decode_utf16(struct decoder *decoder) {
    const uint8_t *at = decoder->next++;
    if (decoder->next == decoder->end) return '?';
    decoder->next++;
    unsigned code = decoder->encoding == UTF16_BIG ? at[0] << 8 | at[1] : at[1] << 8 | at[0];
    return (char)(code < 0x80 ? (int)code : lookalike(code) ? lookalike(code) : '?');
}

// A spreadsheet's #N/A or #DIV/0! stands for a value, and must not vanish.
static bool starts_comment(const char *text) {
    if (*text != '#' || strncmp(text, "#N/A", strlen("#N/A")) == 0) return false;
    size_t length = strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return !length || (text[1 + length] != '!' && text[1 + length] != '?');
}

static void drop_comments(char *text) {
    char *kept = text;
    while (*text) {
        if (starts_comment(text)) text += strcspn(text, "\n");
        *kept++ = *text++;
    }
    *kept = '\0';
}

char *cli_plain_lines(const char *path, const uint8_t *bytes, size_t size) {
    struct decoder decoder = {bytes, bytes + size, UTF8};
    if (size >= 2 && memcmp(bytes, "\xff\xfe", 2) == 0) decoder.encoding = UTF16_LITTLE;
    if (size >= 2 && memcmp(bytes, "\xfe\xff", 2) == 0) decoder.encoding = UTF16_BIG;
    char *text = malloc(size + 2);
    if (!text) {
        gpgpu_message("error: out of memory for %s", path);
        return NULL;
    }
    size_t length = 0;
    for (char previous = '\0'; decoder.next != decoder.end;) {
        char symbol = (char)(decoder.encoding == UTF8 ? decode_utf8(&decoder) : decode_utf16(&decoder));
        if (symbol != '\n' || previous != '\r') text[length++] = (char)(symbol == '\r' ? '\n' : symbol);
        previous = symbol;
    }
    while (length && (!text[length - 1] || text[length - 1] == END_OF_FILE_MARK))
        length--;
    if (memchr(text, '\0', length)) {
        gpgpu_message("error: %s is not text; to read its bytes as they are, write raw:%s", path, path);
        free(text);
        return NULL;
    }
    memcpy(text + length, "\n", sizeof "\n");
    drop_comments(text);
    return text;
}
