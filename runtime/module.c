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
    module->name = strdup(name);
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

static void retire(struct gpgpu_modules *table, struct gpgpu_module *module) {
    module->next_retired = table->retired;
    table->retired = module;
}

// Under the lock. Its copies go with it.
static void withdraw(struct gpgpu_modules *table, struct gpgpu_module *module) {
    gpgpu_modules_withdraw(table, module);
    retire(table, module);
    for (unsigned device = 0; device < GPGPU_MOST_DEVICES; device++) {
        struct gpgpu_module *copy = gpgpu_handles_find(&table->modules, module->copies[device]);
        if (copy) withdraw(table, copy);
    }
}

// Frees the withdrawn modules if the device can be paused, and else leaves them for the next time. They are
// taken before the pause, because one that is withdrawn during it may still have launches to come.
static void free_retired(struct gpgpu_context *context, bool may_wait) {
    struct gpgpu_modules *table = context->modules;
    pthread_mutex_lock(&table->lock);
    struct gpgpu_module *module = table->retired;
    table->retired = NULL;
    pthread_mutex_unlock(&table->lock);
    bool paused =
        may_wait ? gpgpu_context_pause(context) == GPGPU_OK : gpgpu_scheduler_try_pause(context->scheduler);
    for (struct gpgpu_module *next; module; module = next) {
        next = module->next_retired;
        if (paused) {
            gpgpu_module_free(module);
            continue;
        }
        pthread_mutex_lock(&table->lock);
        retire(table, module);
        pthread_mutex_unlock(&table->lock);
    }
    if (paused) gpgpu_scheduler_resume(context->scheduler);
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
    return add_module(context->modules, contents, name ? name : "<program>", images, module);
}

enum gpgpu_status gpgpu_module_on_device(struct gpgpu_context *context, uint64_t module, unsigned device,
                                         uint64_t *copy) {
    *copy = module;
    if (device == 0) return GPGPU_OK;
    struct gpgpu_module *original;
    enum gpgpu_status status = lock_and_open(context, module, &original, NULL);
    if (!status && !original->copies[device]) {
        const struct ptx_source *source = &original->ptx->source;
        struct gpgpu_module contents = {.registered = true,
                                        .device = device,
                                        .original = &original->variables,
                                        .image_count = 1,
                                        .image_size = source->size};
        status = insert_module(context->modules, contents, original->name, &(const void *){source->text},
                               &original->copies[device]);
    }
    if (!status) *copy = original->copies[device];
    pthread_mutex_unlock(&context->modules->lock);
    return status;
}

void gpgpu_module_unregister(struct gpgpu_context *context, uint64_t module) {
    if (gpgpu_scheduler_is_orphaned(context->scheduler)) return;
    pthread_mutex_lock(&context->modules->lock);
    struct gpgpu_module *found = gpgpu_handles_find(&context->modules->modules, module);
    if (found) withdraw(context->modules, found);
    pthread_mutex_unlock(&context->modules->lock);
    if (found) free_retired(context, false);
}

