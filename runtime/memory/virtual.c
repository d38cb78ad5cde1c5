#include "runtime/memory/virtual.h"

#include "runtime/arithmetic.h"
#include "runtime/memory/allocator.h"
#include "runtime/parts.h"
#include "runtime/scheduler.h"
#include "runtime/spans.h"

#include <stdlib.h>
#include <sys/queue.h>

struct physical {
    struct gpgpu_span extent;      // in its file
    struct gpgpu_shared_file file; // its own if it is shareable, and else the common one
    struct gpgpu_physical_properties properties;
    uint64_t handle;
    uint64_t references;
    LIST_HEAD(, mapping) mappings;
    bool is_imported;
    bool was_mapped;
    bool is_shared; // tools cannot tell from one mapping what has been written to it
};

struct mapping {
    struct gpgpu_span span;
    struct physical *physical;
    LIST_ENTRY(mapping) link;
};

struct gpgpu_virtual {
    pthread_mutex_t lock;
    struct gpgpu_spans reservations, mappings;
    struct gpgpu_handles handles;
    // A program may have thousands of handles, and few descriptors.
    struct gpgpu_shared_file common_file;
    struct gpgpu_spans common_extents;
};

struct gpgpu_virtual *gpgpu_virtual_create(void) {
    struct gpgpu_virtual *virtual = malloc(sizeof *virtual);
    if (virtual)
        *virtual = (struct gpgpu_virtual){.lock = PTHREAD_MUTEX_INITIALIZER,
                                          .handles.kind = GPGPU_PHYSICAL_HANDLE};
    return virtual;
}

void gpgpu_virtual_destroy(struct gpgpu_virtual *virtual) {
    if (!virtual) return;
    gpgpu_spans_free(&virtual->reservations);
    gpgpu_spans_free(&virtual->mappings);
    for (uint64_t handle = 0; (handle = gpgpu_handles_next(&virtual->handles, handle));) {
        struct physical *physical = gpgpu_handles_find(&virtual->handles, handle);
        if (physical->properties.is_shareable) gpgpu_shared_file_close(&physical->file);
        free(physical);
    }
    gpgpu_handles_free(&virtual->handles);
    gpgpu_shared_file_close(&virtual->common_file);
    free(virtual);
}

static struct gpgpu_virtual *lock(struct gpgpu_context *context) {
    pthread_mutex_lock(&context->virtual->lock);
    return context->virtual;
}

static enum gpgpu_status unlock(struct gpgpu_context *context, enum gpgpu_status status) {
    pthread_mutex_unlock(&context->virtual->lock);
    return status;
}

static bool is_granular(uint64_t address, uint64_t size) {
    return size && address + size > address && (address | size) % GPGPU_VIRTUAL_GRANULARITY == 0;
}

static struct gpgpu_span *span_around(const struct gpgpu_spans *spans, uint64_t address) {
    struct gpgpu_span *span = gpgpu_spans_before(spans, address);
    return span && address - span->address < span->size ? span : NULL;
}

static bool is_vacant(const struct gpgpu_spans *spans, uint64_t address, uint64_t size) {
    const struct gpgpu_span *last = gpgpu_spans_before(spans, address + size - 1);
    return !last || last->address + last->size <= address;
}

static bool is_covered(const struct gpgpu_spans *spans, uint64_t address, uint64_t size) {
    uint64_t end = address + size;
    for (const struct gpgpu_span *span; address < end && (span = span_around(spans, address));)
        address = span->address + span->size;
    return address >= end;
}

// Addresses

static bool find_addresses(struct gpgpu_context *context, struct gpgpu_span *span, uint64_t alignment) {
    const struct gpgpu_spans *taken = &context->virtual->reservations;
    uint64_t low, high;
    if (!gpgpu_allocator_open_virtual(context->allocator, &low, &high) || span->size > high - low ||
        alignment > high - low)
        return false;
    if (span->address >= low && span->address <= high - span->size && span->address % alignment == 0 &&
        is_vacant(taken, span->address, span->size))
        return true;
    // A gap on each side keeps an overrun out of the next, unless the program asks for that place.
    if (!gpgpu_spans_find_room(taken, low, high, span->size + alignment + GPGPU_VIRTUAL_GRANULARITY,
                               &span->address))
        return false;
    span->address = gpgpu_round_up(span->address + GPGPU_VIRTUAL_GRANULARITY, alignment);
    return true;
}

