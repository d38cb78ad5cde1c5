#include "runtime/kernel_settings.h"
#include "tests/runtime/fixture.h"

enum { LEGACY = GPGPU_LEGACY_STREAM };

static const char shapes_ptx[] =
    PTX_HEADER ".entry any() { ret; }\n"
               ".entry bounded() .maxntid 16, 4 { ret; }\n"
               ".entry exact() .reqntid 8, 2 { ret; }\n"
               ".entry tiled() { .shared .u32 tile[256]; st.volatile.shared.u32 [tile], 1; ret; }\n";

static const struct {
    const char *kernel;
    struct emu_dim3 grid, block;
    uint64_t shared;
    enum gpgpu_status status;
    const char *message;
} shapes[] = {
    {"any", {1, 65535, 1}, {1, 1, 1}, 0, GPGPU_OK, ""},
    {"any", {1, 1, 1}, {4, 4, 64}, 49152, GPGPU_OK, ""},
    {"any", {0, 1, 1}, {1, 1, 1}, 0, GPGPU_INVALID_SHAPE, "the grid is (0, 1, 1)"},
    {"any", {1, 65536, 1}, {1, 1, 1}, 0, GPGPU_INVALID_SHAPE, "the grid is (1, 65536, 1)"},
    {"any", {1, 1, 1}, {1, 1, 65}, 0, GPGPU_INVALID_SHAPE, "the block is (1, 1, 65)"},
    {"any", {1, 1, 1}, {33, 32, 1}, 0, GPGPU_INVALID_SHAPE, "1056 threads"},
    {"any", {1, 1, 1}, {1, 1, 1}, UINT64_C(1) << 32, GPGPU_INVALID_VALUE, "dynamic shared memory"},
    {"bounded", {1, 1, 1}, {64, 1, 1}, 0, GPGPU_OK, ""},
    {"bounded", {1, 1, 1}, {65, 1, 1}, 0, GPGPU_INVALID_VALUE, "__launch_bounds__"},
    {"exact", {1, 1, 1}, {8, 2, 1}, 0, GPGPU_OK, ""},
    {"exact", {1, 1, 1}, {16, 1, 1}, 0, GPGPU_INVALID_VALUE, "requires (8, 2, 1)"},
    {"tiled", {1, 1, 1}, {1, 1, 1}, 48128, GPGPU_OK, ""},
    {"tiled", {1, 1, 1}, {1, 1, 1}, 48129, GPGPU_INVALID_VALUE, "may have 48128 beside its 1024"},
};

START_TEST(a_launch_must_fit_the_device_and_the_kernel) {
    struct gpgpu_launch launch = {.kernel = kernel_of(load(shapes_ptx), shapes[_i].kernel),
                                  .stream = LEGACY,
                                  .grid = shapes[_i].grid,
                                  .block = shapes[_i].block,
                                  .dynamic_shared = shapes[_i].shared};
    EXPECT(gpgpu_launch(gpu, &launch), shapes[_i].status);
    EXPECT_SAID(shapes[_i].message);
    OK(gpgpu_context_synchronize(gpu));
}
END_TEST

START_TEST(more_shared_memory_takes_an_opt_in) {
    enum { MOST = 162 * 1024 }; // 163 KiB on sm_80, less the static tile
    struct gpgpu_launch launch = {.kernel = kernel_of(load(shapes_ptx), "tiled"),
                                  .stream = LEGACY,
                                  .grid = {2, 1, 1},
                                  .block = {32, 1, 1},
                                  .dynamic_shared = MOST};
    int blocks;
    OK(gpgpu_kernel_occupancy(gpu, launch.kernel, 32, MOST, &blocks));
    ck_assert_int_eq(blocks, 0);
    EXPECT(gpgpu_kernel_set(gpu, launch.kernel, GPGPU_FOR_FUNCTION, GPGPU_MAX_DYNAMIC_SHARED, MOST + 1),
           GPGPU_INVALID_VALUE);
    OK(gpgpu_kernel_set(gpu, launch.kernel, GPGPU_FOR_FUNCTION, GPGPU_MAX_DYNAMIC_SHARED, MOST));
    OK(gpgpu_kernel_occupancy(gpu, launch.kernel, 32, MOST, &blocks));
    ck_assert_int_eq(blocks, 1);
    OK(gpgpu_launch(gpu, &launch));
    OK(gpgpu_context_synchronize(gpu));

    size_t available;
    OK(gpgpu_kernel_available_shared(gpu, launch.kernel, 4, 32, &available));
    ck_assert_uint_eq(available, 164 * 1024 / 4 - 2048);
}
END_TEST

START_TEST(the_best_block_fills_an_sm) {
    uint64_t module = load(shapes_ptx);
    int grid, block;
    OK(gpgpu_kernel_best_block_size(gpu, kernel_of(module, "any"), NULL, 0, 0, &grid, &block));
    ck_assert(block == 1024 && grid == 16);
    OK(gpgpu_kernel_best_block_size(gpu, kernel_of(module, "any"), NULL, 0, 1000, &grid, &block));
    ck_assert(block == 512 && grid == 32);
    OK(gpgpu_kernel_best_block_size(gpu, kernel_of(module, "bounded"), NULL, 0, 0, &grid, &block));
    ck_assert(block == 64 && grid == 256);
}
END_TEST

