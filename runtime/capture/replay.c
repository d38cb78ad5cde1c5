#include "runtime/capture/replay.h"

#include "runtime/arithmetic.h"
#include "runtime/cluster.h"
#include "runtime/libc/libc.h"
#include "runtime/module.h"
#include "runtime/modules.h"
#include "runtime/parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HOST_ALIGNMENT = 256, // a mapping's host bytes agree with its address up to this
    DENSE_SHARE = 4,      // memory counts as dense when one part in this many holds data
};

static enum gpgpu_status refuse(const struct capture_replay *replay, const char *problem) {
    gpgpu_report(replay->context->options.reporter, "the capture is damaged: %s", problem);
    return GPGPU_INVALID_IMAGE;
}

static enum gpgpu_status restore_device(const struct capture_replay *replay) {
    struct gpgpu_context *context = replay->context;
    const struct capture *capture = replay->capture;
    context->device.sm_count = capture->sm_count;
    context->clock = capture->clock;
    context->last_launch_id = capture->launch_id - 1;
    // This host may have less memory than that one, and these two take none.
    context->limits[GPGPU_LIMIT_HEAP_SIZE] = capture->heap_limit;
    gpgpu_context_set_limit(context, GPGPU_LIMIT_PRINTF_SIZE,
                            gpgpu_min(capture->printf_limit, gpgpu_device_memory_size()));
    if (!gpgpu_context_set_limit(context, GPGPU_LIMIT_STACK_SIZE, capture->stack_limit)) return GPGPU_OK;
    return refuse(replay, "its stack limit is beyond the device's");
}

static uint64_t footprint(const struct gpgpu_mapping *mapping) {
    return gpgpu_round_up(mapping->allocation.address % HOST_ALIGNMENT + mapping->reach, HOST_ALIGNMENT);
}

static enum gpgpu_status reserve_memory(struct capture_replay *replay) {
    const struct capture *capture = replay->capture;
    uint64_t size = HOST_ALIGNMENT, physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    for (size_t index = 0; index < capture->memory.count; index++)
        size += footprint(&capture->memory.items[index]);
    void *memory = MAP_FAILED;
    if (capture->data_size <= physical)
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
        gpgpu_report(replay->context->options.reporter,
                     "this host has no room for the capture's %" PRIu64 " bytes of memory", size);
        return GPGPU_OUT_OF_MEMORY;
    }
    replay->memory = memory;
    replay->memory_size = size;
    return GPGPU_OK;
}

static struct gpgpu_mapping *mapping_at(const struct capture *capture, uint64_t address) {
    return capture->memory.items + (capture_find(capture, address) - capture->memory.items);
}

static enum gpgpu_status restore_memory(const struct capture_replay *replay) {
    const struct capture *capture = replay->capture;
    struct gpgpu_context *context = replay->context;
    uint8_t *next = replay->memory;
    for (size_t index = 0; index < capture->memory.count; index++) {
        struct gpgpu_mapping *mapping = &capture->memory.items[index];
        mapping->host = next + mapping->allocation.address % HOST_ALIGNMENT;
        next += footprint(mapping);
    }
    for (size_t index = 0; index < capture->aliases.count; index++) {
        struct capture_alias alias = capture->aliases.items[index];
        struct gpgpu_mapping *second = mapping_at(capture, alias.address),
                             *first = mapping_at(capture, alias.original);
        second->host = first->host;
        second->is_alias = first->is_alias = true;
    }
    for (size_t index = 0; index < capture->memory.count; index++)
        if (!gpgpu_allocator_restore(context->allocator, &capture->memory.items[index]))
            return GPGPU_OUT_OF_MEMORY;
    for (size_t index = 0; index < capture->freed.count; index++)
        gpgpu_allocator_restore_freed(context->allocator, &capture->freed.items[index]);
    gpgpu_heap_open(&context->libc->heap, capture->heap_address, capture->heap_size, 0);
    for (size_t index = 0; index < capture->heap.count; index++) {
        const struct capture_heap_block *block = &capture->heap.items[index];
        if (!gpgpu_libc_restore_block(context->libc, block->address, block->size)) return GPGPU_OUT_OF_MEMORY;
    }
    return GPGPU_OK;
}

static enum gpgpu_status restore_image(const struct capture_replay *replay, const struct emu_image *image) {
    struct emu_images *table = &replay->context->images.table;
    struct emu_image *copy = malloc(sizeof *copy);
    if (!copy) return GPGPU_OUT_OF_MEMORY;
    *copy = *image;
    table->last_handle = image->handle - 1;
    if (!emu_images_add(table, copy)) {
        free(copy);
        return GPGPU_OUT_OF_MEMORY;
    }
    return copy->handle == image->handle ? GPGPU_OK
                                         : refuse(replay, "two textures or surfaces share a handle");
}

