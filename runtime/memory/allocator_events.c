// How tools hear of an allocation.
#include "runtime/check/host.h"
#include "runtime/memory/allocator_parts.h"

static enum emu_allocation_kind kind_for_observers(const struct gpgpu_allocator *allocator,
                                                   const struct block *block) {
    if (block->use == GPGPU_FOR_HEAP) return EMU_HEAP;
    if (block->use == GPGPU_FOR_BUFFER) return EMU_SET_MEMORY;
    if (allocator->host_access || block->is_shared || block->allocation.kind != GPGPU_MEMORY_DEVICE)
        return EMU_HOST_MEMORY;
    return block->use == GPGPU_FOR_VARIABLE || block->use == GPGPU_FOR_CONSTANTS ? EMU_SET_MEMORY
                                                                                 : EMU_DEVICE_MEMORY;
}

static const char *kind_for_reports(const struct block *block) {
    if (block->allocation.origin == GPGPU_FROM_POOL) return "stream-ordered";
    if (block->allocation.origin == GPGPU_FROM_MAPPING) return "mapped";
    if (block->allocation.origin == GPGPU_FROM_PROCESS) return "imported";
    switch (block->use) {
    case GPGPU_FOR_VARIABLE: return "variable";
    case GPGPU_FOR_CONSTANTS: return "constant";
    case GPGPU_FOR_ARRAY: return "CUDA array";
    default: return gpgpu_memory_kind_name(block->allocation.kind);
    }
}

static void record(struct check_host *host, const struct block *block, struct gpgpu_moment moment) {
    bool is_named = block->use == GPGPU_FOR_VARIABLE || block->use == GPGPU_FOR_BUFFER;
    struct check_allocation allocation = {.address = block->allocation.address,
                                          .size = moment.size,
                                          .kind = kind_for_reports(block),
                                          .name = is_named ? block->purpose : NULL,
                                          .made_at = moment.site};
    bool must_be_freed = moment.site && block->allocation.kind != GPGPU_MEMORY_REGISTERED;
    enum check_owner owner = is_lent(block) ? CHECK_PROCESS_OWNS : CHECK_HOST_OWNS;
    check_host_add(host, &allocation, must_be_freed ? owner : CHECK_RUNTIME_OWNS);
}

struct gpgpu_moment gpgpu_allocator_now(const struct gpgpu_allocator *allocator, const struct block *block) {
    bool was_asked_for = block->use == GPGPU_FOR_PROGRAM || block->use == GPGPU_FOR_ARRAY;
    return (struct gpgpu_moment){
        .size = block->told_size,
        .site = was_asked_for && block->told_size ? gpgpu_host_site(allocator->observers) : 0};
}

void gpgpu_allocator_announce(const struct gpgpu_allocator *allocator, const struct block *block,
                              struct gpgpu_moment moment, bool freed) {
    struct gpgpu_observers *observers = allocator->observers;
    struct emu_allocation_event event = {.address = block->allocation.address,
                                         .size = moment.size,
                                         .freed = freed,
                                         .kind = kind_for_observers(allocator, block),
                                         .host_site = moment.site,
                                         .stream = moment.stream};
    if (observers->host && block->use != GPGPU_FOR_HEAP) {
        if (freed)
            check_host_remove(observers->host, event.address, event.host_site);
        else
            record(observers->host, block, moment);
    }
    gpgpu_observe_allocation(observers, &event);
}

void gpgpu_allocator_announce_sharing(const struct gpgpu_allocator *allocator, const struct block *block) {
    struct emu_allocation_event event = {block->allocation.address, block->told_size,
                                         .kind = EMU_HOST_MEMORY};
    gpgpu_observe_allocation(allocator->observers, &event);
}
