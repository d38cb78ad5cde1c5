// Lowers and runs whatever PTX the verifier passes, under a step limit: plainly, or under a tool.
//
// An input starts with a comment that gives its blocks, its threads in x and y, its cluster and its mode.
// Every 64-bit parameter points to one buffer.
#include "runtime/array.h"
#include "runtime/image.h"
#include "runtime/launch.h"
#include "runtime/memory.h"
#include "runtime/module.h"
#include "tests/conformance/runner/ptx.h"
#include "tests/frontend/sample.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { BUFFER_SIZE = 1 << 14, MOST_PARAMETERS = 32, MOST_KERNELS = 2, SLICES = 2, DYNAMIC_SHARED = 1024 };
enum { FORMS_IN_SEED = 4, REGISTERS_OF_TYPE = 4 };

enum mode { PLAIN, BASELINE, UNOPTIMIZED, YIELDING, SEEDED, CHECKED, PROFILED, TRACED, MODE_COUNT };

// Made in this order, so that their handles count from 1. Then come the same as surfaces.
static const struct image_kind {
    const char *geometry;
    struct gpgpu_array_shape shape;
} image_kinds[] = {
    {".1d", {{EMU_CHANNEL_F32, 4}, .width = 8}},
    {".2d", {{EMU_CHANNEL_F32, 4}, .width = 8, .height = 4}},
    {".3d", {{EMU_CHANNEL_U8, 4}, .width = 8, .height = 4, .depth = 2}},
    {".a1d", {{EMU_CHANNEL_S16, 2}, .width = 8, .depth = 2, .is_layered = true}},
    {".a2d", {{EMU_CHANNEL_F16, 1}, .width = 8, .height = 4, .depth = 2, .is_layered = true}},
    {".cube", {{EMU_CHANNEL_F32, 1}, .width = 4, .height = 4, .depth = 6, .is_cube = true}},
};

// Writing instructions for seeds/frame.ptx

static size_t image_for(const char *instruction) {
    size_t index = PTX_COUNT(image_kinds) - 1;
    while (index && !strstr(instruction, image_kinds[index].geometry))
        index--;
    return 1 + index + (strncmp(instruction, "su", 2) == 0 ? PTX_COUNT(image_kinds) : 0);
}

// The frame has a register with a good address for each space.
static const char *address_for(const char *instruction, const char *operand) {
    if (operand[strcspn(operand, ",]")] == ',') return "%image";
    if (strstr(instruction, ".global") &&
        (!strstr(instruction, ".shared") || strchr(instruction, '[') < operand))
        return "%global";
    if (strstr(instruction, ".shared")) return strstr(instruction, "mbarrier") ? "barrier" : "%shared";
    if (strstr(instruction, ".local")) return "%local";
    if (strstr(instruction, ".const")) return "constants";
    return strstr(instruction, ".param") ? "parameter" : "%global";
}

// A sample has new registers for every operand. Here most are those few that the frame sets and stores.
static void print_instruction(FILE *out, struct fuzz_input *random, unsigned form) {
    struct fuzz_seed sample;
    FILE *line = open_memstream(&sample.bytes, &sample.size);
    uint64_t spelling = fuzz_below(random, ptx_form_spelling_count(form));
    sample_print_instruction(line, form, spelling, fuzz_below(random, 2));
    fclose(line);
    if (strstr(sample.bytes, ", {") && strchr(sample.bytes, '['))
        fprintf(out, "mov.u64 %%image, %zu; ", image_for(sample.bytes));
    if (!fuzz_below(random, 8)) fprintf(out, "@%%pred_%zu ", fuzz_below(random, REGISTERS_OF_TYPE));
    bool is_in_vector = false;
    for (const char *next = sample.bytes; *next;) {
        size_t length = *next == '%' ? strcspn(next, "_") : 0;
        if (*next == '{' || *next == '}') is_in_vector = *next == '{';
        if (*next == '[' && next[1] == '%') {
            fprintf(out, "[%s", address_for(sample.bytes, next));
            next += strcspn(next, ",]");
        } else if (length && !is_in_vector) {
            fprintf(out, "%.*s_%zu", (int)length, next, fuzz_below(random, REGISTERS_OF_TYPE));
            next += length + 1 + strspn(next + length + 1, "0123456789");
        } else {
            fputc(*next++, out);
        }
    }
    free(sample.bytes);
}

