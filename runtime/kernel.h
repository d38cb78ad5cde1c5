// What a kernel needs and allows. Its module owns it.
//
// A kernel is lowered once, when it is first launched or asked about. If it can reach something that Heddle
// cannot run, the reasons are printed once, and these calls and its launches fail with GPGPU_NOT_SUPPORTED.
#pragma once

#include "emu/program.h"
#include "runtime/context.h"

// Reports what ptxas would refuse in a lowered kernel: more shared memory or parameters than the device
// takes.
void gpgpu_check_resources(const struct gpgpu_device *device, const struct ptx_module *module,
                           const struct ptx_function *function, const struct emu_program *program,
                           struct ptx_diagnostics *diagnostics);

struct gpgpu_cluster_settings {
    struct emu_dim3 shape; // that launches must have; all 0 for any
    bool non_portable;     // allows more than eight blocks
    int policy;            // a hint
};

struct gpgpu_kernel_attributes {
    const char *name; // as the PTX spells it; lasts as long as the module
    uint64_t module;
    unsigned device;
    unsigned ptx_target;    // the PTX's own: 75 for sm_75
    unsigned binary_target; // the device's
    uint32_t max_threads_per_block;
    uint32_t registers; // an estimate
    uint32_t static_shared, max_dynamic_shared, local_size;
    uint64_t constant_size;
    uint32_t parameter_count;
    int shared_carveout; // a percentage, or -1 for no preference
    struct gpgpu_cluster_settings cluster;
    uint32_t max_cluster_blocks; // the kernel's own limit, or 0
    bool needs_cluster;
};

struct gpgpu_kernel_identity {
    const char *name;
    uint64_t module;
};

// This alone does not lower the kernel, so it answers for one that cannot run too.
enum gpgpu_status gpgpu_kernel_identify(struct gpgpu_context *context, uint64_t kernel,
                                        struct gpgpu_kernel_identity *identity);
enum gpgpu_status gpgpu_kernel_attributes(struct gpgpu_context *context, uint64_t kernel,
                                          struct gpgpu_kernel_attributes *attributes);
// The same, without what was set at the level GPGPU_FOR_FUNCTION.
enum gpgpu_status gpgpu_library_kernel_attributes(struct gpgpu_context *context, uint64_t kernel,
                                                  struct gpgpu_kernel_attributes *attributes);
// Where a parameter lies in a packed buffer.
enum gpgpu_status gpgpu_kernel_parameter(struct gpgpu_context *context, uint64_t kernel, size_t index,
                                         size_t *offset, size_t *size);

// How many blocks of this size fit on one SM; 0 when the kernel cannot be launched so.
int gpgpu_kernel_blocks_per_sm(const struct gpgpu_device *device,
                               const struct gpgpu_kernel_attributes *kernel, uint32_t threads,
                               size_t dynamic_shared);
enum gpgpu_status gpgpu_kernel_occupancy(struct gpgpu_context *context, uint64_t kernel, int block_size,
                                         size_t dynamic_shared, int *blocks);

// The largest block size, up to `limit` unless that is 0, that puts the most threads on an SM, and the grid
// that then fills the device. `shared_for`, unless NULL, replaces `dynamic_shared` for each block size.
enum gpgpu_status gpgpu_kernel_best_block_size(struct gpgpu_context *context, uint64_t kernel,
                                               size_t (*shared_for)(int block_size), size_t dynamic_shared,
                                               int limit, int *grid_size, int *block_size);

// The most dynamic shared memory that still lets `blocks` blocks fit on one SM.
enum gpgpu_status gpgpu_kernel_available_shared(struct gpgpu_context *context, uint64_t kernel, int blocks,
                                                int block_size, size_t *dynamic_shared);
