// What a kernel can ask: its last error, and about the device and other kernels.
#include "libcuda_shim/abi/device.h"
#include "runtime/child/parts.h"
#include "runtime/memory/allocator.h"
#include "runtime/modules.h"

#include <stdio.h>
#include <string.h>

// Errors

enum { NAME_SIZE = 64, TEXT_SIZE = 128, FIRST_PTX_OF_CUDA_13 = 90 };

#define ROW_BOTH(value, name, text) {value, "cudaError" #name, text},
#define ROW_CUDART ROW_BOTH
#define ROW_DRIVER(value, name, text)
#define ABI_ERROR(apis, value, driver_name, cudart_name, text) ROW_##apis(value, cudart_name, text)

// Each device has a copy of this. The last row stands for any other number.
static const struct description {
    int error;
    char name[NAME_SIZE], text[TEXT_SIZE];
} descriptions[] = {
    {ABI_SUCCESS, "cudaSuccess", "no error"},
#include "libcuda_shim/abi/errors.def"
    {-1, "unrecognized error code", "unrecognized error code"},
};

enum gpgpu_status child_open_texts(struct gpgpu_context *context, unsigned device) {
    uint64_t *address = &context->children->texts[device];
    if (*address) return GPGPU_OK;
    struct gpgpu_request request = {.kind = GPGPU_MEMORY_DEVICE,
                                    .device = device,
                                    .size = sizeof descriptions,
                                    .spare = sizeof descriptions,
                                    .use = GPGPU_FOR_BUFFER,
                                    .read_only = true,
                                    .purpose = "the names of errors"};
    enum gpgpu_status status = gpgpu_allocator_allocate(context->allocator, request, address);
    if (!status)
        memcpy(gpgpu_allocator_zero(context->allocator, *address), descriptions, sizeof descriptions);
    return status;
}

static uint64_t description_of(const struct child_call *call) {
    size_t index = 0;
    while (index + 1 < PTX_COUNT(descriptions) && descriptions[index].error != (int)call->arguments[0])
        index++;
    return call->context->children->texts[call->family->tree->device] + index * sizeof *descriptions;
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
    return record ? record->error : ABI_SUCCESS;
}

uint64_t child_take_last_error(const struct child_call *call) {
    struct child_record *record = last_error(call);
    if (!record) return ABI_SUCCESS;
    enum abi_error error = record->error;
    record->error = ABI_SUCCESS;
    return error;
}

// The device

static enum abi_error answer(const struct child_call *call, uint32_t value) {
    return child_store(call, call->arguments[0], value, sizeof value);
}

enum abi_error child_device(const struct child_call *call) {
    return answer(call, call->family->tree->device);
}

enum abi_error child_device_count(const struct child_call *call) {
    return answer(call, gpgpu_context_device_count(call->context));
}

void child_use_attributes(struct gpgpu_context *context, child_attribute_source *source) {
    context->children->attributes = source;
}

// Those that shape a launch, for a context that has no shim.
static bool find_basic_attribute(const struct gpgpu_device *device, int attribute, uint32_t *value) {
    const uint32_t values[ABI_DEVICE_ATTRIBUTE_END] = {
        [ABI_DEVICE_COMPUTE_CAPABILITY_MAJOR] = device->target / 10,
        [ABI_DEVICE_COMPUTE_CAPABILITY_MINOR] = device->target % 10,
        [ABI_DEVICE_MULTIPROCESSOR_COUNT] = device->sm_count,
        [ABI_DEVICE_WARP_SIZE] = device->warp_size,
        [ABI_DEVICE_MAX_GRID_DIM_X] = device->max_grid.x,
        [ABI_DEVICE_MAX_GRID_DIM_Y] = device->max_grid.y,
        [ABI_DEVICE_MAX_GRID_DIM_Z] = device->max_grid.z,
        [ABI_DEVICE_MAX_BLOCK_DIM_X] = device->max_block.x,
        [ABI_DEVICE_MAX_BLOCK_DIM_Y] = device->max_block.y,
        [ABI_DEVICE_MAX_BLOCK_DIM_Z] = device->max_block.z,
        [ABI_DEVICE_MAX_THREADS_PER_BLOCK] = device->max_threads_per_block,
        [ABI_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR] = device->max_threads_per_sm,
        [ABI_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK] = device->shared_per_block,
    };
    *value = values[attribute];
    return *value || attribute == ABI_DEVICE_COMPUTE_CAPABILITY_MINOR;
}

