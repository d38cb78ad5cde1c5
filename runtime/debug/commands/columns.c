// Tables whose columns are as wide as their widest cells.
#include "frontend/text_stream.h"
#include "runtime/debug/commands/console.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS = 16, GAP = 2 };

bool debug_columns_begin(struct debug_request *request, struct debug_columns *columns) {
    *columns = (struct debug_columns){0};
    columns->rows = ptx_text_stream(&columns->text, &columns->length);
    return columns->rows || debug_fail_memory(request);
}

static size_t next_column(size_t column, char separator) {
    return separator == '\t' ? (column + 1) % MOST_COLUMNS : 0;
}

// On the left, a row's last cell takes no room, so that a row may be one long remark.
static void measure(const char *text, bool aligns_right, int widths[MOST_COLUMNS]) {
    for (size_t column = 0; *text;) {
        int length = (int)strcspn(text, "\t\n");
        char separator = text[length];
        if ((aligns_right || separator == '\t') && length > widths[column]) widths[column] = length;
        column = next_column(column, separator);
        text += length + (separator != '\0');
    }
}

static void print_aligned(FILE *out, const char *text, bool aligns_right) {
    int widths[MOST_COLUMNS] = {0};
    measure(text, aligns_right, widths);
    int owed = 0; // spaces, held back so that no row ends with any
    for (size_t column = 0; *text;) {
        int length = (int)strcspn(text, "\t\n"), slack = widths[column] - length;
        char separator = text[length];
        if (aligns_right) owed += slack;
        if (length) fprintf(out, "%*s%.*s", owed, "", length, text);
        owed = (length ? 0 : owed) + (aligns_right ? 0 : slack) + GAP;
        if (separator != '\t') {
            fputc('\n', out);
            owed = 0;
        }
        column = next_column(column, separator);
        text += length + (separator != '\0');
    }
}

bool debug_columns_end(struct debug_request *request, struct debug_columns *columns, bool aligns_right) {
    bool is_whole = fclose(columns->rows) == 0 && columns->text;
    if (is_whole) print_aligned(request->out, columns->text, aligns_right);
    free(columns->text);
    return is_whole || debug_fail_memory(request);
}
