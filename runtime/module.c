#include "runtime/module.h"

#include "runtime/modules.h"
#include "runtime/parts.h"
#include "runtime/scheduler.h"

#include <stdlib.h>
#include <string.h>

// Under the lock.
static enum gpgpu_status insert_module(struct gpgpu_modules *table, struct gpgpu_module contents,
                                       const char *name, const void *const *images, uint64_t *handle) {
    struct gpgpu_module *module = malloc(sizeof *module);
    if (!module) return GPGPU_OUT_OF_MEMORY;
    *module = contents;
    module->name = strdup(name ? name : "<ptx>");
    module->images = calloc(module->image_count, sizeof *images);
    if (module->name && module->images) {
        memcpy(module->images, images, module->image_count * sizeof *images);
        module->handle = gpgpu_handles_add(&table->modules, module);
    }
    if (!module->handle) {
        gpgpu_module_free(module);
        return GPGPU_OUT_OF_MEMORY;
    }
    *handle = module->handle;
    return GPGPU_OK;
}

static enum gpgpu_status add_module(struct gpgpu_modules *table, struct gpgpu_module contents,
                                    const char *name, const void *const *images, uint64_t *handle) {
    pthread_mutex_lock(&table->lock);
    enum gpgpu_status status = insert_module(table, contents, name, images, handle);
    pthread_mutex_unlock(&table->lock);
    return status;
}

static struct gpgpu_module *withdraw(struct gpgpu_modules *table, uint64_t handle) {
    pthread_mutex_lock(&table->lock);
    struct gpgpu_module *module = gpgpu_handles_find(&table->modules, handle);
    if (module) gpgpu_modules_withdraw(table, module);
    pthread_mutex_unlock(&table->lock);
    return module;
}

// Frees a withdrawn module if the caller has paused the device, and else keeps it for a reset to free.
static void retire(struct gpgpu_context *context, struct gpgpu_module *module, bool paused) {
    if (paused) {
        gpgpu_module_free(module);
        gpgpu_scheduler_resume(context->scheduler);
        return;
    }
    pthread_mutex_lock(&context->modules->lock);
    module->next_retired = context->modules->retired;
    context->modules->retired = module;
    pthread_mutex_unlock(&context->modules->lock);
}

// Returns with the table locked, whatever the outcome.
static enum gpgpu_status lock_and_open(struct gpgpu_context *context, uint64_t handle,
                                       struct gpgpu_module **module, char **log) {
    unsigned target = gpgpu_context_device(context)->target;
    enum gpgpu_status error = gpgpu_context_error(context);
    pthread_mutex_lock(&context->modules->lock);
    *module = gpgpu_handles_find(&context->modules->modules, handle);
    if (error || !*module) return error ? error : GPGPU_INVALID_HANDLE;
    return gpgpu_modules_open(context->modules, *module, target, log);
}

enum gpgpu_status gpgpu_module_register(struct gpgpu_context *context, const char *name,
                                        const void *const *images, size_t image_count, uint64_t *module) {
    if (!image_count) return GPGPU_INVALID_VALUE;
    struct gpgpu_module contents = {
        .registered = true, .image_count = image_count, .image_size = PTX_UNKNOWN_SIZE};
    return add_module(context->modules, contents, name, images, module);
}

enum gpgpu_status gpgpu_module_on_device(struct gpgpu_context *context, uint64_t module, unsigned device,
                                         uint64_t *copy) {
    *copy = module;
    if (device == 0) return GPGPU_OK;
    struct gpgpu_module *original;
    enum gpgpu_status status = lock_and_open(context, module, &original, NULL);
    if (!status && !original->copies[device]) {
        struct gpgpu_module contents = {.registered = true,
                                        .device = device,
                                        .original = &original->variables,
                                        .image_count = original->image_count,
                                        .image_size = original->image_size};
        status = insert_module(context->modules, contents, original->name, original->images,
                               &original->copies[device]);
    }
    if (!status) *copy = original->copies[device];
    pthread_mutex_unlock(&context->modules->lock);
    return status;
}

void gpgpu_module_unregister(struct gpgpu_context *context, uint64_t module) {
    if (gpgpu_scheduler_is_orphaned(context->scheduler)) return;
    struct gpgpu_module *withdrawn = withdraw(context->modules, module);
    if (!withdrawn) return;
    for (unsigned device = 0; device < context->options.device_count; device++)
        if (withdrawn->copies[device]) gpgpu_module_unregister(context, withdrawn->copies[device]);
    retire(context, withdrawn, gpgpu_scheduler_try_pause(context->scheduler));
}

static enum gpgpu_status load(struct gpgpu_context *context, struct gpgpu_module contents, const char *name,
                              const void *image, uint64_t *module, char **log) {
    uint64_t handle;
    struct gpgpu_module *opened;
    enum gpgpu_status status = add_module(context->modules, contents, name, &image, &handle);
    if (status) return status;
    status = lock_and_open(context, handle, &opened, log);
    pthread_mutex_unlock(&context->modules->lock);
    if (status)
        gpgpu_module_unregister(context, handle);
    else
        *module = handle;
    return gpgpu_context_after_wait(context, status);
}

enum gpgpu_status gpgpu_module_load(struct gpgpu_context *context, unsigned device, const char *name,
                                    const void *image, size_t size, uint64_t *module, char **log) {
    if (log) *log = NULL;
    if (!image) return GPGPU_INVALID_VALUE;
    return load(context, (struct gpgpu_module){.device = device, .image_count = 1, .image_size = size}, name,
                image, module, log);
}

enum gpgpu_status gpgpu_module_restore(struct gpgpu_context *context, const struct ptx_source *source,
                                       const struct gpgpu_placement *placement, uint64_t *module) {
    struct gpgpu_module contents = {.image_count = 1, .image_size = source->size, .placement = placement};
    return load(context, contents, source->name, source->text, module, NULL);
}

enum gpgpu_status gpgpu_module_unload(struct gpgpu_context *context, uint64_t module) {
    struct gpgpu_module *withdrawn = withdraw(context->modules, module);
    if (!withdrawn) return GPGPU_INVALID_HANDLE;
    retire(context, withdrawn, gpgpu_context_pause(context) == GPGPU_OK);
    return gpgpu_context_error(context);
}

enum gpgpu_status gpgpu_module_kernel(struct gpgpu_context *context, uint64_t module, const char *name,
                                      uint64_t *kernel) {
    struct gpgpu_module *opened;
    enum gpgpu_status status = lock_and_open(context, module, &opened, NULL);
    if (!status) status = gpgpu_modules_find_kernel(context->modules, opened, name, kernel);
    pthread_mutex_unlock(&context->modules->lock);
    return status;
}

static enum gpgpu_status find_variable(const struct gpgpu_module *module, const char *name, uint64_t *address,
                                       uint64_t *size) {
    const struct ptx_variable *variable = ptx_find_variable(module->ptx, name);
    if (!variable || !module->variables.addresses[variable->index]) return GPGPU_NOT_FOUND;
    *address = module->variables.addresses[variable->index];
    *size = variable->size;
    return GPGPU_OK;
}

enum gpgpu_status gpgpu_module_variable(struct gpgpu_context *context, uint64_t module, const char *name,
                                        uint64_t *address, uint64_t *size) {
    struct gpgpu_module *opened;
    gpgpu_guard_install(&context->guard);
    enum gpgpu_status status = lock_and_open(context, module, &opened, NULL);
    if (!status) status = find_variable(opened, name, address, size);
    pthread_mutex_unlock(&context->modules->lock);
    return status;
}