enum gpgpu_status gpgpu_virtual_reserve(struct gpgpu_context *context, uint64_t size, uint64_t alignment,
                                        uint64_t wanted, uint64_t *address) {
    if (!is_granular(0, size) || wanted % GPGPU_VIRTUAL_GRANULARITY || alignment & (alignment - 1))
        return GPGPU_INVALID_VALUE;
    struct gpgpu_span *span = malloc(sizeof *span);
    if (!span) return GPGPU_OUT_OF_MEMORY;
    *span = (struct gpgpu_span){.address = wanted, .size = size};
    gpgpu_guard_install(&context->guard);
    struct gpgpu_virtual *virtual = lock(context);
    if (!find_addresses(context, span, gpgpu_max(alignment, GPGPU_VIRTUAL_GRANULARITY))) {
        free(span);
        return unlock(context, GPGPU_OUT_OF_MEMORY);
    }
    *address = span->address;
    gpgpu_spans_insert(&virtual->reservations, span);
    return unlock(context, GPGPU_OK);
}

enum gpgpu_status gpgpu_virtual_free(struct gpgpu_context *context, uint64_t address, uint64_t size) {
    struct gpgpu_virtual *virtual = lock(context);
    struct gpgpu_span *span = span_around(&virtual->reservations, address);
    if (!span || span->address != address || span->size != size ||
        !is_vacant(&virtual->mappings, address, size))
        return unlock(context, GPGPU_INVALID_VALUE);
    gpgpu_spans_remove(&virtual->reservations, span);
    free(span);
    return unlock(context, GPGPU_OK);
}

void gpgpu_virtual_find_reservation(struct gpgpu_context *context, uint64_t address, uint64_t *start,
                                    uint64_t *size) {
    const struct gpgpu_span *span = span_around(&lock(context)->reservations, address);
    if (span) {
        *start = span->address;
        *size = span->size;
    }
    unlock(context, GPGPU_OK);
}

// Physical memory

static enum gpgpu_memory_kind kind_of(struct gpgpu_physical_properties properties) {
    return properties.device == GPGPU_HOST ? GPGPU_MEMORY_PINNED : GPGPU_MEMORY_DEVICE;
}

static bool charge(struct gpgpu_context *context, struct gpgpu_physical_properties properties, int64_t sign) {
    return gpgpu_allocator_charge(context->allocator, kind_of(properties), properties.device,
                                  sign * (int64_t)properties.size);
}

// With one reference; NULL when the host has no memory.
static struct physical *add_physical(struct gpgpu_virtual *virtual,
                                     struct gpgpu_physical_properties properties) {
    struct physical *physical = malloc(sizeof *physical);
    if (!physical) return NULL;
    *physical = (struct physical){.extent = {.address = GPGPU_SHARED_START, .size = properties.size},
                                  .properties = properties,
                                  .handle = gpgpu_handles_add(&virtual->handles, physical),
                                  .references = 1};
    if (physical->handle) return physical;
    free(physical);
    return NULL;
}

static void remove_if_unused(struct gpgpu_context *context, struct physical *physical) {
    struct gpgpu_virtual *virtual = context->virtual;
    if (physical->references || !LIST_EMPTY(&physical->mappings)) return;
    if (physical->properties.is_shareable) {
        gpgpu_shared_file_close(&physical->file);
    } else if (physical->file.token) {
        gpgpu_shared_file_discard(&physical->file, physical->extent.address, physical->extent.size);
        gpgpu_spans_remove(&virtual->common_extents, &physical->extent);
    }
    if (!physical->is_imported) charge(context, physical->properties, -1);
    free(gpgpu_handles_remove(&virtual->handles, physical->handle));
}

static enum gpgpu_status find_bytes(struct gpgpu_virtual *virtual, struct physical *physical) {
    struct gpgpu_physical_properties properties = physical->properties;
    struct gpgpu_shared_label label = {GPGPU_SHARES_PHYSICAL, kind_of(properties), properties.device,
                                       properties.flags, properties.size};
    if (properties.is_shareable) return gpgpu_shared_file_create(&physical->file, label);
    struct gpgpu_span *extent = &physical->extent;
    if ((!virtual->common_file.token &&
         gpgpu_shared_file_create(&virtual->common_file, (struct gpgpu_shared_label){0})) ||
        !gpgpu_spans_find_room(&virtual->common_extents, GPGPU_VIRTUAL_GRANULARITY, INT64_MAX, extent->size,
                               &extent->address) ||
        !gpgpu_shared_file_grow(&virtual->common_file, extent->address, extent->size))
        return GPGPU_OUT_OF_MEMORY;
    gpgpu_spans_insert(&virtual->common_extents, extent);
    physical->file = virtual->common_file;
    return GPGPU_OK;
}

