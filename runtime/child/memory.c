// cudaMalloc in a kernel is malloc. Copies and fills are the host's, in the kernel's streams.
#include "runtime/arithmetic.h"
#include "runtime/child/parts.h"
#include "runtime/libc/libc.h"

enum child_error child_allocate(const struct child_call *call) {
    uint64_t result = call->arguments[0], size = call->arguments[1];
    if (!result || !size) return CHILD_ERROR_INVALID_VALUE;
    uint64_t address = gpgpu_libc_allocate(call->context->libc, call->thread, size, 1);
    return !address ? CHILD_ERROR_OUT_OF_MEMORY : child_store(call, result, address, sizeof address);
}

enum child_error child_free(const struct child_call *call) {
    gpgpu_libc_free(call->context->libc, call->thread, call->arguments[0]);
    return CHILD_SUCCESS;
}

static enum child_error check_place(struct gpgpu_place place, struct gpgpu_extent extent) {
    bool is_empty = !extent.width || !extent.height || !extent.depth;
    if (!is_empty && (!place.address || emu_address_is_private(place.address)))
        return CHILD_ERROR_INVALID_VALUE;
    bool rows_overlap = extent.height > 1 && place.pitch < extent.width;
    bool slices_overlap =
        extent.depth > 1 && (place.pitch < extent.width || place.slice_pitch < place.pitch * extent.height);
    return rows_overlap || slices_overlap ? CHILD_ERROR_INVALID_VALUE : CHILD_SUCCESS;
}

static enum child_error copy(const struct child_call *call, struct gpgpu_copy request, uint32_t kind,
                             uint64_t stream) {
    if (kind != CHILD_COPY_DEVICE_TO_DEVICE && kind != CHILD_COPY_DEFAULT)
        return CHILD_ERROR_INVALID_MEMCPY_DIRECTION;
    uint64_t pitch = gpgpu_min(request.destination.pitch, request.source.pitch);
    if (request.extent.height > 1 && pitch < request.extent.width) return CHILD_ERROR_INVALID_PITCH_VALUE;
    struct child_command *command;
    enum child_error error = check_place(request.destination, request.extent);
    if (!error) error = check_place(request.source, request.extent);
    if (!error) error = child_create_command(call, stream, 0, &command);
    if (error) return error;
    request.destination.on_device = request.source.on_device = request.asynchronous = true;
    command->kind = CHILD_COPY;
    command->copy = request;
    child_queue(call->family, command);
    return CHILD_SUCCESS;
}

static enum child_error fill(const struct child_call *call, struct gpgpu_place place,
                             struct gpgpu_extent extent, uint64_t value, uint64_t stream) {
    struct child_command *command;
    enum child_error error = check_place(place, extent);
    if (!error) error = child_create_command(call, stream, 0, &command);
    if (error) return error;
    command->kind = CHILD_FILL;
    command->fill = (struct gpgpu_fill){place, extent, (uint8_t)value, 1, .asynchronous = true};
    child_queue(call->family, command);
    return CHILD_SUCCESS;
}

static struct gpgpu_place rows_at(uint64_t address, uint64_t pitch) {
    return (struct gpgpu_place){.address = address, .pitch = pitch};
}

static struct gpgpu_place box_at(struct child_pitched_pointer pointer, struct child_position at) {
    uint64_t slice_pitch = pointer.pitch * pointer.height;
    return (struct gpgpu_place){.address = pointer.address + at.z * slice_pitch + at.y * pointer.pitch + at.x,
                                .pitch = pointer.pitch,
                                .slice_pitch = slice_pitch};
}

static struct gpgpu_extent extent_of(struct child_extent extent) {
    return (struct gpgpu_extent){extent.width, extent.height, extent.depth};
}

enum child_error child_copy(const struct child_call *call) {
    const uint64_t *given = call->arguments; // to, from, size, kind, stream
    struct gpgpu_copy request = {rows_at(given[0], 0), rows_at(given[1], 0), .extent = {given[2], 1, 1}};
    return copy(call, request, (uint32_t)given[3], given[4]);
}

enum child_error child_copy_2d(const struct child_call *call) {
    const uint64_t *given = call->arguments; // to, its pitch, from, its pitch, width, height, kind, stream
    struct gpgpu_copy request = {rows_at(given[0], given[1]), rows_at(given[2], given[3]),
                                 .extent = {given[4], given[5], 1}};
    return copy(call, request, (uint32_t)given[6], given[7]);
}

enum child_error child_copy_3d(const struct child_call *call) {
    struct child_copy_3d given;
    if (!call->arguments[0] || !emu_thread_read(call->thread, call->arguments[0], &given, sizeof given) ||
        given.source.array || given.destination.array)
        return CHILD_ERROR_INVALID_VALUE;
    struct gpgpu_copy request = {box_at(given.destination.pointer, given.destination.position),
                                 box_at(given.source.pointer, given.source.position),
                                 .extent = extent_of(given.extent)};
    return copy(call, request, given.kind, call->arguments[1]);
}

enum child_error child_fill(const struct child_call *call) {
    const uint64_t *given = call->arguments; // to, value, size, stream
    return fill(call, rows_at(given[0], 0), (struct gpgpu_extent){given[2], 1, 1}, given[1], given[3]);
}

enum child_error child_fill_2d(const struct child_call *call) {
    const uint64_t *given = call->arguments; // to, pitch, value, width, height, stream
    return fill(call, rows_at(given[0], given[1]), (struct gpgpu_extent){given[3], given[4], 1}, given[2],
                given[5]);
}

enum child_error child_fill_3d(const struct child_call *call) {
    const uint64_t *given = call->arguments; // to, value, extent, stream
    struct child_pitched_pointer pointer;
    struct child_extent extent;
    if (!emu_thread_read(call->thread, given[0], &pointer, sizeof pointer) ||
        !emu_thread_read(call->thread, given[2], &extent, sizeof extent))
        return CHILD_ERROR_INVALID_VALUE;
    return fill(call, box_at(pointer, (struct child_position){0}), extent_of(extent), given[1], given[3]);
}
