// Whatever the front end accepts must be lowered or refused by name.
#include "frontend/parse.h"
#include "tests/emu/fixture.h"
#include "tests/frontend/sample.h"

#include <stdlib.h>

enum { MOST_SPELLINGS = 48 };
// A prime above any form's count of spellings, so that its multiples reach them all in a scattered order.
#define STRIDE 2147483647ULL

static void run_without_memory(const struct emu_program *program) {
    const uint64_t parameter = 0;
    struct emu_launch_config config = {.program = program,
                                       .memory = emu_address_map_create(),
                                       .grid = {1, 1, 1},
                                       .block = {40, 1, 1},
                                       .parameters = &parameter,
                                       .sm_count = 1,
                                       .workers = 1};
    struct emu_launch *launch = emu_launch_create(&config);
    emu_launch_run(launch, 0);
    emu_launch_destroy(launch);
    emu_address_map_destroy(config.memory);
}

static void lower_or_refuse(unsigned form, uint64_t spelling, bool full, int mode) {
    static const uint64_t addresses[8] = {WORDS_ADDRESS};
    char *text = NULL, name[PTX_SPELLING_SIZE];
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    sample_print_start(out, "sm_121a");
    sample_print_instruction(out, form, spelling, full);
    sample_print_end(out);
    fclose(out);

    struct ptx_diagnostics diagnostics = {0};
    struct ptx_module *module = ptx_parse(&(struct ptx_source){"t.ptx", text, size}, &diagnostics);
    if (!module) ck_abort_msg("%.1000s", diagnostics.text);
    struct emu_compile_options options = {.no_optimize = mode & NO_OPTIMIZE, .baseline = mode & BASELINE};
    struct emu_program *program =
        emu_compile(module, ptx_find_function(module, "kernel"),
                    &(struct emu_linkage){.variable_addresses = addresses}, options, &diagnostics);
    snprintf(name, sizeof name, "'%s", ptx_opcode_name(ptx_form_at(form)->opcode));
    if (program)
        run_without_memory(program);
    else if (diagnostics.status != PTX_UNSUPPORTED ||
             !(strstr(diagnostics.text, name) || strstr(diagnostics.text, "cannot write to")))
        ck_abort_msg("%.1000s", diagnostics.text);
    emu_program_free(program);
    ptx_module_free(module);
    ptx_diagnostics_free(&diagnostics);
    free(text);
}

// HEDDLE_TEST_SPELLINGS asks for more of each form.
START_TEST(every_form_is_lowered_or_refused) {
    const char *asked = getenv("HEDDLE_TEST_SPELLINGS");
    uint64_t most = asked ? strtoull(asked, NULL, 10) : MOST_SPELLINGS;
    for (unsigned form = 0; form < ptx_form_count(); form++) {
        uint64_t count = ptx_form_spelling_count(form);
        for (uint64_t index = 0; index < 2 * count && index < 2 * most; index++)
            lower_or_refuse(form, index / 2 * STRIDE % count, index % 2, (int)(index / 2 + 1) % 4);
    }
}
END_TEST

static const struct {
    const char *declarations, *body, *reason;
} refusals[] = {
    {"", "wgmma.fence.sync.aligned;",
     "t.ptx:3:1: unsupported: Heddle cannot run the instruction 'wgmma.fence.sync.aligned'"},
    {"", "@!%p0 wgmma.fence.sync.aligned;", "cannot run the instruction 'wgmma.fence.sync.aligned'"},
    {".extern .func system();", "call system;", "'system' is neither defined in this module nor"},
    {".const .b32 c;", "st.u32 [c], 1;", "cannot write to the .const space"},
    {"", ".local .b8 big[20000000]; st.local.u8 [big], 1;", "take more than 16777216 bytes"},
    {".func f() { .local .b8 a[9000000]; }", ".local .b8 b[9000000]; call f;", "more than 16 MiB of stack"},
    {".func f(.reg .pred %q) { }", "call f, (%p0);", "a predicate cannot be passed"},
    {".global .texref t;", "mov.u64 %d0, t;", "cannot run the instruction 'mov.u64'"},
};