START_TEST(arguments_come_as_pointers_or_packed) {
    uint64_t module = load(PTX_HEADER ".entry k(.param .u8 a, .param .u64 out, .param .u16 b) {\n"
                                      ".reg .u64 p; .reg .u32 x, y;\n"
                                      "ld.param.u8 x, [a]; ld.param.u16 y, [b]; ld.param.u64 p, [out];\n"
                                      "add.u32 x, x, y; red.global.add.u32 [p], x; ret; }");
    struct {
        uint8_t a;
        _Atomic uint32_t *out;
        uint16_t b;
    } values = {3, pinned_words(1), 400};
    struct gpgpu_launch launch = {
        .kernel = kernel_of(module, "k"), .stream = LEGACY, .grid = {1, 1, 1}, .block = {1, 1, 1}};
    EXPECT(gpgpu_launch(gpu, &launch), GPGPU_INVALID_VALUE);
    launch.packed = &values;
    launch.packed_size = 17;
    EXPECT(gpgpu_launch(gpu, &launch), GPGPU_INVALID_VALUE);
    launch.packed_size = 18;
    OK(gpgpu_launch(gpu, &launch));
    launch.packed = NULL;
    launch.arguments = (void *[]){&values.a, &values.out, &values.b};
    values.a = 5;
    OK(gpgpu_launch(gpu, &launch));
    values.b = 0;
    OK(gpgpu_context_synchronize(gpu));
    ck_assert_uint_eq(*values.out, 403 + 405);

    size_t offset, size;
    OK(gpgpu_kernel_parameter(gpu, launch.kernel, 2, &offset, &size));
    ck_assert(offset == 16 && size == 2);
    EXPECT(gpgpu_kernel_parameter(gpu, launch.kernel, 3, &offset, &size), GPGPU_INVALID_VALUE);
}
END_TEST

START_TEST(every_block_runs_once_on_any_number_of_workers) {
    restart((struct gpgpu_options){.threads = (unsigned)_i});
    _Atomic uint32_t *total = pinned_words(1);
    for (uint32_t blocks = 1; blocks <= 100; blocks++)
        OK(start_grid(basic_kernel("count"), blocks, 33, (uint64_t)total));
    OK(gpgpu_context_synchronize(gpu));
    ck_assert_uint_eq(*total, 166650);
    ck_assert_str_eq(messages(), "");
}
END_TEST

START_TEST(a_fault_names_its_place) {
    uint64_t module = load(PTX_HEADER ".entry _Z4pokePim(.param .u64 p, .param .u64 unused) {\n"
                                      ".reg .u64 a; ld.param.u64 a, [p];\n"
                                      ".loc 1 20 3\n"
                                      ".loc 2 7 5, function_name inner, inlined_at 1 20 3\n"
                                      "st.global.u32 [a + 2], 1; ret; }\n"
                                      ".file 1 \"outer.cu\"\n.file 2 \"inner.h\"\n"
                                      ".section .debug_str { inner:\n.b8 95,90,51,112,117,116,118,0\n}\n");
    OK(start(kernel_of(module, "_Z4pokePim"), LEGACY, allocate(GPGPU_MEMORY_DEVICE, 40), 0));
    EXPECT(gpgpu_context_synchronize(gpu), GPGPU_MISALIGNED_ADDRESS);
    EXPECT_SAID("in kernel poke(int*, unsigned long), block (0, 0, 0), thread (0, 0, 0)\n"
                "  at inner.h:7 in put()\n"
                "  inlined at outer.cu:20\n"
                "  instruction: st.global.u32");
    EXPECT_SAID("2 bytes into the 40-byte device allocation");
}
END_TEST

START_TEST(a_fault_is_sticky_from_the_first_wait_until_a_reset) {
    uint32_t host = 0;
    uint64_t device = allocate(GPGPU_MEMORY_DEVICE, 4), stream = new_stream(false), address;
    OK(start(basic_kernel("store"), LEGACY, (uint64_t)&host, 1));
    OK(gpgpu_context_error(gpu));
    EXPECT(copy_bytes((uint64_t)&host, device, 4, LEGACY, false), GPGPU_ILLEGAL_ADDRESS);
    EXPECT(gpgpu_memory_allocate(gpu, 0, GPGPU_MEMORY_DEVICE, 4, 0, &address), GPGPU_ILLEGAL_ADDRESS);
    EXPECT(gpgpu_stream_query(gpu, stream), GPGPU_ILLEGAL_ADDRESS);
    ck_assert_uint_eq(host, 0);
    ck_assert_uint_eq(occurrences(messages(), "heddle:"), 1);
    EXPECT_SAID("at line 12 of the PTX of basic.ptx; compile with -lineinfo");

    OK(gpgpu_context_reset(gpu));
    EXPECT(gpgpu_stream_query(gpu, stream), GPGPU_INVALID_HANDLE);
    ck_assert(!gpgpu_memory_find(gpu, device, &(struct gpgpu_allocation){0}));
    device = allocate(GPGPU_MEMORY_DEVICE, 4);
    OK(start(basic_kernel("store"), LEGACY, device, 4));
    ck_assert_uint_eq(read_word(device), 4);
}
END_TEST

void unit_tests(TCase *tests) {
    use_fixture(tests);
    tcase_add_loop_test(tests, a_launch_must_fit_the_device_and_the_kernel, 0,
                        sizeof shapes / sizeof *shapes);
    tcase_add_loop_test(tests, every_block_runs_once_on_any_number_of_workers, 1, 9);
    tcase_add_test(tests, more_shared_memory_takes_an_opt_in);
    tcase_add_test(tests, the_best_block_fills_an_sm);
    tcase_add_test(tests, arguments_come_as_pointers_or_packed);
    tcase_add_test(tests, a_fault_names_its_place);
    tcase_add_test(tests, a_fault_is_sticky_from_the_first_wait_until_a_reset);
}
