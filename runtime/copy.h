// Copies and fills, in stream order.
//
// The runtime finds out what memory each address is in, and blocks the caller when CUDA would: `asynchronous`
// says only which family of calls was used. Pageable memory is never touched after the call returns, unless
// `reading` is set. A range that leaves its allocation is refused with GPGPU_INVALID_VALUE, and an empty one
// does nothing.
#pragma once

#include "runtime/stream.h"

// A box of bytes. A linear range is {size, 1, 1}.
struct gpgpu_extent {
    uint64_t width; // in bytes
    uint64_t height, depth;
};

// Where a box lies.
struct gpgpu_place {
    uint64_t address;     // of its first byte
    uint64_t pitch;       // bytes from one row to the next; unused when the box has one row in all
    uint64_t slice_pitch; // bytes from one slice to the next; unused when the depth is 1
    bool on_device;       // the caller says that this is device memory, so pageable memory is refused
};

// When an asynchronous copy reads its source. With any but the first, the caller is never blocked.
enum gpgpu_reading {
    GPGPU_READ_AS_USUAL, // pageable memory before the call returns, and any other in stream order
    GPGPU_READ_IN_ORDER,
    GPGPU_READ_AT_ONCE,
};

struct gpgpu_copy {
    struct gpgpu_place destination, source;
    struct gpgpu_extent extent;
    uint64_t stream;
    bool asynchronous;
    enum gpgpu_reading reading;
};

struct gpgpu_fill {
    struct gpgpu_place destination; // never pageable; address, pitches and width are multiples of value_size
    struct gpgpu_extent extent;
    uint32_t value;
    unsigned value_size; // 1, 2 or 4 bytes
    uint64_t stream;
    bool asynchronous;
};

enum gpgpu_status gpgpu_copy(struct gpgpu_context *context, const struct gpgpu_copy *copy);
enum gpgpu_status gpgpu_fill(struct gpgpu_context *context, const struct gpgpu_fill *fill);
// These only check, but for the stream. Pageable memory must be mapped, since a graph will use it later.
enum gpgpu_status gpgpu_copy_check(struct gpgpu_context *context, const struct gpgpu_copy *copy);
enum gpgpu_status gpgpu_fill_check(struct gpgpu_context *context, const struct gpgpu_fill *fill);

// For a caller that refuses a copy itself, because only `room` of its bytes are in a variable.
void gpgpu_copy_notice_overrun(struct gpgpu_context *context, uint64_t address, uint64_t size, uint64_t room,
                               bool is_written);
