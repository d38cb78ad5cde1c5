// A module's .global and .const variables in device memory.
//
// Each .global is an allocation of its own, so that an overrun does not land in its neighbour. The .const
// ones share a bank. The caller owns the record, which starts zeroed.
#pragma once

#include "emu/program.h"
#include "frontend/ir.h"
#include "runtime/memory/allocator.h"

// Where they are to be.
struct gpgpu_home {
    struct gpgpu_allocator *allocator;
    unsigned device;
    // Unless NULL, the same module's on another device, whose managed variables these share. It must outlive
    // them.
    const struct gpgpu_variables *original;
};

struct gpgpu_variables {
    const struct ptx_module *module;
    struct gpgpu_home home;
    uint32_t module_id;
    uint64_t *addresses; // by index; 0 for a variable with no storage here
    uint64_t constant_bank, constant_size;
    uint64_t constant_padding; // how much of that is red zones
};

// Allocates and initialises them. On failure the reason is in `diagnostics`, and what was allocated stays.
bool gpgpu_variables_create(struct gpgpu_variables *variables, const struct ptx_module *module,
                            uint32_t module_id, struct gpgpu_home home, bool red_zones,
                            struct ptx_diagnostics *diagnostics);
// Managed variables belong to all the devices, so a reset of one keeps them.
void gpgpu_variables_initialize(const struct gpgpu_variables *variables, bool keeps_managed);

struct gpgpu_placed_variable {
    const char *name;
    uint64_t address;
};

// For lowering the module's kernels. The caller adds the means to find host functions.
struct emu_linkage gpgpu_variables_linkage(const struct gpgpu_variables *variables);

// Where a module was in another process. The variables that have storage come in the order of the PTX.
struct gpgpu_placement {
    uint32_t module_id;
    uint64_t constant_bank;
    struct gpgpu_placed_variable *items;
    size_t count;
};

// The caller frees the items, whose names are the module's. False when the host has no memory.
bool gpgpu_variables_describe(const struct gpgpu_variables *variables, struct gpgpu_placement *placement);
// In place of creating them: takes over allocations that are already there, with what they hold.
bool gpgpu_variables_adopt(struct gpgpu_variables *variables, const struct ptx_module *module,
                           const struct gpgpu_placement *placement, struct gpgpu_allocator *allocator,
                           struct ptx_diagnostics *diagnostics);

// Only while no launch is running.
void gpgpu_variables_free(struct gpgpu_variables *variables);