// Whether the frame's target has it. Most of the others could not be lowered.
static bool is_for_frame(unsigned form) {
    char spelling[PTX_SPELLING_SIZE];
    ptx_form_spelling(form, 0, spelling);
    return ptx_form_at(form)->minimum_sm <= 90 && !strstr(spelling, "wgmma") && !strstr(spelling, "tensor");
}

static void insert_instruction(struct fuzz_input *input, size_t at, unsigned form) {
    struct fuzz_seed line;
    FILE *out = open_memstream(&line.bytes, &line.size);
    if (is_for_frame(form)) print_instruction(out, input, form);
    fclose(out);
    fuzz_replace(input, at, 0, line.bytes, line.size);
    free(line.bytes);
}

// Just past the marker, or 0.
static size_t find(const struct fuzz_input *input, const char *marker) {
    const uint8_t *found = memmem(input->bytes, input->size, marker, strlen(marker));
    return found ? (size_t)(found - input->bytes) + strlen(marker) : 0;
}

static void insert_any_instruction(struct fuzz_input *input) {
    size_t at = fuzz_pick_line(input);
    insert_instruction(input, at, (unsigned)fuzz_below(input, ptx_form_count()));
}

static void mutate(struct fuzz_input *input) {
    size_t start = find(input, "// body\n"), end = find(input, "\n// end"), choice = fuzz_below(input, 8);
    if (choice == 0)
        fuzz_mutate_part(input, 0, find(input, "\n"), fuzz_mutate_tokens);
    else if (choice == 1 || !start || start + strlen("// end") > end)
        fuzz_mutate_tokens(input);
    else
        fuzz_mutate_part(input, start, end - strlen("// end"),
                         choice % 2 ? fuzz_mutate_tokens : insert_any_instruction);
}

static void sow_forms(void) {
    struct fuzz_seed frame = fuzz_read("tests/fuzz/seeds/frame.ptx");
    for (unsigned first = 0; first < ptx_form_count(); first += FORMS_IN_SEED) {
        uint8_t bytes[FUZZ_MOST_BYTES];
        struct fuzz_input input = {memcpy(bytes, frame.bytes, frame.size), frame.size, sizeof bytes, first};
        bytes[find(&input, "\n") - 2] = (uint8_t)('0' + fuzz_seed_count() % MODE_COUNT);
        for (unsigned form = first; form < first + FORMS_IN_SEED && form < ptx_form_count(); form++)
            insert_instruction(&input, find(&input, "label:\n"), form);
        if (input.size > frame.size) fuzz_sow(bytes, input.size);
    }
    free(frame.bytes);
}

static void sow_case(const struct test_case *test, void *data) {
    (void)data;
    if (test->is_instruction || !test->code) return;
    char *ptx = ptx_of_case(test), *text;
    int size = asprintf(&text, "// %u %u %u %u %zu\n%s", test->grid.x, test->block.x, test->block.y,
                        test->cluster.x, fuzz_seed_count() % MODE_COUNT, ptx);
    FUZZ_REQUIRE(size > 0);
    if (size <= FUZZ_MOST_BYTES) fuzz_sow(text, (size_t)size);
    free(text);
    free(ptx);
}

static void sow(void) {
    cases_read(SOURCE_ROOT "/tests/conformance/cases/clusters.cases", sow_case, NULL);
    cases_read(SOURCE_ROOT "/tests/conformance/cases/control.cases", sow_case, NULL);
    cases_read(SOURCE_ROOT "/tests/conformance/cases/synchronization.cases", sow_case, NULL);
    cases_read(SOURCE_ROOT "/tests/conformance/cases/variables.cases", sow_case, NULL);
    fuzz_sow_pieces("tests/fuzz/seeds/kernel.txt", "\n\n");
    sow_forms();
}

// Running

