// Thread block clusters: which shapes a kernel may be launched in, and how many fit on the device.
#pragma once

#include "runtime/kernel.h"
#include "runtime/launch.h"

enum gpgpu_cluster_setting {
    GPGPU_CLUSTER_WIDTH,
    GPGPU_CLUSTER_HEIGHT,
    GPGPU_CLUSTER_DEPTH,
    GPGPU_CLUSTER_NON_PORTABLE,
    GPGPU_CLUSTER_POLICY,
};

// Lasts until a reset. A shape that the PTX requires cannot be changed: GPGPU_NOT_PERMITTED.
enum gpgpu_status gpgpu_kernel_set_cluster(struct gpgpu_context *context, uint64_t kernel,
                                           enum gpgpu_cluster_setting setting, int value);

// These two look only at the launch's kernel, block, shared memory and cluster.
// How many clusters can be on the device at once.
enum gpgpu_status gpgpu_cluster_occupancy(struct gpgpu_context *context, const struct gpgpu_launch *launch,
                                          int *clusters);
// The most blocks that a cluster could have, whatever the launch asks for.
enum gpgpu_status gpgpu_largest_cluster(struct gpgpu_context *context, const struct gpgpu_launch *launch,
                                        int *blocks);

enum { GPGPU_REASON_SIZE = 256 };

// Turns `*shape` from the cluster that a launch asks for into the one that it gets; all 0 is none. False,
// with the reason, when it can have none.
bool gpgpu_settle_cluster(const struct gpgpu_device *device, const struct gpgpu_kernel_attributes *kernel,
                          struct emu_dim3 *shape, char reason[GPGPU_REASON_SIZE]);
