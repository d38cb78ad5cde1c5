#include "emu/run/block.h"

#include "emu/run/fault.h"
#include "emu/run/groups.h"
#include "emu/run/presets.h"

#include <stdlib.h>

enum {
    // A GPU hands out shared memory in such units too, so a small overrun passes.
    SHARED_GRANULE = 1024,
    // Our frames are larger than ptxas's, so that much more stack must hold what fits in a GPU's.
    STACK_GENEROSITY = 8,
    LARGEST_STACK = 1 << 24,
};

static void *allocate_aligned(struct ptx_arena *arena, size_t size) {
    uintptr_t start = (uintptr_t)ptx_arena_array(arena, size + EMU_CACHE_LINE, 1);
    return (void *)((start + EMU_CACHE_LINE - 1) & -(uintptr_t)EMU_CACHE_LINE);
}

// Lanes past the last thread get indices too, which keep their chunks regular.
static void index_lanes(struct emu_gang *gang, struct emu_dim3 size) {
    struct emu_gang_shape *shape = &gang->shape;
    struct emu_dim3 at = emu_thread_of_lane(gang, 0);
    shape->in_chunks = size.x % EMU_CHUNK_LANES == 0 || (size.y == 1 && size.z == 1);
    uint32_t indexed = gang->thread_count;
    if (shape->in_chunks) indexed = (indexed + EMU_CHUNK_LANES - 1) & -(uint32_t)EMU_CHUNK_LANES;
    if (gang->thread_count == 1) shape->in_chunks = false, indexed = 1;
    for (uint32_t lane = 0; lane < indexed; lane++) {
        shape->lane_index[0][lane] = at.x, shape->lane_index[1][lane] = at.y,
        shape->lane_index[2][lane] = at.z;
        if (++at.x < size.x || lane + 1 >= gang->thread_count) continue;
        at.x = 0;
        if (++at.y == size.y) at.y = 0, at.z++;
    }
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t *index = shape->lane_index[axis], least = UINT32_MAX, greatest = 0;
        for (uint32_t lane = 0; lane < indexed; lane++) {
            least = index[lane] < least ? index[lane] : least;
            greatest = index[lane] > greatest ? index[lane] : greatest;
        }
        for (uint32_t lane = 0; lane < indexed; lane++)
            index[lane] -= least;
        for (size_t chunk = 0; chunk < EMU_GANG_CHUNKS; chunk++)
            shape->chunk_index[axis][chunk] = index[chunk * EMU_CHUNK_LANES];
        shape->origin[axis] = least;
        shape->extent[axis] = greatest - least;
    }
}

static uint32_t local_bytes(const struct emu_launch *launch) {
    uint64_t growth =
        launch->program->stack_grows ? (uint64_t)launch->config.stack_size * STACK_GENEROSITY : 0;
    return launch->program->stack_bytes + (growth < LARGEST_STACK ? (uint32_t)growth & ~15U : LARGEST_STACK);
}

static struct emu_gang *create_gang(struct emu_block *block, uint32_t first_warp, uint32_t threads) {
    const struct emu_program *program = block->launch->program;
    struct emu_gang *gang = allocate_aligned(&block->arena, sizeof *gang + program->register_bytes);
    gang->block = block;
    gang->ops = program->ops.items;
    gang->details = program->details.items;
    gang->ranges = block->ranges;
    gang->last_touched = block->last_touched;
    gang->last_warp = program->gang_warps - 1;
    memcpy(gang->scratch, program->scratch, sizeof gang->scratch);
    gang->exchange = program->exchange;

    gang->first_warp = first_warp;
    gang->thread_count = threads;
    gang->row_lanes = (threads + EMU_WARP_SIZE - 1) & -(uint32_t)EMU_WARP_SIZE;
    for (uint32_t warp = 0; warp * EMU_WARP_SIZE < threads; warp++) {
        uint32_t left = threads - warp * EMU_WARP_SIZE;
        gang->present[warp] = left < EMU_WARP_SIZE ? (1U << left) - 1 : EMU_ALL_LANES;
    }
    gang->local_bytes = local_bytes(block->launch);
    gang->local = allocate_aligned(&block->arena, (size_t)gang->local_bytes * gang->row_lanes);
    index_lanes(gang, block->launch->config.block);
    PTX_EACH (preset, program->presets)
        emu_preset_set(gang, preset);
    return gang;
}

