// Frames, recursion, and calls to the host.
#include "tests/emu/fixture.h"

static uint32_t fibonacci(uint32_t n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

START_TEST(lanes_recurse_to_different_depths) {
    run(_i,
        (struct job){"rem.u32 %r0, %t, 9; call (%v), fib, (%r0);",
                     ".func (.reg .b32 %f) fib(.reg .b32 %n) { .reg .b32 %a; .reg .pred %p;"
                     "mov.u32 %f, %n; setp.lt.u32 %p, %n, 2; @%p ret; sub.u32 %a, %n, 1;"
                     "call (%f), fib, (%a); sub.u32 %a, %n, 2; call (%a), fib, (%a); add.u32 %f, %f, %a; }",
                     .block = {.x = 270}});
    EXPECT_WORDS(id, 270, fibonacci(id % 9));
}
END_TEST

START_TEST(structures_pass_by_value) {
    run(_i, (struct job){".param .align 8 .b8 in[20]; .param .align 8 .b8 out[12];"
                         "st.param.v2.u32 [in], {%t, 2}; st.param.u8 [in+19], 3; call (out), f, (in);"
                         "ld.param.u32 %r0, [out+8]; ld.param.u16 %r1, [out+2]; add.u32 %v, %r0, %r1;",
                         ".func (.param .align 8 .b8 r[12]) f(.param .align 8 .b8 a[20]) { .reg .b32 %x, %y;"
                         "ld.param.v2.u32 {%x, %y}, [a]; mul.lo.u32 %x, %x, %y; st.param.u32 [r+8], %x;"
                         "ld.param.u8 %x, [a+19]; st.param.u16 [r+2], %x; }",
                         .block = {.x = 50}});
    EXPECT_WORDS(id, 50, 2 * id + 3);
}
END_TEST

START_TEST(a_callee_reaches_its_callers_locals_and_aligns_its_own) {
    run(_i, (struct job){".local .b32 a; cvta.local.u64 %d0, a; call f, (%d0, %t); ld.local.u32 %v, [a];",
                         ".func f(.reg .b64 %to, .reg .b32 %x) { .local .align 256 .b8 b[4]; .reg .b32 %a;"
                         "mov.u32 %a, b; st.local.u32 [b], -1; and.b32 %a, %a, 255; add.u32 %a, %a, %x;"
                         "st.u32 [%to], %a; }",
                         .block = {.x = 50}});
    EXPECT_WORDS(id, 50, id);
}
END_TEST

// Each round would overflow the stack in the end, but for stackrestore.
START_TEST(alloca_survives_a_call) {
    run(_i, (struct job){"mov.u32 %r1, 0; round: stacksave.u64 %d1; mad.wide.u32 %d2, %t, 8, 400;"
                         "alloca.u64 %d0, %d2, 64; st.local.u32 [%d0+396], %t; call f;"
                         "ld.local.u32 %r0, [%d0+396]; add.u32 %v, %v, %r0; stackrestore.u64 %d1;"
                         "add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 50; @%p0 bra round;",
                         ".func f() { .local .b32 b[100]; st.local.u32 [b+396], -1; }", .block = {.x = 40}});
    EXPECT_WORDS(id, 40, 50 * id);
}
END_TEST

static uint64_t describe_caller(const struct emu_host_function *function, struct emu_thread *thread,
                                const uint64_t *arguments) {
    uint32_t word = 0;
    emu_thread_read(thread, arguments[0], &word, sizeof word);
    return word + arguments[6] + *(const uint32_t *)function->data +
           emu_thread_index(thread).y * UINT64_C(100) + emu_thread_block_index(thread).x * UINT64_C(1000);
}

START_TEST(the_host_sees_each_calling_thread) {
    uint32_t bonus = 10000;
    run(_i, (struct job){".local .b32 a; st.local.u32 [a], %t; cvta.local.u64 %d0, a; and.b32 %r0, %t, 1;"
                         "setp.eq.u32 %p0, %r0, 1; @%p0 call (%v), host, (%d0, 1, 2, 3, 4, 5, %t);",
                         ".extern .func (.param .b32 r) host(.param .b64 p, .param .b32 a, .param .b32 b,"
                         ".param .b32 c, .param .b32 d, .param .b32 e, .param .b32 f);",
                         .grid = {.x = 2}, .block = {10, 4, 1},
                         .host = &(struct emu_host_function){describe_caller, &bonus}});
    EXPECT_WORDS(id, 80, id % 2 ? id % 40 * 2 + bonus + id % 40 / 10 * 100 + id / 40 * 1000 : 0);
}
END_TEST

void unit_tests(TCase *tests) {
    ADD_IN_EVERY_MODE(tests, lanes_recurse_to_different_depths);
    ADD_IN_EVERY_MODE(tests, structures_pass_by_value);
    ADD_IN_EVERY_MODE(tests, a_callee_reaches_its_callers_locals_and_aligns_its_own);
    ADD_IN_EVERY_MODE(tests, alloca_survives_a_call);
    ADD_IN_EVERY_MODE(tests, the_host_sees_each_calling_thread);
}
