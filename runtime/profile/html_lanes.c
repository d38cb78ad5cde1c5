// Pictures of one warp's access: a row of lanes, each wired to the banks or sectors that it touches.
#include "runtime/profile/html_parts.h"

#include <inttypes.h>

enum { MOST_WASTEFUL = 4, MOST_EFFICIENT = 2, MOST_TARGETS = 128, LONGEST_CODE = 160 };
enum {
    MARGIN = 52,
    CELL = 18,
    SPAN = EMU_WARP_SIZE * CELL,
    TARGET_TOP = 76,
    BYTE_HEIGHT = 2,
    DEEPEST_BAR = 48
};

// The different sectors or words of an access, in order of address.
struct targets {
    unsigned count;
    bool is_cut; // there were more
    struct target {
        uint64_t number;
        uint32_t lanes, bytes; // masks
    } of[MOST_TARGETS];
};

static bool has_bit(uint32_t mask, unsigned bit) {
    return mask >> bit & 1;
}

// Local memory interleaves the lanes' words.
static uint64_t byte_address(const struct emu_access_sample *sample, unsigned lane, uint32_t byte) {
    uint64_t address = sample->addresses[lane] + byte;
    return sample->space == PTX_LOCAL ? (address / 4 * EMU_WARP_SIZE + lane) * 4 + address % 4 : address;
}

static void touch(struct targets *targets, uint64_t number, unsigned lane, unsigned byte) {
    unsigned at = 0;
    while (at < targets->count && targets->of[at].number < number)
        at++;
    if (at == targets->count || targets->of[at].number != number) {
        if (targets->count == MOST_TARGETS) {
            targets->is_cut = true;
            return;
        }
        for (unsigned index = targets->count++; index > at; index--)
            targets->of[index] = targets->of[index - 1];
        targets->of[at] = (struct target){.number = number};
    }
    targets->of[at].lanes |= 1U << lane;
    targets->of[at].bytes |= 1U << byte;
}

static void find_targets(struct targets *targets, const struct emu_access_sample *sample, unsigned unit) {
    for (unsigned lane = 0; lane < EMU_WARP_SIZE; lane++) {
        for (uint32_t byte = 0; has_bit(sample->lanes, lane) && byte < sample->size; byte++) {
            uint64_t address = byte_address(sample, lane, byte);
            touch(targets, address / unit, lane, (unsigned)(address % unit));
        }
    }
}

static unsigned middle_of(unsigned cell) {
    return MARGIN + cell * CELL + CELL / 2;
}

static void write_cell(FILE *out, const char *style, unsigned cell, unsigned top) {
    fprintf(out, "<rect class=%s x=%u y=%u width=%d height=%d rx=3 /><text class=%s x=%u y=%u>%u</text>\n",
            style, MARGIN + cell * CELL + 1, top + 1, CELL - 2, CELL - 2, cell % 4 ? "minor" : "major",
            middle_of(cell), top + CELL - 5, cell);
}

static void write_row_name(FILE *out, const char *name, unsigned top) {
    fprintf(out, "<text class=axis x=0 y=%u>%s</text>\n", top + CELL - 5, name);
}

static void open_picture(FILE *out, const struct emu_access_sample *sample, const char *noun,
                         unsigned height) {
    fprintf(out,
            "<svg class=lanes viewBox=\"0 0 %d %u\" role=img aria-label=\"Lanes against "
            "%s\">\n",
            MARGIN + SPAN, height, noun);
    write_row_name(out, "lane", 0);
    for (unsigned lane = 0; lane < EMU_WARP_SIZE; lane++)
        write_cell(out, has_bit(sample->lanes, lane) ? "on" : "off", lane, 0);
}

static void write_wires(FILE *out, uint32_t lanes, unsigned x, bool is_wasteful) {
    if (!lanes) return;
    fprintf(out, "<path class=\"wire%s\" d=\"", is_wasteful ? " wasteful" : "");
    for (unsigned lane = 0; lane < EMU_WARP_SIZE; lane++)
        if (has_bit(lanes, lane)) fprintf(out, "M%u %dL%u %d", middle_of(lane), CELL, x, TARGET_TOP);
    fputs("\"/>\n", out);
}

