// The records behind module.h and kernel.h, and the table that owns them.
//
// One lock guards them all. A launch is submitted under it, and a module is freed only after its handles are
// gone and all submitted work is done, so a running launch can use its kernel without the lock.
#pragma once

#include "emu/program.h"
#include "runtime/handles.h"
#include "runtime/kernel_settings.h"
#include "runtime/message.h"
#include "runtime/tool.h"
#include "runtime/variables.h"

struct gpgpu_kernel {
    struct gpgpu_module *module;
    const struct ptx_function *function;
    uint64_t handle;

    // Set by lowering.
    enum gpgpu_status failure;
    struct emu_program *program;
    // Under a tool that chooses launches, the first reports no events, and this one is made for those it
    // chooses.
    struct emu_program *observed_program;
    struct emu_linkage linkage;
    struct gpgpu_host_functions *host_functions;
    const struct gpgpu_libc *libc;
    bool uses_heap;
    bool has_failed_quietly;
    const char *runtime_function; // one of the device runtime's that it can call, or NULL
    const char *foreign_function; // one that it can call in the host program, or NULL

    struct gpgpu_settings settings[GPGPU_SETTING_LEVELS];
    struct gpgpu_staged_launch *staged; // NULL until it is used
    // What the settings come to.
    int max_dynamic_shared, shared_carveout; // -1 until they are set
    struct gpgpu_cluster_settings cluster;
};

struct gpgpu_module {
    uint64_t handle;
    char *name;
    bool registered; // it outlasts resets, and can be on every device
    bool is_library, is_open;
    unsigned device;
    // A registered module is on device 0, and has the handles of its copies on the others, made when needed.
    uint64_t copies[GPGPU_MOST_DEVICES];
    const struct gpgpu_variables *original; // of a copy
    const void **images;                    // borrowed; a loaded module's are gone once it is open
    size_t image_count, image_size;
    const struct gpgpu_placement *placement; // of a restored module; needed only to open it

    // Set by opening.
    enum gpgpu_status failure;
    struct ptx_module *ptx;
    struct gpgpu_variables variables;
    struct gpgpu_kernel **kernels; // by function index; made when they are first asked for
    struct gpgpu_tool *tool;       // that has been told of it, or NULL

    struct gpgpu_module *next_retired;
};

struct gpgpu_modules {
    pthread_mutex_t lock;
    struct gpgpu_allocator *allocator;
    struct gpgpu_handles modules, kernels;
    struct gpgpu_module *retired; // without handles, and waiting for a moment when nothing runs
    uint32_t last_id;
    struct gpgpu_reporter reporter;
    struct gpgpu_tool *tool; // may be NULL
};

// These take the lock themselves.

struct gpgpu_modules *gpgpu_modules_create(struct gpgpu_allocator *allocator, struct gpgpu_reporter reporter,
                                           struct gpgpu_tool *tool);
void gpgpu_modules_destroy(struct gpgpu_modules *table);
// The lowest target for which every module has PTX.
unsigned gpgpu_modules_needed_target(struct gpgpu_modules *table);
// During a pause: frees the loaded modules, and gives the registered ones their first state back.
void gpgpu_modules_reset(struct gpgpu_modules *table);
// Likewise, but only the second, and for one device.
void gpgpu_modules_reset_device(struct gpgpu_modules *table, unsigned device);

// These need the lock held.

// Parses the module's best PTX for the target and places its variables, unless that has been tried.
enum gpgpu_status gpgpu_modules_open(struct gpgpu_modules *table, struct gpgpu_module *module,
                                     unsigned target, char **log);
enum gpgpu_status gpgpu_modules_find_kernel(struct gpgpu_modules *table, struct gpgpu_module *module,
                                            const char *name, uint64_t *handle);
enum gpgpu_status gpgpu_modules_kernel_at(struct gpgpu_modules *table, struct gpgpu_module *module,
                                          uint32_t index, uint64_t *handle);
// Drops those of the level GPGPU_FOR_FUNCTION.
void gpgpu_kernel_forget_settings(struct gpgpu_kernel *kernel);
// Takes away the handles of the module and its kernels.
void gpgpu_modules_withdraw(struct gpgpu_modules *table, struct gpgpu_module *module);

// A withdrawn module, while no launch is running.
void gpgpu_module_free(struct gpgpu_module *module);

enum gpgpu_status gpgpu_status_of(const struct ptx_diagnostics *diagnostics, enum gpgpu_status unsupported,
                                  enum gpgpu_status invalid);
// Prints what the diagnostics hold under a headline, and frees them. `log`, unless NULL, takes their text.
void gpgpu_print_diagnostics(struct gpgpu_reporter reporter, struct ptx_diagnostics *diagnostics,
                             const char *headline, const char *name, char **log);
