#include "runtime/cli/launch/search.h"

#include "frontend/container.h"
#include "frontend/parse.h"
#include "runtime/device.h"
#include "runtime/kernel_name.h"
#include "runtime/library/signature.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED = 20 };

struct search {
    const struct cli_request *request;
    unsigned device;
    unsigned modules;
    struct ptx_diagnostics problem; // of the first module that could not be read
    bool out_of_memory;

    // The kernels that fit best so far, which is all of them while none fits.
    enum gpgpu_fit fit;
    size_t count;
    struct candidate {
        char *signature;
        unsigned module; // 0 in a file of PTX
    } listed[MOST_LISTED];
    struct cli_code *code; // the first of them
    bool is_weak;          // so another of its name is the same kernel
};

void cli_code_free(struct cli_code *code) {
    free(code->module_name);
    free(code->text);
    free(code->kernel);
    *code = (struct cli_code){0};
}

static void forget_candidates(struct search *search) {
    for (size_t index = 0; index < search->count && index < MOST_LISTED; index++)
        free(search->listed[index].signature);
    search->count = 0;
}

static void keep_code(struct search *search, const struct ptx_module *module,
                      const struct ptx_function *kernel) {
    struct cli_code *code = search->code;
    cli_code_free(code);
    code->module_name = strdup(module->source.name);
    code->kernel = strdup(kernel->name);
    code->size = module->source.size;
    code->text = malloc(code->size);
    if (code->text) memcpy(code->text, module->source.text, code->size);
    search->out_of_memory |= !code->module_name || !code->text || !code->kernel;
    search->is_weak = kernel->linkage == PTX_WEAK;
}

static void consider(struct search *search, const struct ptx_module *module,
                     const struct ptx_function *kernel, unsigned number) {
    enum gpgpu_fit fit = gpgpu_name_fit(kernel->name, search->request->kernel);
    if (fit < search->fit || search->out_of_memory) return;
    if (fit > search->fit) {
        forget_candidates(search);
        keep_code(search, module, kernel);
        search->fit = fit;
    } else if (search->is_weak && kernel->linkage == PTX_WEAK &&
               strcmp(kernel->name, search->code->kernel) == 0) {
        return;
    }
    if (search->count < MOST_LISTED)
        search->listed[search->count] = (struct candidate){library_signature_text(kernel), number};
    search->count++;
}

static bool search_module(void *data, const struct ptx_image *image) {
    struct search *search = data;
    const struct cli_request *request = search->request;
    if (++search->modules != request->module && request->module) return true;
    unsigned target =
        search->device ? search->device : gpgpu_device_default_target(ptx_image_lowest_target(image));

    char name[PATH_MAX + sizeof " (module 4294967295)"];
    snprintf(name, sizeof name, "%s (module %u)", request->path, search->modules);
    struct ptx_diagnostics diagnostics = {0};
    struct ptx_source source = {.name = image->is_text ? request->path : name};
    char *text = ptx_image_text(image, target, &source.size, &diagnostics);
    source.text = text;
    struct ptx_module *module = text ? ptx_parse(&source, &diagnostics) : NULL;
    free(text);
    if (!module && !search->problem.status)
        search->problem = diagnostics;
    else
        ptx_diagnostics_free(&diagnostics);
    if (!module) return !request->module;

    PTX_EACH (function, module->functions)
        if ((*function)->is_kernel && (*function)->is_defined)
            consider(search, module, *function, image->is_text ? 0 : search->modules);
    ptx_module_free(module);
    return !request->module;
}

static enum cli_status report(const struct search *search, const struct ptx_diagnostics *diagnostics) {
    const char *text = diagnostics->text ? diagnostics->text : "out of memory\n";
    gpgpu_message("error: cannot load %s:\n%.*s", search->request->path, (int)strlen(text) - 1, text);
    return diagnostics->status == PTX_UNSUPPORTED ? CLI_UNSUPPORTED : CLI_INVALID_INPUT;
}

static enum cli_status list_candidates(const struct search *search) {
    const char *path = search->request->path, *name = search->request->kernel;
    if (!name)
        gpgpu_message("error: %s has %zu kernels; name one of them:", path, search->count);
    else if (search->fit)
        gpgpu_message("error: '%s' could be any of these; give more of its name%s:", name,
                      search->modules > 1 && !search->request->module ? ", or --module" : "");
    else
        gpgpu_message("error: %s has no kernel '%s', but has these:", path, name);
    for (size_t index = 0; index < search->count && index < MOST_LISTED; index++) {
        const struct candidate *candidate = &search->listed[index];
        fprintf(stderr, "  %s", candidate->signature ? candidate->signature : "?");
        if (candidate->module && search->modules > 1) fprintf(stderr, "  in module %u", candidate->module);
        fputc('\n', stderr);
    }
    if (search->count > MOST_LISTED)
        fprintf(stderr, "  and %zu more, which `heddle inspect` lists\n", search->count - MOST_LISTED);
    return CLI_WRONG_USAGE;
}

static enum cli_status conclude(const struct search *search) {
    const struct cli_request *request = search->request;
    if (search->out_of_memory) return report(search, &(struct ptx_diagnostics){0});
    // The kernel that is meant may be in a module that could not be read.
    if (search->problem.status && (!search->fit || !request->kernel)) {
        enum cli_status status = report(search, &search->problem);
        if (search->count) list_candidates(search);
        return status;
    }
    if (search->fit && search->count == 1) return CLI_OK;
    if (search->count) return list_candidates(search);
    if (request->module > search->modules) {
        gpgpu_message("error: %s has no module %u", request->path, request->module);
        return CLI_WRONG_USAGE;
    }
    gpgpu_message("error: there is no kernel in %s", request->path);
    return CLI_INVALID_INPUT;
}

enum cli_status cli_search(const struct cli_request *request, unsigned device, struct cli_code *code) {
    struct search search = {.request = request, .device = device, .code = code};
    struct ptx_diagnostics damage = {0};
    *code = (struct cli_code){0};
    enum cli_status status = ptx_visit_file(request->path, search_module, &search, &damage)
                                 ? conclude(&search)
                                 : report(&search, &damage);
    forget_candidates(&search);
    ptx_diagnostics_free(&search.problem);
    ptx_diagnostics_free(&damage);
    return status;
}
