// Files in memory, through which processes share bytes. They have no name, so a crash leaves nothing behind.
//
// The caller owns a file, and does any locking. A file starts with a header that says what it holds, and can
// never shrink, so a mapping of it stays good whatever another process does.
#pragma once

#include "runtime/status.h"

#include <stdint.h>

// The header's size, and so the lowest offset of the contents. It is whole pages on every host.
enum { GPGPU_SHARED_START = 64 << 10 };

struct gpgpu_shared_file {
    uint64_t token; // tells it from every other; 0 when it is not open
    int descriptor;
};

enum gpgpu_shared_use {
    GPGPU_SHARES_ALLOCATION = 1,
    GPGPU_SHARES_POOL,
    GPGPU_SHARES_PHYSICAL,
    GPGPU_SHARES_EVENT,
};

struct gpgpu_shared_label {
    uint32_t use;                 // a gpgpu_shared_use
    uint32_t kind, device, flags; // of memory
    uint64_t size;                // the contents have at least this many bytes
};

// All that another process of the same user needs to open a file, for as long as this one has it open.
struct gpgpu_ticket {
    uint64_t token;
    int32_t process, descriptor;
};

// These two fail after a message.
enum gpgpu_status gpgpu_shared_file_create(struct gpgpu_shared_file *file, struct gpgpu_shared_label label);
enum gpgpu_status gpgpu_shared_file_export(const struct gpgpu_shared_file *file, int *descriptor);
void gpgpu_shared_file_close(struct gpgpu_shared_file *file);

// Both open a file only if it has the use that `label` gives, and fill in the rest of that. The descriptor
// stays the caller's.
enum gpgpu_status gpgpu_shared_file_import(struct gpgpu_shared_file *file, int descriptor,
                                           struct gpgpu_shared_label *label);
enum gpgpu_status gpgpu_shared_file_redeem(struct gpgpu_shared_file *file, struct gpgpu_ticket ticket,
                                           struct gpgpu_shared_label *label);
struct gpgpu_ticket gpgpu_shared_file_ticket(const struct gpgpu_shared_file *file);

bool gpgpu_shared_file_holds(const struct gpgpu_shared_file *file, uint64_t offset, uint64_t size);
// Makes it hold these bytes, which cost nothing until they are touched.
bool gpgpu_shared_file_grow(const struct gpgpu_shared_file *file, uint64_t offset, uint64_t size);
// Copies whole pages into a part that is still zeros.
bool gpgpu_shared_file_fill(const struct gpgpu_shared_file *file, uint64_t offset, const uint8_t *bytes,
                            uint64_t size);
// Gives whole pages back to the host.
void gpgpu_shared_file_discard(const struct gpgpu_shared_file *file, uint64_t offset, uint64_t size);
