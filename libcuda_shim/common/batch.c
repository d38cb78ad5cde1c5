#include "libcuda_shim/common/batch.h"

#include "libcuda_shim/common/array.h"
#include "libcuda_shim/common/error.h"
#include "runtime/graph/stream_capture.h"

#include <stdlib.h>

bool shim_runs_are_valid(struct shim_runs runs, size_t item_count) {
    if (runs.count == 0 || !runs.starts || runs.starts[0] != 0) return false;
    for (size_t i = 1; i < runs.count; i++)
        if (runs.starts[i] <= runs.starts[i - 1]) return false;
    return runs.starts[runs.count - 1] < item_count;
}

enum abi_error shim_batch_check_stream(const struct shim_call *call, uint64_t stream) {
    if (shim_stream(call, stream) == gpgpu_legacy_stream(call->device)) return ABI_ERROR_INVALID_VALUE;
    return shim_stream_check(call, stream);
}

static enum abi_error finish_copy(const struct shim_call *call, struct gpgpu_copy *copy,
                                  unsigned source_order, unsigned flags) {
    if (source_order < ABI_SOURCE_IN_STREAM || source_order > ABI_SOURCE_AT_ANY_TIME ||
        flags & ~ABI_COPY_OVERLAPS)
        return ABI_ERROR_INVALID_VALUE;
    copy->reading = source_order == ABI_SOURCE_DURING_CALL ? GPGPU_READ_AT_ONCE : GPGPU_READ_IN_ORDER;
    return shim_error(gpgpu_copy_check(call->gpu, copy));
}

// Works out one copy of a batch. It is called for each in turn.
typedef enum abi_error copy_reader(const struct shim_call *call, void *batch, size_t index,
                                   struct gpgpu_copy *copy);

static enum abi_error run_batch(const struct shim_call *call, copy_reader *read, void *batch, size_t count,
                                size_t *failed, uint64_t stream) {
    enum abi_error error = shim_batch_check_stream(call, stream);
    struct gpgpu_stream_capture_info capture;
    if (!error) error = shim_error(gpgpu_stream_capture_info(call->gpu, shim_stream(call, stream), &capture));
    if (error) return error;
    if (capture.state) return ABI_ERROR_STREAM_CAPTURE_UNSUPPORTED; // and the capture goes on
    struct gpgpu_copy *copies = calloc(count, sizeof *copies);
    if (!copies) return ABI_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < count && !error; i++) {
        error = read(call, batch, i, &copies[i]);
        if (error && failed) *failed = i;
    }
    for (size_t i = 0; i < count && !error; i++) {
        copies[i].stream = shim_stream(call, stream);
        error = shim_error(gpgpu_copy(call->gpu, &copies[i]));
    }
    free(copies);
    return error;
}

struct linear_reading {
    struct shim_copy_batch batch;
    size_t run;
};

static enum abi_error read_linear(const struct shim_call *call, void *data, size_t index,
                                  struct gpgpu_copy *copy) {
    struct linear_reading *reading = data;
    const struct shim_copy_batch *batch = &reading->batch;
    reading->run = shim_runs_advance(batch->runs, reading->run, index);
    const struct abi_copy_attributes *attributes = &batch->attributes[reading->run];
    enum abi_error error = shim_copy(call, batch->destinations[index], batch->sources[index],
                                     batch->sizes[index], ABI_COPY_DEFAULT, SHIM_LATER(copy));
    return error ? error : finish_copy(call, copy, attributes->source_order, attributes->flags);
}

enum abi_error shim_copy_batch(const struct shim_call *call, struct shim_copy_batch batch, size_t *failed,
                               uint64_t stream) {
    if (failed) *failed = SIZE_MAX;
    if (!batch.destinations || !batch.sources || !batch.sizes || !batch.attributes ||
        !shim_runs_are_valid(batch.runs, batch.count))
        return ABI_ERROR_INVALID_VALUE;
    return run_batch(call, read_linear, &(struct linear_reading){batch, 0}, batch.count, failed, stream);
}

// An element is a texel of the array, or a byte when there is none. `size` stays 0 while no array is seen.
static enum abi_error find_element(const struct shim_call *call, const struct abi_copy_operand *operand,
                                   size_t *size) {
    if (operand->type == ABI_OPERAND_POINTER) return ABI_SUCCESS;
    if (operand->type != ABI_OPERAND_ARRAY) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_array_shape shape;
    enum abi_error error = shim_array_shape(call, operand->handle, &shape);
    if (error) return error;
    if (*size && *size != emu_texel_size(shape.format)) return ABI_ERROR_INVALID_VALUE;
    *size = emu_texel_size(shape.format);
    return ABI_SUCCESS;
}

// The extent's width is in bytes.
static enum abi_error read_operand(const struct shim_call *call, const struct abi_copy_operand *operand,
                                   size_t element, struct abi_extent extent, struct shim_side *side) {
    *side = (struct shim_side){.address = operand->handle};
    if (operand->type == ABI_OPERAND_ARRAY) {
        struct abi_position position = operand->position;
        if (__builtin_mul_overflow(position.x, element, &position.x)) return ABI_ERROR_INVALID_VALUE;
        return shim_array_box(call, operand->handle, position, extent, side);
    }
    if (__builtin_mul_overflow(operand->memory.row_length, element, &side->pitch))
        return ABI_ERROR_INVALID_VALUE;
    if (side->pitch == 0) side->pitch = extent.width;
    side->height = operand->memory.height ? operand->memory.height : extent.height;
    return side->pitch < extent.width || side->height < extent.height ? ABI_ERROR_INVALID_VALUE : ABI_SUCCESS;
}

static enum abi_error read_box(const struct shim_call *call, void *data, size_t index,
                               struct gpgpu_copy *copy) {
    const struct abi_batched_box *box = (const struct abi_batched_box *)data + index;
    size_t element = 0;
    enum abi_error error = find_element(call, &box->destination, &element);
    if (!error) error = find_element(call, &box->source, &element);
    if (error) return error;
    if (element == 0) element = 1;

    struct abi_extent extent = box->extent;
    if (!extent.width || !extent.height || !extent.depth ||
        __builtin_mul_overflow(extent.width, element, &extent.width))
        return ABI_ERROR_INVALID_VALUE;
    struct shim_side to, from;
    error = read_operand(call, &box->destination, element, extent, &to);
    if (!error) error = read_operand(call, &box->source, element, extent, &from);
    if (!error) error = shim_copy_box(call, to, from, extent, SHIM_LATER(copy));
    return error ? error : finish_copy(call, copy, box->source_order, box->flags);
}

enum abi_error shim_copy_boxes(const struct shim_call *call, const struct abi_batched_box *boxes,
                               size_t count, size_t *failed, uint64_t flags, uint64_t stream) {
    if (failed) *failed = SIZE_MAX;
    if (!boxes || count == 0 || flags != 0) return ABI_ERROR_INVALID_VALUE;
    return run_batch(call, read_box, (void *)boxes, count, failed, stream);
}