static enum gpgpu_status load(struct gpgpu_context *context, struct gpgpu_module contents, const char *name,
                              const void *image, uint64_t *module, char **log) {
    uint64_t handle;
    struct gpgpu_module *opened;
    if (!name) name = ptx_image_placeholder(image, contents.image_size);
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

static enum gpgpu_status unload(struct gpgpu_context *context, uint64_t handle, bool as_library) {
    pthread_mutex_lock(&context->modules->lock);
    struct gpgpu_module *module = gpgpu_handles_find(&context->modules->modules, handle);
    bool permitted = module && (as_library ? module->is_library : !module->registered);
    if (permitted) withdraw(context->modules, module);
    pthread_mutex_unlock(&context->modules->lock);
    if (!permitted) return module ? GPGPU_NOT_PERMITTED : GPGPU_INVALID_HANDLE;
    free_retired(context, true);
    return gpgpu_context_error(context);
}

enum gpgpu_status gpgpu_module_unload(struct gpgpu_context *context, uint64_t module) {
    return unload(context, module, false);
}

enum gpgpu_status gpgpu_module_kernel(struct gpgpu_context *context, uint64_t module, const char *name,
                                      uint64_t *kernel) {
    struct gpgpu_module *opened;
    enum gpgpu_status status = lock_and_open(context, module, &opened, NULL);
    if (!status) status = gpgpu_modules_find_kernel(context->modules, opened, name, kernel);
    pthread_mutex_unlock(&context->modules->lock);
    return status;
}

enum gpgpu_status gpgpu_module_kernels(struct gpgpu_context *context, uint64_t module, uint64_t *kernels,
                                       unsigned room, unsigned *count) {
    struct gpgpu_module *opened;
    enum gpgpu_status status = lock_and_open(context, module, &opened, NULL);
    unsigned found = 0;
    for (uint32_t i = 0; !status && i < opened->ptx->functions.count; i++) {
        const struct ptx_function *function = opened->ptx->functions.items[i];
        if (!function->is_kernel || !function->is_defined) continue;
        if (found < room) status = gpgpu_modules_kernel_at(context->modules, opened, i, &kernels[found]);
        found++;
    }
    pthread_mutex_unlock(&context->modules->lock);
    if (!status) *count = found;
    return status;
}

static enum gpgpu_status find_variable(struct gpgpu_context *context, uint64_t module, const char *name,
                                       bool only_managed, uint64_t *address, uint64_t *size) {
    struct gpgpu_module *opened;
    gpgpu_guard_install(&context->guard);
    enum gpgpu_status status = lock_and_open(context, module, &opened, NULL);
    const struct ptx_variable *variable = status ? NULL : ptx_find_variable(opened->ptx, name);
    if (variable && opened->variables.addresses[variable->index] && (variable->managed || !only_managed)) {
        *address = opened->variables.addresses[variable->index];
        *size = variable->size;
    } else if (!status) {
        status = GPGPU_NOT_FOUND;
    }
    pthread_mutex_unlock(&context->modules->lock);
    return status;
}

enum gpgpu_status gpgpu_module_variable(struct gpgpu_context *context, uint64_t module, const char *name,
                                        uint64_t *address, uint64_t *size) {
    return find_variable(context, module, name, false, address, size);
}

enum gpgpu_status gpgpu_module_managed_variable(struct gpgpu_context *context, uint64_t module,
                                                const char *name, uint64_t *address, uint64_t *size) {
    return find_variable(context, module, name, true, address, size);
}

uint64_t gpgpu_library_of(uint64_t module) {
    return gpgpu_handle_as(module, GPGPU_MODULE_HANDLE, GPGPU_LIBRARY_HANDLE);
}

uint64_t gpgpu_library_kernel(uint64_t kernel) {
    return gpgpu_handle_as(kernel, GPGPU_KERNEL_HANDLE, GPGPU_LIBRARY_KERNEL_HANDLE);
}

static uint64_t first_module(uint64_t library) {
    return gpgpu_handle_as(library, GPGPU_LIBRARY_HANDLE, GPGPU_MODULE_HANDLE);
}

static uint64_t first_kernel(uint64_t library_kernel) {
    return gpgpu_handle_as(library_kernel, GPGPU_LIBRARY_KERNEL_HANDLE, GPGPU_KERNEL_HANDLE);
}

bool gpgpu_is_library_kernel(uint64_t handle) {
    return first_kernel(handle) != 0;
}

enum gpgpu_status gpgpu_library_load(struct gpgpu_context *context, const char *name, const void *image,
                                     size_t size, uint64_t *library, char **log) {
    struct gpgpu_module contents = {
        .registered = true, .is_library = true, .image_count = 1, .image_size = size};
    uint64_t module = 0;
    if (log) *log = NULL;
    enum gpgpu_status status = load(context, contents, name, image, &module, log);
    if (!status) *library = gpgpu_library_of(module);
    return status;
}

enum gpgpu_status gpgpu_library_unload(struct gpgpu_context *context, uint64_t library) {
    return unload(context, first_module(library), true);
}

enum gpgpu_status gpgpu_library_module(struct gpgpu_context *context, uint64_t library, unsigned device,
                                       uint64_t *module) {
    struct gpgpu_module *opened;
    enum gpgpu_status status = lock_and_open(context, first_module(library), &opened, NULL);
    pthread_mutex_unlock(&context->modules->lock);
    return status ? status : gpgpu_module_on_device(context, first_module(library), device, module);
}

// A copy is parsed from the same text, so its functions have the same numbers.
enum gpgpu_status gpgpu_library_kernel_on_device(struct gpgpu_context *context, uint64_t library_kernel,
                                                 unsigned device, uint64_t *kernel) {
    pthread_mutex_lock(&context->modules->lock);
    const struct gpgpu_kernel *first =
        gpgpu_handles_find(&context->modules->kernels, first_kernel(library_kernel));
    uint64_t module =
        first && first->module->registered && !first->module->device ? first->module->handle : 0;
    uint32_t index = module ? first->function->index : 0;
    pthread_mutex_unlock(&context->modules->lock);

    enum gpgpu_status status = gpgpu_module_on_device(context, module, device, &module);
    if (status) return status;
    struct gpgpu_module *opened;
    status = lock_and_open(context, module, &opened, NULL);
    if (!status) status = gpgpu_modules_kernel_at(context->modules, opened, index, kernel);
    pthread_mutex_unlock(&context->modules->lock);
    return status;
}
