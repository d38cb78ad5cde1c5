// Thread block clusters: which shapes a kernel may be launched in, and how many fit on the device.
#pragma once

#include "runtime/kernel.h"
#include "runtime/launch.h"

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