enum abi_error child_device_attribute(const struct child_call *call) {
    int attribute = (int)call->arguments[1], device = (int)call->arguments[2];
    if ((unsigned)device >= gpgpu_context_device_count(call->context)) return ABI_ERROR_INVALID_DEVICE;
    if (attribute <= 0 || attribute >= ABI_DEVICE_ATTRIBUTE_END) return ABI_ERROR_INVALID_VALUE;
    child_attribute_source *source = call->context->children->attributes;
    if (source) return answer(call, (uint32_t)source(call->context, device, attribute));
    uint32_t value;
    if (find_basic_attribute(&call->context->device, attribute, &value)) return answer(call, value);
    char reason[128];
    snprintf(reason, sizeof reason,
             "cudaDeviceGetAttribute knows attribute %d only in a CUDA program, under `heddle run`",
             attribute);
    emu_thread_fail(call->thread, reason);
    return ABI_ERROR_NOT_SUPPORTED;
}

enum abi_error child_limit(const struct child_call *call) {
    enum gpgpu_limit limit;
    switch ((uint32_t)call->arguments[1]) {
    case ABI_LIMIT_STACK_SIZE: limit = GPGPU_LIMIT_STACK_SIZE; break;
    case ABI_LIMIT_PRINTF_SIZE: limit = GPGPU_LIMIT_PRINTF_SIZE; break;
    case ABI_LIMIT_HEAP_SIZE: limit = GPGPU_LIMIT_HEAP_SIZE; break;
    case ABI_LIMIT_PENDING_LAUNCHES: limit = GPGPU_LIMIT_PENDING_LAUNCHES; break;
    default: return ABI_ERROR_UNSUPPORTED_LIMIT;
    }
    return child_store(call, call->arguments[0], gpgpu_context_limit(call->context, limit), sizeof(uint64_t));
}

// No preference, which is all that a hint comes to here.
enum abi_error child_cache_config(const struct child_call *call) {
    return answer(call, 0);
}

enum abi_error child_bank_size(const struct child_call *call) {
    return answer(call, ABI_BANK_SIZE_FOUR);
}

// The device runtime would have come from the toolkit that wrote the PTX.
enum abi_error child_version(const struct child_call *call) {
    return answer(call, call->family->event->module->version >= FIRST_PTX_OF_CUDA_13 ? ABI_VERSION_13
                                                                                     : ABI_VERSION_12);
}

// Kernels

static const struct gpgpu_kernel_attributes *attributes_of(const struct child_call *call, uint64_t address) {
    const struct child_target *target = child_find_target(call, address);
    return target && target->can_run ? &target->attributes : NULL;
}

enum abi_error child_kernel_attributes(const struct child_call *call) {
    const struct gpgpu_kernel_attributes *kernel = attributes_of(call, call->arguments[1]);
    if (!kernel) return ABI_ERROR_INVALID_DEVICE_FUNCTION;
    struct abi_function_attributes given = {
        .static_shared = kernel->static_shared,
        .constant_size = kernel->constant_size,
        .local_size = kernel->local_size,
        .max_threads_per_block = (int)kernel->max_threads_per_block,
        .registers = (int)kernel->registers,
        .ptx_version = (int)kernel->ptx_target,
        .binary_version = (int)kernel->binary_target,
        .max_dynamic_shared = (int)kernel->max_dynamic_shared,
        .shared_carveout = kernel->shared_carveout,
    };
    uint32_t words[offsetof(struct abi_function_attributes, cluster_required) / sizeof(uint32_t)];
    memcpy(words, &given, sizeof words);
    enum abi_error error = ABI_SUCCESS;
    for (size_t index = 0; !error && index < PTX_COUNT(words); index++)
        error = child_store(call, call->arguments[0] + index * sizeof *words, words[index], sizeof *words);
    return error;
}

enum abi_error child_occupancy(const struct child_call *call) {
    const struct gpgpu_kernel_attributes *kernel = attributes_of(call, call->arguments[1]);
    int threads = (int)call->arguments[2];
    if (!kernel) return ABI_ERROR_INVALID_DEVICE_FUNCTION;
    if (threads <= 0) return ABI_ERROR_INVALID_VALUE;
    return answer(call, (uint32_t)gpgpu_kernel_blocks_per_sm(&call->context->device, kernel,
                                                             (uint32_t)threads, call->arguments[3]));
}

enum abi_error child_occupancy_with_flags(const struct child_call *call) {
    return (uint32_t)call->arguments[4] & ~ABI_OCCUPANCY_FLAGS_MASK ? ABI_ERROR_INVALID_VALUE
                                                                    : child_occupancy(call);
}
