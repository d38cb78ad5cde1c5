// Copies and fills on linear memory, for both APIs.
#pragma once

#include "libcuda_shim/common/stream.h"
#include "runtime/copy.h"

// When a copy or fill happens.
struct shim_order {
    uint64_t stream;
    bool asynchronous;
    struct gpgpu_copy *kept; // for a graph's node: the copy is not made, but written here
};

#define SHIM_BLOCKING ((struct shim_order){0, false, NULL})
#define SHIM_ASYNC(stream) ((struct shim_order){stream, true, NULL})
#define SHIM_LATER(copy) ((struct shim_order){0, true, copy})

// One side of a box-shaped copy: pitched memory, and where the box starts in it.
struct shim_side {
    uint64_t address;
    size_t pitch, height; // bytes in a row, and rows in a slice
    struct abi_position position;
    bool on_device;
};

static inline bool shim_fits(size_t start, size_t length, size_t limit) {
    return length <= limit && start <= limit - length;
}

// `kind` is a cudaMemcpyKind.
enum abi_error shim_copy(const struct shim_call *call, uint64_t destination, uint64_t source, size_t size,
                         unsigned kind, struct shim_order order);
enum abi_error shim_copy_box(const struct shim_call *call, struct shim_side destination,
                             struct shim_side source, struct abi_extent extent, struct shim_order order);
// Sets each side's `on_device` from a cudaMemcpyKind.
enum abi_error shim_copy_direct(unsigned kind, struct shim_side *destination, struct shim_side *source);

// The forms that only one API has.
enum abi_error shim_cudart_copy_3d(const struct shim_call *call, const struct abi_cudart_copy_3d *copy,
                                   struct shim_order order);
enum abi_error shim_driver_copy_3d(const struct shim_call *call, const struct abi_driver_copy_3d *copy,
                                   struct shim_order order);
enum abi_error shim_copy_to_symbol(const struct shim_call *call, uint64_t symbol, uint64_t source,
                                   size_t size, size_t offset, unsigned kind, struct shim_order order);
enum abi_error shim_copy_from_symbol(const struct shim_call *call, uint64_t destination, uint64_t symbol,
                                     size_t size, size_t offset, unsigned kind, struct shim_order order);

// CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, of the allocation with this start and id. With it, a copy or fill from
// the blocking family has ended when it returns, even within the device's memory.
bool shim_pointer_synchronizes(uint64_t start, uint64_t id);
enum abi_error shim_pointer_set_synchronizes(uint64_t start, uint64_t id, bool synchronizes);

// Writes `height` rows of `count` values of `value_size` bytes.
enum abi_error shim_fill_rows(const struct shim_call *call, uint64_t address, size_t pitch, uint32_t value,
                              unsigned value_size, size_t count, size_t height, struct shim_order order);
enum abi_error shim_fill_box(const struct shim_call *call, struct abi_pitched_pointer pointer, uint8_t value,
                             struct abi_extent extent, struct shim_order order);

static inline enum abi_error shim_fill(const struct shim_call *call, uint64_t address, uint32_t value,
                                       unsigned value_size, size_t count, struct shim_order order) {
    return shim_fill_rows(call, address, 0, value, value_size, count, 1, order);
}
