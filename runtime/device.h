// The GPU that Heddle presents: its limits, and how many blocks fit on it at once.
//
// A device is a plain value. A feature that has no field here is absent, and a query for it should answer 0:
// ECC, for one. But every device has pools, virtual memory and IPC.
#pragma once

#include "emu/shape.h"

#include <stdbool.h>
#include <stddef.h>

// A context's devices are alike, and are numbered from 0. A set of them has a bit for each.
enum { GPGPU_MOST_DEVICES = 16, GPGPU_ALL_DEVICES = (1 << GPGPU_MOST_DEVICES) - 1 };

struct gpgpu_device {
    char name[64];
    uint8_t uuid[16];
    unsigned target; // 86 for compute capability 8.6
    uint32_t sm_count, warp_size;
    uint32_t clock_khz, memory_clock_khz, memory_bus_bits, l2_cache_size;
    uint32_t l1_cache_size; // of one SM, with all that shared memory could take of it
    uint32_t l1_line_size, l1_ways, l2_line_size, l2_ways;
    uint32_t single_to_double_ratio; // of arithmetic throughput
    uint32_t copy_engines;
    uint64_t memory_size; // 0 until a context gives it one
    uint64_t constant_size;
    uint64_t max_pitch;
    uint32_t texture_alignment, pitch_alignment;

    struct emu_dim3 max_grid, max_block;
    uint32_t max_threads_per_block, max_threads_per_sm, max_blocks_per_sm;
    uint32_t max_cluster_blocks; // 1 on a device without clusters
    uint32_t registers_per_block, registers_per_sm;
    uint32_t shared_per_block, shared_per_block_opt_in, shared_per_sm;
    uint32_t reserved_shared_per_block;
    uint32_t max_parameter_size;
    int least_priority, greatest_priority; // of streams; a lower number is a greater priority

    bool unified_addressing, concurrent_kernels, can_map_host_memory, host_register;
    bool managed_memory, concurrent_managed_access, pageable_memory_access;
    bool compute_preemption, l1_cache, cooperative_launch;
};

// False when there is no profile for exactly that target.
bool gpgpu_device_describe(unsigned target, struct gpgpu_device *device);

// The profile to present when none was asked for, and some module has no PTX below `needed`.
unsigned gpgpu_device_default_target(unsigned needed);

// Unless the options say otherwise: 16 GiB, or gpgpu_host_memory when that is less.
uint64_t gpgpu_device_memory_size(void);

// How many blocks fit on one SM; 0 when not even one does. `shared` is static plus dynamic bytes.
uint32_t gpgpu_device_occupancy(const struct gpgpu_device *device, uint32_t threads, uint32_t registers,
                                uint64_t shared);
// The most registers for each thread that let `blocks` blocks, or at least one, share an SM.
uint32_t gpgpu_device_register_limit(const struct gpgpu_device *device, uint32_t threads, uint32_t blocks);
