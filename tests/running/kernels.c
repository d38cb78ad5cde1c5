#include "tests/running/scenes.h"

// Each kernel but `tally` leaves value + i at out[i], for each thread i of two blocks of 32.
const char scene_ptx[] =
    ".version 8.0\n.target sm_80\n.address_size 64\n"
    ".extern .func (.param .b64 r) cudaGetParameterBuffer(.param .b64 a, .param .b64 b);\n"
    ".extern .func (.param .b32 r) __cudaCDP2LaunchDevice(.param .b64 a, .param .b64 b,\n"
    "    .param .align 4 .b8 c[12], .param .align 4 .b8 d[12], .param .b32 e, .param .b64 f);\n"
    ".extern .func (.param .b64 r) malloc(.param .b64 a);\n"
    ".extern .func free(.param .b64 a);\n"
    ".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);\n"
    ".visible .global .u32 bias;\n"
    ".global .b8 nothing[5] = {37, 46, 48, 100};\n" // "%.0d", which prints nothing for 0
    ".global .u32 zero;\n"

    ".func put(.reg .u64 out, .reg .u32 value) {\n"
    "    .reg .u32 i, block; .reg .u64 at;\n"
    "    mov.u32 i, %tid.x; mov.u32 block, %ctaid.x; mad.lo.u32 i, block, 32, i;\n"
    "    mad.wide.u32 at, i, 4, out; add.u32 i, i, value; st.global.u32 [at], i;\n"
    "}\n"

    // It adds `bias` too, by way of a loop and a barrier.
    ".visible .entry fill(.param .u64 out, .param .u32 value) {\n"
    "    .reg .u64 at; .reg .u32 sum, left; .reg .pred p; .shared .u32 copy;\n"
    "    ld.param.u64 at, [out]; ld.param.u32 sum, [value];\n"
    "    mov.u32 left, %tid.x; setp.eq.u32 p, left, 0;\n"
    "    ld.global.u32 left, [bias]; @p st.shared.u32 [copy], left;\n"
    "    bar.sync 0; ld.shared.u32 left, [copy];\n"
    "again: setp.eq.u32 p, left, 0; @p bra done;\n"
    "    add.u32 sum, sum, 1; sub.u32 left, left, 1; bra again;\n"
    "done: call put, (at, sum);\n"
    "}\n"

    ".visible .entry tally(.param .u64 counter) {\n"
    "    .reg .u64 at; ld.param.u64 at, [counter]; red.global.add.u32 [at], 1;\n"
    "}\n"

    // The value is the texture's first texel.
    ".visible .entry fetch(.param .u64 out, .param .u64 texture) {\n"
    "    .reg .u64 at, handle; .reg .u32 r, g, b, a; .reg .f32 x;\n"
    "    ld.param.u64 at, [out]; ld.param.u64 handle, [texture]; mov.f32 x, 0.5;\n"
    "    tex.2d.v4.u32.f32 {r, g, b, a}, [handle, {x, x}];\n"
    "    call put, (at, r);\n"
    "}\n"

    // One thread launches `fill`. If it is told that memory ran out, it leaves all ones at out[0].
    ".visible .entry parent(.param .u64 out, .param .u32 value) {\n"
    "    .reg .u64 at, buffer, kernel; .reg .u32 word; .reg .pred p;\n"
    "    .param .align 4 .b8 grid[12], block[12];\n"
    "    mov.u32 word, %tid.x; setp.eq.u32 p, word, 0;\n"
    "    mov.u32 word, %ctaid.x; setp.eq.and.u32 p, word, 0, p; @!p ret;\n"
    "    call (buffer), cudaGetParameterBuffer, (8, 12);\n"
    "    setp.eq.u64 p, buffer, 0; @p bra failed;\n"
    "    ld.param.u64 at, [out]; st.u64 [buffer], at;\n"
    "    ld.param.u32 word, [value]; st.u32 [buffer+8], word; mov.u64 kernel, fill;\n"
    "    st.param.b32 [grid], 2; st.param.b32 [grid+4], 1; st.param.b32 [grid+8], 1;\n"
    "    st.param.b32 [block], 32; st.param.b32 [block+4], 1; st.param.b32 [block+8], 1;\n"
    "    call (word), __cudaCDP2LaunchDevice, (kernel, buffer, grid, block, 0, 0);\n"
    "    setp.ne.u32 p, word, 2; @p ret;\n"
    "failed: ld.param.u64 at, [out]; st.global.u32 [at], 0xffffffff;\n"
    "}\n"

    // The value passes through the device heap, if that has room.
    ".visible .entry scratch(.param .u64 out, .param .u32 value) {\n"
    "    .reg .u64 at, heap, format, list; .reg .u32 word, count; .reg .pred p;\n"
    "    ld.param.u64 at, [out]; ld.param.u32 word, [value];\n"
    "    mov.u32 count, %tid.x; setp.ne.u32 p, count, 0; @p bra done;\n"
    "    cvta.global.u64 format, nothing; cvta.global.u64 list, zero;\n"
    "    call (count), vprintf, (format, list);\n"
    "    call (heap), malloc, (4); setp.eq.u64 p, heap, 0; @p bra done;\n"
    "    st.u32 [heap], word; ld.u32 word, [heap]; call free, (heap);\n"
    "done: call put, (at, word);\n"
    "}\n";
