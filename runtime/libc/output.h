// What kernels have printed, held until one of the points where CUDA writes it to the program's stdout.
//
// The caller owns the record and its bytes. Safe from any thread.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct gpgpu_output {
    pthread_mutex_t lock;
    char *bytes;
    size_t length, capacity;
    bool has_failed;
    _Atomic uint64_t limit; // a GPU drops old output beyond this; we write it out early
};

// The text of one printf call, which is never split.
void gpgpu_output_write(struct gpgpu_output *output, const char *text, size_t length);
void gpgpu_output_flush(struct gpgpu_output *output);
