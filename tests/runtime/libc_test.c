// Calls from kernels to the host.
#include "runtime/host_functions.h"
#include "runtime/parts.h"
#include "tests/runtime/fixture.h"

#include <stdio.h>

enum { LEGACY = GPGPU_LEGACY_STREAM };

#define KERNEL(name)                                                                                 \
    ".entry " name "(.param .u64 first, .param .u64 second) {\n"                                     \
    ".reg .u64 a, b; .reg .u32 r; .param .b64 x; .param .b64 y; .param .b32 r32; .param .b64 r64;\n" \
    "ld.param.u64 a, [first]; ld.param.u64 b, [second]; st.param.b64 [x], a; st.param.b64 [y], b;\n"

// clang-format off
static const char libc_ptx[] = PTX_HEADER
    ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);\n"
    ".extern .func (.param .b64 r) malloc(.param .b64 n);\n"
    ".extern .func (.param .b64 r) __cuda_syscall_aligned_malloc(.param .b64 n, .param .b64 a);\n"
    ".extern .func free(.param .b64 p);\n"
    ".extern .func __assertfail(.param .b64 c, .param .b64 f, .param .b32 l, .param .b64 n, .param .b64 s);\n"
    ".global .attribute(.managed) .u64 result;\n"
    KERNEL("print") "call (r32), vprintf, (x, y); ld.param.b32 r, [r32]; st.global.u32 [result], r; ret; }\n"
    KERNEL("take") "call (r64), malloc, (x); ld.param.b64 a, [r64]; st.global.u64 [result], a; ret; }\n"
    KERNEL("align") "call (r64), __cuda_syscall_aligned_malloc, (x, y);\n"
    "ld.param.b64 a, [r64]; st.global.u64 [result], a; ret; }\n"
    KERNEL("give") "call free, (x); ret; }\n"
    KERNEL("insist") ".param .b32 line; .param .b64 file; .param .b64 name;\n"
    "add.u64 b, a, 8; st.param.b64 [file], b; add.u64 b, a, 16; st.param.b64 [name], b;\n"
    "st.param.b32 [line], 42; call __assertfail, (x, file, line, name, y); ret; }\n";
// clang-format on

static uint64_t on_device(const void *bytes, size_t size) {
    return (uint64_t)memcpy((void *)allocate(GPGPU_MEMORY_MANAGED, size), bytes, size);
}

static uint64_t string(const char *text) {
    return on_device(text, strlen(text) + 1);
}

static uint64_t result_of(uint64_t module, const char *kernel, uint64_t first, uint64_t second) {
    OK(start(kernel_of(module, kernel), LEGACY, first, second));
    OK(gpgpu_context_synchronize(gpu));
    return *(uint64_t *)variable_of(module, "result");
}

static int print(const char *format, const void *arguments, size_t size) {
    return (int)result_of(load(libc_ptx), "print", string(format), size ? on_device(arguments, size) : 0);
}

// A C struct lays its members out as the kernel's buffer does.
START_TEST(arguments_lie_at_their_natural_alignment) {
    struct {
        int32_t a;
        double b;
        int32_t c;
        int64_t d;
        uint64_t e;
        int32_t f;
        uint64_t g;
    } arguments = {-7, 3.14159, 'z', -1234567890123, string("text"), -1, 0x1234};
    ck_assert_int_eq(print("%d|%6.2f|%c|%lld|%-5s|%u|%p|100%%\n", &arguments, sizeof arguments), 7);
    ck_assert_str_eq(printed(), "-7|  3.14|z|-1234567890123|text |4294967295|0x1234|100%\n");
}
END_TEST

START_TEST(flags_stars_and_sizes_work) {
    int32_t arguments[] = {5, 255, -4, 9, 6, 3, 42, 0x1ff, 0x18000, 8, -1, -1};
    ck_assert_int_eq(print("%+++04d %#x [%*d] [%*.*d] %hhu %hd %#o %zu", arguments, sizeof arguments), 11);
    ck_assert_str_eq(printed(), "+005 0xff [9   ] [   042] 255 -32768 010 18446744073709551615");
}
END_TEST

