#include "runtime/plain_text.h"

#include <stdbool.h>
#include <string.h>

enum { END_OF_FILE_MARK = 0x1a };

size_t gpgpu_byte_order_mark(const char *text, size_t size) {
    return size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

const char *gpgpu_make_text_plain(char *text, size_t *size) {
    if (*size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
        return "is in UTF-16; save it as UTF-8";
    size_t end = *size, kept = 0;
    while (end && (!text[end - 1] || text[end - 1] == END_OF_FILE_MARK))
        end--;
    if (memchr(text, '\0', end)) return "is not text";
    for (size_t at = gpgpu_byte_order_mark(text, end); at < end; at++) {
        bool is_return = text[at] == '\r';
        if (is_return && at + 1 < end && text[at + 1] == '\n') continue;
        text[kept++] = (char)(is_return ? '\n' : text[at]);
    }
    text[kept] = '\0';
    *size = kept;
    return NULL;
}
