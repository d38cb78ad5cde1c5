#include "runtime/cli/inspect.h"

#include "emu/program.h"
#include "frontend/container.h"
#include "frontend/parse.h"
#include "runtime/child/child.h"
#include "runtime/cli/capture_file.h"
#include "runtime/cli/command.h"
#include "runtime/device.h"
#include "runtime/kernel.h"
#include "runtime/libc/libc.h"
#include "runtime/message.h"
#include "runtime/observers.h"
#include "runtime/variables.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { STATUS_INVALID = 1, STATUS_UNSUPPORTED = 3 };

struct inspection {
    const char *path;
    bool print_ptx, print_lowered;
    struct emu_compile_options options;
    const struct capture *capture; // NULL for any other kind of file

    // The parts of a context that loading needs. Device memory costs nothing until it is written.
    struct gpgpu_observers observers;
    struct gpgpu_allocator *allocator;
    struct gpgpu_libc *libc;
    struct gpgpu_host_functions *host_functions;

    unsigned modules;
    enum ptx_status status;
};

// What is unsupported is part of the listing. Errors are not, and nor is anything beside --ptx.
static void show(struct inspection *inspection, struct ptx_diagnostics *diagnostics) {
    bool is_listed = diagnostics->status == PTX_UNSUPPORTED && !inspection->print_ptx;
    fflush(stdout);
    if (diagnostics->text && is_listed) fputs(diagnostics->text, stdout);
    if (diagnostics->text && !is_listed) {
        bool is_placed = !strncmp(diagnostics->text, inspection->path, strlen(inspection->path));
        fprintf(stderr, "%s%s%s", is_placed ? "" : inspection->path, is_placed ? "" : ": ",
                diagnostics->text);
    }
    if (diagnostics->status > inspection->status) inspection->status = diagnostics->status;
    ptx_diagnostics_free(diagnostics);
}

static const struct emu_host_function *find_host_function(void *functions,
                                                          const struct ptx_function *declaration) {
    const struct emu_host_function *function = gpgpu_host_functions_find(functions, declaration);
    return function ? function : child_find_function(declaration);
}

static void list_kernel(const struct ptx_function *kernel, bool can_run) {
    char *name = gpgpu_demangle(kernel->name);
    printf("  kernel %s", name ? name : kernel->name);
    if (name && strcmp(name, kernel->name) != 0) printf("  [%s]", kernel->name);
    puts(can_run ? "" : ": cannot run");
    free(name);
}

static void inspect_kernel(struct inspection *inspection, const struct ptx_module *module,
                           const struct ptx_function *kernel, const struct emu_linkage *linkage) {
    struct ptx_diagnostics diagnostics = {0};
    struct gpgpu_device device;
    gpgpu_device_describe(gpgpu_device_default_target(module->target), &device);
    struct emu_program *program = emu_compile(module, kernel, linkage, inspection->options, &diagnostics);
    if (program) gpgpu_check_resources(&device, module, kernel, program, &diagnostics);
    if (!inspection->print_ptx) list_kernel(kernel, diagnostics.status == PTX_OK);
    if (program && inspection->print_lowered) emu_program_print(stdout, program);
    if (program) emu_program_free(program);
    show(inspection, &diagnostics);
}

static void inspect_kernels(struct inspection *inspection, const struct ptx_module *module) {
    struct ptx_diagnostics diagnostics = {0};
    struct gpgpu_variables variables = {0};
    bool loaded =
        gpgpu_variables_create(&variables, module, inspection->modules,
                               (struct gpgpu_home){.allocator = inspection->allocator}, false, &diagnostics);
    struct emu_linkage linkage = {
        .module_id = variables.module_id,
        .variable_addresses = variables.addresses,
        .constant_bank = variables.constant_bank,
        .constant_size = variables.constant_size,
        .find_host_function = find_host_function,
        .data = inspection->host_functions,
    };
    PTX_EACH (function, module->functions) {
        if (!(*function)->is_kernel || !(*function)->is_defined) continue;
        if (inspection->capture && strcmp((*function)->name, inspection->capture->kernel) != 0) continue;
        if (loaded)
            inspect_kernel(inspection, module, *function, &linkage);
        else if (!inspection->print_ptx)
            list_kernel(*function, false);
    }
    show(inspection, &diagnostics);
    gpgpu_variables_free(&variables);
}

static void list_entries(const struct ptx_image *image, unsigned target) {
    static const char *const kinds[] = {[PTX_ENTRY_PTX] = "PTX",
                                        [PTX_ENTRY_CUBIN] = "SASS",
                                        [PTX_ENTRY_LTO] = "LTO code",
                                        [PTX_ENTRY_OTHER] = "other code"};
    static const char *const compressions[] = {
        [PTX_PLAIN] = "", [PTX_LZ4] = " (LZ4)", [PTX_ZSTD] = " (zstd)"};
    const struct ptx_entry *chosen = ptx_image_choose(image, target);
    unsigned texts = 0;
    for (size_t i = 0; i < image->count; i++) {
        const struct ptx_entry *entry = &image->entries[i];
        printf("%s %s", i ? "," : "", kinds[entry->kind]);
        if (entry->target) printf(" for sm_%u", entry->target);
        fputs(compressions[entry->compression], stdout);
        texts += entry->kind == PTX_ENTRY_PTX;
    }
    if (texts > 1) printf("; using the PTX for sm_%u", chosen->target);
    putchar('\n');
}

