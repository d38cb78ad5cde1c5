// The matrix instructions among divergent lanes, with bad operands, and under an observer. The conformance
// suite has their results.
#include "tests/emu/fixture.h"

#include <stdlib.h>

#define SHARED ".shared .align 32 .b32 s[256];"
#define LANE "mov.u32 %r15, %laneid;"
#define TRANSPOSE "movmatrix.sync.aligned.m8n8.trans.b16 %v, %v;"
#define LOAD_BYTES "wmma.load.a.sync.aligned.row.m8n32k16.u8 {%v}, "
#define LOAD_ROWS "ldmatrix.sync.aligned.m8n8.x1"
#define STORE_SUMS "wmma.store.d.sync.aligned.row.m8n8k32.s32 "
#define STORE_HALVES "wmma.store.d.sync.aligned.row.m16n16k16.f16 "

// Each lane's halves start as their own numbers within the tile.
#define NUMBER_HALVES LANE "mad.lo.u32 %v, %r15, 0x20002, 0x10000;"

static uint32_t transposed(uint32_t thread) {
    uint32_t row = thread % 32 / 4, column = thread % 4 * 2;
    return (8 * column + row) | (8 * (column + 1) + row) << 16;
}

START_TEST(lanes_that_come_late_are_waited_for) {
    run(_i, (struct job){NUMBER_HALVES
                         "mul.lo.u32 %r0, %t, 7; rem.u32 %r0, %r0, 5;"
                         "again: sub.s32 %r0, %r0, 1; setp.gt.s32 %p0, %r0, 0; @%p0 bra again;" TRANSPOSE,
                         .block = {.x = 288}});
    EXPECT_WORDS(id, 288, transposed(id));
}
END_TEST

// Warp w adds a product of sixteen ones and twos w times, to a value that is affine at first.
START_TEST(warps_that_sit_out_keep_their_registers) {
    run(_i,
        (struct job){"shr.u32 %r0, %t, 5; mov.u32 %v, %t; mov.u32 %r1, 0x01010101; mov.u32 %r2, 0x02020202;"
                     "mov.u32 %r3, 0; again: setp.eq.u32 %p0, %r0, 0; @%p0 bra done;"
                     "mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%r3, %v}, {%r1}, {%r2}, {%r3, %v};"
                     "sub.u32 %r0, %r0, 1; bra again;",
                     .block = {.x = 320}});
    EXPECT_WORDS(id, 320, id + id / 32 * 32);
}
END_TEST

// The second half of the accumulator must be read before the first half of the result overwrites it.
START_TEST(results_may_overwrite_any_source) {
    run(_i, (struct job){"mov.u32 %r0, 0x01010101; mov.u32 %r1, %t; mov.u32 %r2, 1000;"
                         "wmma.mma.sync.aligned.row.col.m16n16k16.s32.u8.u8.s32"
                         "{%r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7}, {%r0, %r0}, {%r0, %r0},"
                         "{%r2, %r2, %r2, %r2, %r2, %r2, %r1, %r2}; add.u32 %v, %r6, %r1;",
                         .block = {.x = 64}});
    EXPECT_WORDS(id, 64, (id + 16) + (1000 + 16));
}
END_TEST

// Each warp's matrix is in another allocation or space, and starts at a word that is no multiple of 16.
START_TEST(a_generic_matrix_is_found_wherever_it_lies) {
    run(_i,
        (struct job){"mul.wide.u32 %d0, %t, 4; add.u64 %d1, %d0, %flags; st.u32 [%d1], %t;"
                     "cvta.shared.u64 %d2, s; add.u64 %d1, %d0, %d2; add.u32 %r0, %t, 500; st.u32 [%d1], %r0;"
                     "bar.sync 0; setp.lt.u32 %p0, %t, 32; selp.b64 %d1, %flags, 0x7100008000, %p0;"
                     "setp.lt.u32 %p0, %t, 64; selp.b64 %d1, %d1, %d2, %p0;" LOAD_BYTES "[%d1+4];",
                     SHARED, .block = {.x = 96}});
    EXPECT_WORDS(id, 96, id % 32 + (id < 64 ? 1 : 501));
}
END_TEST

