#include "runtime/array.h"

#include "runtime/arithmetic.h"
#include "runtime/check/host.h"
#include "runtime/memory/allocator.h"
#include "runtime/message.h"
#include "runtime/parts.h"
#include "runtime/scheduler.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LEVEL_ALIGNMENT = 512 };

// A mipmapped array's levels follow it, in the same allocation.
struct array {
    struct gpgpu_array_info info;
    uint64_t handle;
    bool is_level;
};

bool gpgpu_format_is_valid(struct emu_format format) {
    return format.channel < EMU_CHANNEL_KINDS &&
           (format.count == 1 || format.count == 2 || format.count == 4);
}

static bool fits(const struct gpgpu_array_shape *shape, uint64_t width, uint64_t height, uint64_t depth) {
    return shape->width <= width && shape->height <= height && shape->depth <= depth;
}

static bool is_within_limits(const struct gpgpu_array_shape *shape) {
    if (shape->is_layered || shape->is_cube)
        return fits(shape, GPGPU_MOST_SIDE, GPGPU_MOST_SIDE, GPGPU_MOST_LAYERS);
    if (shape->depth)
        return fits(shape, GPGPU_MOST_3D_SIDE, GPGPU_MOST_3D_SIDE, GPGPU_MOST_3D_SIDE) ||
               fits(shape, GPGPU_MOST_DEEP_SIDE, GPGPU_MOST_DEEP_SIDE, GPGPU_MOST_SIDE);
    return shape->is_mipmapped ? fits(shape, GPGPU_MOST_SIDE, GPGPU_MOST_SIDE, 0)
                               : fits(shape, GPGPU_MOST_WIDTH, GPGPU_MOST_HEIGHT, 0);
}

static const char *find_problem(const struct gpgpu_array_shape *shape) {
    if (!gpgpu_format_is_valid(shape->format)) return "a texel has 1, 2 or 4 channels";
    if (!shape->width) return "it has no width";
    if (shape->is_layered && !shape->depth) return "it has no layers";
    if (!shape->is_layered && shape->depth && !shape->height) return "it has depth but no height";
    if (shape->is_cube && shape->width != shape->height) return "a cubemap's faces are square";
    if (shape->is_cube &&
        (shape->is_layered ? shape->depth % EMU_CUBE_FACES : shape->depth != EMU_CUBE_FACES))
        return "a cubemap has six faces";
    return is_within_limits(shape) ? NULL : "it is beyond the device's limits";
}

static bool has_planes(const struct gpgpu_array_shape *shape) {
    return !shape->is_layered && !shape->is_cube;
}

static unsigned count_levels(const struct gpgpu_array_shape *shape) {
    uint64_t longest =
        gpgpu_max(gpgpu_max(shape->width, shape->height), has_planes(shape) ? shape->depth : 0);
    unsigned count = 1;
    while (shape->is_mipmapped && count < shape->level_count && longest >> count)
        count++;
    return count;
}

static uint64_t halve(uint64_t size, unsigned times) {
    return size ? gpgpu_max(size >> times, 1) : 0;
}

static struct gpgpu_array_shape shape_of_level(struct gpgpu_array_shape shape, unsigned level) {
    shape.width = halve(shape.width, level);
    shape.height = halve(shape.height, level);
    shape.depth = halve(shape.depth, has_planes(&shape) ? level : 0);
    shape.is_mipmapped = false;
    shape.level_count = 1;
    return shape;
}

// Returns the size of all the levels.
static uint64_t lay_out(struct gpgpu_array_info *info) {
    uint64_t size = 0;
    for (unsigned index = 0; index < info->shape.level_count; index++) {
        struct gpgpu_array_shape shape = shape_of_level(info->shape, index);
        struct emu_level *level = &info->levels[index];
        *level = (struct emu_level){
            .offset = gpgpu_round_up(size, LEVEL_ALIGNMENT),
            .size = {(uint32_t)shape.width, (uint32_t)gpgpu_max(shape.height, 1),
                     (uint32_t)gpgpu_max(shape.depth, 1)},
            .pitch = (uint32_t)shape.width * emu_texel_size(shape.format),
        };
        size = level->offset + (uint64_t)level->pitch * level->size[1] * level->size[2];
    }
    return size;
}

static unsigned record_count(const struct gpgpu_array_shape *shape) {
    return 1 + (shape->is_mipmapped ? shape->level_count : 0);
}

static void discard(struct gpgpu_context *context, struct array *array) {
    for (unsigned index = 0; index < record_count(&array->info.shape); index++)
        gpgpu_handles_remove(&context->images.arrays, array[index].handle);
    gpgpu_allocator_release(context->allocator, array->info.address);
    free(array);
}