static void list_module(const struct inspection *inspection, const struct ptx_image *image, unsigned target) {
    const char *margin = inspection->print_ptx ? "// " : "";
    printf("%smodule %u:", margin, inspection->modules);
    if (image->part_count <= 1) {
        list_entries(image->parts ? image->parts : image, target);
        return;
    }
    printf(" linked from %zu parts\n", image->part_count);
    for (size_t i = 0; i < image->part_count; i++) {
        printf("%s  part %zu", margin, i + 1);
        if (image->parts[i].name) printf(" (%s)", image->parts[i].name);
        putchar(':');
        list_entries(&image->parts[i], target);
    }
}

static void print_text(const struct ptx_source *source) {
    size_t start = strncmp(source->text, "\xef\xbb\xbf", 3) ? 0 : 3;
    fwrite(source->text + start, 1, source->size - start, stdout);
    if (source->size && source->text[source->size - 1] != '\n') putchar('\n');
}

static bool inspect_module(void *data, const struct ptx_image *image) {
    struct inspection *inspection = data;
    struct ptx_diagnostics diagnostics = {0};
    unsigned target = gpgpu_device_default_target(ptx_image_lowest_target(image));
    inspection->modules++;

    // Lines in messages count within the module's text, which is the file's only when that is PTX.
    char name[PATH_MAX + sizeof " (module 4294967295)"];
    snprintf(name, sizeof name, "%s (module %u)", inspection->path, inspection->modules);
    struct ptx_source source = {.name = image->is_text ? inspection->path : name};
    char *text = ptx_image_text(image, target, &source.size, &diagnostics);
    source.text = text;
    struct ptx_module *module = text ? ptx_parse(&source, &diagnostics) : NULL;

    if (inspection->capture && !inspection->print_ptx) cli_capture_list(inspection->capture, module);
    if (!image->is_text || (module && !inspection->print_ptx)) list_module(inspection, image, target);
    if (text && inspection->print_ptx && (module || !image->is_text)) print_text(&source);
    free(text);
    show(inspection, &diagnostics);
    if (module) inspect_kernels(inspection, module);
    ptx_module_free(module);
    return !ferror(stdout);
}

static void inspect_capture(struct inspection *inspection, struct ptx_diagnostics *diagnostics) {
    struct cli_capture_file file;
    struct ptx_image image = {0};
    enum cli_status status = cli_capture_open(&file, inspection->path);
    inspection->capture = &file.capture;
    if (status)
        inspection->status = status == CLI_UNSUPPORTED ? PTX_UNSUPPORTED : PTX_INVALID;
    else if (ptx_image_read(&image, file.capture.ptx, file.capture.ptx_size, diagnostics))
        inspect_module(inspection, &image);
    inspection->capture = NULL;
    ptx_image_free(&image);
    cli_capture_close(&file);
}

static void inspect_file(struct inspection *inspection) {
    struct ptx_diagnostics diagnostics = {0};
    struct ptx_position nowhere = {0};
    struct gpgpu_options options = {.device_count = 1, .memory_size = gpgpu_device_memory_size()};
    inspection->allocator = gpgpu_allocator_create(&options, &inspection->observers);
    inspection->libc = gpgpu_libc_create();
    inspection->host_functions = gpgpu_host_functions_create();
    if (!inspection->allocator || !inspection->libc || !inspection->host_functions ||
        !gpgpu_libc_register(inspection->libc, inspection->host_functions))
        ptx_report(&diagnostics, PTX_OUT_OF_MEMORY, NULL, nowhere, "out of memory");
    else if (cli_is_capture(inspection->path))
        inspect_capture(inspection, &diagnostics);
    else if (ptx_visit_file(inspection->path, inspect_module, inspection, &diagnostics) &&
             !inspection->modules)
        ptx_report(&diagnostics, PTX_INVALID, NULL, nowhere, "there is no CUDA device code in this file");
    show(inspection, &diagnostics);
    gpgpu_host_functions_destroy(inspection->host_functions);
    gpgpu_libc_destroy(inspection->libc);
    gpgpu_allocator_destroy(inspection->allocator);
}

int heddle_inspect(int argc, char **argv) {
    struct inspection inspection = {0};
    bool more_options = true;
    for (int i = 1; i < argc; i++) {
        const char *option = more_options && argv[i][0] == '-' && argv[i][1] ? argv[i] : NULL;
        if (!option && inspection.path) return heddle_usage_error("inspect takes one file");
        if (!option)
            inspection.path = strcmp(argv[i], "-") ? argv[i] : "/dev/stdin";
        else if (!strcmp(option, "--"))
            more_options = false;
        else if (!strcmp(option, "--ptx"))
            inspection.print_ptx = true;
        else if (!strcmp(option, "--lowered"))
            inspection.print_lowered = true;
        else if (!strcmp(option, "--no-optimize"))
            inspection.options.no_optimize = true;
        else if (!strcmp(option, "--help") || !strcmp(option, "-h"))
            return heddle_help();
        else
            return heddle_usage_error("inspect has no option '%s'", option);
    }
    if (!inspection.path) return heddle_usage_error("inspect needs a file");
    if (inspection.print_ptx && inspection.print_lowered)
        return heddle_usage_error("choose one of --ptx and --lowered");
    inspect_file(&inspection);
    if (inspection.status == PTX_OK) return EXIT_SUCCESS;
    return inspection.status == PTX_UNSUPPORTED ? STATUS_UNSUPPORTED : STATUS_INVALID;
}