static void create_ranges(struct emu_block *block) {
    const struct emu_launch *launch = block->launch;
    const struct emu_program *program = launch->program;
    uint64_t shared = (uint64_t)program->dynamic_shared_start + launch->config.dynamic_shared;
    shared = (shared + SHARED_GRANULE - 1) & -(uint64_t)SHARED_GRANULE;
    block->ranges = PTX_NEW(&block->arena, struct emu_range, program->range_count);
    block->last_touched = PTX_NEW(&block->arena, uint8_t *, program->range_count);
    block->ranges[EMU_SHARED_RANGE] =
        (struct emu_range){0, shared, allocate_aligned(&block->arena, shared), false};
    block->ranges[EMU_PARAM_RANGE] =
        (struct emu_range){0, program->resources.parameter_size, launch->parameters, true};

    struct emu_range bank;
    uint64_t start = program->linkage.constant_bank;
    if (program->linkage.constant_size && emu_address_map_find(launch->config.memory, start, &bank))
        block->ranges[EMU_CONST_RANGE] = (struct emu_range){0, bank.size - (start - bank.address),
                                                            bank.host + (start - bank.address), true};
}

static void populate(struct emu_block *block) {
    const struct emu_program *program = block->launch->program;
    uint32_t threads = (uint32_t)emu_volume(block->launch->config.block);
    uint32_t most = program->gang_warps * EMU_WARP_SIZE;
    create_ranges(block);
    for (uint32_t first = 0; first < threads; first += most)
        block->gangs[block->gang_count++] =
            create_gang(block, first / EMU_WARP_SIZE, threads - first < most ? threads - first : most);
    PTX_EACH (preset, program->presets)
        if (emu_preset_varies_by_block(preset)) PTX_APPEND(&block->arena, block->varying, preset);
}

static bool try_to_populate(struct emu_block *block) {
    jmp_buf exhausted;
    block->arena.exhausted = &exhausted;
    bool enough = false;
    if (setjmp(exhausted) == 0) {
        populate(block);
        enough = true;
    }
    block->arena.exhausted = NULL;
    return enough;
}

struct emu_block *emu_block_create(struct emu_launch *launch, struct emu_worker *worker) {
    struct emu_block *block = calloc(1, sizeof *block);
    if (!block) return NULL;
    block->launch = launch;
    block->worker = worker;
    if (try_to_populate(block)) return block;
    emu_block_destroy(block);
    return NULL;
}

void emu_block_destroy(struct emu_block *block) {
    ptx_arena_free(&block->arena);
    free(block);
}

// Blocks mostly come in order, and then the next index needs no division.
static struct emu_dim3 index_of(const struct emu_block *block, uint64_t number) {
    struct emu_dim3 index = block->index, grid = block->launch->config.grid;
    return number == block->number + 1 && ++index.x < grid.x ? index : emu_position(number, grid);
}

void emu_block_start(struct emu_block *block, uint64_t number) {
    block->index = index_of(block, number);
    block->number = number;
    EMU_EACH_BIT (index, block->used_barriers)
        if (block->barriers[index].arrived || block->barriers[index].arriving_warps)
            block->barriers[index] = (struct emu_barrier){0};
    block->used_barriers = 0;

    for (uint32_t index = 0; index < block->gang_count; index++) {
        struct emu_gang *gang = block->gangs[index];
        PTX_EACH (preset, block->varying)
            emu_preset_set(gang, *preset);
        memset(gang->polls, 0, sizeof gang->polls);
        gang->live = gang->present;
        block->live_warps |= emu_mask_warps(gang->live) << gang->first_warp;
        emu_make_ready(gang, block->launch->program->entry, gang->live);
    }
}

// The heart of the interpreter.
static void run_gang(struct emu_gang *gang) {
    for (const struct emu_op *op = emu_run_next(gang); op;)
        op = op->run(gang, op);
}

// Gangs take turns on one clock, and wake each other at barriers, until none is ready.
static void run_ready_gangs(struct emu_block *block) {
    uint64_t clock = block->worker->clock, deadline = clock + block->launch->slice + 1;
    for (uint32_t index = 0, idle = 0; idle < block->gang_count && !block->failed; idle++) {
        struct emu_gang *gang = block->gangs[index];
        if (gang->ready_count) {
            gang->clock = clock, gang->deadline = deadline;
            run_gang(gang);
            clock = gang->clock, deadline = gang->deadline;
            idle = 0;
        }
        if (++index == block->gang_count) index = 0;
    }
    block->worker->clock = clock;
}

bool emu_block_run(struct emu_block *block) {
    if (block->spinning || block->worked)
        for (uint32_t index = 0; index < block->gang_count; index++) {
            emu_release(block->gangs[index], block->gangs[index]->yielded);
            block->gangs[index]->yielded = (emu_mask){0};
        }
    block->spinning = block->worked = false;
    run_ready_gangs(block);
    if (block->live_warps && !block->failed && !block->spinning && !block->worked) emu_fault_deadlock(block);
    return block->live_warps && !block->failed;
}