enum gpgpu_status gpgpu_physical_create(struct gpgpu_context *context,
                                        struct gpgpu_physical_properties properties, uint64_t *handle) {
    if (!is_granular(0, properties.size)) return GPGPU_INVALID_VALUE;
    if (properties.size > INT64_MAX) return GPGPU_OUT_OF_MEMORY;
    if (!charge(context, properties, 1)) {
        gpgpu_pools_squeeze(context->pools);
        if (!charge(context, properties, 1)) return GPGPU_OUT_OF_MEMORY;
    }
    struct gpgpu_virtual *virtual = lock(context);
    struct physical *physical = add_physical(virtual, properties);
    if (!physical) {
        charge(context, properties, -1);
        return unlock(context, GPGPU_OUT_OF_MEMORY);
    }
    enum gpgpu_status status = find_bytes(virtual, physical);
    if (status)
        physical->references = 0;
    else
        *handle = physical->handle;
    remove_if_unused(context, physical);
    return unlock(context, status);
}

enum gpgpu_status gpgpu_physical_retain(struct gpgpu_context *context, uint64_t address, uint64_t *handle) {
    const struct mapping *mapping = (struct mapping *)span_around(&lock(context)->mappings, address);
    if (!mapping) return unlock(context, GPGPU_INVALID_VALUE);
    mapping->physical->references++;
    *handle = mapping->physical->handle;
    return unlock(context, GPGPU_OK);
}

// Locks, whether or not it finds any.
static struct physical *lock_physical(struct gpgpu_context *context, uint64_t handle) {
    struct physical *physical = gpgpu_handles_find(&lock(context)->handles, handle);
    return physical && physical->references ? physical : NULL;
}

enum gpgpu_status gpgpu_physical_release(struct gpgpu_context *context, uint64_t handle) {
    struct physical *physical = lock_physical(context, handle);
    if (!physical) return unlock(context, GPGPU_INVALID_VALUE);
    physical->references--;
    remove_if_unused(context, physical);
    return unlock(context, GPGPU_OK);
}

enum gpgpu_status gpgpu_physical_describe(struct gpgpu_context *context, uint64_t handle,
                                          struct gpgpu_physical_properties *properties) {
    const struct physical *physical = lock_physical(context, handle);
    if (physical) *properties = physical->properties;
    return unlock(context, physical ? GPGPU_OK : GPGPU_INVALID_VALUE);
}

static void share(struct gpgpu_context *context, struct physical *physical) {
    physical->is_shared = true;
    for (const struct mapping *mapping = LIST_FIRST(&physical->mappings); mapping;
         mapping = LIST_NEXT(mapping, link))
        gpgpu_allocator_expose(context->allocator, mapping->span.address);
}

enum gpgpu_status gpgpu_physical_export(struct gpgpu_context *context, uint64_t handle, int *descriptor) {
    struct physical *physical = lock_physical(context, handle);
    if (!physical || !physical->properties.is_shareable) return unlock(context, GPGPU_INVALID_VALUE);
    share(context, physical);
    return unlock(context, gpgpu_shared_file_export(&physical->file, descriptor));
}

// Memory that is here already keeps its one handle, which is how its mappings are known for aliases.
static struct physical *retain_by_token(const struct gpgpu_virtual *virtual, uint64_t token) {
    for (uint64_t handle = 0; (handle = gpgpu_handles_next(&virtual->handles, handle));) {
        struct physical *physical = gpgpu_handles_find(&virtual->handles, handle);
        if (physical->file.token != token) continue;
        physical->references++;
        return physical;
    }
    return NULL;
}

enum gpgpu_status gpgpu_physical_import(struct gpgpu_context *context, int descriptor, uint64_t *handle) {
    struct gpgpu_shared_file file;
    struct gpgpu_shared_label label = {.use = GPGPU_SHARES_PHYSICAL};
    enum gpgpu_status status = gpgpu_shared_file_import(&file, descriptor, &label);
    if (status) return status;
    unsigned device =
        label.device == GPGPU_HOST ? GPGPU_HOST : label.device % gpgpu_context_device_count(context);
    struct gpgpu_virtual *virtual = lock(context);
    struct physical *physical = retain_by_token(virtual, file.token);
    if (!physical && (physical = add_physical(virtual, (struct gpgpu_physical_properties){
                                                           label.size, device, true, label.flags}))) {
        physical->file = file;
        physical->is_imported = physical->is_shared = true;
    } else {
        gpgpu_shared_file_close(&file);
    }
    if (physical) *handle = physical->handle;
    return unlock(context, physical ? GPGPU_OK : GPGPU_OUT_OF_MEMORY);
}

