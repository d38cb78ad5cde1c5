// Each pass, by what it does to the listing, and by the cases where it must hold back.
#include "tests/emu/fixture.h"

#include <stdlib.h>

enum { THREADS = 70 };

// Whether an operation from the body's first line has this name.
static bool has_operation(int mode, const char *body, const char *name) {
    char *text = listing(mode, (struct job){.body = body}), *rest = text;
    bool found = false;
    while (rest && !found) {
        const char *line = strsep(&rest, "\n");
        found = strstr(line, name) && strstr(line, "// line 3");
    }
    free(text);
    return found;
}

// A thread gets %id * factor + addend.
static const struct {
    const char *body, *before, *after;
    uint32_t factor, addend;
} rewrites[] = {
    {"mov.u32 %r0, 77; mov.u32 %r1, %r0; add.u32 %v, %id, %r1;", " move_32", " 0x4d", 1, 77},
    {"xor.b32 %r0, %id, 1; xor.b32 %r1, %r0, 2; sub.u32 %v, %id, 1;", " xor_32", " sub_32", 1, -1U},
    {"mov.u32 %r1, 0; mov.u32 %r0, 0; again: xor.b32 %r0, %r0, %id; add.u32 %v, %v, 2; add.u32 %r1, %r1, 1;"
     "setp.lt.u32 %p0, %r1, %id; @%p0 bra again; setp.eq.u32 %p0, %id, 0; selp.u32 %v, 0, %v, %p0;",
     " xor_32", " add_32", 2, 0},
    {"mul.lo.u32 %r0, %id, 3; add.u32 %v, 5, %r0;", " mul_32", " mad_32", 3, 5},
    {"shl.b32 %r0, %id, 4; add.u32 %v, %r0, 5;", " shl_32", " mad_32", 16, 5},
    {"neg.s32 %r0, %id; cvt.s64.s32 %d0, %r0; shl.b64 %d1, %d0, 3; add.s64 %d2, %d1, 9; cvt.u32.u64 %v, %d2;",
     " shl_64", " mad_wide_s32", -8U, 9},
    {"setp.lt.u32 %p0, %id, 500; not.pred %p1, %p0; @%p1 bra done; mov.u32 %v, %id;", " not_predicate",
     " branch_unless", 1, 0},
    {"mad.wide.u32 %d0, %id, 4, %flags; st.u32 [%d0+8], %id; add.u64 %d1, %d0, 12; ld.u32 %v, [%d1+-4];",
     " add_64", "[generic+8]", 1, 0},
    {"setp.eq.u32 %p0, %id, 0; @%p0 exit; mov.u32 %v, %id;", " branch_", " exit_", 1, 0},
};

START_TEST(a_pass_rewrites_and_keeps_the_result) {
    const char *body = rewrites[_i].body;
    ck_assert(has_operation(NO_OPTIMIZE, body, rewrites[_i].before));
    ck_assert(!has_operation(0, body, rewrites[_i].before));
    ck_assert(has_operation(0, body, rewrites[_i].after));
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        run(mode, (struct job){body, .block = {.x = THREADS}});
        EXPECT_WORDS(id, THREADS, id * rewrites[_i].factor + rewrites[_i].addend);
    }
}
END_TEST

static const struct {
    const char *body;
    uint32_t factor, addend;
} traps[] = {
    // The original changes after the copy.
    {"mov.u32 %r0, %id; mov.u32 %r1, %r0; add.u32 %r0, %r0, 1; add.u32 %v, %r0, %r1;", 2, 1},
    // Each is written once, but the copy holds the value of the round before.
    {"mov.u32 %r0, 0; again: add.u32 %r1, %r0, %id; setp.eq.u32 %p0, %r0, 3; @%p0 bra out; mov.u32 %r2, %r1;"
     "add.u32 %r0, %r0, 1; bra again; out: mov.u32 %v, %r2;",
     1, 2},
    // A factor changes before the sum, and then by the product itself.
    {"mov.u32 %r0, %id; mul.lo.u32 %r1, %r0, 3; mov.u32 %r0, 1; add.u32 %v, %r1, %r0;", 3, 1},
    {"mov.u32 %r0, %id; mul.lo.u32 %r0, %r0, 3; add.u32 %v, %r0, 1;", 3, 1},
    // The shift is too large for a factor.
    {"cvt.s64.s32 %d0, %id; shl.b64 %d1, %d0, 31; shr.s64 %d1, %d1, 31; mov.b64 {%r0, %r1}, %d1;"
     "add.u32 %v, %r0, %r1;",
     1, 0},
    // Nothing reads the atomic's result.
    {"mad.wide.u32 %d0, %id, 4, %words; atom.add.u32 %r0, [%d0], %id; ld.u32 %v, [%d0];", 1, 0},
    // A loop with two ways in.
    {"and.b32 %r0, %id, 1; setp.eq.u32 %p0, %r0, 1; mov.u32 %r1, %id; @%p0 bra odd;"
     "even: setp.eq.u32 %p0, %r1, 0; @%p0 bra done; sub.u32 %r1, %r1, 1; add.u32 %v, %v, 3;"
     "odd: sub.u32 %r1, %r1, 1; add.u32 %v, %v, 3; bra even;",
     3, 0},
};

