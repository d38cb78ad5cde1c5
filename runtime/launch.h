// Starts a kernel. Nothing that the caller passes is used after the call returns.
#pragma once

#include "runtime/kernel.h"
#include "runtime/message.h"
#include "runtime/stream.h"

struct gpgpu_launch {
    uint64_t kernel, stream;
    struct emu_dim3 grid, block;
    struct emu_dim3 cluster; // all 0 for what the kernel requires, if anything
    bool cooperative;
    bool may_overlap;        // with the kernel before it, which only shows in the edges of a captured graph
    uint64_t dynamic_shared; // bytes
    // For a node of a graph that is running, the kernel itself, whose module may have lost its handles by
    // now. It keeps the shared memory that it was allowed when the node was made.
    struct gpgpu_kernel *of_node;

    // At most one of these, and one if the kernel has parameters.
    void *const *arguments; // a pointer to each parameter's value
    const void *packed;     // all the values, each at its own alignment
    size_t packed_size;
};

// Checks the launch and queues it. A grid or block that the device does not allow is GPGPU_INVALID_SHAPE. A
// block that the kernel does not allow, too much shared memory, or missing arguments are GPGPU_INVALID_VALUE.
// A bad cluster is GPGPU_INVALID_CLUSTER, and a cooperative grid that does not fit is GPGPU_GRID_TOO_LARGE.
enum gpgpu_status gpgpu_launch(struct gpgpu_context *context, const struct gpgpu_launch *launch);
// What comes before any launch by the host, a graph's too.
void gpgpu_launch_prepare(struct gpgpu_context *context, uint64_t stream);
// What follows any launch, a graph's too: serial scheduling waits, and CUDA_LAUNCH_BLOCKING returns its
// fault.
enum gpgpu_status gpgpu_launch_conclude(struct gpgpu_context *context, uint64_t stream);
// Only checks it, but for its stream, and describes its kernel.
enum gpgpu_status gpgpu_launch_check(struct gpgpu_context *context, const struct gpgpu_launch *launch,
                                     struct gpgpu_kernel_attributes *attributes);

// Where a launch by a kernel comes from. It names its kernel itself, whose module may have lost its handles
// by now.
struct gpgpu_descent {
    struct gpgpu_kernel *kernel;
    const struct gpgpu_kernel_attributes *attributes; // NULL if the kernel cannot be lowered
    uint64_t id;
    const struct gpgpu_work *parent;
    struct child_family *family; // the parent's
};

// Needs only the kernel and its attributes, and takes no lock.
enum gpgpu_status gpgpu_launch_check_child(struct gpgpu_context *context, const struct gpgpu_descent *descent,
                                           const struct gpgpu_launch *launch, struct gpgpu_reporter reporter);
// Between the parent's slices, into one of its inner streams.
enum gpgpu_status gpgpu_launch_child(struct gpgpu_context *context, const struct gpgpu_descent *descent,
                                     const struct gpgpu_launch *launch);
