#include "libcuda_shim/redirect/plan.h"
#include "tests/shim/fixtures.h"
#include "tests/shim/static_runtime.h"
#include "tests/support/unit.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { NOT_SUPPORTED = 801 };

// From the fronts, which the calls also keep among this program's dependencies.
int cudaPeekAtLastError(void);
int cuDriverGetVersion(int *version);

// static_client, as libstatic_linked.so calls it.
struct static_report linked_client(void);

static struct static_report call_client(void *library) {
    struct static_report (*client)(void) = dlsym(library, "static_client");
    return client();
}

static void expect_redirected(struct static_report report, int version) {
    ck_assert_int_eq(report.version_in_constructor / 1000, version);
    ck_assert_int_eq(report.device_count_result, 0);
    ck_assert_int_eq(report.newer_result, NOT_SUPPORTED);
    ck_assert_int_eq(report.own_result, 42);
    ck_assert_int_eq(report.last_error, NOT_SUPPORTED);
    ck_assert_int_eq(cudaPeekAtLastError(), 0);
    ck_assert_int_eq(messages_count("cudaFromANewerToolkit is not supported"), 1);
}

static void expect_untouched(struct static_report report) {
    ck_assert_int_eq(report.version_in_constructor, NOT_REDIRECTED);
    ck_assert_int_eq(report.device_count_result, NOT_REDIRECTED + NOT_SUPPORTED);
    ck_assert_int_eq(report.newer_result, NOT_REDIRECTED);
}

START_TEST(the_program_is_redirected) {
    messages_collect();
    expect_redirected(static_client(), 13);
}

START_TEST(a_linked_library_is_redirected) {
    messages_collect();
    expect_redirected(linked_client(), 12);
}

START_TEST(opened_libraries_each_get_their_own_version) {
    messages_collect();
    for (int round = 0; round < 2; round++) {
        void *twelve = open_built("tests/shim/libstatic_12.so"),
             *thirteen = open_built("tests/shim/libstatic_13.so");
        ck_assert_ptr_null(dlerror());
        expect_redirected(call_client(twelve), 12);
        expect_redirected(call_client(thirteen), 13);
        dlclose(twelve);
        dlclose(thirteen);
    }
}

static int count_code_pages(void) {
    FILE *file = fopen("/proc/self/maps", "re");
    ck_assert_ptr_nonnull(file);
    unsigned long size = 0;
    for (char line[4096], *rest; fgets(line, sizeof line, file);) {
        unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        if (rest[3] == 'x') size += end - start;
    }
    fclose(file);
    return (int)(size / 4096);
}

START_TEST(reopening_a_library_maps_no_more_code) {
    messages_collect();
    void *kept = open_built("tests/shim/libstatic_12.so");
    int pages = 0;
    for (int round = 0; round < 10; round++) {
        void *library = open_built("tests/shim/libstatic_13.so");
        expect_redirected(call_client(library), 13);
        expect_redirected(call_client(kept), 12);
        dlclose(library);
        if (round == 0) pages = count_code_pages();
    }
    ck_assert_int_eq(count_code_pages(), pages);
}

START_TEST(an_old_runtime_is_left_whole) {
    messages_collect();
    expect_untouched(call_client(open_built("tests/shim/libstatic_11.so")));
    ck_assert_int_eq(messages_count("libstatic_11.so: it is older than CUDA 12"), 1);
}

START_TEST(an_unrecognised_runtime_gets_one_message_when_it_is_used) {
    int version;
    ck_assert_int_eq(cuDriverGetVersion(&version), 0);
    messages_collect();
    void *library = open_built("tests/shim/libstatic_stripped.so");
    ck_assert_int_eq(messages_count("heddle"), 0);
    expect_untouched(call_client(library));
    expect_untouched(call_client(library));
    ck_assert_int_eq(messages_count("libstatic_stripped.so cannot use Heddle"), 1);
    ck_assert_int_eq(messages_count("-cudart shared"), 1);
}

START_TEST(a_later_hook_is_still_called) {
    void *profiler = dlopen(BUILD_ROOT "/tests/shim/libprofiler_hook.so", RTLD_NOW | RTLD_GLOBAL);
    ck_assert_ptr_nonnull(profiler);
    const int *calls = dlsym(profiler, "profiler_hook_calls");
    int before = *calls;
    open_built("tests/shim/libstatic_13.so");
    ck_assert_int_eq(*calls, before + 1);
}

static uint8_t *read_library(size_t *size) {
    FILE *file = fopen(BUILD_ROOT "/tests/shim/libstatic_13.so", "rb");
    ck_assert(file && fseek(file, 0, SEEK_END) == 0);
    *size = ftell(file);
    rewind(file);
    uint8_t *bytes = malloc(*size);
    ck_assert_uint_eq(fread(bytes, 1, *size, file), *size);
    fclose(file);
    return bytes;
}

// Returns whether a plan came of it, having checked that all that was read lies in the file.
static bool plan_file(const uint8_t *bytes, size_t size, const struct shim_core *core) {
    struct redirect_symbols symbols;
    if (!redirect_symbols_read(&symbols, bytes, size)) return false;
    bool inside = symbols.entries >= bytes &&
                  symbols.count <= (size_t)(bytes + size - symbols.entries) / sizeof(Elf64_Sym) &&
                  symbols.names_size <= (size_t)((const char *)bytes + size - symbols.names);
    if (!inside) ck_abort_msg("a table leaves the file");
    if (!redirect_holds_cudart(&symbols)) return false;
    struct redirect_plan plan;
    bool planned = redirect_plan(&plan, &symbols, core) == NULL;
    free(plan.sites);
    return planned;
}

START_TEST(damaged_files_are_read_within_their_bounds) {
    const struct shim_core *core = dlsym(open_built("libcuda_shim/libheddle_core.so"), "heddle_shim_core");
    size_t size, rejected = 0;
    uint8_t *bytes = read_library(&size);
    ck_assert(plan_file(bytes, size, core));
    // The section headers come last, so every truncation loses some.
    for (size_t length = 0; length < size; length += 61)
        ck_assert(!plan_file(bytes, length, core));
    for (size_t i = 0; i < size; i++) {
        bytes[i] ^= 0xFF;
        rejected += !plan_file(bytes, size, core);
        bytes[i] ^= 0xFF;
    }
    ck_assert_uint_gt(rejected, 0);
    free(bytes);
}

void unit_tests(TCase *tests) {
    tcase_add_test(tests, the_program_is_redirected);
    tcase_add_test(tests, a_linked_library_is_redirected);
    tcase_add_test(tests, opened_libraries_each_get_their_own_version);
    tcase_add_test(tests, reopening_a_library_maps_no_more_code);
    tcase_add_test(tests, an_old_runtime_is_left_whole);
    tcase_add_test(tests, an_unrecognised_runtime_gets_one_message_when_it_is_used);
    tcase_add_test(tests, a_later_hook_is_still_called);
    tcase_add_test(tests, damaged_files_are_read_within_their_bounds);
}