START_TEST(a_pass_holds_back) {
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        run(mode, (struct job){traps[_i].body, .block = {.x = THREADS}});
        EXPECT_WORDS(id, THREADS, id * traps[_i].factor + traps[_i].addend);
    }
}
END_TEST

START_TEST(chains_of_jumps_and_unreachable_code_go) {
    const char *body = "bra one; trap; two: add.u32 %v, %v, 1; bra done; one: bra two;";
    ck_assert(has_operation(0, body, " add_32"));
    ck_assert(!has_operation(0, body, " jump") && !has_operation(0, body, " trap"));
}
END_TEST

START_TEST(only_work_that_is_the_same_in_every_block_is_hoisted) {
    const struct job job = {"mov.u32 %r0, %tid.x; setp.lt.u32 %p0, %r0, 9; @%p0 xor.b32 %v, %r0, 5;"
                            "sub.u32 %v, %v, %block;",
                            .grid = {.x = 5}, .block = {.x = 300}};
    char *text = listing(_i, job);
    const char *prologue = strstr(text, "prologue:"), *invariant = strstr(text, " xor_32"),
               *other = strstr(text, " sub_32");
    ck_assert(_i & NO_OPTIMIZE ? !prologue : prologue && invariant > prologue && other && other < prologue);
    free(text);
    run(_i, job);
    EXPECT_WORDS(id, 1500, (id % 300 < 9 ? id % 300 ^ 5 : 0) - id / 300);
}
END_TEST

START_TEST(only_nans_that_nothing_looks_at_keep_the_hosts_bits) {
    const char *body = "or.b32 %r0, %id, 0xffc00000; mul.f32 %r1, %r0, %r0; add.f32 %v, %r1, %r1;";
    ck_assert(has_operation(0, body, " mul_raw") && has_operation(0, body, " add_f32"));
    run(_i, (struct job){body, .block = {.x = THREADS}});
    EXPECT_WORDS(id, THREADS, 0x7fffffff);
}
END_TEST

// `count` values, all made before any is used when `at_once`. Odd threads change them while even ones wait.
static char *many_values(unsigned count, bool at_once) {
    char *body = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&body, &size);
    fputs(".reg .b32 %x<2000>; and.b32 %r0, %t, 1; setp.eq.u32 %p0, %r0, 1;", out);
    for (unsigned index = 0; index < count; index++) {
        fprintf(out, "xor.b32 %%x%u, %%id, %u; @%%p0 not.b32 %%x%u, %%x%u;", index, index, index, index);
        if (!at_once) fprintf(out, "add.u32 %%v, %%v, %%x%u;", index);
    }
    for (unsigned index = 0; at_once && index < count; index++)
        fprintf(out, "add.u32 %%v, %%v, %%x%u;", index);
    fputs("bar.red.popc.u32 %r0, 0, %p0; add.u32 %v, %v, %r0;", out);
    fclose(out);
    return body;
}

static uint32_t sum_of_values(unsigned count, uint32_t thread) {
    uint32_t sum = 0;
    for (unsigned index = 0; index < count; index++)
        sum += thread % 2 ? ~(thread ^ index) : thread ^ index;
    return sum;
}

START_TEST(registers_are_reused_or_else_gangs_narrow) {
    enum { COUNT = 600 };
    for (int at_once = 0; at_once < 2; at_once++) {
        char *body = many_values(COUNT, at_once), *text = listing(_i, (struct job){.body = body});
        ck_assert((strstr(text, "gangs of 8 warps") != NULL) == !(at_once || _i & NO_OPTIMIZE));
        run(_i, (struct job){body, .block = {.x = 300}});
        EXPECT_WORDS(id, 300, sum_of_values(COUNT, id) + 150);
        free(text);
        free(body);
    }
}
END_TEST

