// The runtime API's copies that may involve arrays.
#include "libcuda_shim/common/array.h"

// One end of a copy. Its x is in bytes.
struct end {
    bool is_array;
    struct abi_cudart_side side;
};

static struct end in_array(uint64_t array, size_t x, size_t y) {
    return (struct end){true, {.array = array, .position = {x, y, 0}}};
}

static struct end in_memory(uint64_t address, size_t pitch) {
    return (struct end){false, {.pointer = {.address = address, .pitch = pitch}}};
}

// As shim_copy_direct, and an array must be at the device's end.
static enum abi_error direct(unsigned kind, struct end to, struct end from, struct shim_side *destination,
                             struct shim_side *source) {
    enum abi_error error = shim_copy_direct(kind, destination, source);
    if (error || kind == ABI_COPY_DEFAULT) return error;
    bool wrong = (to.is_array && !destination->on_device) || (from.is_array && !source->on_device);
    return wrong ? ABI_ERROR_INVALID_MEMCPY_DIRECTION : ABI_SUCCESS;
}

static struct shim_side read_side(struct abi_cudart_side side) {
    return (struct shim_side){side.pointer.address, side.pointer.pitch, side.pointer.height, side.position,
                              false};
}

static enum abi_error copy_box(const struct shim_call *call, struct end to, struct end from,
                               struct abi_extent extent, unsigned kind, struct shim_order order) {
    struct shim_side destination = read_side(to.side), source = read_side(from.side);
    enum abi_error error = direct(kind, to, from, &destination, &source);
    if (!error && to.is_array)
        error = shim_array_box(call, to.side.array, to.side.position, extent, &destination);
    if (!error && from.is_array)
        error = shim_array_box(call, from.side.array, from.side.position, extent, &source);
    return error ? error : shim_copy_box(call, destination, source, extent, order);
}

static enum abi_error copy_2d(const struct shim_call *call, struct end to, struct end from, size_t width,
                              size_t height, unsigned kind, struct shim_order order) {
    return copy_box(call, to, from, (struct abi_extent){width, height, 1}, kind, order);
}

static enum abi_error find_run(const struct shim_call *call, struct end end, size_t size, uint64_t *address) {
    *address = end.side.pointer.address;
    if (!end.is_array) return ABI_SUCCESS;
    return shim_array_run(call, end.side.array, end.side.position.x, end.side.position.y, size, address);
}

static enum abi_error copy_run(const struct shim_call *call, struct end to, struct end from, size_t size,
                               unsigned kind, struct shim_order order) {
    struct shim_side destination = {0}, source = {0};
    enum abi_error error = direct(kind, to, from, &destination, &source);
    if (!error) error = find_run(call, to, size, &destination.address);
    if (!error) error = find_run(call, from, size, &source.address);
    return error ? error : shim_copy_box(call, destination, source, (struct abi_extent){size, 1, 1}, order);
}

// In a 3D copy an array's x counts texels, and so does the width. `texel_size` stays 0 while no array is
// seen.
static enum abi_error read_end(const struct shim_call *call, struct abi_cudart_side side, struct end *end,
                               size_t *texel_size) {
    *end = (struct end){side.array != 0, side};
    if (!side.array) return ABI_SUCCESS;
    struct gpgpu_array_shape shape;
    enum abi_error error = shim_array_shape(call, side.array, &shape);
    if (error) return error;
    size_t size = emu_texel_size(shape.format);
    if (side.pointer.address || (*texel_size && *texel_size != size) ||
        __builtin_mul_overflow(side.position.x, size, &end->side.position.x))
        return ABI_ERROR_INVALID_VALUE;
    *texel_size = size;
    return ABI_SUCCESS;
}

// Unlike the others, a 3D copy takes an array to be on the device whatever its kind says.
static unsigned correct_kind(unsigned kind, struct end to, struct end from) {
    _Static_assert((ABI_COPY_HOST_TO_DEVICE | ABI_COPY_DEVICE_TO_HOST) == ABI_COPY_DEVICE_TO_DEVICE,
                   "a kind has a bit for each end that is on the device");
    if (kind >= ABI_COPY_DEFAULT) return kind;
    return kind | (to.is_array ? ABI_COPY_HOST_TO_DEVICE : 0) | (from.is_array ? ABI_COPY_DEVICE_TO_HOST : 0);
}

