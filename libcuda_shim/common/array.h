// Arrays and their part in copies, for both APIs. The current context owns what is made.
#pragma once

#include "libcuda_shim/abi/device.h"
#include "libcuda_shim/common/copy.h"
#include "runtime/array.h"

// `level_count` is NULL for a plain array.
enum abi_error shim_array_create(const struct shim_call *call, uint64_t *array, struct emu_format format,
                                 struct abi_extent extent, unsigned flags, const unsigned *level_count);
enum abi_error shim_array_destroy(const struct shim_call *call, uint64_t array, bool is_mipmapped);
enum abi_error shim_array_level(const struct shim_call *call, uint64_t *array, uint64_t mipmapped,
                                unsigned level);
// Of a plain array.
enum abi_error shim_array_shape(const struct shim_call *call, uint64_t array,
                                struct gpgpu_array_shape *shape);

// Makes `side` the box of the array that starts at `position`. Both x and the width are in bytes.
enum abi_error shim_array_box(const struct shim_call *call, uint64_t array, struct abi_position position,
                              struct abi_extent extent, struct shim_side *side);
// For the older copies, which run on from the end of one row into the next.
enum abi_error shim_array_run(const struct shim_call *call, uint64_t array, size_t x, size_t y, size_t size,
                              uint64_t *address);

// 0 for an attribute that is not a limit on textures or surfaces.
int shim_array_limit(enum abi_device_attribute attribute);

#define SHIM_ARRAY_NOTE                                                                                   \
    "block-compressed, video, packed and normalized formats are refused, as are sparse, deferred, depth " \
    "and attachment arrays"
