// Text, numbers and bars for the HTML page, and the choice of what it has room for.
#include "runtime/characters.h"
#include "runtime/profile/html_parts.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *entity_for(char character) {
    switch (character) {
    case '&': return "&amp;";
    case '<': return "&lt;";
    case '>': return "&gt;";
    case '"': return "&quot;";
    case '\'': return "&#39;";
    default: return NULL;
    }
}

void html_text(FILE *out, const char *text, size_t length, size_t most) {
    size_t end = length < most ? length : most, start = 0;
    // A cut falls between characters.
    while (end < length && end > 0 && most - end < 3 && (text[end] & 0xc0) == 0x80)
        end--;
    for (size_t at = 0; at < end; at++) {
        const char *entity = entity_for(text[at]);
        if (!entity) continue;
        gpgpu_print_as_text(out, text + start, at - start);
        fputs(entity, out);
        start = at + 1;
    }
    if (start < end) gpgpu_print_as_text(out, text + start, end - start);
    if (end < length) fputs("…", out);
}

void html_string(FILE *out, const char *text, size_t most) {
    if (text) html_text(out, text, strlen(text), most);
}

void html_place(FILE *out, const struct profile_line *line) {
    if (line->file) {
        const char *slash = strrchr(line->file, '/');
        html_string(out, slash ? slash + 1 : line->file, 80);
    }
    fprintf(out, "%s%" PRIu32, line->file ? ":" : "PTX line ", line->number);
}

struct html_figure html_count(uint64_t count) {
    char digits[24];
    struct html_figure figure = {0};
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count), used = 0;
    for (int at = 0; at < length; at++) {
        if (at && (length - at) % 3 == 0) figure.text[used++] = ',';
        figure.text[used++] = digits[at];
    }
    return figure;
}

// With as many decimals as give three digits, less the zeros at their end.
static struct html_figure decimal(double value, const char *unit) {
    unsigned scale = value < 10 ? 100 : value < 100 ? 10 : 1;
    uint64_t scaled = (uint64_t)round(fmin(value, 1e18) * scale);
    struct html_figure figure = html_count(scaled / scale);
    size_t used = strlen(figure.text);
    if (scaled % scale) figure.text[used++] = '.';
    for (; scaled % scale; scale /= 10)
        figure.text[used++] = (char)('0' + scaled % scale / (scale / 10));
    snprintf(figure.text + used, sizeof figure.text - used, "%s", unit);
    return figure;
}

struct html_figure html_bytes(uint64_t bytes) {
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    unsigned unit = 0;
    double value = (double)bytes;
    for (; value >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        value /= 1024;
    return decimal(value, units[unit]);
}

static const struct html_figure dash = {"–"};

struct html_figure html_ratio(double part, double whole) {
    return whole > 0 ? decimal(part / whole, "") : dash;
}

struct html_figure html_percent(uint64_t part, uint64_t whole) {
    return whole ? decimal(100 * (double)part / (double)whole, "%") : dash;
}

unsigned html_scale(uint64_t part, uint64_t whole, unsigned full) {
    if (!part) return 0;
    return part >= whole ? full : (unsigned)ceil((double)part / (double)whole * full);
}

const char *html_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

void html_work_bar(FILE *out, uint64_t work, uint64_t excess, uint64_t greatest) {
    fputs("<span class=bar>", out);
    if (work > excess) fprintf(out, "<i style=width:%u%%></i>", html_scale(work - excess, greatest, 100));
    if (excess) fprintf(out, "<i class=excess style=width:%u%%></i>", html_scale(excess, greatest, 100));
    fputs("</span>", out);
}

struct candidate {
    const struct emu_counters *counters;
    size_t index;
};

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    int order = profile_compare_cost(a->counters, b->counters);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

bool *html_choose_costliest(const void *items, size_t count, size_t most,
                            const struct emu_counters *(*counters_of)(const void *items, size_t index)) {
    struct candidate *candidates = calloc(count + 1, sizeof *candidates);
    if (!candidates) return NULL;
    for (size_t index = 0; index < count; index++)
        candidates[index] = (struct candidate){counters_of(items, index), index};
    if (count > most) qsort(candidates, count, sizeof *candidates, compare_candidates);
    bool *chosen = calloc(count + 1, sizeof *chosen);
    for (size_t rank = 0; chosen && rank < count && rank < most; rank++)
        chosen[candidates[rank].index] = true;
    free(candidates);
    return chosen;
}
