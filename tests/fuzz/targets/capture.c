// Captures: read, listed, restored in a context and run, under a step limit. Checksums are put right first,
// as someone who edits a capture would.
#include "runtime/capture/checksum.h"
#include "runtime/capture/replay.h"
#include "runtime/cli/capture_file.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { HEADER_SIZE = 12, TAG_SIZE = 4, HEAD_SIZE = 12, CHECKSUM_SIZE = 4, MOST_SECTIONS = 32 };
enum { PAGE = 4096, SLICES = 1, MOST_RUN_BYTES = 16 << 20 };

#define BASE UINT64_C(0x7000000000)
#define LIST(type, ...) \
    { (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type) }

static struct gpgpu_mapping mapping(unsigned page, const char *purpose, uint8_t *bytes) {
    return (struct gpgpu_mapping){
        {BASE + (uint64_t)page * PAGE, 256, .kind = GPGPU_MEMORY_DEVICE}, 512, bytes, purpose, false};
}

// One that uses every section.
static void sow_made_up(unsigned dimensions) {
    struct fuzz_seed ptx = fuzz_read("tests/fuzz/seeds/captured.ptx"), file;
    uint8_t bytes[512] = {1, 2, 3}, zeros[512] = {0};
    struct emu_image texture = {BASE,
                                256,
                                {EMU_CHANNEL_F32, 1},
                                dimensions,
                                .level_count = 2,
                                .is_mipmapped = true,
                                .handle = 1,
                                .sampler = {.filters_texels = true, .filters_levels = true, .most_level = 1}};
    texture.levels[0] = (struct emu_level){0, {4, dimensions > 1 ? 2 : 1, dimensions > 2 ? 2 : 1}, 16};
    texture.levels[1] = (struct emu_level){128, {2, 1, 1}, 16};
    struct emu_image surface = {BASE,
                                256,
                                {EMU_CHANNEL_U8, 4},
                                dimensions,
                                true,
                                .level_count = 1,
                                .levels = {texture.levels[0]},
                                .handle = 2};
    struct gpgpu_placed_variable variables[] = {{"counter", BASE + 2 * (uint64_t)PAGE},
                                                {"table", BASE + 3 * (uint64_t)PAGE}};
    struct capture capture = {
        .target = 90,
        .sm_count = 2,
        .stack_limit = 1024,
        .printf_limit = PAGE,
        .heap_limit = 256,
        .module_name = "captured.ptx",
        .placement = {1, variables[1].address, variables, 2},
        .ptx = ptx.bytes,
        .ptx_size = ptx.size,
        .kernel = "k",
        .grid = {2, 1, 1},
        .block = {3, 2, 1},
        .launch_id = 1,
        .arguments = LIST(struct capture_argument, {(const uint8_t *)&(uint64_t){BASE}, 8},
                          {(const uint8_t *)&dimensions, 4}),
        .memory = LIST(struct gpgpu_mapping, mapping(0, NULL, bytes), mapping(1, NULL, zeros),
                       mapping(2, "counter", zeros), mapping(3, "constants", zeros),
                       mapping(4, GPGPU_HEAP_PURPOSE, zeros)),
        .aliases = LIST(struct capture_alias, {BASE + PAGE, BASE}),
        .freed = LIST(struct gpgpu_allocation, mapping(5, NULL, NULL).allocation),
        .heap_address = BASE + 4 * (uint64_t)PAGE,
        .heap_size = 256,
        .heap = LIST(struct capture_heap_block, {BASE + 4 * (uint64_t)PAGE + 32, 16}),
        .images = LIST(struct emu_image, texture, surface),
    };
    FILE *out = open_memstream(&file.bytes, &file.size);
    FUZZ_REQUIRE(capture_write(&capture, out));
    fclose(out);
    fuzz_sow(file.bytes, file.size);
    free(file.bytes);
    free(ptx.bytes);
}

static void sow(void) {
    fuzz_sow_files("tests/e2e/inputs/version1.capture");
    for (unsigned dimensions = 1; dimensions <= 3; dimensions++)
        sow_made_up(dimensions);
}

// Where the checksum of the section at `start` is; 0 if the file ends before.
static size_t section_end(const uint8_t *bytes, size_t size, size_t start) {
    uint64_t length;
    if (start + HEAD_SIZE + CHECKSUM_SIZE > size) return 0;
    memcpy(&length, bytes + start + TAG_SIZE, sizeof length);
    return length <= size - start - HEAD_SIZE - CHECKSUM_SIZE ? start + HEAD_SIZE + length : 0;
}

// Mostly within one section, which keeps its frame. The PTX is packed, so a change to it is mere damage.
static void mutate(struct fuzz_input *input) {
    size_t starts[MOST_SECTIONS], count = 0;
    for (size_t start = HEADER_SIZE + CHECKSUM_SIZE, end;
         count < MOST_SECTIONS && (end = section_end(input->bytes, input->size, start));
         start = end + CHECKSUM_SIZE)
        if (memcmp(input->bytes + start, "CODE", TAG_SIZE) != 0) starts[count++] = start;
    if (!count || !fuzz_below(input, 8)) {
        fuzz_mutate_fields(input);
        return;
    }
    size_t start = starts[fuzz_below(input, count)];
    uint64_t length = fuzz_mutate_part(input, start + HEAD_SIZE,
                                       section_end(input->bytes, input->size, start), fuzz_mutate_fields);
    memcpy(input->bytes + start + TAG_SIZE, &length, sizeof length);
}

static void mend_checksums(uint8_t *bytes, size_t size) {
    uint32_t checksum = 0;
    for (size_t start = 0, end = HEADER_SIZE; end && end + CHECKSUM_SIZE <= size;
         end = section_end(bytes, size, start)) {
        checksum = capture_checksum(checksum, bytes + start, end - start);
        memcpy(bytes + end, &checksum, sizeof checksum);
        start = end + CHECKSUM_SIZE;
    }
}

// The clock says nothing else of use, so it chooses the tool.
static bool replay_capture(struct capture *capture) {
    static const enum gpgpu_mode modes[] = {GPGPU_MODE_RUN, GPGPU_MODE_CHECK, GPGPU_MODE_RUN,
                                            GPGPU_MODE_PROFILE};
    struct gpgpu_options options = {.mode = modes[capture->clock % 4], .threads = 1, .device = 90};
    struct gpgpu_context *context;
    struct capture_replay replay;
    FUZZ_REQUIRE(gpgpu_context_create(&options, &context) == GPGPU_OK);
    bool is_ready = capture_replay_prepare(&replay, capture, context) == GPGPU_OK;
    cli_capture_list(capture, replay.module);
    fuzz_allow_slices(SLICES);
    if (is_ready && replay.memory_size <= MOST_RUN_BYTES) capture_replay_run(&replay);
    gpgpu_context_destroy(context);
    capture_replay_free(&replay);
    return is_ready;
}

static bool run(const uint8_t *bytes, size_t size) {
    struct capture capture;
    char problem[CAPTURE_PROBLEM_SIZE];
    capture_read(&capture, bytes, size, problem);
    capture_free(&capture);

    uint8_t *mended = (uint8_t *)fuzz_copy(bytes, size);
    mend_checksums(mended, size);
    bool is_sound = capture_read(&capture, mended, size, problem) == CAPTURE_SOUND;
    FUZZ_REQUIRE(is_sound || *problem);
    bool is_ready = is_sound && replay_capture(&capture);
    capture_free(&capture);
    free(mended);
    return is_ready;
}

const struct fuzz_target fuzz_capture = {"capture", sow, mutate, run, .quick_rounds = 1000};
