// A module's .global and .const variables in device memory.
//
// Each .global is an allocation of its own, so that an overrun does not land in its neighbour. The .const
// ones share a bank. The caller owns the record, which starts zeroed.
#pragma once

#include "frontend/ir.h"
#include "runtime/allocator.h"

struct gpgpu_variables {
    const struct ptx_module *module;
    struct gpgpu_allocator *allocator;
    uint32_t module_id;
    uint64_t *addresses; // by index; 0 for a variable with no storage here
    uint64_t constant_bank, constant_size;
};

// Allocates and initialises them. On failure the reason is in `diagnostics`, and what was allocated stays.
bool gpgpu_variables_create(struct gpgpu_variables *variables, const struct ptx_module *module,
                            uint32_t module_id, struct gpgpu_allocator *allocator,
                            struct ptx_diagnostics *diagnostics);
void gpgpu_variables_initialize(const struct gpgpu_variables *variables);
// Only while no launch is running.
void gpgpu_variables_free(struct gpgpu_variables *variables);
