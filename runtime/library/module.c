#include "runtime/module.h"

#include "frontend/text_stream.h"
#include "runtime/kernel_name.h"
#include "runtime/library/handles.h"
#include "runtime/modules.h"

#include <stdlib.h>

static const struct ptx_module *ptx_of(struct gpgpu_modules *table, uint64_t handle) {
    pthread_mutex_lock(&table->lock);
    const struct gpgpu_module *module = gpgpu_handles_find(&table->modules, handle);
    pthread_mutex_unlock(&table->lock);
    return module->ptx;
}

static bool list_kernels(struct heddle_module *module, const struct ptx_module *ptx) {
    PTX_EACH (function, ptx->functions) {
        if (!(*function)->is_kernel || !(*function)->is_defined) continue;
        struct heddle_kernel *kernel = &module->kernels[module->kernel_count++];
        *kernel = (struct heddle_kernel){.module = module, .name = (*function)->name};
        if (!library_signature_create(&kernel->signature, *function) ||
            gpgpu_module_kernel(module->context->gpu, module->handle, kernel->name, &kernel->handle))
            return false;
    }
    return true;
}

enum heddle_status heddle_module_load(struct heddle_context *context, const char *name, const void *image,
                                      size_t size, struct heddle_module **module) {
    if (!image || !size) return library_fail(context, HEDDLE_INVALID_ARGUMENT, "the module's image is empty");
    uint64_t handle;
    enum heddle_status status = library_start(context);
    if (status) return status;
    status = library_translate(context, gpgpu_module_load(context->gpu, 0, name, image, size, &handle, NULL));
    if (status) return status;

    const struct ptx_module *ptx = ptx_of(context->gpu->modules, handle);
    struct heddle_module *loaded = malloc(sizeof *loaded + ptx->functions.count * sizeof *loaded->kernels);
    if (!loaded) {
        gpgpu_module_unload(context->gpu, handle);
        return library_out_of_memory(context);
    }
    *loaded = (struct heddle_module){.context = context, .handle = handle};
    LIST_INSERT_HEAD(&context->modules, loaded, link);
    if (!list_kernels(loaded, ptx)) {
        heddle_module_unload(loaded);
        return library_out_of_memory(context);
    }
    *module = loaded;
    return HEDDLE_OK;
}

void heddle_module_unload(struct heddle_module *module) {
    if (!module) return;
    for (size_t index = 0; index < module->kernel_count; index++) {
        library_signature_free(&module->kernels[index].signature);
        free(module->kernels[index].refusal);
    }
    gpgpu_module_unload(module->context->gpu, module->handle);
    LIST_REMOVE(module, link);
    free(module);
}

struct heddle_kernel *heddle_module_kernel(struct heddle_module *module, size_t index) {
    return index < module->kernel_count ? &module->kernels[index] : NULL;
}

// Lists the kernels that fit this well, which is all of them when none fits.
static enum heddle_status list_candidates(struct heddle_module *module, const char *name,
                                          enum gpgpu_fit fit) {
    char *list = NULL;
    size_t length;
    FILE *out = ptx_text_stream(&list, &length);
    if (!out) return library_out_of_memory(module->context);
    if (!module->kernel_count)
        fputs("the module has no kernels", out);
    else if (!name)
        fputs("the module has several kernels; name one of these:", out);
    else
        fprintf(out, fit ? "'%s' could be any of these kernels:" : "there is no kernel '%s'; the module has:",
                name);
    for (const struct heddle_kernel *kernel = module->kernels;
         kernel != module->kernels + module->kernel_count; kernel++)
        if (gpgpu_name_fit(kernel->name, name) == fit) fprintf(out, "\n  %s", kernel->signature.text);
    fclose(out);
    library_fail(module->context, HEDDLE_NOT_FOUND, "%s", list ? list : "there is no such kernel");
    free(list);
    return HEDDLE_NOT_FOUND;
}

enum heddle_status heddle_module_find_kernel(struct heddle_module *module, const char *name,
                                             struct heddle_kernel **kernel) {
    enum gpgpu_fit best = GPGPU_NO_FIT;
    struct heddle_kernel *only = NULL;
    for (size_t index = 0; index < module->kernel_count; index++) {
        enum gpgpu_fit fit = gpgpu_name_fit(module->kernels[index].name, name);
        if (fit < best || !fit) continue;
        only = fit > best ? &module->kernels[index] : NULL;
        best = fit;
    }
    if (!only) return list_candidates(module, name, best);
    *kernel = only;
    return HEDDLE_OK;
}

const char *heddle_kernel_name(const struct heddle_kernel *kernel) {
    return kernel->name;
}

const char *heddle_kernel_signature(const struct heddle_kernel *kernel) {
    return kernel->signature.text;
}

const struct heddle_parameter *heddle_kernel_parameter(const struct heddle_kernel *kernel, size_t index) {
    return index < kernel->signature.count ? &kernel->signature.parameters[index].shown : NULL;
}
