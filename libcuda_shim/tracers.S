// A tracer for each symbol; see common/trace.h. It leaves the program's arguments and return address as they are,
// and adds the symbol's record as a third floating-point argument, which no CUDA function has.
#include "libcuda_shim/entries.h"

    .text

.macro tracer name, record
    .globl \name
    .hidden \name
    .type \name, %function
\name:
#if defined(__x86_64__)
    movq \record@GOTPCREL(%rip), %xmm2
    jmp shim_trace_call
#else
    adrp x9, \record
    add x9, x9, :lo12:\record
    fmov d2, x9
    b shim_trace_call
#endif
    .size \name, . - \name
.endm

#define TRACER(api, symbol) tracer shim_tracer_##api##_##symbol, shim_traced_##api##_##symbol;
#define SHIM_ENTRY(api, name, streams, since) SHIM_SYMBOLS_##streams(TRACER, api, name)
#include "libcuda_shim/entries.def"

    .section .note.GNU-stack, "", %progbits