START_TEST(a_string_is_read_no_further_than_its_precision) {
    static char unterminated[3] = {'a', 'b', 'c'};
    OK(gpgpu_memory_register(gpu, 0, unterminated, sizeof unterminated, false, 0));
    uint64_t arguments[] = {(uint64_t)unterminated, 0};
    ck_assert_int_eq(print("%.3s %s", arguments, sizeof arguments), 2);
    ck_assert_str_eq(printed(), "abc (null)");
}
END_TEST

START_TEST(odd_formats_are_harmless) {
    ck_assert_int_eq(print("%y %1$s %m %l", NULL, 0), 0);
    ck_assert_str_eq(printed(), "%y %1$s %m %l");
    ck_assert_int_eq((int)result_of(load(libc_ptx), "print", 0, 0), -1);
}
END_TEST

static const struct {
    const char *format, *message;
    enum gpgpu_status status;
} bad_formats[] = {
    {"a%n", "%n", GPGPU_LAUNCH_FAILED},
    {"a%ls", "wide characters", GPGPU_LAUNCH_FAILED},
    {"a%99999999999999999999d", "width or precision", GPGPU_LAUNCH_FAILED},
    {"a%s", "in kernel print", GPGPU_ILLEGAL_ADDRESS},
};

START_TEST(a_bad_printf_is_a_fault) {
    char secret[] = "host memory", *pointer = secret;
    OK(start(kernel_of(load(libc_ptx), "print"), LEGACY, string(bad_formats[_i].format),
             on_device(&pointer, 8)));
    EXPECT(gpgpu_context_synchronize(gpu), bad_formats[_i].status);
    EXPECT_SAID(bad_formats[_i].message);
    ck_assert_str_eq(printed(), "");
}
END_TEST

START_TEST(output_is_held_until_a_wait) {
    uint64_t format = string("device\n"), kernel = kernel_of(load(libc_ptx), "print");
    _Atomic uint32_t *release = hold(LEGACY);
    OK(start(kernel, LEGACY, format, 0));
    OK(start(basic_kernel("store"), LEGACY, (uint64_t)release, 2));
    *release = 1;
    while (*release != 2)
        continue;
    printf("host\n");
    OK(gpgpu_context_synchronize(gpu));
    ck_assert_str_eq(printed(), "host\ndevice\n");
}
END_TEST

START_TEST(output_beyond_the_limit_is_whole_and_not_lost) {
    restart((struct gpgpu_options){.threads = 4});
    OK(gpgpu_context_set_limit(gpu, GPGPU_LIMIT_PRINTF_SIZE, 100));
    OK(start_grid(kernel_of(load(libc_ptx), "print"), 40, 50, string("<one line>\n")));
    OK(gpgpu_context_synchronize(gpu));
    ck_assert_uint_eq(occurrences(printed(), "<one line>\n"), 2000);
}
END_TEST

START_TEST(a_failed_assertion_prints_only_its_line) {
    OK(start_grid(kernel_of(load(libc_ptx), "insist"), 1, 2, on_device("n == 1\0\0file.cu\0f()", 20)));
    EXPECT(gpgpu_context_synchronize(gpu), GPGPU_ASSERT);
    ck_assert_str_eq(messages(),
                     "file.cu:42: f(): block: [0,0,0], thread: [0,0,0] Assertion `n == 1` failed.\n"
                     "file.cu:42: f(): block: [0,0,0], thread: [1,0,0] Assertion `n == 1` failed.\n");
}
END_TEST

START_TEST(the_heap_has_the_size_of_its_limit) {
    uint64_t module = load(libc_ptx);
    OK(gpgpu_context_set_limit(gpu, GPGPU_LIMIT_HEAP_SIZE, 4096));
    uint64_t block = result_of(module, "take", 3000, 0);
    ck_assert(block && block % 16 == 0);
    OK(start(basic_kernel("store"), LEGACY, block + 2996, 1));
    ck_assert_uint_eq(result_of(module, "take", 3000, 0), 0);
    uint64_t aligned = result_of(module, "align", 8, 512);
    ck_assert(aligned && aligned % 512 == 0);
    result_of(module, "give", block, 0);
    result_of(module, "give", 0, 0);
    ck_assert_uint_ne(result_of(module, "take", 3000, 0), 0);

    EXPECT(gpgpu_context_set_limit(gpu, GPGPU_LIMIT_HEAP_SIZE, 8192), GPGPU_INVALID_VALUE);
    OK(gpgpu_context_reset(gpu));
    OK(gpgpu_context_set_limit(gpu, GPGPU_LIMIT_HEAP_SIZE, 8192));
}
END_TEST

