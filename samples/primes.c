// Runs primes.ptx through CUDA's driver API, and checks it with a sieve. It needs no CUDA toolkit.
#include "samples/driver_api.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

// A row of the grid has a thread for each of RUN numbers.
enum { ROWS = 5, BLOCKS = 125, THREADS = 160, RUN = BLOCKS * THREADS, LIMIT = ROWS * RUN };

static void check(CUresult result, const char *call) {
    if (result == CUDA_SUCCESS) return;
    const char *name = "an unknown error";
    cuGetErrorName(result, &name);
    fprintf(stderr, "%s failed with %s\n", call, name);
    exit(EXIT_FAILURE);
}
#define CHECK(call) check(call, #call)

static void count_on_device(unsigned counts[ROWS]) {
    CUdevice device;
    CUcontext context;
    char name[256];
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDeviceGetName(name, sizeof name, device));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    printf("Launching %d threads on \"%s\".\n\n", LIMIT, name);

    CUmodule module;
    CUfunction kernel;
    CHECK(cuModuleLoad(&module, PRIMES_PTX));
    CHECK(cuModuleGetFunction(&kernel, module, "count_primes"));

    CUdeviceptr device_counts;
    void *arguments[] = {&device_counts};
    CHECK(cuMemAlloc_v2(&device_counts, ROWS * sizeof *counts));
    CHECK(cuMemsetD32_v2(device_counts, 0, ROWS));
    CHECK(cuLaunchKernel(kernel, BLOCKS, ROWS, 1, THREADS, 1, 1, 0, NULL, arguments, NULL));
    CHECK(cuMemcpyDtoH_v2(counts, device_counts, ROWS * sizeof *counts));

    CHECK(cuMemFree_v2(device_counts));
    CHECK(cuModuleUnload(module));
    CHECK(cuDevicePrimaryCtxRelease_v2(device));
}

static void count_on_host(unsigned counts[ROWS]) {
    static bool composite[LIMIT];
    for (int n = 2; n < LIMIT; n++) {
        if (composite[n]) continue;
        counts[n / RUN]++;
        for (int multiple = 2 * n; multiple < LIMIT; multiple += n)
            composite[multiple] = true;
    }
}

int main(void) {
    unsigned counts[ROWS], expected[ROWS] = {0}, total = 0;
    count_on_device(counts);
    count_on_host(expected);
    for (int row = 0; row < ROWS; row++) {
        if (counts[row] != expected[row]) {
            fprintf(stderr, "Row %d has %u primes, but the sieve finds %u.\n", row, counts[row],
                    expected[row]);
            return EXIT_FAILURE;
        }
        printf("%6d to %5d  %4u  ", row * RUN, (row + 1) * RUN - 1, counts[row]);
        for (unsigned mark = 0; mark < counts[row] / 50; mark++)
            putchar('#');
        putchar('\n');
        total += counts[row];
    }
    printf("\nThere are %u primes below %d, and the host's sieve agrees.\n", total, LIMIT);
    return EXIT_SUCCESS;
}
