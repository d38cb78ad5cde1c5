#include "runtime/characters.h"
#include "runtime/source_files.h"
#include "tests/support/unit.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void expect_line(struct gpgpu_line line, const char *text) {
    ck_assert_ptr_nonnull(line.text);
    ck_assert_uint_eq(line.length, strlen(text));
    ck_assert_mem_eq(line.text, text, line.length);
}

START_TEST(a_file_that_moved_is_found_by_name_and_read_once) {
    char folder[] = "/tmp/heddle-source-XXXXXX", path[PATH_MAX];
    ck_assert_ptr_nonnull(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/moved.cu", folder);
    FILE *file = fopen(path, "w");
    fputs("\xef\xbb\xbfone\r\n\nthree", file);
    fclose(file);

    struct gpgpu_source_files *files = gpgpu_source_files_create();
    const char *name = "/no/such/folder/moved.cu";
    ck_assert_ptr_null(gpgpu_source_file(files, name));
    ck_assert_ptr_null(gpgpu_source_file(files, folder));
    ck_assert(gpgpu_source_files_add_folder(files, folder));
    ck_assert_str_eq(gpgpu_source_file(files, name)->path, path);
    unlink(path);
    rmdir(folder);
    expect_line(gpgpu_source_line(files, name, 1), "one");
    expect_line(gpgpu_source_line(files, name, 2), "");
    expect_line(gpgpu_source_line(files, name, 3), "three");
    ck_assert(!gpgpu_source_line(files, name, 0).text && !gpgpu_source_line(files, name, 4).text);
    gpgpu_source_files_destroy(files);
}
END_TEST

START_TEST(ptx_lines_count_from_one) {
    struct ptx_module module = {.source = {.text = "a\nbc\n", .size = 5}};
    expect_line(gpgpu_ptx_line(&module, 2), "bc");
    ck_assert(!gpgpu_ptx_line(&module, 0).text && !gpgpu_ptx_line(&module, 3).text);
}
END_TEST

static const char *const texts[][2] = {
    {"a\tb \xc3\xa9 \xe2\x82\xac \xf0\x9f\x98\x80", "a\tb \xc3\xa9 \xe2\x82\xac \xf0\x9f\x98\x80"},
    {"\x1b[2J\r\n\x7f", "\\x1b[2J\\x0d\\x0a\\x7f"},
    {"\xc2\x9b", "\\xc2\\x9b"},                     // a control beyond ASCII
    {"\xc0\xaf", "\\xc0\\xaf"},                     // overlong
    {"\xed\xa0\x80", "\\xed\\xa0\\x80"},            // a surrogate
    {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"},   // beyond Unicode
    {"\xe2\x82x\xe2\x82", "\\xe2\\x82x\\xe2\\x82"}, // cut short
};

START_TEST(only_printable_text_passes) {
    char *printed = NULL;
    size_t length;
    FILE *out = open_memstream(&printed, &length);
    gpgpu_print_as_text(out, texts[_i][0], strlen(texts[_i][0]));
    fclose(out);
    ck_assert_str_eq(printed, texts[_i][1]);
    free(printed);
}
END_TEST

void unit_tests(TCase *tests) {
    tcase_add_test(tests, a_file_that_moved_is_found_by_name_and_read_once);
    tcase_add_test(tests, ptx_lines_count_from_one);
    tcase_add_loop_test(tests, only_printable_text_passes, 0, sizeof texts / sizeof *texts);
}