// Mappings

static enum gpgpu_status add_mapping(struct gpgpu_context *context, struct physical *physical,
                                     uint64_t address) {
    struct mapping *mapping = malloc(sizeof *mapping);
    if (!mapping) return GPGPU_OUT_OF_MEMORY;
    struct gpgpu_physical_properties properties = physical->properties;
    if (physical->was_mapped) share(context, physical);
    struct gpgpu_request request = {
        .kind = kind_of(properties),
        .device = properties.device == GPGPU_HOST ? 0 : properties.device,
        .size = properties.size,
        .is_shareable = properties.is_shareable,
        .origin = GPGPU_FROM_MAPPING,
        .owner = physical->handle,
        .backing = {physical->file, physical->extent.address, physical->is_shared},
    };
    enum gpgpu_status status = gpgpu_allocator_add_mapping(context->allocator, request, address);
    if (status) {
        free(mapping);
        return status;
    }
    *mapping = (struct mapping){.span = {.address = address, .size = properties.size}, .physical = physical};
    gpgpu_spans_insert(&context->virtual->mappings, &mapping->span);
    LIST_INSERT_HEAD(&physical->mappings, mapping, link);
    physical->was_mapped = true;
    return GPGPU_OK;
}

enum gpgpu_status gpgpu_virtual_map(struct gpgpu_context *context, uint64_t address, uint64_t size,
                                    uint64_t handle) {
    struct physical *physical = lock_physical(context, handle);
    const struct gpgpu_virtual *virtual = context->virtual;
    if (physical && size && size != physical->properties.size) return unlock(context, GPGPU_NOT_SUPPORTED);
    if (!physical || !is_granular(address, size) || !is_covered(&virtual->reservations, address, size) ||
        !is_vacant(&virtual->mappings, address, size))
        return unlock(context, GPGPU_INVALID_VALUE);
    return unlock(context, add_mapping(context, physical, address));
}

static bool splits_mapping(const struct gpgpu_virtual *virtual, uint64_t address) {
    const struct gpgpu_span *span = span_around(&virtual->mappings, address);
    return span && span->address != address;
}

static bool are_whole_mappings(const struct gpgpu_virtual *virtual, uint64_t address, uint64_t size) {
    return is_granular(address, size) && !splits_mapping(virtual, address) &&
           !splits_mapping(virtual, address + size);
}

static enum gpgpu_status unmap(struct gpgpu_context *context, uint64_t address, uint64_t size) {
    struct gpgpu_virtual *virtual = context->virtual;
    if (!are_whole_mappings(virtual, address, size) || !is_covered(&virtual->reservations, address, size))
        return GPGPU_INVALID_VALUE;
    for (struct gpgpu_span *span;
         (span = gpgpu_spans_after(&virtual->mappings, address - 1)) && span->address < address + size;) {
        struct mapping *mapping = (struct mapping *)span;
        gpgpu_allocator_release(context->allocator, span->address);
        gpgpu_spans_remove(&virtual->mappings, span);
        LIST_REMOVE(mapping, link);
        remove_if_unused(context, mapping->physical);
        free(mapping);
    }
    return GPGPU_OK;
}

enum gpgpu_status gpgpu_virtual_unmap(struct gpgpu_context *context, uint64_t address, uint64_t size) {
    enum gpgpu_status status = gpgpu_context_pause(context);
    if (status) return status;
    lock(context);
    status = unlock(context, unmap(context, address, size));
    gpgpu_scheduler_resume(context->scheduler);
    return status;
}

enum gpgpu_status gpgpu_virtual_grant(struct gpgpu_context *context, uint64_t address, uint64_t size,
                                      struct gpgpu_grant grant) {
    const struct gpgpu_virtual *virtual = lock(context);
    if (!are_whole_mappings(virtual, address, size) || !is_covered(&virtual->mappings, address, size))
        return unlock(context, GPGPU_INVALID_VALUE);
    enum gpgpu_status status = GPGPU_OK;
    for (uint64_t end = address + size; address < end && !status;) {
        const struct mapping *mapping = (struct mapping *)span_around(&virtual->mappings, address);
        bool is_barred =
            grant.access.readers >> GPGPU_HOST && mapping->physical->properties.device != GPGPU_HOST;
        status = is_barred ? GPGPU_NOT_SUPPORTED : gpgpu_allocator_grant(context->allocator, address, grant);
        address += mapping->span.size;
    }
    return unlock(context, status);
}
