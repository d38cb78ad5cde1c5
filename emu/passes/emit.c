// Lays out the register file, and turns steps into operations.
//
// Callees come before their callers, so lanes inside a call run before those that wait after it.
#include "emu/passes/passes.h"
#include "emu/run/presets.h"

// Beyond this many bytes of registers, a narrower gang runs faster because it stays in the host's cache.
enum { COMFORTABLE_REGISTER_BYTES = 256 << 10, LARGEST_REGISTER_FILE = 1 << 30 };

struct emitter {
    struct emu_compiler *compiler;
    struct emu_program *program;
    emu_handler *const *handlers;
    uint32_t pool_starts[2][EMU_CLASS_COUNT];
    uint64_t register_bytes;
    const struct emu_routine *routine;
    uint32_t way_back; // for the operations being emitted
};

static uint64_t slot_bytes(const struct emu_compiler *compiler, unsigned warps) {
    uint64_t bytes = 0;
    for (unsigned class = EMU_PREDICATE; class < EMU_CLASS_COUNT; class ++)
        bytes += (uint64_t)(compiler->slot_counts[0][class] + compiler->slot_counts[1][class]) *
                 emu_register_bytes(class, warps);
    return bytes;
}

// Observers see one warp at a time.
static unsigned choose_gang_width(const struct emu_compiler *compiler) {
    const struct emu_compile_options *options = &compiler->program->options;
    unsigned warps = options->no_optimize || options->events || options->is_seeded ? 1 : EMU_GANG_WARPS;
    while (warps > 1 && slot_bytes(compiler, warps) > COMFORTABLE_REGISTER_BYTES)
        warps /= 2;
    return warps;
}

static uint32_t reserve(struct emitter *emitter, enum emu_class class, unsigned warps, uint32_t count) {
    uint32_t start = (uint32_t)emitter->register_bytes;
    emitter->register_bytes += (uint64_t)count * emu_register_bytes(class, warps);
    return start;
}

static void lay_out_registers(struct emitter *emitter) {
    struct emu_program *program = emitter->program;
    unsigned warps = program->gang_warps = choose_gang_width(emitter->compiler);
    reserve(emitter, EMU_WIDE, warps, 1); // EMU_SINK
    for (unsigned index = 0; index < EMU_MOST_RESULTS; index++)
        program->scratch[index] = reserve(emitter, EMU_WIDE, warps, 1);
    program->exchange = reserve(emitter, EMU_NARROW, warps, 1);
    for (unsigned waits = 0; waits < 2; waits++)
        for (unsigned class = EMU_PREDICATE; class < EMU_CLASS_COUNT; class ++)
            emitter->pool_starts[waits][class] =
                reserve(emitter, class, warps, emitter->compiler->slot_counts[waits][class]);
}

// A preset gets its register when it is first used. A uniform one needs only one row.
static uint32_t register_of(struct emitter *emitter, emu_value value) {
    struct emu_program *program = emitter->program;
    if (!value) return EMU_SINK;
    if (emu_is_own(value)) {
        enum emu_class class = emitter->routine->classes.items[value];
        struct emu_slot slot = emitter->routine->slots[value];
        return emitter->pool_starts[slot.waits][class] +
               slot.index * emu_register_bytes(class, program->gang_warps);
    }
    struct emu_preset *preset = &program->presets.items[value & ~EMU_PRESET];
    if (preset->kind == EMU_PRESET_EXCHANGE) return program->exchange;
    bool has_rows =
        preset->kind == EMU_PRESET_LINK || preset->kind == EMU_PRESET_HOISTED ||
        (preset->kind == EMU_PRESET_SPECIAL && !emu_special_is_uniform((enum ptx_special)preset->bits));
    if (!preset->offset)
        preset->offset = reserve(emitter, preset->class, has_rows ? program->gang_warps : 1, 1);
    return preset->offset;
}