// Under each bank hangs a bar for the different words that it must serve.
static void draw_banks(FILE *out, const struct emu_access_sample *sample, const struct targets *words) {
    uint32_t lanes[EMU_BANKS] = {0};
    unsigned depths[EMU_BANKS] = {0}, deepest = 0;
    for (unsigned index = 0; index < words->count; index++) {
        unsigned bank = words->of[index].number % EMU_BANKS;
        lanes[bank] |= words->of[index].lanes;
        if (++depths[bank] > deepest) deepest = depths[bank];
    }
    unsigned top = TARGET_TOP + CELL + 2, step = deepest > 8 ? 0 : DEEPEST_BAR / 8;
    open_picture(out, sample, "banks", top + (step ? deepest * step : DEEPEST_BAR) + CELL);
    write_row_name(out, "bank", TARGET_TOP);
    write_row_name(out, "words", top);
    for (unsigned bank = 0; bank < EMU_BANKS; bank++) {
        bool is_wasteful = sample->cost.actual > sample->cost.ideal && depths[bank] > 1;
        write_wires(out, lanes[bank], middle_of(bank), is_wasteful);
        write_cell(out, depths[bank] ? "on" : "off", bank, TARGET_TOP);
        if (!depths[bank]) continue;
        unsigned height = step ? depths[bank] * step : html_scale(depths[bank], deepest, DEEPEST_BAR);
        fprintf(out, "<rect class=%s x=%u y=%u width=%d height=%u /><text class=strong x=%u y=%u>%u</text>\n",
                is_wasteful ? "wasteful" : "used", MARGIN + bank * CELL + 3, top, CELL - 6, height,
                middle_of(bank), top + height + 12, depths[bank]);
    }
}

// A sector is a column of 32 bytes, filled where they are used.
static void draw_sector(FILE *out, uint32_t bytes, unsigned x, unsigned width) {
    fprintf(out, "<rect class=%s x=%u y=%d width=%u height=%d />", bytes == UINT32_MAX ? "used" : "spare", x,
            TARGET_TOP, width, EMU_SECTOR_BYTES * BYTE_HEIGHT);
    for (unsigned first = 0, end = 0; first < EMU_SECTOR_BYTES; first = ++end) {
        while (end < EMU_SECTOR_BYTES && has_bit(bytes, end))
            end++;
        if (end > first)
            fprintf(out, "<rect class=used x=%u y=%u width=%u height=%u />", x,
                    TARGET_TOP + first * BYTE_HEIGHT, width, (end - first) * BYTE_HEIGHT);
    }
    fputc('\n', out);
}

static void draw_sectors(FILE *out, const struct emu_access_sample *sample, const struct targets *sectors) {
    open_picture(out, sample, "sectors", TARGET_TOP + EMU_SECTOR_BYTES * BYTE_HEIGHT + 2);
    write_row_name(out, "sector", TARGET_TOP);
    for (unsigned index = 0; index < sectors->count; index++) {
        unsigned pitch = SPAN / sectors->count, width = pitch >= CELL ? CELL - 6 : pitch - 2;
        unsigned middle = MARGIN + (2 * index + 1) * SPAN / (2 * sectors->count);
        write_wires(out, sectors->of[index].lanes, middle, sample->cost.actual > sample->cost.ideal);
        draw_sector(out, sectors->of[index].bytes, middle - width / 2, width);
    }
}

