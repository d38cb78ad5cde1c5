// The small formats. An input is a name, an equals sign and a text: the value of the option whose variable
// has that name, a file of suppressions, the prototype of a host function, or a C++ name and what a person
// calls it.
#include "runtime/check/suppressions.h"
#include "runtime/kernel_name.h"
#include "runtime/library/prototype.h"
#include "runtime/options.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void sow(void) {
    fuzz_sow_pieces("tests/fuzz/seeds/settings.txt", "\n\n");
}

static void mutate(struct fuzz_input *input) {
    const uint8_t *equals = memchr(input->bytes, '=', input->size);
    fuzz_mutate_part(input, equals ? (size_t)(equals + 1 - input->bytes) : 0, input->size, fuzz_mutate_text);
}

static bool try_suppressions(const char *text, size_t size) {
    int file = memfd_create("suppressions", 0);
    FUZZ_REQUIRE(write(file, text, size) == (ssize_t)size);
    char path[sizeof "/proc/self/fd/2147483647"];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    struct check_suppressions *suppressions = check_suppressions_read(path);
    close(file);
    if (!suppressions) return false;
    struct check_frame frame = {
        .function = "ns::scale<3>(float *, int)", .file = "/src/include/vendor.h", .line = 20};
    struct check_report report = {.side_count = 1};
    report.sides[0] = (struct check_side){.kernel = frame.function,
                                          .kernel_symbol = "_ZN2ns5scaleILi3EEEvPfi",
                                          .backtrace = {{&frame, 1, 1}, true}};
    for (report.kind = 0; report.kind < EMU_FINDING_KIND_COUNT; report.kind += 4)
        check_suppressions_match(suppressions, &report);
    check_suppressions_destroy(suppressions);
    return true;
}

static bool try_name(char *text) {
    const char *name = strsep(&text, " "), *parameters = gpgpu_name_parameters(name);
    if (parameters) gpgpu_name_parameter_length(parameters + 1);
    return gpgpu_name_fit(name, text) != GPGPU_NO_FIT;
}

static void try_filter(const struct gpgpu_launch_choice *choice) {
    struct gpgpu_launch_filter *filter = gpgpu_launch_filter_create(choice);
    if (!filter) return;
    gpgpu_launch_filter_passes(filter, "_ZN2ns5scaleILi3EEEvPfi");
    gpgpu_launch_filter_explain(filter, fuzz_sink());
    gpgpu_launch_filter_destroy(filter);
}

static bool try_option(const char *name, const char *text) {
    static struct gpgpu_options options;
    const struct gpgpu_option *option = gpgpu_option_table;
    while (option->variable && strcmp(option->variable, name) != 0)
        option++;
    options = (struct gpgpu_options){0};
    if (!option->variable || !gpgpu_option_set(&options, option, name, text)) return false;
    if (*options.launches.kernel_name) try_filter(&options.launches);
    struct emu_dim3 grid = {5, 4, 3}, cluster = {1, 1, 1};
    for (uint64_t next = 0; options.blocks.count && next != UINT64_MAX;) {
        uint64_t chosen = emu_block_filter_next(&options.blocks, grid, cluster, next);
        FUZZ_REQUIRE(chosen == UINT64_MAX || (chosen >= next && chosen < emu_volume(grid)));
        next = chosen == UINT64_MAX ? chosen : chosen + 1;
    }
    return true;
}

static bool try_text(const char *name, char *text, size_t size) {
    if (strcmp(name, "suppressions") == 0) return try_suppressions(text, size);
    if (strcmp(name, "name") == 0) return try_name(text);
    if (strcmp(name, "prototype") != 0) return try_option(name, text);
    const char *next = text;
    return !library_prototype_parse(&next, &(struct library_prototype){0});
}

static bool run(const uint8_t *bytes, size_t size) {
    char *copy = fuzz_copy(bytes, size), *text = copy;
    const char *name = strsep(&text, "=");
    bool is_valid = text && try_text(name, text, size - (size_t)(text - copy));
    free(copy);
    return is_valid;
}

const struct fuzz_target fuzz_settings = {"settings", sow, mutate, run, .quick_rounds = 2000};
