#include "runtime/cluster.h"

#include "runtime/arithmetic.h"
#include "runtime/modules.h"
#include "runtime/parts.h"

#include <inttypes.h>
#include <stdarg.h>

enum { PORTABLE_CLUSTER_BLOCKS = 8 };

static bool is_given(struct emu_dim3 shape) {
    return shape.x || shape.y || shape.z;
}

static uint32_t most_blocks(const struct gpgpu_device *device, const struct gpgpu_kernel_attributes *kernel) {
    uint64_t most = device->max_cluster_blocks;
    if (!kernel->cluster.non_portable) most = gpgpu_min(most, PORTABLE_CLUSTER_BLOCKS);
    return (uint32_t)(kernel->max_cluster_blocks ? gpgpu_min(most, kernel->max_cluster_blocks) : most);
}

__attribute__((format(printf, 2, 3))) static bool refuse(char *reason, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, GPGPU_REASON_SIZE, format, arguments);
    va_end(arguments);
    return false;
}

static bool check_size(const struct gpgpu_device *device, const struct gpgpu_kernel_attributes *kernel,
                       struct emu_dim3 shape, char *reason) {
    uint32_t most = most_blocks(device, kernel);
    if (!shape.x || !shape.y || !shape.z)
        return refuse(reason, "the cluster is (%u, %u, %u), but no dimension may be 0", shape.x, shape.y,
                      shape.z);
    if (shape.x <= most && shape.y <= most && shape.z <= most && emu_volume(shape) <= most) return true;
    if (device->max_cluster_blocks == 1)
        return refuse(reason, "an sm_%u device has no clusters; --device sm_90 does", device->target);
    const char *limit = most == kernel->max_cluster_blocks ? "the kernel's .maxclusterrank"
                        : most == device->max_cluster_blocks
                            ? "the device's limit"
                            : "the limit without cudaFuncAttributeNonPortableClusterSizeAllowed";
    return refuse(reason, "the cluster is (%u, %u, %u), but %s is %u blocks", shape.x, shape.y, shape.z,
                  limit, most);
}

bool gpgpu_settle_cluster(const struct gpgpu_device *device, const struct gpgpu_kernel_attributes *kernel,
                          struct emu_dim3 *shape, char reason[GPGPU_REASON_SIZE]) {
    struct emu_dim3 required = kernel->cluster.shape;
    if (!is_given(*shape)) *shape = required;
    if (!is_given(*shape))
        return !kernel->needs_cluster ||
               refuse(reason,
                      "it must run in clusters (.explicitcluster), and the launch gives no shape for them");
    if (is_given(required) && (shape->x != required.x || shape->y != required.y || shape->z != required.z))
        return refuse(reason, "the cluster is (%u, %u, %u), but the kernel requires (%u, %u, %u)", shape->x,
                      shape->y, shape->z, required.x, required.y, required.z);
    return check_size(device, kernel, *shape, reason);
}

// `blocks` gets how many can be on the device at once.
static enum gpgpu_status describe(struct gpgpu_context *context, const struct gpgpu_launch *launch,
                                  struct gpgpu_kernel_attributes *kernel, uint32_t *blocks) {
    struct emu_dim3 block = launch->block;
    if (block.x > EMU_MOST_BLOCK_THREADS || block.y > EMU_MOST_BLOCK_THREADS ||
        block.z > EMU_MOST_BLOCK_THREADS)
        return GPGPU_INVALID_VALUE;
    int per_sm = 0;
    enum gpgpu_status status = gpgpu_kernel_attributes(context, launch->kernel, kernel);
    if (!status)
        status = gpgpu_kernel_occupancy(context, launch->kernel, (int)emu_volume(block),
                                        launch->dynamic_shared, &per_sm);
    *blocks = (uint32_t)per_sm * context->device.sm_count;
    return status;
}

enum gpgpu_status gpgpu_cluster_occupancy(struct gpgpu_context *context, const struct gpgpu_launch *launch,
                                          int *clusters) {
    struct gpgpu_kernel_attributes kernel;
    uint32_t blocks;
    enum gpgpu_status status = describe(context, launch, &kernel, &blocks);
    if (status) return status;
    struct emu_dim3 shape = launch->cluster;
    char reason[GPGPU_REASON_SIZE];
    if (!gpgpu_settle_cluster(&context->device, &kernel, &shape, reason) || !emu_volume(shape))
        return GPGPU_INVALID_CLUSTER;
    *clusters = (int)(blocks / emu_volume(shape));
    return GPGPU_OK;
}

enum gpgpu_status gpgpu_largest_cluster(struct gpgpu_context *context, const struct gpgpu_launch *launch,
                                        int *blocks) {
    struct gpgpu_kernel_attributes kernel;
    uint32_t resident;
    enum gpgpu_status status = describe(context, launch, &kernel, &resident);
    if (status) return status;
    uint64_t required = emu_volume(kernel.cluster.shape);
    *blocks = (int)(required ? required : gpgpu_min(most_blocks(&context->device, &kernel), resident));
    return GPGPU_OK;
}
