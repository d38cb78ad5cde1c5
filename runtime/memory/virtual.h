// Virtual memory: the program reserves addresses, makes physical memory, and maps the one to the other.
//
// The context owns it all, and it outlasts a reset. Sizes and addresses are multiples of the granularity.
// Physical memory is named by a handle, and lasts until it has been released and has no mapping left.
#pragma once

#include "runtime/memory.h"

enum { GPGPU_VIRTUAL_GRANULARITY = 2 << 20 };

struct gpgpu_virtual;

// NULL when the host has no memory.
struct gpgpu_virtual *gpgpu_virtual_create(void);
void gpgpu_virtual_destroy(struct gpgpu_virtual *virtual);

// `alignment` is a power of two, or 0. `wanted` is taken if it is free, and may be 0.
enum gpgpu_status gpgpu_virtual_reserve(struct gpgpu_context *context, uint64_t size, uint64_t alignment,
                                        uint64_t wanted, uint64_t *address);
// Takes a whole reservation, with nothing mapped in it.
enum gpgpu_status gpgpu_virtual_free(struct gpgpu_context *context, uint64_t address, uint64_t size);
// Writes nothing unless the address is reserved.
void gpgpu_virtual_find_reservation(struct gpgpu_context *context, uint64_t address, uint64_t *start,
                                    uint64_t *size);

struct gpgpu_physical_properties {
    uint64_t size;
    unsigned device; // or GPGPU_HOST
    bool is_shareable;
    uint32_t flags; // the caller's own, kept for it, in other processes too
};

enum gpgpu_status gpgpu_physical_create(struct gpgpu_context *context,
                                        struct gpgpu_physical_properties properties, uint64_t *handle);
// The handle of what is mapped at an address. It needs a release of its own.
enum gpgpu_status gpgpu_physical_retain(struct gpgpu_context *context, uint64_t address, uint64_t *handle);
enum gpgpu_status gpgpu_physical_release(struct gpgpu_context *context, uint64_t handle);
enum gpgpu_status gpgpu_physical_describe(struct gpgpu_context *context, uint64_t handle,
                                          struct gpgpu_physical_properties *properties);
// The descriptors are the caller's to close.
enum gpgpu_status gpgpu_physical_export(struct gpgpu_context *context, uint64_t handle, int *descriptor);
enum gpgpu_status gpgpu_physical_import(struct gpgpu_context *context, int descriptor, uint64_t *handle);

// Maps the whole of the physical memory. Nothing has access to it yet.
enum gpgpu_status gpgpu_virtual_map(struct gpgpu_context *context, uint64_t address, uint64_t size,
                                    uint64_t handle);
// These two take whole mappings. The first waits like a free.
enum gpgpu_status gpgpu_virtual_unmap(struct gpgpu_context *context, uint64_t address, uint64_t size);
enum gpgpu_status gpgpu_virtual_grant(struct gpgpu_context *context, uint64_t address, uint64_t size,
                                      struct gpgpu_grant grant);
