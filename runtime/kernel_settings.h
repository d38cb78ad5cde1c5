// What a program sets on a kernel before it launches it. The kernel owns all of it.
#pragma once

#include "runtime/kernel.h"

enum gpgpu_setting {
    GPGPU_MAX_DYNAMIC_SHARED, // the opt-in to more shared memory than a block gets by default
    GPGPU_SHARED_CARVEOUT,    // a hint: a percentage, or -1
    GPGPU_CLUSTER_WIDTH,
    GPGPU_CLUSTER_HEIGHT,
    GPGPU_CLUSTER_DEPTH,
    GPGPU_CLUSTER_NON_PORTABLE,
    GPGPU_CLUSTER_POLICY,
    GPGPU_SETTING_COUNT,
};

// A function's setting lasts until a reset, and hides that of its library's kernel, which outlasts one.
enum gpgpu_setting_level { GPGPU_FOR_LIBRARY_KERNEL, GPGPU_FOR_FUNCTION, GPGPU_SETTING_LEVELS };

struct gpgpu_settings {
    bool is_set[GPGPU_SETTING_COUNT];
    int values[GPGPU_SETTING_COUNT];
};

// A cluster shape that the PTX requires cannot be changed: GPGPU_INVALID_VALUE.
enum gpgpu_status gpgpu_kernel_set(struct gpgpu_context *context, uint64_t kernel,
                                   enum gpgpu_setting_level level, enum gpgpu_setting setting, int value);

enum { GPGPU_STAGED_BYTES = 4096 };

// For the driver API's first way to launch, which gives these in calls of their own. It starts as one
// thread with nothing.
struct gpgpu_staged_launch {
    struct emu_dim3 block;
    uint32_t dynamic_shared, size;
    uint8_t parameters[GPGPU_STAGED_BYTES];
};

enum gpgpu_status gpgpu_kernel_staged(struct gpgpu_context *context, uint64_t kernel,
                                      struct gpgpu_staged_launch *staged);
enum gpgpu_status gpgpu_kernel_stage(struct gpgpu_context *context, uint64_t kernel,
                                     const struct gpgpu_staged_launch *staged);