static enum gpgpu_status check_kernel(const struct capture_replay *replay, bool uses_heap) {
    const struct capture *capture = replay->capture;
    const struct ptx_signature *signature = &replay->function->signature;
    bool fits = capture->arguments.count == signature->parameters.count;
    for (size_t index = 0; fits && index < capture->arguments.count; index++)
        fits = capture->arguments.items[index].size == signature->parameters.items[index]->size;
    if (!fits) return refuse(replay, "its arguments do not fit its kernel");
    return uses_heap && !capture->heap_address ? refuse(replay, "it lacks its kernel's heap") : GPGPU_OK;
}

static enum gpgpu_status restore_kernel(struct capture_replay *replay) {
    struct gpgpu_context *context = replay->context;
    const struct capture *capture = replay->capture;
    struct ptx_source source = {capture->module_name, capture->ptx, capture->ptx_size};
    uint64_t module;
    enum gpgpu_status status = gpgpu_module_restore(context, &source, &capture->placement, &module);
    if (!status) status = gpgpu_module_kernel(context, module, capture->kernel, &replay->kernel);
    if (status == GPGPU_NOT_FOUND) return refuse(replay, "its PTX lacks its kernel");

    struct gpgpu_kernel *kernel;
    struct gpgpu_kernel_attributes attributes;
    if (!status) status = gpgpu_kernel_acquire(context, replay->kernel, &kernel, &attributes);
    if (status) return status;
    replay->module = kernel->module->ptx;
    replay->function = kernel->function;
    bool uses_heap = kernel->uses_heap;
    // The program must have opted in to whatever it launched with.
    kernel->max_dynamic_shared = (int)(context->device.shared_per_block_opt_in - attributes.static_shared);
    kernel->cluster.non_portable = true;
    pthread_mutex_unlock(&context->modules->lock);
    return check_kernel(replay, uses_heap);
}

enum gpgpu_status capture_replay_prepare(struct capture_replay *replay, struct capture *capture,
                                         struct gpgpu_context *context) {
    *replay = (struct capture_replay){.capture = capture, .context = context};
    enum gpgpu_status status = restore_device(replay);
    if (!status) status = reserve_memory(replay);
    if (!status) status = restore_memory(replay);
    for (size_t index = 0; !status && index < capture->images.count; index++)
        status = restore_image(replay, &capture->images.items[index]);
    return status ? status : restore_kernel(replay);
}

// Kernels want huge pages, but sparse data would touch a whole one for a few bytes.
static bool fill_memory(const struct capture_replay *replay) {
    const struct capture *capture = replay->capture;
    bool is_dense = capture->data_size >= replay->memory_size / DENSE_SHARE;
    madvise(replay->memory, replay->memory_size, is_dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    if (!capture_unpack(capture)) return false;
    madvise(replay->memory, replay->memory_size, MADV_HUGEPAGE);
    for (size_t index = 0; index < capture->memory.count; index++) {
        const struct gpgpu_allocation *allocation = &capture->memory.items[index].allocation;
        struct emu_copy_event fill = {.stream = EMU_HOST_STREAM,
                                      .destination = allocation->address,
                                      .size = allocation->size,
                                      .is_fill = true};
        gpgpu_observe_copy(&replay->context->observers, &fill);
    }
    return true;
}

// A capture counts blocks, but the launch of a kernel with .blocksareclusters counts clusters.
static struct emu_dim3 grid_to_launch(const struct capture_replay *replay) {
    const uint32_t *cluster = replay->function->required_cluster;
    if (!replay->function->blocks_are_clusters || !cluster[0] || !cluster[1] || !cluster[2])
        return replay->capture->grid;
    return emu_divide(replay->capture->grid, (struct emu_dim3){cluster[0], cluster[1], cluster[2]});
}

enum gpgpu_status capture_replay_run(struct capture_replay *replay) {
    const struct capture *capture = replay->capture;
    void **values = fill_memory(replay) ? calloc(capture->arguments.count + 1, sizeof *values) : NULL;
    if (!values) return GPGPU_OUT_OF_MEMORY;
    for (size_t index = 0; index < capture->arguments.count; index++)
        values[index] = (void *)capture->arguments.items[index].bytes;
    struct gpgpu_launch launch = {.kernel = replay->kernel,
                                  .stream = GPGPU_LEGACY_STREAM,
                                  .grid = grid_to_launch(replay),
                                  .block = capture->block,
                                  .cluster = capture->cluster,
                                  .cooperative = capture->cooperative,
                                  .dynamic_shared = capture->dynamic_shared,
                                  .arguments = values};
    enum gpgpu_status status = gpgpu_launch(replay->context, &launch);
    free(values);
    return status ? status : gpgpu_context_synchronize(replay->context);
}

void capture_replay_free(struct capture_replay *replay) {
    if (replay->memory) munmap(replay->memory, replay->memory_size);
    *replay = (struct capture_replay){0};
}
