// The reports' edges that no small kernel reaches: huge counts, any bytes, and more findings than fit.
#include "runtime/characters.h"
#include "runtime/json_text.h"
#include "runtime/profile/findings.h"
#include "runtime/profile/reports.h"
#include "tests/support/unit.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { LINES = 40, WIDTH = 100 };

static struct profile_line lines[LINES];
static struct profile_instruction instructions[LINES];

// Every line has a load with a stride of 128 bytes, which runs more often than that of the line before.
static struct profile_record strided_loads(const char *text, uint64_t requests) {
    struct profile_record record = {
        .kernel = text,
        .mangled = text,
        .module = text,
        .launch_count = 1,
        .grid = {1, 1, 1},
        .block = {32, 1, 1},
        .resources = {.warps_per_sm = 48, .most_warps_per_sm = 48},
        .line_count = LINES,
        .instruction_count = LINES,
        .lines = lines,
        .instructions = instructions,
    };
    for (uint32_t index = 0; index < LINES; index++, requests++) {
        struct emu_counters counters = {{
            [EMU_COUNT_INSTRUCTIONS] = requests,
            [EMU_COUNT_ACTIVE_LANES] = 32 * requests,
            [EMU_COUNT_GLOBAL_LOAD_REQUESTS] = requests,
            [EMU_COUNT_GLOBAL_LOAD_SECTORS] = 32 * requests,
            [EMU_COUNT_GLOBAL_LOAD_IDEAL_SECTORS] = 4 * requests,
        }};
        struct emu_access_sample worst = {
            .cost = {32, 4}, .space = PTX_GLOBAL, .lanes = UINT32_MAX, .size = 4};
        for (uint64_t lane = 0; lane < EMU_WARP_SIZE; lane++)
            worst.addresses[lane] = 128 * lane;
        lines[index] =
            (struct profile_line){.file = text, .number = index + 1, .text = text, .counters = counters};
        instructions[index] = (struct profile_instruction){
            .text = text, .function = text, .line = index, .counters = counters, .worst = worst};
        emu_counters_add(&record.counters, &counters);
    }
    return record;
}

static void write_json(FILE *out, const struct profile_run *run) {
    profile_begin_json(out, run);
    profile_write_json(out, run->kernels[0], true);
    profile_write_json(out, run->kernels[0], false);
    profile_end_json(out);
}

static void write_terminal(FILE *out, const struct profile_run *run) {
    profile_write_terminal(out, run, false);
}

static void write_html(FILE *out, const struct profile_run *run) {
    struct profile_run whole = *run;
    whole.program = run->kernels[0]->module;
    whole.files = gpgpu_source_files_create();
    ck_assert(whole.files && profile_write_html(out, &whole));
    gpgpu_source_files_destroy(whole.files);
}

static char *report(struct profile_record *record, void (*write)(FILE *out, const struct profile_run *run)) {
    struct gpgpu_device device;
    ck_assert(gpgpu_device_describe(86, &device));
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    write(out, &(struct profile_run){.device = &device, .kernel_count = 1, .kernels = &record});
    fclose(out);
    return text;
}

START_TEST(numbers_are_plain) {
    static const struct {
        double value;
        const char *text;
    } cases[] = {
        {0, "0"}, {0x1p53 - 1, "9007199254740991"}, {12.5, "12.5"}, {-0.25, "-0.25"}, {1e-9, "1e-09"}};
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        char text[GPGPU_NUMBER_SIZE];
        gpgpu_format_number(text, cases[index].value);
        ck_assert_str_eq(text, cases[index].text);
    }
}
END_TEST

START_TEST(the_heaviest_findings_are_kept) {
    struct profile_record record = strided_loads("k", 1000);
    struct profile_finding findings[PROFILE_MOST_FINDINGS];
    ck_assert_uint_eq(profile_findings(&record, findings), PROFILE_MOST_FINDINGS);
    for (unsigned index = 0; index < PROFILE_MOST_FINDINGS; index++)
        ck_assert_uint_eq(findings[index].line->number, LINES - index);
}
END_TEST

static void check_page(struct profile_record *record) {
    char *page = report(record, write_html);
    ck_assert(strstr(page, "</html>") && strstr(page, "<svg") && !strstr(page, "<script"));
    for (const char *at = page, *end = page + strlen(page); at < end;) {
        uint32_t code;
        size_t length = gpgpu_read_character(at, (size_t)(end - at), &code);
        if (!length || (gpgpu_is_control(code) && code != '\n' && code != '\t'))
            ck_abort_msg("the page has a bad character at %td", at - page);
        at += length;
    }
    free(page);
}

static void check_reports(const char *text) {
    struct profile_record record = strided_loads(text, 1000000000000);
    check_page(&record);
    char *written = report(&record, write_json);
    json_t *root = json_loads(written, 0, NULL);
    json_int_t count = 0;
    ck_assert_int_eq(
        json_unpack(root, "{s:[{s:{s:I}}]}", "launches", "metrics", "heddle__instructions", &count), 0);
    ck_assert_int_eq(count, 40000000000780);
    json_decref(root);
    free(written);

    written = report(&record, write_terminal);
    size_t column = 0, widest = 0, controls = 0;
    for (const unsigned char *at = (const unsigned char *)written; *at; at++) {
        column = *at == '\n' ? 0 : column + ((*at & 0xc0) != 0x80);
        controls += *at < ' ' && *at != '\n';
        if (column > widest) widest = column;
    }
    ck_assert_uint_le(widest, WIDTH);
    ck_assert_uint_eq(controls, 0);
    free(written);
}

START_TEST(any_text_gives_sound_reports) {
    static const char *const pieces[] = {"<",    ">",    "a::",      "::",       "(",        ")",
                                         "\"\\", "\t\n", "\xc3\xa9", "\xf0\x9f", "\xc0\x80", "f<a::b<c>, "};
    char text[1024];
    for (size_t index = 0; index < sizeof pieces / sizeof *pieces; index++) {
        for (char *end = text; end < text + 900;)
            end = stpcpy(end, pieces[index]);
        check_reports(text);
    }
    for (unsigned byte = 1; byte <= 256; byte++)
        text[byte - 1] = (char)byte;
    check_reports(text);
    check_reports("");
    check_reports("\"><script>");
}
END_TEST

void unit_tests(TCase *tests) {
    tcase_add_test(tests, numbers_are_plain);
    tcase_add_test(tests, the_heaviest_findings_are_kept);
    tcase_add_test(tests, any_text_gives_sound_reports);
}
