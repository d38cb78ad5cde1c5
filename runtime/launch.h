// Starts a kernel. Nothing that the caller passes is used after the call returns.
#pragma once

#include "runtime/stream.h"

struct gpgpu_launch {
    uint64_t kernel, stream;
    struct emu_dim3 grid, block;
    struct emu_dim3 cluster; // all 0 for what the kernel requires, if anything
    bool cooperative;
    uint64_t dynamic_shared; // bytes

    // At most one of these, and one if the kernel has parameters.
    void *const *arguments; // a pointer to each parameter's value
    const void *packed;     // all the values, each at its own alignment
    size_t packed_size;
};

// Checks the launch and queues it. A grid or block that the device does not allow is GPGPU_INVALID_SHAPE. A
// block that the kernel does not allow, too much shared memory, or missing arguments are GPGPU_INVALID_VALUE.
// A bad cluster is GPGPU_INVALID_CLUSTER, and a cooperative grid that does not fit is GPGPU_GRID_TOO_LARGE.
enum gpgpu_status gpgpu_launch(struct gpgpu_context *context, const struct gpgpu_launch *launch);