START_TEST(a_refusal_says_why) {
    char *text = refusal((struct job){refusals[_i].body, .declarations = refusals[_i].declarations});
    expect_text(text, refusals[_i].reason);
    free(text);
}
END_TEST

START_TEST(what_a_kernel_cannot_reach_does_not_matter) {
    run(_i, (struct job){"mov.u32 %v, 5;", .declarations = ".func f() { wgmma.fence.sync.aligned; }"});
    expect_word(0, 5);
}
END_TEST

// Each leaves `value` in %v.
static const struct {
    const char *body;
    uint32_t value;
} shapes[] = {
    {"mov.u32 %r0, 1; mov.u32 %r1, 2; mov.v2.u32 {%r0, %r1}, {%r1, %r0}; mad.lo.u32 %v, %r0, 10, %r1;", 21},
    {"mov.b64 %d0, 0x500000003; mov.b64 {%r0, %v}, %d0; mov.b64 %d0, {%v, %r0}; mov.b64 {_, %v}, %d0;", 3},
    {"mov.u32 %r0, 4; add.u32 %v, %r0+3, 1;", 8},
    {"setp.eq.u32 %p0, 1, 1; setp.eq.and.u32 %p0|%p1, 1, 2, %p0; selp.u32 %v, 6, 7, %p1;", 6},
    {"mov.u32 %v, -1; add.cc.u32 %v, %v, %v; addc.cc.u32 %v, %v, 1; addc.u32 %v, %v, 8;", 9},
    {".local .b32 a; st.local.u32 [a], 0x80; ld.local.s8 %d0, [a]; mov.b64 {_, %v}, %d0;", UINT32_MAX},
    {".local .b32 a; st.local.u32 [a], 0; mov.b64 %d0, 0x1234; st.local.u8 [a], %d0; ld.u32 %v, [a];", 0x34},
    {".local .align 8 .b32 a[2]; st.v2.u32 [a], {1, 2}; ld.v2.u32 {_, %v}, [a];", 2},
    {".reg .b128 %q; .local .b128 a; mov.b128 %q, {1, 2, 3, 4}; st.b128 [a], %q; ld.u32 %v, [a+8];", 3},
    {".reg .b128 %q; mov.b128 %q, {1, 2, 3, 4}; ld.u32 %q, [%flags]; mov.b128 {_, _, %v, _}, %q;", 0},
    {".reg .b128 %q; mov.b128 %q, {1, 2, 3, 4}; cvt.s32.s8 %q, -2; mov.b128 {_, _, _, %v}, %q;", UINT32_MAX},
    {"mov.u32 %v, %gridid;", LAUNCH_ID},
    {"mov.u64 %d0, address; ld.param.u32 %v, [%d0+4];", WORDS_ADDRESS >> 32},
    {"cvta.param.u64 %d0, address; ld.u32 %v, [%d0+4];", WORDS_ADDRESS >> 32},
    {"sub.u64 %d0, %flags, 0x100000000; st.u32 [%flags+4], 9; add.u64 %d0, %d0, 0x100000008;"
     "ld.u32 %v, [%d0+-4];",
     9},
};

START_TEST(unusual_operands_work) {
    for (size_t index = 0; index < PTX_COUNT(shapes); index++) {
        run(_i, (struct job){shapes[index].body, .block = {.x = 40}});
        ck_assert_msg(words[0] == shapes[index].value && words[39] == words[0], "%#x from %s", words[0],
                      shapes[index].body);
    }
}
END_TEST

void unit_tests(TCase *tests) {
    tcase_add_test(tests, every_form_is_lowered_or_refused);
    tcase_add_loop_test(tests, a_refusal_says_why, 0, PTX_COUNT(refusals));
    ADD_IN_EVERY_MODE(tests, what_a_kernel_cannot_reach_does_not_matter);
    ADD_IN_EVERY_MODE(tests, unusual_operands_work);
}
