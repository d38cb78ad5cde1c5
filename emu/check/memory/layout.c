#include "emu/check/memory/layout.h"

#include <stdlib.h>

static bool add(struct emu_objects *objects, struct emu_object object) {
    if (!emu_objects_make_room(objects)) return false;
    objects->items[objects->count++] = object;
    return true;
}

static bool add_variable(struct emu_objects *objects, const struct ptx_variable *variable, uint64_t start) {
    return add(objects, (struct emu_object){start, variable->size, variable, EMU_OBJECT_VARIABLE,
                                            .is_read_only = variable->space == PTX_CONST});
}

static bool add_module_variables(struct emu_layout *layout, const struct emu_program *program) {
    const struct emu_linkage *linkage = &program->linkage;
    PTX_EACH (item, program->module->variables) {
        const struct ptx_variable *variable = *item;
        struct emu_home home = program->debug_map.homes[variable->index];
        if (home.kind == EMU_IN_SHARED && !add_variable(&layout->shared, variable, home.offset)) return false;
        uint64_t address = variable->space == PTX_CONST ? linkage->variable_addresses[variable->index] : 0;
        if (address && !add_variable(&layout->constant, variable, address - linkage->constant_bank))
            return false;
    }
    return true;
}

static bool uses_dynamic_shared(const struct emu_program *program) {
    PTX_EACH (preset, program->presets)
        if (preset->kind == EMU_PRESET_DYNAMIC_SHARED) return true;
    return false;
}

static bool add_unnamed_shared(struct emu_layout *layout, const struct emu_launch *launch) {
    const struct emu_program *program = launch->program;
    struct emu_object dynamic = {program->dynamic_shared_start, launch->config.dynamic_shared,
                                 .kind = EMU_OBJECT_DYNAMIC_SHARED};
    struct emu_object reserved = {dynamic.start - program->reserved_shared, program->reserved_shared,
                                  .kind = EMU_OBJECT_RESERVED_SHARED};
    if ((dynamic.size || uses_dynamic_shared(program)) && !add(&layout->shared, dynamic)) return false;
    return !reserved.size || add(&layout->shared, reserved);
}

// Such an array stays in the caller's `.param` variable, which no pointer can reach otherwise.
static bool passes_unsized_arrays(const struct emu_program *program) {
    PTX_EACH (map, program->debug_map.functions)
        PTX_EACH (parameter, map->function->signature.parameters)
            if (!(*parameter)->size) return true;
    return false;
}

static bool add_to_frame(struct emu_layout *layout, const struct emu_program *program,
                         const struct ptx_variable *variable) {
    struct emu_home home = program->debug_map.homes[variable->index];
    bool is_in_frame = home.kind == EMU_IN_FRAME || home.kind == EMU_IN_ARGUMENTS;
    return !is_in_frame || variable->space == PTX_REG || add_variable(&layout->local, variable, home.offset);
}

static bool add_frame(struct emu_layout *layout, const struct emu_program *program,
                      const struct ptx_function *function, bool with_calls) {
    PTX_EACH (variable, function->variables)
        if (((*variable)->space == PTX_LOCAL || with_calls) && !add_to_frame(layout, program, *variable))
            return false;
    PTX_EACH (variable, function->signature.parameters)
        if (!add_to_frame(layout, program, *variable)) return false;
    PTX_EACH (variable, function->signature.results)
        if (!add_to_frame(layout, program, *variable)) return false;
    return true;
}

static bool add_frames(struct emu_layout *layout, const struct emu_program *program) {
    size_t count = program->debug_map.functions.count;
    size_t *starts = realloc(layout->local_starts, (count + 1) * sizeof *starts);
    if (!starts) return false;
    layout->local_starts = starts;
    bool with_calls = passes_unsized_arrays(program);
    *starts = 0;
    PTX_EACH (map, program->debug_map.functions) {
        if (!add_frame(layout, program, map->function, with_calls)) return false;
        *++starts = layout->local.count;
    }
    return true;
}

bool emu_layout_describe(struct emu_layout *layout, const struct emu_launch *launch) {
    layout->shared.count = layout->constant.count = layout->local.count = 0;
    return add_module_variables(layout, launch->program) && add_unnamed_shared(layout, launch) &&
           add_frames(layout, launch->program);
}

void emu_layout_clear(struct emu_layout *layout) {
    free(layout->shared.items);
    free(layout->constant.items);
    free(layout->local.items);
    free(layout->local_starts);
    *layout = (struct emu_layout){0};
}