static const struct {
    const char *body;
    enum emu_fault_kind kind;
    const char *message;
} faults[] = {
    {TRANSPOSE, EMU_FAULT_ILLEGAL_INSTRUCTION,
     "needs all 32 lanes of its warp, but lanes 0xffff0000 are past the end of the block"},
    {"setp.gt.u32 %p0, %t, 27; @%p0 exit;" TRANSPOSE, EMU_FAULT_ILLEGAL_INSTRUCTION,
     "lanes 0xf0000000 have exited"},
    {"setp.gt.u32 %p0, %t, 31; @%p0 exit; setp.lt.u32 %p0, %t, 8; @%p0 bar.warp.sync -1; @!%p0 " TRANSPOSE,
     EMU_FAULT_ILLEGAL_INSTRUCTION, "lanes 0x000000ff "},
    {"setp.gt.u32 %p0, %t, 31; @%p0 exit; setp.lt.u32 %p0, %t, 8; @%p0 " TRANSPOSE "@!%p0 " TRANSPOSE,
     EMU_FAULT_ILLEGAL_INSTRUCTION, "lanes 0xffffff00 did not come here"},
    {"setp.lt.u32 %p0, %t, 8; @%p0 " TRANSPOSE "bar.sync 0;", EMU_FAULT_DEADLOCK, "movmatrix"},
#define ONE_WARP "setp.gt.u32 %p0, %t, 31; @%p0 exit; setp.eq.u32 %p0, %t, 5;"
    {ONE_WARP "selp.b64 %d0, %flags, %words, %p0;" LOAD_BYTES "[%d0];", EMU_FAULT_ILLEGAL_INSTRUCTION,
     "one address and stride for the whole warp, but lanes 0x00000020 differ"},
    {ONE_WARP LOAD_BYTES "[%words], %t;", EMU_FAULT_ILLEGAL_INSTRUCTION, "lanes 0xfffffffe differ"},
    {ONE_WARP "wmma.load.a.sync.aligned.row.m8n8k128.b1 {%v}, [%words], 129;", EMU_FAULT_MISALIGNED_ADDRESS,
     "stride of 129 elements"},
    {ONE_WARP LOAD_BYTES "[%words], 18;", EMU_FAULT_MISALIGNED_ADDRESS,
     "misaligned read of 4 bytes at global address 0x7000000012"},
    {ONE_WARP LOAD_BYTES "[%words+65412];", EMU_FAULT_ILLEGAL_ADDRESS,
     "out-of-bounds read of 4 bytes at global address 0x7000010000"},
    {ONE_WARP LOAD_BYTES "[%words], 0xfffffff0;", EMU_FAULT_ILLEGAL_ADDRESS,
     "read of 4 bytes at global address 0x7"},
    {ONE_WARP STORE_SUMS "[%words], {%v, %v}, 0x10000;", EMU_FAULT_ILLEGAL_ADDRESS,
     "out-of-bounds write of 8 bytes at global address 0x7000040000"},
    {ONE_WARP "mov.u64 %d0, 0x7100000000;" STORE_HALVES "[%d0], {%v, %v, %v, %v};", EMU_FAULT_ILLEGAL_ADDRESS,
     "forbidden write of 4 bytes at global address 0x7100000000"},
    {ONE_WARP ".local .align 32 .b8 a[128]; cvta.local.u64 %d0, a;" LOAD_BYTES "[%d0];",
     EMU_FAULT_INVALID_SPACE, "must be in global or shared memory, not at local address"},
    {ONE_WARP "cvta.shared.u64 %d0, s; selp.b64 %d0, %words, %d0, %p0;" LOAD_ROWS ".b16 {%v}, [%d0];",
     EMU_FAULT_INVALID_SPACE, "must be in shared memory, not at global address 0x7000000000"},
    {ONE_WARP "selp.b32 %r0, 8, 0, %p0;" LOAD_ROWS ".shared.b16 {%v}, [%r0];", EMU_FAULT_MISALIGNED_ADDRESS,
     "misaligned read of 16 bytes at shared address 0x8"},
    {ONE_WARP
     "selp.b32 %r0, -16, 0, %p0; st.shared.u32 [s], 0; stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r0], {%v};",
     EMU_FAULT_ILLEGAL_ADDRESS, "out-of-bounds write of 16 bytes at shared address 0xfffffff0"},
};

