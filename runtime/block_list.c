#include "runtime/block_list.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool accept(const char **next, char symbol) {
    *next += strspn(*next, " ");
    if (**next != symbol) return false;
    ++*next;
    return true;
}

static bool read_number(const char **next, uint64_t *number) {
    *next += strspn(*next, " ");
    if (!isdigit((unsigned char)**next)) return false;
    char *end;
    errno = 0;
    *number = strtoull(*next, &end, 10);
    *next = end;
    return errno == 0;
}

// N, N-M, N- or *.
static bool read_span(const char **next, uint64_t *first, uint64_t *last) {
    *last = UINT64_MAX;
    if (accept(next, '*')) return true;
    if (!read_number(next, first)) return false;
    if (!accept(next, '-')) {
        *last = *first;
        return true;
    }
    *next += strspn(*next, " ");
    return !isdigit((unsigned char)**next) || (read_number(next, last) && *first <= *last);
}

static bool read_item(const char **next, struct emu_block_range *range) {
    *range = (struct emu_block_range){.linear = !accept(next, '(')};
    if (range->linear) return read_span(next, range->first, range->last);
    for (unsigned axis = 0; axis < 3; axis++) {
        if (!read_span(next, &range->first[axis], &range->last[axis])) return false;
        if (accept(next, ')')) return true;
        if (!accept(next, ',')) return false;
    }
    return false;
}

bool gpgpu_block_list_parse(const char *text, struct emu_block_filter *filter) {
    filter->count = 0;
    do {
        if (filter->count == EMU_MOST_BLOCK_RANGES || !read_item(&text, &filter->ranges[filter->count++]))
            return false;
    } while (accept(&text, ','));
    return !*text;
}
