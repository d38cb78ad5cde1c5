#include "libcuda_shim/common/copy.h"

#include "libcuda_shim/common/context.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/memo.h"
#include "libcuda_shim/common/process.h"
#include "runtime/memory.h"

static bool is_empty(struct abi_extent extent) {
    return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

// False if the sum overflows.
static bool advance(uint64_t *address, uint64_t count, uint64_t stride) {
    uint64_t distance;
    return !__builtin_mul_overflow(count, stride, &distance) &&
           !__builtin_add_overflow(*address, distance, address);
}

static enum abi_error find_place(struct shim_side side, struct abi_extent extent, struct gpgpu_place *place) {
    *place = (struct gpgpu_place){.address = side.address, .pitch = side.pitch, .on_device = side.on_device};
    if (is_empty(extent)) return ABI_SUCCESS;
    struct abi_position start = side.position;
    bool uses_slices = extent.depth > 1 || start.z > 0;
    bool uses_rows = uses_slices || extent.height > 1 || start.y > 0;
    if (uses_rows && extent.width > side.pitch) return ABI_ERROR_INVALID_PITCH_VALUE;
    if (uses_rows && !shim_fits(start.x, extent.width, side.pitch)) return ABI_ERROR_INVALID_VALUE;
    if (uses_slices && (!shim_fits(start.y, extent.height, side.height) ||
                        __builtin_mul_overflow(side.pitch, side.height, &place->slice_pitch)))
        return ABI_ERROR_INVALID_VALUE;
    bool valid = side.address != 0 && advance(&place->address, start.x, 1) &&
                 advance(&place->address, start.y, place->pitch) &&
                 advance(&place->address, start.z, place->slice_pitch);
    return valid ? ABI_SUCCESS : ABI_ERROR_INVALID_VALUE;
}

bool shim_pointer_synchronizes(uint64_t start, uint64_t id) {
    const bool *kept = shim_memo_lock((struct shim_memo_key){SHIM_MEMO_POINTER, start, id}, 0);
    bool synchronizes = kept && *kept;
    shim_process_unlock();
    return synchronizes;
}

enum abi_error shim_pointer_set_synchronizes(uint64_t start, uint64_t id, bool synchronizes) {
    bool *kept = shim_memo_lock((struct shim_memo_key){SHIM_MEMO_POINTER, start, id}, sizeof *kept);
    if (kept) *kept = synchronizes;
    shim_process_unlock();
    return kept ? ABI_SUCCESS : ABI_ERROR_OUT_OF_MEMORY;
}

static bool must_wait(const struct shim_call *call, struct shim_order order, uint64_t address) {
    struct gpgpu_allocation allocation;
    if (order.asynchronous) return false;
    return call->context->flags & ABI_CONTEXT_SYNCHRONIZES_COPIES ||
           (gpgpu_memory_find(call->gpu, address, &allocation) &&
            shim_pointer_synchronizes(allocation.address, allocation.id));
}

enum abi_error shim_copy_box(const struct shim_call *call, struct shim_side destination,
                             struct shim_side source, struct abi_extent extent, struct shim_order order) {
    struct gpgpu_copy copy = {.extent = {extent.width, extent.height, extent.depth},
                              .stream = shim_stream(call, order.stream),
                              .asynchronous = order.asynchronous};
    enum abi_error error = find_place(destination, extent, &copy.destination);
    if (!error) error = find_place(source, extent, &copy.source);
    if (order.kept) *order.kept = copy;
    if (error || order.kept) return error;
    error = shim_error(gpgpu_copy(call->gpu, &copy));
    bool waits = must_wait(call, order, destination.address) || must_wait(call, order, source.address);
    return !error && waits ? shim_stream_synchronize(call, order.stream) : error;
}

enum abi_error shim_copy_direct(unsigned kind, struct shim_side *destination, struct shim_side *source) {
    destination->on_device = kind == ABI_COPY_HOST_TO_DEVICE || kind == ABI_COPY_DEVICE_TO_DEVICE;
    source->on_device = kind == ABI_COPY_DEVICE_TO_HOST || kind == ABI_COPY_DEVICE_TO_DEVICE;
    return kind <= ABI_COPY_DEFAULT ? ABI_SUCCESS : ABI_ERROR_INVALID_MEMCPY_DIRECTION;
}

enum abi_error shim_copy(const struct shim_call *call, uint64_t destination, uint64_t source, size_t size,
                         unsigned kind, struct shim_order order) {
    struct shim_side to = {.address = destination}, from = {.address = source};
    enum abi_error error = shim_copy_direct(kind, &to, &from);
    return error ? error : shim_copy_box(call, to, from, (struct abi_extent){size, 1, 1}, order);
}

static enum abi_error fill(const struct shim_call *call, struct shim_side side, uint32_t value,
                           unsigned value_size, struct abi_extent extent, struct shim_order order) {
    struct gpgpu_fill request = {.extent = {extent.width, extent.height, extent.depth},
                                 .value = value,
                                 .value_size = value_size,
                                 .stream = shim_stream(call, order.stream),
                                 .asynchronous = order.asynchronous};
    side.on_device = true;
    // Unlike the copies, the fills have no error of their own for a bad pitch.
    if (find_place(side, extent, &request.destination) != ABI_SUCCESS) return ABI_ERROR_INVALID_VALUE;
    enum abi_error error = shim_error(gpgpu_fill(call->gpu, &request));
    return !error && must_wait(call, order, side.address) ? shim_stream_synchronize(call, order.stream)
                                                          : error;
}

enum abi_error shim_fill_rows(const struct shim_call *call, uint64_t address, size_t pitch, uint32_t value,
                              unsigned value_size, size_t count, size_t height, struct shim_order order) {
    struct abi_extent extent = {.height = height, .depth = 1};
    if (__builtin_mul_overflow(count, value_size, &extent.width)) return ABI_ERROR_INVALID_VALUE;
    return fill(call, (struct shim_side){.address = address, .pitch = pitch}, value, value_size, extent,
                order);
}

enum abi_error shim_fill_box(const struct shim_call *call, struct abi_pitched_pointer pointer, uint8_t value,
                             struct abi_extent extent, struct shim_order order) {
    struct shim_side side = {.address = pointer.address, .pitch = pointer.pitch, .height = pointer.height};
    return fill(call, side, value, 1, extent, order);
}