START_TEST(misuse_is_a_fault) {
    for (size_t index = 0; index < PTX_COUNT(faults); index++) {
        char body[512];
        snprintf(body, sizeof body, "st.shared.u32 [s], 0; %s", faults[index].body);
        struct outcome outcome = attempt(_i, (struct job){body, SHARED, .block = {.x = 48}});
        ck_assert_msg(outcome.faulted && outcome.fault.kind == faults[index].kind, "%s gave '%s'", body,
                      outcome.message);
        expect_text(outcome.message, faults[index].message);
    }
}
END_TEST

#define FOUR "{%r0, %r1, %r2, %r3}"
#define TWO "{%r0, %r1}"

static const struct {
    const char *target, *name, *operands;
} unsupported[] = {
    {"sm_90a", "wgmma.fence.sync.aligned", ""},
    {"sm_90a", "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16", FOUR ", %d0, %d1, %p0, 1, 1, 0, 0"},
    {"sm_90", "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16", TWO "," TWO "," TWO "," TWO ", %r4, 0"},
    {"sm_90", "mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32",
     FOUR "," TWO "," TWO "," FOUR ", %r4, 0"},
    {"sm_120a", "mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e4m3.f32",
     FOUR "," FOUR "," TWO "," FOUR},
    {"sm_120a", "mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0",
     FOUR "," FOUR "," TWO "," FOUR ", %r4, {0, 0}, %r5, {0, 0}"},
    {"sm_100a", "ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8", TWO ", [%r2]"},
    {"sm_100a", "stmatrix.sync.aligned.m16n8.x1.trans.shared.b8", "[%r2], {%r0}"},
    {"sm_100a", "tcgen05.fence::before_thread_sync", ""},
};

START_TEST(later_forms_are_refused_by_name) {
    char body[512], expected[256];
    snprintf(body, sizeof body, "%s %s;", unsupported[_i].name, unsupported[_i].operands);
    snprintf(expected, sizeof expected, "cannot run the instruction '%s'", unsupported[_i].name);
    char *text = refusal((struct job){body, .target = unsupported[_i].target});
    expect_text(text, expected);
    free(text);
}
END_TEST

// Counts how often each byte of shared memory is reported.
static void count_bytes(void *data, const struct emu_access_event *event) {
    uint8_t(*counts)[1024] = data;
    for (unsigned lane = 0; event->space == PTX_SHARED && lane < EMU_WARP_SIZE; lane++)
        for (uint32_t byte = 0; event->site.lanes >> lane & 1 && byte < event->size; byte++) {
            ck_assert_uint_lt(event->addresses[lane] + byte, sizeof *counts);
            counts[event->kind][event->addresses[lane] + byte]++;
        }
}

START_TEST(observers_see_each_byte_once) {
    uint8_t counts[2][1024] = {0};
    run(_i, (struct job){"mul.lo.u32 %r0, %t, 32;" LOAD_ROWS ".shared.b16 {%v}, [%r0];"
                         "wmma.load.b.sync.aligned.row.m32n8k16.shared.u8 {%v}, [s+512];"
                         "wmma.store.d.sync.aligned.col.m8n8k32.shared.s32 [s], {%v, %v}, 16;"
                         "wmma.store.d.sync.aligned.col.m16n16k16.shared.f16 [s+512], {%v, %v, %v, %v};",
                         SHARED, .block = {.x = 32},
                         .observer = &(struct emu_observer){counts, .access = count_bytes}});
    for (unsigned byte = 0; byte < 1024; byte++) {
        ck_assert_int_eq(counts[EMU_ACCESS_READ][byte],
                         byte < 256 ? byte % 32 < 16 : byte >= 512 && byte < 640);
        ck_assert_int_eq(counts[EMU_ACCESS_WRITE][byte], byte >= 512 || byte % 64 < 32);
    }
}
END_TEST

void unit_tests(TCase *tests) {
    ADD_IN_EVERY_MODE(tests, lanes_that_come_late_are_waited_for);
    ADD_IN_EVERY_MODE(tests, warps_that_sit_out_keep_their_registers);
    ADD_IN_EVERY_MODE(tests, results_may_overwrite_any_source);
    ADD_IN_EVERY_MODE(tests, a_generic_matrix_is_found_wherever_it_lies);
    ADD_IN_EVERY_MODE(tests, misuse_is_a_fault);
    tcase_add_loop_test(tests, later_forms_are_refused_by_name, 0, PTX_COUNT(unsupported));
    tcase_add_loop_test(tests, observers_see_each_byte_once, 0, SEVERAL_WORKERS);
}
