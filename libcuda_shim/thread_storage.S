// glibc allocates the thread-local variables of an opened library at each thread's first use, and ends the
// process if it cannot. One TLS descriptor asks it to put them all in the 512 bytes that every thread keeps
// spare, if those are free. Other architectures use descriptors anyway. This code never runs.
#if defined(__x86_64__)
    .section .tbss, "awT", %nobits
marker:
    .zero 1

    .text
    leaq marker@tlsdesc(%rip), %rax
    call *marker@tlscall(%rax)
#endif

    .section .note.GNU-stack, "", %progbits
