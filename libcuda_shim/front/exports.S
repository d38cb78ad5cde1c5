// A front's exports. Each hands `forward` its slot and its name in registers that carry no argument, and the
// jump on from there leaves the arguments and the return address as the program passed them.
#include "libcuda_shim/entries.h"

    .text

#if defined(__x86_64__)

.macro enter slot, name
    lea \slot(%rip), %r10
    lea \name(%rip), %r11
    jmp forward
.endm

forward:
    .cfi_startproc
    mov (%r10), %rax
    test %rax, %rax
    jz 1f
    jmp *%rax
1:  // No CUDA function takes more than two floating-point arguments.
    .irp register, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    movq %xmm0, (%rsp)
    movq %xmm1, 8(%rsp)
    mov %r10, %rdi
    mov %r11, %rsi
    call front_bind
    movq (%rsp), %xmm0
    movq 8(%rsp), %xmm1
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    .irp register, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%rax
    .cfi_endproc

#elif defined(__aarch64__)

.macro enter slot, name
    adrp x9, \slot
    add x9, x9, :lo12:\slot
    adrp x10, \name
    add x10, x10, :lo12:\name
    b forward
.endm

forward:
    ldar x16, [x9]
    cbz x16, 1f
    br x16
1:  stp x29, x30, [sp, #-112]!
    mov x29, sp
    stp x0, x1, [sp, #16]
    stp x2, x3, [sp, #32]
    stp x4, x5, [sp, #48]
    stp x6, x7, [sp, #64]
    stp d0, d1, [sp, #80]
    str x8, [sp, #96]
    mov x0, x9
    mov x1, x10
    bl front_bind
    mov x16, x0
    ldp x0, x1, [sp, #16]
    ldp x2, x3, [sp, #32]
    ldp x4, x5, [sp, #48]
    ldp x6, x7, [sp, #64]
    ldp d0, d1, [sp, #80]
    ldr x8, [sp, #96]
    ldp x29, x30, [sp], #112
    br x16

#else
#error "the fronts need a few lines of assembly for this processor"
#endif

.macro export apis, symbol
    .if \apis & FRONT_API
    .section .rodata
.Lname_\symbol:
    .asciz "\symbol"
    .bss
    .balign 8
.Lslot_\symbol:
    .zero 8
    .text
    .globl \symbol
    .type \symbol, %function
\symbol:
    enter .Lslot_\symbol, .Lname_\symbol
    .size \symbol, . - \symbol
    .endif
.endm

#define EXPORT(api, symbol) export (SHIM_##api), symbol;
#define SHIM_ENTRY(api, name, streams, since) SHIM_SYMBOLS_##streams(EXPORT, api, name)
#include "libcuda_shim/entries.def"

    .section .note.GNU-stack, "", %progbits
