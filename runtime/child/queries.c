// What a kernel can ask: its last error, and about the device and other kernels.
#include "runtime/child/parts.h"
#include "runtime/memory/allocator.h"
#include "runtime/modules.h"

#include <stdio.h>
#include <string.h>

// Errors

enum { NAME_SIZE = 64, TEXT_SIZE = 128, VERSION = 6000 };

#define OWN_ROW(name, value, suffix) {value, "cudaError" #suffix, "cudaError" #suffix},

static const struct child_error_words own_errors[] = {CHILD_ERRORS(OWN_ROW)};
static const struct child_vocabulary own_vocabulary = {own_errors, PTX_COUNT(own_errors), NULL};

void child_use_vocabulary(struct gpgpu_context *context, const struct child_vocabulary *vocabulary) {
    context->children->vocabulary = vocabulary;
}

static const struct child_vocabulary *vocabulary_of(const struct gpgpu_context *context) {
    return context->children->vocabulary ? context->children->vocabulary : &own_vocabulary;
}

// Each device has a table of these: one for each of the vocabulary's errors, and then these two.
struct description {
    char name[NAME_SIZE], text[TEXT_SIZE];
};
static const struct description success_and_unknown[] = {
    {"cudaSuccess", "no error"},
    {"unrecognized error code", "unrecognized error code"},
};

enum gpgpu_status child_open_texts(struct gpgpu_context *context, unsigned device) {
    uint64_t *address = &context->children->texts[device];
    if (*address) return GPGPU_OK;
    const struct child_vocabulary *vocabulary = vocabulary_of(context);
    size_t size = vocabulary->error_count * sizeof(struct description) + sizeof success_and_unknown;
    struct gpgpu_request request = {.kind = GPGPU_MEMORY_DEVICE,
                                    .device = device,
                                    .size = size,
                                    .spare = size,
                                    .use = GPGPU_FOR_BUFFER,
                                    .read_only = true,
                                    .purpose = "the names of errors"};
    enum gpgpu_status status = gpgpu_allocator_allocate(context->allocator, request, address);
    if (status) return status;
    struct description *row = (struct description *)gpgpu_allocator_zero(context->allocator, *address);
    for (size_t index = 0; index < vocabulary->error_count; index++, row++) {
        snprintf(row->name, sizeof row->name, "%s", vocabulary->errors[index].name);
        snprintf(row->text, sizeof row->text, "%s", vocabulary->errors[index].text);
    }
    memcpy(row, success_and_unknown, sizeof success_and_unknown);
    return GPGPU_OK;
}

static uint64_t description_of(const struct child_call *call) {
    const struct child_vocabulary *vocabulary = vocabulary_of(call->context);
    int error = (int)call->arguments[0];
    size_t index = 0;
    while (index < vocabulary->error_count && vocabulary->errors[index].error != error)
        index++;
    if (index == vocabulary->error_count && error != CHILD_SUCCESS) index++;
    return call->context->children->texts[call->family->tree->device] + index * sizeof(struct description);
}

uint64_t child_error_name(const struct child_call *call) {
    return description_of(call) + offsetof(struct description, name);
}

uint64_t child_error_text(const struct child_call *call) {
    return description_of(call) + offsetof(struct description, text);
}

static struct child_record *last_error(const struct child_call *call) {
    return child_find_record(call->family, child_thread_key(call, CHILD_LAST_ERROR));
}

uint64_t child_peek_at_last_error(const struct child_call *call) {
    const struct child_record *record = last_error(call);
    return record ? record->error : CHILD_SUCCESS;
}

uint64_t child_take_last_error(const struct child_call *call) {
    struct child_record *record = last_error(call);
    if (!record) return CHILD_SUCCESS;
    enum child_error error = record->error;
    record->error = CHILD_SUCCESS;
    return error;
}

// The device

static enum child_error answer(const struct child_call *call, uint32_t value) {
    return child_store(call, call->arguments[0], value, sizeof value);
}

enum child_error child_device(const struct child_call *call) {
    return answer(call, call->family->tree->device);
}

enum child_error child_device_count(const struct child_call *call) {
    return answer(call, gpgpu_context_device_count(call->context));
}

