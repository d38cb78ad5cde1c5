// The C library that CUDA gives to kernels: printf, assert, malloc and free. The context owns it.
#pragma once

#include "runtime/host_functions.h"
#include "runtime/libc/heap.h"
#include "runtime/libc/output.h"

struct gpgpu_libc {
    struct gpgpu_output output;
    struct gpgpu_heap heap;
    struct gpgpu_observers *observers; // the context's, which sets this before any launch
};

struct gpgpu_libc *gpgpu_libc_create(void);
// Writes out what is still held.
void gpgpu_libc_destroy(struct gpgpu_libc *libc);

bool gpgpu_libc_register(struct gpgpu_libc *libc, struct gpgpu_host_functions *functions);
// malloc and free, for a thread that is calling the host.
uint64_t gpgpu_libc_allocate(struct gpgpu_libc *libc, const struct emu_thread *thread, uint64_t size,
                             uint64_t alignment);
void gpgpu_libc_free(struct gpgpu_libc *libc, struct emu_thread *thread, uint64_t address);
// gpgpu_heap_restore, and tells the checkers.
bool gpgpu_libc_restore_block(struct gpgpu_libc *libc, uint64_t address, uint64_t size);
// Whether the heap must be open before a kernel that calls this function runs.
bool gpgpu_libc_uses_heap(const char *function);