// Gives the array and its levels their handles. Returns the array's, or discards it and returns 0.
static uint64_t publish(struct gpgpu_context *context, struct array *array) {
    const struct gpgpu_array_info *info = &array->info;
    for (unsigned index = 0; index < record_count(&info->shape); index++) {
        if (index) {
            struct gpgpu_array_info level = {.shape = shape_of_level(info->shape, index - 1),
                                             .address = info->address + info->levels[index - 1].offset};
            lay_out(&level);
            array[index] = (struct array){.info = level, .is_level = true};
        }
        array[index].handle = gpgpu_handles_add(&context->images.arrays, &array[index]);
        if (array[index].handle) continue;
        discard(context, array);
        return 0;
    }
    return array->handle;
}

enum gpgpu_status gpgpu_array_create(struct gpgpu_context *context, unsigned device,
                                     const struct gpgpu_array_shape *shape, uint64_t *result) {
    enum gpgpu_status status = gpgpu_context_error(context);
    if (status) return status;
    const char *problem = find_problem(shape);
    if (problem) {
        gpgpu_message("error: cannot make an array of %" PRIu64 " x %" PRIu64 " x %" PRIu64 " texels: %s",
                      shape->width, shape->height, shape->depth, problem);
        return GPGPU_INVALID_VALUE;
    }
    struct gpgpu_array_info info = {.shape = *shape};
    info.shape.level_count = count_levels(shape);
    struct gpgpu_request request = {.kind = GPGPU_MEMORY_DEVICE,
                                    .device = device,
                                    .size = lay_out(&info),
                                    .use = GPGPU_FOR_ARRAY,
                                    .purpose = "an array"};
    struct array *array = calloc(record_count(&info.shape), sizeof *array);
    status =
        array ? gpgpu_allocator_allocate(context->allocator, request, &info.address) : GPGPU_OUT_OF_MEMORY;
    if (status) {
        free(array);
        return status;
    }
    array->info = info;
    pthread_mutex_lock(&context->images.lock);
    uint64_t handle = publish(context, array); // NOLINT(clang-analyzer-unix.Malloc): the table keeps it
    pthread_mutex_unlock(&context->images.lock);
    if (handle) *result = handle;
    return handle ? GPGPU_OK : GPGPU_OUT_OF_MEMORY;
}

enum gpgpu_status gpgpu_array_destroy(struct gpgpu_context *context, uint64_t handle) {
    enum gpgpu_status status = gpgpu_context_pause(context);
    if (status) return status;
    status = gpgpu_context_error(context);
    pthread_mutex_lock(&context->images.lock);
    struct array *array = gpgpu_handles_find(&context->images.arrays, handle);
    if (!status && !array) status = GPGPU_INVALID_HANDLE;
    if (!status && !array->is_level) discard(context, array);
    pthread_mutex_unlock(&context->images.lock);
    gpgpu_scheduler_resume(context->scheduler);
    return status;
}

void gpgpu_array_notice_bad_free(struct gpgpu_context *context) {
    if (context->observers.host) check_host_bad_array_free(context->observers.host);
}

void gpgpu_array_notice_overrun(struct gpgpu_context *context, const struct gpgpu_array_info *info) {
    if (context->observers.host) check_host_bad_array_copy(context->observers.host, info->address);
}

void gpgpu_array_abandon(struct gpgpu_context *context, uint64_t handle) {
    struct gpgpu_array_info info;
    if (!gpgpu_array_describe(context, handle, false, &info) ||
        !gpgpu_array_describe(context, handle, true, &info))
        gpgpu_memory_abandon(context, info.address);
}

enum gpgpu_status gpgpu_array_describe(struct gpgpu_context *context, uint64_t handle, bool is_mipmapped,
                                       struct gpgpu_array_info *info) {
    pthread_mutex_lock(&context->images.lock);
    const struct array *array = gpgpu_handles_find(&context->images.arrays, handle);
    bool found = array && array->info.shape.is_mipmapped == is_mipmapped;
    if (found) *info = array->info;
    pthread_mutex_unlock(&context->images.lock);
    return found ? GPGPU_OK : GPGPU_INVALID_HANDLE;
}

enum gpgpu_status gpgpu_array_level(struct gpgpu_context *context, uint64_t mipmapped, unsigned level,
                                    uint64_t *result) {
    pthread_mutex_lock(&context->images.lock);
    const struct array *array = gpgpu_handles_find(&context->images.arrays, mipmapped);
    enum gpgpu_status status = !array || !array->info.shape.is_mipmapped ? GPGPU_INVALID_HANDLE
                               : level >= array->info.shape.level_count  ? GPGPU_INVALID_VALUE
                                                                         : GPGPU_OK;
    if (!status) *result = array[1 + level].handle;
    pthread_mutex_unlock(&context->images.lock);
    return status;
}

void gpgpu_arrays_clear(struct gpgpu_context *context) {
    struct gpgpu_handles *arrays = &context->images.arrays;
    pthread_mutex_lock(&context->images.lock);
    for (uint64_t handle = 0; (handle = gpgpu_handles_next(arrays, handle));) {
        struct array *array = gpgpu_handles_find(arrays, handle);
        if (!array->is_level) discard(context, array);
    }
    pthread_mutex_unlock(&context->images.lock);
}