enum abi_error shim_cudart_copy_3d(const struct shim_call *call, const struct abi_cudart_copy_3d *copy,
                                   struct shim_order order) {
    if (!copy) return ABI_ERROR_INVALID_VALUE;
    struct end to, from;
    struct abi_extent extent = copy->extent;
    size_t texel_size = 0;
    enum abi_error error = read_end(call, copy->destination, &to, &texel_size);
    if (!error) error = read_end(call, copy->source, &from, &texel_size);
    if (error) return error;
    if (texel_size && __builtin_mul_overflow(extent.width, texel_size, &extent.width))
        return ABI_ERROR_INVALID_VALUE;
    return copy_box(call, to, from, extent, correct_kind(copy->kind, to, from), order);
}

SHIM_STREAM_CALL(CUDART, cudaMemcpy3D, PTDS, (const struct abi_cudart_copy_3d *copy),
                 shim_cudart_copy_3d(call, copy, SHIM_BLOCKING));
SHIM_STREAM_CALL(CUDART, cudaMemcpy3DAsync, PTSZ, (const struct abi_cudart_copy_3d *copy, uint64_t stream),
                 shim_cudart_copy_3d(call, copy, SHIM_ASYNC(stream)));

SHIM_STREAM_CALL(CUDART, cudaMemcpy2DToArray, PTDS,
                 (uint64_t to, size_t x, size_t y, uint64_t from, size_t pitch, size_t width, size_t height,
                  unsigned kind),
                 copy_2d(call, in_array(to, x, y), in_memory(from, pitch), width, height, kind,
                         SHIM_BLOCKING));
SHIM_STREAM_CALL(CUDART, cudaMemcpy2DToArrayAsync, PTSZ,
                 (uint64_t to, size_t x, size_t y, uint64_t from, size_t pitch, size_t width, size_t height,
                  unsigned kind, uint64_t stream),
                 copy_2d(call, in_array(to, x, y), in_memory(from, pitch), width, height, kind,
                         SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(CUDART, cudaMemcpy2DFromArray, PTDS,
                 (uint64_t to, size_t pitch, uint64_t from, size_t x, size_t y, size_t width, size_t height,
                  unsigned kind),
                 copy_2d(call, in_memory(to, pitch), in_array(from, x, y), width, height, kind,
                         SHIM_BLOCKING));
SHIM_STREAM_CALL(CUDART, cudaMemcpy2DFromArrayAsync, PTSZ,
                 (uint64_t to, size_t pitch, uint64_t from, size_t x, size_t y, size_t width, size_t height,
                  unsigned kind, uint64_t stream),
                 copy_2d(call, in_memory(to, pitch), in_array(from, x, y), width, height, kind,
                         SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(CUDART, cudaMemcpy2DArrayToArray, PTDS,
                 (uint64_t to, size_t to_x, size_t to_y, uint64_t from, size_t from_x, size_t from_y,
                  size_t width, size_t height, unsigned kind),
                 copy_2d(call, in_array(to, to_x, to_y), in_array(from, from_x, from_y), width, height, kind,
                         SHIM_BLOCKING));

SHIM_STREAM_CALL(CUDART, cudaMemcpyToArray, PTDS,
                 (uint64_t to, size_t x, size_t y, uint64_t from, size_t size, unsigned kind),
                 copy_run(call, in_array(to, x, y), in_memory(from, 0), size, kind, SHIM_BLOCKING));
SHIM_STREAM_CALL(CUDART, cudaMemcpyToArrayAsync, PTSZ,
                 (uint64_t to, size_t x, size_t y, uint64_t from, size_t size, unsigned kind,
                  uint64_t stream),
                 copy_run(call, in_array(to, x, y), in_memory(from, 0), size, kind, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(CUDART, cudaMemcpyFromArray, PTDS,
                 (uint64_t to, uint64_t from, size_t x, size_t y, size_t size, unsigned kind),
                 copy_run(call, in_memory(to, 0), in_array(from, x, y), size, kind, SHIM_BLOCKING));
SHIM_STREAM_CALL(CUDART, cudaMemcpyFromArrayAsync, PTSZ,
                 (uint64_t to, uint64_t from, size_t x, size_t y, size_t size, unsigned kind,
                  uint64_t stream),
                 copy_run(call, in_memory(to, 0), in_array(from, x, y), size, kind, SHIM_ASYNC(stream)));
SHIM_STREAM_CALL(CUDART, cudaMemcpyArrayToArray, PTDS,
                 (uint64_t to, size_t to_x, size_t to_y, uint64_t from, size_t from_x, size_t from_y,
                  size_t size, unsigned kind),
                 copy_run(call, in_array(to, to_x, to_y), in_array(from, from_x, from_y), size, kind,
                          SHIM_BLOCKING));