static void write_caption(const struct html_section *section, const struct profile_instruction *instruction) {
    static const char *const kinds[] = {
        [EMU_ACCESS_READ] = "load", [EMU_ACCESS_WRITE] = "store", [EMU_ACCESS_ATOMIC] = "atomic"};
    FILE *out = section->out;
    const struct emu_access_sample *sample = &instruction->worst;
    struct emu_access_cost cost = sample->cost;
    fprintf(out, "<figcaption><p class=\"verdict %s\"><strong>", cost.actual > cost.ideal ? "bad" : "good");
    html_place(out, &section->record->lines[instruction->line]);
    fprintf(out, "</strong> A %s %s takes %" PRIu32 " %s%s", ptx_space_name(sample->space),
            kinds[sample->kind], cost.actual, sample->space == PTX_SHARED ? "wavefront" : "sector",
            html_plural(cost.actual));
    if (cost.actual > cost.ideal)
        fprintf(out, " where %" PRIu32 " would do.</p><code>", cost.ideal);
    else
        fputs(", the fewest possible.</p><code>", out);
    html_string(out, instruction->text, LONGEST_CODE);
    fputs("</code></figcaption>\n", out);
}

static void write_access(const struct html_section *section, const struct profile_instruction *instruction) {
    FILE *out = section->out;
    const struct emu_access_sample *sample = &instruction->worst;
    bool is_shared = sample->space == PTX_SHARED;
    struct targets targets = {0};
    find_targets(&targets, sample, is_shared ? EMU_BANK_BYTES : EMU_SECTOR_BYTES);
    fputs("<figure>", out);
    write_caption(section, instruction);
    (is_shared ? draw_banks : draw_sectors)(out, sample, &targets);
    fprintf(out,
            "</svg>\n<p class=note>Warp %" PRIu32 " of block (%" PRIu32 ", %" PRIu32 ", %" PRIu32
            "), %" PRIu32 " byte%s for each lane. ",
            sample->warp, sample->block.x, sample->block.y, sample->block.z, sample->size,
            html_plural(sample->size));
    if (!is_shared)
        fputs("A sector's column is solid where its bytes are used.", out);
    else if (sample->size <= EMU_BANK_BYTES)
        fputs("A bank serves one word in each wavefront.", out);
    else
        fputs("A bank serves one word in each wavefront, and so wide an access is served for part of the "
              "warp at "
              "a time.",
              out);
    if (targets.is_cut) fprintf(out, " Only %d %s are drawn.", MOST_TARGETS, is_shared ? "words" : "sectors");
    fputs("</p></figure>\n", out);
}

static bool can_draw(const struct emu_access_sample *sample) {
    return sample->cost.actual &&
           (sample->space == PTX_GLOBAL || sample->space == PTX_LOCAL || sample->space == PTX_SHARED);
}

// An unrolled loop repeats one access many times, and one picture of it is enough.
static bool is_alike(const struct profile_instruction *a, const struct profile_instruction *b) {
    return a->line == b->line && a->worst.space == b->worst.space && a->worst.kind == b->worst.kind;
}

static const struct profile_instruction *next_worst(const struct profile_record *record,
                                                    const struct profile_instruction *const *drawn,
                                                    size_t count) {
    const struct profile_instruction *worst = NULL;
    for (size_t index = 0; index < record->instruction_count; index++) {
        const struct profile_instruction *instruction = &record->instructions[index];
        bool is_new = can_draw(&instruction->worst);
        for (size_t other = 0; is_new && other < count; other++)
            is_new = !is_alike(instruction, drawn[other]);
        if (is_new && (!worst || profile_compare_cost(&instruction->counters, &worst->counters) < 0))
            worst = instruction;
    }
    return worst;
}

void html_write_accesses(const struct html_section *section) {
    const struct profile_instruction *drawn[MOST_WASTEFUL] = {0};
    for (size_t count = 0; count < MOST_WASTEFUL; count++) {
        const struct profile_instruction *next = next_worst(section->record, drawn, count);
        if (!next) return;
        bool is_wasteful = profile_memory_waste(&next->counters) > 0;
        if (!is_wasteful && count >= MOST_EFFICIENT) return;
        if (!count) fprintf(section->out, "<h3>%s accesses</h3>\n", is_wasteful ? "Worst" : "Busiest");
        write_access(section, next);
        drawn[count] = next;
    }
}