// Each body reads a table in which word n holds n. %r0 is a scrambled %id, and %d0 the address of word 5 *
// %r0.
static const struct {
    const char *body, *shortcut;
    uint32_t factor, addend;
} gathers[] = {
    {"ld.u32 %r1, [%d0]; add.u32 %r4, %r1, 1; ld.u32 %r2, [%d0+4]; ld.u32 %r3, [%d0+8]; add.u32 %v, %r4, %r2;"
     "add.u32 %v, %v, %r3;",
     " gather_neighbours", 15, 4},
    {"ld.u32 %r1, [%d0]; ld.u32 %r2, [%d0+4]; mad.wide.s32 %d1, %r1, 4, %flags; ld.u32 %r3, [%d1];"
     "add.u32 %v, %r2, %r3;",
     " gather_by_index", 10, 1},
    // Negative indices, from the middle of the table.
    {"add.u64 %d2, %flags, 2048; sub.u32 %r1, %r0, 512; mad.wide.s32 %d1, %r1, 4, %d2; ld.u32 %r2, [%d1];"
     "add.u32 %v, %r2, 1;",
     " gather_by_index", 1, 1},
    // A store, a change of the address, and a read of the result each keep a load where it is.
    {"ld.u32 %r1, [%d0]; st.u32 [%d0+4], 7; ld.u32 %r2, [%d0+4]; add.u32 %v, %r1, %r2;", NULL, 5, 7},
    {"ld.u32 %r1, [%d0]; add.u64 %d0, %d0, 8; ld.u32 %r2, [%d0+4]; add.u32 %v, %r1, %r2;", NULL, 10, 3},
    {"mov.u32 %r2, 9; ld.u32 %r1, [%d0]; add.u32 %r1, %r1, %r2; ld.u32 %r2, [%d0+4]; add.u32 %v, %r1, %r2;",
     NULL, 10, 10},
};

// The loop lets a shortcut meet a range that the ordinary load has found.
START_TEST(shortcuts_give_what_the_loads_would) {
    char body[1024];
    snprintf(body, sizeof body,
             "mov.u32 %%r9, 0; again: xor.b32 %%r0, %%id, 5; mad.wide.u32 %%d0, %%r0, 20, %%flags; %s"
             "add.u32 %%r9, %%r9, 1; setp.lt.u32 %%p0, %%r9, 3; @%%p0 bra again;",
             gathers[_i].body);
    const char *shortcut = gathers[_i].shortcut;
    ck_assert(has_operation(0, body, shortcut ? shortcut : " gather_neighbours") == (shortcut != NULL));
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        for (uint32_t index = 0; index < WORD_COUNT - FLAGS; index++)
            words[FLAGS + index] = index;
        run(mode, (struct job){body, .block = {.x = THREADS}});
        EXPECT_WORDS(id, THREADS, (id ^ 5) * gathers[_i].factor + gathers[_i].addend);
    }
}
END_TEST

// Thread 9 walks off the end in the second round, with its second load only.
START_TEST(a_fault_behind_a_shortcut_blames_its_own_load) {
    struct outcome outcome = attempt(
        _i,
        (struct job){"mul.lo.u32 %r0, %id, %id; mad.wide.u32 %d0, %r0, 4, %flags; again: ld.u32 %r1, [%d0];\n"
                     "ld.u32 %r2, [%d0+4];\n"
                     "add.u32 %v, %r1, %r2; st.u32 [%words], %v; add.u64 %d0, %d0, 32440; bra again;",
                     .block = {.x = 10}});
    ck_assert(outcome.faulted);
    ck_assert_uint_eq(outcome.line, BODY_LINE + 1);
    ck_assert_uint_eq(outcome.fault.thread.x, 9);
    ck_assert_uint_eq(outcome.fault.address, WORDS_ADDRESS + sizeof words);
}
END_TEST

void unit_tests(TCase *tests) {
    tcase_add_loop_test(tests, shortcuts_give_what_the_loads_would, 0, PTX_COUNT(gathers));
    ADD_IN_EVERY_MODE(tests, a_fault_behind_a_shortcut_blames_its_own_load);
    tcase_add_loop_test(tests, a_pass_rewrites_and_keeps_the_result, 0, PTX_COUNT(rewrites));
    tcase_add_loop_test(tests, a_pass_holds_back, 0, PTX_COUNT(traps));
    tcase_add_test(tests, chains_of_jumps_and_unreachable_code_go);
    ADD_IN_EVERY_MODE(tests, only_work_that_is_the_same_in_every_block_is_hoisted);
    ADD_IN_EVERY_MODE(tests, only_nans_that_nothing_looks_at_keep_the_hosts_bits);
    ADD_IN_EVERY_MODE(tests, registers_are_reused_or_else_gangs_narrow);
}