static void emit_step(struct emitter *emitter, const struct emu_step *step, uint64_t live) {
    struct emu_program *program = emitter->program;
    struct emu_op op = {
        .run = emitter->handlers[step->opcode],
        .argument = step->argument,
        .result_count = step->result_count,
        .source_count = step->source_count,
        .opcode = (uint16_t)step->opcode,
    };
    for (unsigned index = 0; index < step->result_count; index++) {
        emu_value value = step->results[index];
        op.results[index] = register_of(emitter, value);
        bool is_link = value & EMU_PRESET && !emu_is_fixed(emitter->compiler, value);
        op.overwrites |= emu_is_own(value) ? emu_slot_bit(emitter->routine, value)
                         : is_link         ? EMU_LINK_BIT
                                           : 0;
    }
    uint32_t *sources = PTX_NEW(&program->arena, uint32_t, step->source_count);
    for (unsigned index = 0; index < step->source_count; index++) {
        sources[index] = register_of(emitter, step->sources[index]);
        if (index < EMU_INLINE_SOURCES) op.sources[index] = sources[index];
    }
    bool follows_call =
        program->ops.count && (program->ops.items[program->ops.count - 1].opcode == EMU_call ||
                               program->ops.items[program->ops.count - 1].opcode == EMU_call_indirect);
    PTX_APPEND(&program->arena, program->ops, op);
    PTX_APPEND(&program->arena, program->details,
               (struct emu_op_detail){emitter->routine->function, step->instruction, sources,
                                      live | (follows_call ? EMU_LINK_BIT : 0), emitter->way_back,
                                      follows_call});
}

// Where lanes go if the node's last step does not take them elsewhere; NULL when it always does.
static const struct emu_node *fall_through(const struct emu_node *node) {
    const struct emu_step *last = emu_last_step(node);
    if (!node->successors.count || (last && last->opcode == EMU_branch_indexed)) return NULL;
    return node->successors.items[node->successors.count - 1];
}

// Falling into a node needs a jump all the same if other lanes may be waiting there, so that they are joined.
// The steps that may leave their own lanes waiting see to that themselves.
static bool needs_jump(const struct emu_node *node) {
    const struct emu_node *next = fall_through(node);
    const struct emu_step *last = emu_last_step(node);
    if (!next || next->number != node->number + 1) return next != NULL;
    bool branches_back = node->successors.count == 2 && node->successors.items[0]->number <= node->number;
    return next->resumes && !branches_back && !emu_step_has(last, EMU_WAITS);
}

static uint32_t assign_pcs(const struct emu_compiler *compiler) {
    uint32_t pc = 0;
    PTX_EACH (routine, compiler->routines)
        PTX_EACH (node, (*routine)->nodes) {
            (*node)->pc = pc;
            pc += (*node)->steps.count + needs_jump(*node);
        }
    return pc;
}

static void aim(const struct emitter *emitter, struct emu_step *step, const struct emu_node *target) {
    uint32_t pc = emitter->program->ops.count;
    step->argument.jump.target = target->pc;
    step->argument.jump.cost = target->pc <= pc ? pc - target->pc + 1 : 0;
}

static void fill_branch_table(const struct emitter *emitter, struct emu_step *step,
                              const struct emu_node *node) {
    struct emu_case *cases = PTX_NEW(&emitter->program->arena, struct emu_case, node->successors.count);
    for (uint32_t index = 0; index < node->successors.count; index++)
        cases[index] = (struct emu_case){index, node->successors.items[index]->pc};
    step->argument.table.cases = cases;
    step->argument.table.count = node->successors.count;
}

// Callees are in the module's order, which is that of their addresses.
static void fill_call_table(const struct emitter *emitter, struct emu_step *step,
                            struct emu_routine *dispatcher) {
    const struct emu_node *node = dispatcher->nodes.items[0];
    if (!dispatcher->cases) {
        dispatcher->cases = PTX_NEW(&emitter->program->arena, struct emu_case, node->callees.count);
        for (uint32_t index = 0; index < node->callees.count; index++) {
            const struct emu_routine *callee = node->callees.items[index];
            dispatcher->cases[index] =
                (struct emu_case){emu_function_address(emitter->program->linkage.module_id, callee->function),
                                  callee->nodes.items[0]->pc};
        }
    }
    step->argument.table.cases = dispatcher->cases;
    step->argument.table.count = node->callees.count;
}

// The operation that starts a node also starts any empty ones before it, which need what it does.
static void emit_node(struct emitter *emitter, const struct emu_node *node) {
    const struct emu_routine *routine = emitter->routine;
    bool is_called = node->pc == routine->nodes.items[0]->pc && !routine->function->is_kernel;
    uint64_t live = node->live_slots | routine->callers_slots | (is_called ? EMU_LINK_BIT : 0);
    PTX_EACH (step, node->steps) {
        bool is_overwritten = emu_step_has(step, EMU_WAITS) && emu_may_recurse(routine, node);
        emitter->way_back = is_overwritten ? EMU_SINK : register_of(emitter, routine->way_back);
        if (step->opcode == EMU_branch_if || step->opcode == EMU_branch_unless)
            aim(emitter, step, node->successors.items[0]);
        if (step->opcode == EMU_call) aim(emitter, step, node->callees.items[0]->nodes.items[0]);
        if (step->opcode == EMU_branch_indexed) fill_branch_table(emitter, step, node);
        if (step->opcode == EMU_call_indirect && node->callees.count)
            fill_call_table(emitter, step, node->callees.items[0]);
        emit_step(emitter, step, live);
    }
    if (!needs_jump(node)) return;
    const struct emu_step *last = emu_last_step(node);
    struct emu_step jump = {.opcode = EMU_jump, .instruction = last ? last->instruction : NULL};
    aim(emitter, &jump, fall_through(node));
    emit_step(emitter, &jump, live | fall_through(node)->live_slots);
}

