#include "runtime/cli/launch/lines.h"

#include "runtime/cli/launch/error.h"

#include <stdlib.h>
#include <string.h>

enum { END_OF_FILE_MARK = 0x1a, BYTE_ORDER_MARK = 0xfeff };

struct decoder {
    const uint8_t *next, *end;
    enum { UTF8, UTF16_LITTLE, UTF16_BIG } encoding;
};

// The characters outside ASCII that can be part of a table of numbers.
static const struct lookalike {
    unsigned code;
    const char *utf8;
    char plain;
} lookalikes[] = {
    {BYTE_ORDER_MARK, "\xef\xbb\xbf", ' '},
    {0x00a0, "\xc2\xa0", ' '},
    {0x2212, "\xe2\x88\x92", '-'},
    {0},
};

// Any other character of UTF-16 becomes a '?'.
static char decode(struct decoder *decoder) {
    const uint8_t *at = decoder->next;
    size_t left = (size_t)(decoder->end - at);
    if (decoder->encoding == UTF8) {
        for (const struct lookalike *row = lookalikes; *at >= 0x80 && row->code; row++) {
            size_t length = strlen(row->utf8);
            if (left < length || memcmp(at, row->utf8, length) != 0) continue;
            decoder->next += length;
            return row->plain;
        }
        return (char)*decoder->next++;
    }
    decoder->next += left < 2 ? left : 2;
    if (left < 2) return '?';
    unsigned code = decoder->encoding == UTF16_BIG ? at[0] << 8 | at[1] : at[1] << 8 | at[0];
    for (const struct lookalike *row = lookalikes; row->code; row++)
        if (row->code == code) return row->plain;
    return (char)(code < 0x80 ? code : '?');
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
        char symbol = decode(&decoder);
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