// Those that shape a launch, for a context that has no shim.
static bool find_basic_attribute(const struct gpgpu_device *device, int attribute, uint32_t *value) {
    const uint32_t values[] = {
        [CHILD_DEVICE_COMPUTE_CAPABILITY_MAJOR] = device->target / 10,
        [CHILD_DEVICE_COMPUTE_CAPABILITY_MINOR] = device->target % 10,
        [CHILD_DEVICE_MULTIPROCESSOR_COUNT] = device->sm_count,
        [CHILD_DEVICE_WARP_SIZE] = device->warp_size,
        [CHILD_DEVICE_MAX_GRID_DIM_X] = device->max_grid.x,
        [CHILD_DEVICE_MAX_GRID_DIM_Y] = device->max_grid.y,
        [CHILD_DEVICE_MAX_GRID_DIM_Z] = device->max_grid.z,
        [CHILD_DEVICE_MAX_BLOCK_DIM_X] = device->max_block.x,
        [CHILD_DEVICE_MAX_BLOCK_DIM_Y] = device->max_block.y,
        [CHILD_DEVICE_MAX_BLOCK_DIM_Z] = device->max_block.z,
        [CHILD_DEVICE_MAX_THREADS_PER_BLOCK] = device->max_threads_per_block,
        [CHILD_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR] = device->max_threads_per_sm,
        [CHILD_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK] = device->shared_per_block,
    };
    *value = (unsigned)attribute < PTX_COUNT(values) ? values[attribute] : 0;
    return *value || attribute == CHILD_DEVICE_COMPUTE_CAPABILITY_MINOR;
}

enum child_error child_device_attribute(const struct child_call *call) {
    int attribute = (int)call->arguments[1], device = (int)call->arguments[2];
    if ((unsigned)device >= gpgpu_context_device_count(call->context)) return CHILD_ERROR_INVALID_DEVICE;
    if (attribute <= 0) return CHILD_ERROR_INVALID_VALUE;
    const struct child_vocabulary *vocabulary = vocabulary_of(call->context);
    int found;
    if (vocabulary->find_attribute)
        return vocabulary->find_attribute(call->context, device, attribute, &found)
                   ? answer(call, (uint32_t)found)
                   : CHILD_ERROR_INVALID_VALUE;
    uint32_t value;
    if (find_basic_attribute(&call->context->device, attribute, &value)) return answer(call, value);
    char reason[128];
    snprintf(reason, sizeof reason,
             "cudaDeviceGetAttribute knows attribute %d only in a CUDA program, under `heddle run`",
             attribute);
    emu_thread_fail(call->thread, reason);
    return CHILD_ERROR_NOT_SUPPORTED;
}

enum child_error child_limit(const struct child_call *call) {
    enum gpgpu_limit limit;
    switch ((uint32_t)call->arguments[1]) {
    case CHILD_LIMIT_STACK_SIZE: limit = GPGPU_LIMIT_STACK_SIZE; break;
    case CHILD_LIMIT_PRINTF_SIZE: limit = GPGPU_LIMIT_PRINTF_SIZE; break;
    case CHILD_LIMIT_HEAP_SIZE: limit = GPGPU_LIMIT_HEAP_SIZE; break;
    case CHILD_LIMIT_PENDING_LAUNCHES: limit = GPGPU_LIMIT_PENDING_LAUNCHES; break;
    default: return CHILD_ERROR_UNSUPPORTED_LIMIT;
    }
    return child_store(call, call->arguments[0], gpgpu_context_limit(call->context, limit), sizeof(uint64_t));
}

// No preference, which is all that a hint comes to here.
enum child_error child_cache_config(const struct child_call *call) {
    return answer(call, 0);
}

enum child_error child_bank_size(const struct child_call *call) {
    return answer(call, CHILD_BANK_SIZE_FOUR);
}

// The device runtime has a version of its own.
enum child_error child_version(const struct child_call *call) {
    return answer(call, VERSION);
}

// Kernels

static const struct gpgpu_kernel_attributes *attributes_of(const struct child_call *call, uint64_t address) {
    const struct child_target *target = child_find_target(call, address);
    return target && target->can_run ? &target->attributes : NULL;
}

enum child_error child_kernel_attributes(const struct child_call *call) {
    const struct gpgpu_kernel_attributes *kernel = attributes_of(call, call->arguments[1]);
    if (!kernel) return CHILD_ERROR_INVALID_DEVICE_FUNCTION;
    struct child_kernel_attributes given = {
        .static_shared = kernel->static_shared,
        .constant_size = kernel->constant_size,
        .local_size = kernel->local_size,
        .max_threads_per_block = kernel->max_threads_per_block,
        .registers = kernel->registers,
        .ptx_version = kernel->ptx_target,
        .binary_version = kernel->binary_target,
    };
    uint32_t words[sizeof given / sizeof(uint32_t)];
    memcpy(words, &given, sizeof words);
    enum child_error error = CHILD_SUCCESS;
    for (size_t index = 0; !error && index < PTX_COUNT(words); index++)
        error = child_store(call, call->arguments[0] + index * sizeof *words, words[index], sizeof *words);
    return error;
}

enum child_error child_occupancy(const struct child_call *call) {
    const struct gpgpu_kernel_attributes *kernel = attributes_of(call, call->arguments[1]);
    int threads = (int)call->arguments[2];
    if (!kernel) return CHILD_ERROR_INVALID_DEVICE_FUNCTION;
    if (threads <= 0) return CHILD_ERROR_INVALID_VALUE;
    return answer(call, (uint32_t)gpgpu_kernel_blocks_per_sm(&call->context->device, kernel,
                                                             (uint32_t)threads, call->arguments[3]));
}
