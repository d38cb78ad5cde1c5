#include "runtime/kernel_settings.h"

#include "runtime/modules.h"
#include "runtime/parts.h"

#include <stdlib.h>

enum { LAST_CLUSTER_POLICY = 2 };

static void apply(struct gpgpu_kernel *kernel, enum gpgpu_setting setting, int value) {
    switch (setting) {
    case GPGPU_MAX_DYNAMIC_SHARED: kernel->max_dynamic_shared = value; break;
    case GPGPU_SHARED_CARVEOUT: kernel->shared_carveout = value; break;
    case GPGPU_CLUSTER_WIDTH: kernel->cluster.shape.x = (uint32_t)value; break;
    case GPGPU_CLUSTER_HEIGHT: kernel->cluster.shape.y = (uint32_t)value; break;
    case GPGPU_CLUSTER_DEPTH: kernel->cluster.shape.z = (uint32_t)value; break;
    case GPGPU_CLUSTER_NON_PORTABLE: kernel->cluster.non_portable = value; break;
    default: kernel->cluster.policy = value;
    }
}

void gpgpu_kernel_forget_settings(struct gpgpu_kernel *kernel) {
    const uint32_t *required = kernel->function->required_cluster;
    kernel->max_dynamic_shared = kernel->shared_carveout = -1;
    kernel->cluster = (struct gpgpu_cluster_settings){.shape = {required[0], required[1], required[2]}};
    kernel->settings[GPGPU_FOR_FUNCTION] = (struct gpgpu_settings){0};
    const struct gpgpu_settings *lasting = &kernel->settings[GPGPU_FOR_LIBRARY_KERNEL];
    for (enum gpgpu_setting setting = 0; setting < GPGPU_SETTING_COUNT; setting++)
        if (lasting->is_set[setting]) apply(kernel, setting, lasting->values[setting]);
}

static enum gpgpu_status check(const struct gpgpu_kernel *kernel, uint32_t shared_left,
                               enum gpgpu_setting setting, int value) {
    if (value < (setting == GPGPU_SHARED_CARVEOUT ? -1 : 0)) return GPGPU_INVALID_VALUE;
    switch (setting) {
    case GPGPU_MAX_DYNAMIC_SHARED: return (uint32_t)value <= shared_left ? GPGPU_OK : GPGPU_INVALID_VALUE;
    case GPGPU_SHARED_CARVEOUT: return value <= 100 ? GPGPU_OK : GPGPU_INVALID_VALUE;
    case GPGPU_CLUSTER_NON_PORTABLE: return GPGPU_OK;
    case GPGPU_CLUSTER_POLICY: return value <= LAST_CLUSTER_POLICY ? GPGPU_OK : GPGPU_INVALID_VALUE;
    default: break;
    }
    const uint32_t *required = kernel->function->required_cluster;
    return !required[0] || required[setting - GPGPU_CLUSTER_WIDTH] == (uint32_t)value ? GPGPU_OK
                                                                                      : GPGPU_INVALID_VALUE;
}

enum gpgpu_status gpgpu_kernel_set(struct gpgpu_context *context, uint64_t kernel,
                                   enum gpgpu_setting_level level, enum gpgpu_setting setting, int value) {
    struct gpgpu_kernel *found;
    struct gpgpu_kernel_attributes attributes;
    enum gpgpu_status status = gpgpu_kernel_acquire(context, kernel, &found, &attributes);
    if (status) return status;
    status = check(found, context->device.shared_per_block_opt_in - attributes.static_shared, setting, value);
    if (!status) {
        found->settings[level].is_set[setting] = true;
        found->settings[level].values[setting] = value;
        if (level == GPGPU_FOR_FUNCTION || !found->settings[GPGPU_FOR_FUNCTION].is_set[setting])
            apply(found, setting, value);
    }
    pthread_mutex_unlock(&context->modules->lock);
    return status;
}

enum gpgpu_status gpgpu_kernel_staged(struct gpgpu_context *context, uint64_t kernel,
                                      struct gpgpu_staged_launch *staged) {
    struct gpgpu_kernel *found;
    enum gpgpu_status status =
        gpgpu_kernel_acquire(context, kernel, &found, &(struct gpgpu_kernel_attributes){0});
    if (status) return status;
    *staged = found->staged ? *found->staged : (struct gpgpu_staged_launch){.block = {1, 1, 1}};
    pthread_mutex_unlock(&context->modules->lock);
    return GPGPU_OK;
}

enum gpgpu_status gpgpu_kernel_stage(struct gpgpu_context *context, uint64_t kernel,
                                     const struct gpgpu_staged_launch *staged) {
    struct gpgpu_kernel *found;
    enum gpgpu_status status =
        gpgpu_kernel_acquire(context, kernel, &found, &(struct gpgpu_kernel_attributes){0});
    if (status) return status;
    if (!found->staged) found->staged = malloc(sizeof *staged);
    if (found->staged) *found->staged = *staged;
    status = found->staged ? GPGPU_OK : GPGPU_OUT_OF_MEMORY;
    pthread_mutex_unlock(&context->modules->lock);
    return status;
}