static uint32_t next_number(const char **text, uint32_t limit) {
    char *end;
    uint32_t number = (uint32_t)(strtoull(*text + strspn(*text, "/ "), &end, 10) % limit);
    *text = end;
    return number;
}

static struct gpgpu_launch read_shape(const char **text) {
    struct gpgpu_launch launch = {.stream = GPGPU_LEGACY_STREAM, .grid = {1, 1, 1}, .block = {1, 1, 1}};
    launch.grid.x = next_number(text, 9);
    launch.block.x = next_number(text, 321);
    launch.block.y = next_number(text, 5);
    uint32_t cluster = next_number(text, 9);
    if (cluster) launch.cluster = (struct emu_dim3){cluster, 1, 1};
    launch.dynamic_shared = DYNAMIC_SHARED;
    return launch;
}

static struct gpgpu_context *create_context(enum mode mode) {
    struct gpgpu_options options = {.threads = 1,
                                    .device = 90,
                                    .memory_size = 64 << 20,
                                    .baseline = mode == BASELINE,
                                    .no_optimize = mode == UNOPTIMIZED,
                                    .yield_always = mode == YIELDING,
                                    .seed = {mode == SEEDED, 1},
                                    .trace = mode == TRACED};
    if (mode == CHECKED) options.mode = GPGPU_MODE_CHECK;
    if (mode == PROFILED) options.mode = GPGPU_MODE_PROFILE;
    struct gpgpu_context *context;
    FUZZ_REQUIRE(gpgpu_context_create(&options, &context) == GPGPU_OK);
    return context;
}

static void create_images(struct gpgpu_context *context) {
    for (size_t index = 0; index < 2 * PTX_COUNT(image_kinds); index++) {
        const struct gpgpu_array_shape *shape = &image_kinds[index % PTX_COUNT(image_kinds)].shape;
        struct gpgpu_image image = {.is_surface = index >= PTX_COUNT(image_kinds)};
        image.sampler.filters_texels = !image.is_surface && shape->format.channel == EMU_CHANNEL_F32;
        uint64_t handle;
        if (!gpgpu_array_create(context, 0, shape, &image.texels.storage))
            gpgpu_image_create(context, &image, &handle);
    }
}

static bool launch_kernel(struct gpgpu_context *context, struct gpgpu_launch launch, uint64_t buffer) {
    static const uint32_t small[BUFFER_SIZE] = {8, 1, 2};
    const void *arguments[MOST_PARAMETERS];
    size_t count = 0, offset, size;
    for (; gpgpu_kernel_parameter(context, launch.kernel, count, &offset, &size) == GPGPU_OK; count++) {
        if (count == MOST_PARAMETERS) return false;
        arguments[count] = size == sizeof buffer ? (const void *)&buffer : small;
    }
    launch.arguments = (void *const *)arguments;
    fuzz_allow_slices(SLICES);
    if (gpgpu_launch(context, &launch)) return false;
    gpgpu_context_synchronize(context);
    return true;
}

static bool run(const uint8_t *bytes, size_t size) {
    char *text = fuzz_copy(bytes, size);
    const char *next = text;
    struct gpgpu_launch launch = read_shape(&next);
    struct gpgpu_context *context = create_context(next_number(&next, MODE_COUNT));
    uint64_t module, buffer, kernels[MOST_KERNELS];
    unsigned count = 0;
    bool has_run = false;
    if (!gpgpu_module_load(context, 0, "fuzz.ptx", text, size, &module, NULL) &&
        !gpgpu_memory_allocate(context, 0, GPGPU_MEMORY_DEVICE, BUFFER_SIZE, 0, &buffer) &&
        !gpgpu_module_kernels(context, module, kernels, MOST_KERNELS, &count) && strstr(text, "[%image"))
        create_images(context);
    for (unsigned index = 0; index < count && index < MOST_KERNELS; index++) {
        launch.kernel = kernels[index];
        has_run |= launch_kernel(context, launch, buffer);
    }
    gpgpu_context_notice_exit(context, 0);
    gpgpu_context_destroy(context);
    free(text);
    return has_run;
}

const struct fuzz_target fuzz_kernel = {"kernel", sow, mutate, run, .quick_rounds = 400};