START_TEST(a_bad_free_is_a_fault) {
    OK(start(kernel_of(load(libc_ptx), "give"), LEGACY, allocate(GPGPU_MEMORY_DEVICE, 16), 0));
    EXPECT(gpgpu_context_synchronize(gpu), GPGPU_LAUNCH_FAILED);
    EXPECT_SAID("malloc did not return");
}
END_TEST

// clang-format off
START_TEST(no_other_host_function_can_be_reached) {
    uint64_t module = load(PTX_HEADER
        ".extern .func (.param .b32 r) puts(.param .b64 text);\n"
        ".extern .func (.param .b32 r) malloc(.param .b64 n);\n"
        KERNEL("unlisted") "call (r32), puts, (x); ret; }\n"
        KERNEL("misdeclared") "call (r32), malloc, (x); ret; }\n"
        KERNEL("innocent") "ret; }\n");
    // clang-format on
    for (int round = 0; round < 2; round++)
        EXPECT(start(kernel_of(module, "unlisted"), LEGACY, 0, 0), GPGPU_NOT_SUPPORTED);
    ck_assert_uint_eq(occurrences(messages(), "cannot run kernel unlisted"), 1);
    EXPECT(start(kernel_of(module, "misdeclared"), LEGACY, 0, 0), GPGPU_NOT_SUPPORTED);
    OK(start(kernel_of(module, "innocent"), LEGACY, 0, 0));
    OK(gpgpu_context_synchronize(gpu));
}
END_TEST

static float blend(int32_t a, double b, float c) {
    return (float)(a * b) + c;
}

START_TEST(an_added_function_is_called_by_its_signature) {
    struct gpgpu_host_signature signature = {.result = PTX_F32, .parameters = {PTX_S32, PTX_F64, PTX_F32}};
    ck_assert(
        gpgpu_host_functions_add(gpu->host_functions, "blend", &signature, (void (*)(void))blend, NULL));
    uint64_t module = load(
        PTX_HEADER ".extern .func (.param .f32 r) blend(.param .b32 a, .param .f64 b, .param .b32 c);\n"
                   ".global .attribute(.managed) .u64 result;\n"
                   ".entry k() { .reg .f32 v; .param .b32 a; .param .f64 b; .param .b32 c; .param .f32 r;\n"
                   "st.param.b32 [a], -3; st.param.f64 [b], 1.5; st.param.f32 [c], 0.5;\n"
                   "call (r), blend, (a, b, c); ld.param.f32 v, [r]; st.global.f32 [result], v; ret; }");
    ck_assert_uint_eq(result_of(module, "k", 0, 0), 0xc0800000); // -4
}
END_TEST

void unit_tests(TCase *tests) {
    use_fixture(tests);
    tcase_add_loop_test(tests, a_bad_printf_is_a_fault, 0, sizeof bad_formats / sizeof *bad_formats);
    tcase_add_test(tests, arguments_lie_at_their_natural_alignment);
    tcase_add_test(tests, flags_stars_and_sizes_work);
    tcase_add_test(tests, a_string_is_read_no_further_than_its_precision);
    tcase_add_test(tests, odd_formats_are_harmless);
    tcase_add_test(tests, output_is_held_until_a_wait);
    tcase_add_test(tests, output_beyond_the_limit_is_whole_and_not_lost);
    tcase_add_test(tests, a_failed_assertion_prints_only_its_line);
    tcase_add_test(tests, the_heap_has_the_size_of_its_limit);
    tcase_add_test(tests, a_bad_free_is_a_fault);
    tcase_add_test(tests, no_other_host_function_can_be_reached);
    tcase_add_test(tests, an_added_function_is_called_by_its_signature);
}