// For the routine that has just been emitted.
static struct emu_function_map map_function(struct emitter *emitter) {
    const struct emu_routine *routine = emitter->routine;
    struct emu_program *program = emitter->program;
    struct emu_shown_place *places = PTX_NEW(&program->arena, struct emu_shown_place, routine->shown.count);
    for (uint32_t index = 0, depth = 0; index < routine->shown.count; index++) {
        emu_value value = routine->shown.items[index];
        if (!value) continue;
        depth += EMU_SAVED_BYTES;
        places[index] =
            (struct emu_shown_place){routine->slots[value].is_used ? register_of(emitter, value) : EMU_SINK,
                                     depth, routine->classes.items[value]};
    }
    uint32_t body = routine->nodes.items[0]->pc;
    while (body < program->ops.count && program->ops.items[body].opcode != EMU_moment)
        body++;
    return (struct emu_function_map){routine->function, body, routine->frame_alignment, places,
                                     routine->frame_size};
}

static void start_debug_map(struct emitter *emitter) {
    struct emu_compiler *compiler = emitter->compiler;
    struct emu_program *program = emitter->program;
    struct emu_debug_map *map = &program->debug_map;
    map->functions.count = compiler->routines.count;
    map->functions.items = PTX_NEW(&program->arena, struct emu_function_map, map->functions.count);
    map->function_numbers = PTX_NEW(&program->arena, uint32_t, program->module->functions.count);
    for (uint32_t index = 0; index < compiler->routines.count; index++)
        map->function_numbers[compiler->routines.items[index]->function->index] =
            map->functions.count - 1 - index;
    map->homes = PTX_NEW(&program->arena, struct emu_home, program->module->variables.count);
    for (uint32_t index = 0; index < program->module->variables.count; index++)
        map->homes[index] = *emu_home_of(compiler, program->module->variables.items[index]);
    map->frame_link = register_of(emitter, emu_link_value(compiler, EMU_LINK_FRAME));
    map->return_link = register_of(emitter, emu_link_value(compiler, EMU_LINK_RETURN));
}

static void keep_used_presets(struct emu_program *program) {
    uint32_t used = 0;
    PTX_EACH (preset, program->presets) {
        if (!preset->offset) continue;
        if (emu_preset_varies_by_block(preset)) PTX_APPEND(&program->arena, program->block_presets, *preset);
        program->presets.items[used++] = *preset;
    }
    program->presets.count = used;
}

void emu_emit(struct emu_compiler *compiler) {
    struct emu_program *program = compiler->program;
    struct emitter emitter = {
        .compiler = compiler, .program = program, .handlers = emu_choose_handlers(program->options.baseline)};
    lay_out_registers(&emitter);
    program->ops.capacity = program->details.capacity = assign_pcs(compiler) + compiler->prologue.count;
    program->ops.items = PTX_NEW(&program->arena, struct emu_op, program->ops.capacity);
    program->details.items = PTX_NEW(&program->arena, struct emu_op_detail, program->details.capacity);
    struct emu_debug_map *map = &program->debug_map;
    if (program->options.debuggable) start_debug_map(&emitter);
    PTX_EACH (routine, compiler->routines) {
        emitter.routine = *routine;
        PTX_EACH (node, (*routine)->nodes)
            emit_node(&emitter, *node);
        if (program->options.debuggable)
            map->functions.items[map->function_numbers[(*routine)->function->index]] = map_function(&emitter);
    }
    program->resume = emitter.handlers[EMU_resume];
    program->prologue = program->ops.count;
    PTX_EACH (step, compiler->prologue)
        emit_step(&emitter, step, 0);
    program->entry = compiler->routines.items[compiler->routines.count - 1]->nodes.items[0]->pc;
    program->register_bytes = (uint32_t)emitter.register_bytes;
    if (emitter.register_bytes > LARGEST_REGISTER_FILE) {
        compiler->failed = true;
        ptx_report(
            compiler->diagnostics, PTX_UNSUPPORTED, &program->module->source, program->kernel->position,
            "the registers of '%s' take more than the limit of 1 GiB for a warp", program->kernel->name);
    }

    keep_used_presets(program);
}
