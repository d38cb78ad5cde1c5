#include "runtime/cli/trial.h"

#include "runtime/child/child.h"
#include "runtime/device.h"
#include "runtime/kernel.h"
#include "runtime/libc/libc.h"
#include "runtime/variables.h"

#include <string.h>

bool cli_trial_open(struct cli_trial *trial, struct ptx_diagnostics *diagnostics) {
    struct gpgpu_options options = {.device_count = 1, .memory_size = gpgpu_device_memory_size()};
    trial->allocator = gpgpu_allocator_create(&options, &trial->observers);
    trial->libc = gpgpu_libc_create();
    trial->host_functions = gpgpu_host_functions_create();
    bool is_open = trial->allocator && trial->libc && trial->host_functions &&
                   gpgpu_libc_register(trial->libc, trial->host_functions);
    if (!is_open) ptx_report(diagnostics, PTX_OUT_OF_MEMORY, NULL, (struct ptx_position){0}, "out of memory");
    return is_open;
}

void cli_trial_close(struct cli_trial *trial) {
    gpgpu_host_functions_destroy(trial->host_functions);
    gpgpu_libc_destroy(trial->libc);
    gpgpu_allocator_destroy(trial->allocator);
}

static const struct emu_host_function *find_host_function(void *functions,
                                                          const struct ptx_function *declaration) {
    const struct emu_host_function *function = gpgpu_host_functions_find(functions, declaration);
    return function ? function : child_find_function(declaration);
}

static void try_kernel(struct cli_trial *trial, const struct ptx_module *module,
                       const struct ptx_function *kernel, const struct emu_linkage *linkage) {
    struct ptx_diagnostics diagnostics = {0};
    struct gpgpu_device device;
    gpgpu_device_describe(trial->device ? trial->device : gpgpu_device_default_target(module->target),
                          &device);
    struct emu_program *program = emu_compile(module, kernel, linkage, trial->options, &diagnostics);
    if (program) gpgpu_check_resources(&device, module, kernel, program, &diagnostics);
    trial->judge(trial->data, kernel, diagnostics.status == PTX_OK, program, &diagnostics);
    if (program) emu_program_free(program);
}

void cli_trial_run(struct cli_trial *trial, const struct ptx_module *module,
                   struct ptx_diagnostics *diagnostics) {
    struct gpgpu_variables variables = {0};
    bool loaded =
        gpgpu_variables_create(&variables, module, ++trial->modules,
                               (struct gpgpu_home){.allocator = trial->allocator}, false, diagnostics);
    struct emu_linkage linkage = gpgpu_variables_linkage(&variables);
    linkage.find_host_function = find_host_function;
    linkage.data = trial->host_functions;
    PTX_EACH (function, module->functions) {
        if (!(*function)->is_kernel || !(*function)->is_defined) continue;
        if (trial->only_kernel && strcmp((*function)->name, trial->only_kernel) != 0) continue;
        if (loaded)
            try_kernel(trial, module, *function, &linkage);
        else
            trial->judge(trial->data, *function, false, NULL, &(struct ptx_diagnostics){0});
    }
    gpgpu_variables_free(&variables);
}
