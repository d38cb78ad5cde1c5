// The memory that kernels can reach. The context owns it all, except what is registered.
//
// There is one address space: the host uses a pinned, managed or registered address as a pointer, and kernels
// use the same number. A device address is inaccessible to the host, unless the options allow it.
#pragma once

#include "runtime/context.h"

enum gpgpu_memory_kind {
    GPGPU_MEMORY_DEVICE = 1 << 0,
    GPGPU_MEMORY_MANAGED = 1 << 1,
    GPGPU_MEMORY_PINNED = 1 << 2,
    GPGPU_MEMORY_REGISTERED = 1 << 3,
};

enum gpgpu_memory_origin {
    GPGPU_FROM_ALLOCATOR,
    GPGPU_FROM_POOL,    // or from a graph
    GPGPU_FROM_MAPPING, // of virtual memory
    GPGPU_FROM_PROCESS, // another one, through an IPC handle
};

// The host counts as one more device where memory is placed, or access is given.
enum { GPGPU_HOST = GPGPU_MOST_DEVICES, GPGPU_EVERYONE = (2 << GPGPU_HOST) - 1 };

// A bit for each device. Every writer is a reader too.
struct gpgpu_access {
    uint32_t readers, writers;
};

// New access for some of the devices.
struct gpgpu_grant {
    uint32_t devices;
    struct gpgpu_access access;
};

static inline struct gpgpu_access gpgpu_access_after(struct gpgpu_access access, struct gpgpu_grant grant) {
    return (struct gpgpu_access){(access.readers & ~grant.devices) | grant.access.readers,
                                 (access.writers & ~grant.devices) | grant.access.writers};
}

struct gpgpu_allocation {
    uint64_t address, size; // the size as it was asked for
    uint64_t id;            // never used twice
    enum gpgpu_memory_kind kind;
    unsigned device; // that it is on, or that was current when it was made
    unsigned flags;  // the caller's own, kept for it
    bool read_only;
    bool is_shareable; // its pool or its physical memory can be exported
    enum gpgpu_memory_origin origin;
    uint64_t owner;             // the handle of its pool or its physical memory, or 0
    struct gpgpu_access access; // only from a pool or a mapping, where peer access does not count
};

// Device, managed or pinned memory, aligned to at least 256 bytes. A size of 0 gives the address 0.
enum gpgpu_status gpgpu_memory_allocate(struct gpgpu_context *context, unsigned device,
                                        enum gpgpu_memory_kind kind, uint64_t size, unsigned flags,
                                        uint64_t *address);

// Device memory for `rows` rows of `width` bytes, each starting `pitch` bytes after the one before.
enum gpgpu_status gpgpu_memory_allocate_pitched(struct gpgpu_context *context, unsigned device,
                                                uint64_t width, uint64_t rows, uint64_t *address,
                                                uint64_t *pitch);

// Waits for all submitted work, then frees the allocation that starts at `address`, which must be of one of
// `kinds` (gpgpu_memory_kind bits). It does not wait for a pool's memory, nor for the address 0, which frees
// nothing.
enum gpgpu_status gpgpu_memory_free(struct gpgpu_context *context, uint64_t address, unsigned kinds);

// Says that an allocation is about to be freed only because its context ends, which makes it a leak.
void gpgpu_memory_abandon(struct gpgpu_context *context, uint64_t address);

// For a launch that may call malloc: the first call would not give the heap the same address on every run.
enum gpgpu_status gpgpu_memory_open_heap(struct gpgpu_context *context);

// Whether these bytes of the host's are mapped.
bool gpgpu_memory_is_accessible(uint64_t address, uint64_t size, bool read_only);

// Lets kernels reach exactly these bytes of the caller's memory, until they are unregistered.
enum gpgpu_status gpgpu_memory_register(struct gpgpu_context *context, unsigned device, void *host,
                                        uint64_t size, bool read_only, unsigned flags);
// Waits like a free.
enum gpgpu_status gpgpu_memory_unregister(struct gpgpu_context *context, void *host);

// The allocation or module variable that holds `address`. False for any other, such as pageable memory.
bool gpgpu_memory_find(struct gpgpu_context *context, uint64_t address, struct gpgpu_allocation *allocation);

// Which devices' kernels may use it now, by peer access too.
struct gpgpu_access gpgpu_memory_access(struct gpgpu_context *context,
                                        const struct gpgpu_allocation *allocation);

enum gpgpu_status gpgpu_memory_usage(struct gpgpu_context *context, unsigned device, uint64_t *available,
                                     uint64_t *total);

// Lets the kernels of `device` reach the memory of `peer`, or ends that. False when it was so already.
bool gpgpu_memory_set_peer_access(struct gpgpu_context *context, unsigned device, unsigned peer,
                                  bool enabled);
