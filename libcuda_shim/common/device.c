#include "libcuda_shim/common/device.h"

#include "libcuda_shim/common/array.h"
#include "libcuda_shim/common/process.h"

#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_POLICY_WINDOW = 128 << 20 };

static int64_t attribute_value(const struct gpgpu_device *device, enum abi_device_attribute attribute) {
    switch (attribute) {
    case ABI_DEVICE_COMPUTE_CAPABILITY_MAJOR: return device->target / 10;
    case ABI_DEVICE_COMPUTE_CAPABILITY_MINOR: return device->target % 10;
    case ABI_DEVICE_MULTIPROCESSOR_COUNT: return device->sm_count;
    case ABI_DEVICE_WARP_SIZE: return device->warp_size;
    case ABI_DEVICE_CLOCK_RATE: return device->clock_khz;
    case ABI_DEVICE_MEMORY_CLOCK_RATE: return device->memory_clock_khz;
    case ABI_DEVICE_GLOBAL_MEMORY_BUS_WIDTH: return device->memory_bus_bits;
    case ABI_DEVICE_L2_CACHE_SIZE: return device->l2_cache_size;
    // These two only bound hints, and the profiler's model takes no notice of them.
    case ABI_DEVICE_MAX_PERSISTING_L2_CACHE_SIZE:
        return device->target >= 80 ? device->l2_cache_size / 8 * 5 : 0;
    case ABI_DEVICE_MAX_ACCESS_POLICY_WINDOW_SIZE: return device->target >= 80 ? LARGEST_POLICY_WINDOW : 0;
    case ABI_DEVICE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: return device->single_to_double_ratio;
    case ABI_DEVICE_ASYNC_ENGINE_COUNT: return device->copy_engines;
    case ABI_DEVICE_GPU_OVERLAP: return device->copy_engines > 0;
    case ABI_DEVICE_TOTAL_CONSTANT_MEMORY: return (int64_t)device->constant_size;
    case ABI_DEVICE_MAX_PITCH: return (int64_t)device->max_pitch;
    case ABI_DEVICE_TEXTURE_ALIGNMENT:
    case ABI_DEVICE_SURFACE_ALIGNMENT: return device->texture_alignment;
    case ABI_DEVICE_TEXTURE_PITCH_ALIGNMENT: return device->pitch_alignment;

    case ABI_DEVICE_MAX_GRID_DIM_X: return device->max_grid.x;
    case ABI_DEVICE_MAX_GRID_DIM_Y: return device->max_grid.y;
    case ABI_DEVICE_MAX_GRID_DIM_Z: return device->max_grid.z;
    case ABI_DEVICE_MAX_BLOCK_DIM_X: return device->max_block.x;
    case ABI_DEVICE_MAX_BLOCK_DIM_Y: return device->max_block.y;
    case ABI_DEVICE_MAX_BLOCK_DIM_Z: return device->max_block.z;
    case ABI_DEVICE_MAX_THREADS_PER_BLOCK: return device->max_threads_per_block;
    case ABI_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR: return device->max_threads_per_sm;
    case ABI_DEVICE_MAX_BLOCKS_PER_MULTIPROCESSOR: return device->max_blocks_per_sm;
    case ABI_DEVICE_MAX_REGISTERS_PER_BLOCK: return device->registers_per_block;
    case ABI_DEVICE_MAX_REGISTERS_PER_MULTIPROCESSOR: return device->registers_per_sm;
    case ABI_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK: return device->shared_per_block;
    case ABI_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return device->shared_per_block_opt_in;
    case ABI_DEVICE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return device->shared_per_sm;
    case ABI_DEVICE_RESERVED_SHARED_MEMORY_PER_BLOCK: return device->reserved_shared_per_block;

    case ABI_DEVICE_STREAM_PRIORITIES_SUPPORTED: return device->least_priority != device->greatest_priority;
    case ABI_DEVICE_UNIFIED_ADDRESSING: return device->unified_addressing;
    case ABI_DEVICE_CONCURRENT_KERNELS: return device->concurrent_kernels;
    case ABI_DEVICE_CAN_MAP_HOST_MEMORY: return device->can_map_host_memory;
    case ABI_DEVICE_HOST_REGISTER_SUPPORTED:
    case ABI_DEVICE_READ_ONLY_HOST_REGISTER_SUPPORTED:
    case ABI_DEVICE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM: return device->host_register;
    case ABI_DEVICE_MEMORY_POOLS_SUPPORTED:
    case ABI_DEVICE_HOST_MEMORY_POOLS_SUPPORTED:
    case ABI_DEVICE_HOST_NUMA_MEMORY_POOLS_SUPPORTED:
    case ABI_DEVICE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case ABI_DEVICE_HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case ABI_DEVICE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case ABI_DEVICE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case ABI_DEVICE_GENERIC_COMPRESSION_SUPPORTED:
    case ABI_DEVICE_IPC_EVENT_SUPPORTED: return true;
    case ABI_DEVICE_MEMPOOL_SUPPORTED_HANDLE_TYPES: return ABI_HANDLE_DESCRIPTOR;
    case ABI_DEVICE_MANAGED_MEMORY: return device->managed_memory;
    case ABI_DEVICE_CONCURRENT_MANAGED_ACCESS: return device->concurrent_managed_access;
    case ABI_DEVICE_PAGEABLE_MEMORY_ACCESS: return device->pageable_memory_access;
    case ABI_DEVICE_COMPUTE_PREEMPTION_SUPPORTED: return device->compute_preemption;
    case ABI_DEVICE_GLOBAL_L1_CACHE_SUPPORTED:
    case ABI_DEVICE_LOCAL_L1_CACHE_SUPPORTED: return device->l1_cache;
    case ABI_DEVICE_COOPERATIVE_LAUNCH: return device->cooperative_launch;
    case ABI_DEVICE_CLUSTER_LAUNCH: return device->max_cluster_blocks > 1;
    case ABI_DEVICE_CAN_USE_64_BIT_STREAM_MEM_OPS:
    case ABI_DEVICE_CAN_USE_STREAM_WAIT_VALUE_NOR:
    case ABI_DEVICE_MEM_SYNC_DOMAIN_COUNT: return 1;
    case ABI_DEVICE_NUMA_ID: return -1;
    case ABI_DEVICE_HOST_NUMA_ID: return 0; // programs pass it on as a location
    default: return shim_array_limit(attribute);
    }
}

int shim_device_count(void) {
    return (int)shim_process_visible()->count;
}

// Each device has a bus to itself.
static unsigned bus_of(int device) {
    return shim_process_visible()->numbers[device];
}

int shim_attribute_value(const struct shim_call *call, int device, enum abi_device_attribute attribute) {
    if (attribute == ABI_DEVICE_PCI_BUS_ID) return (int)bus_of(device);
    int64_t value = attribute_value(gpgpu_context_device(call->gpu), attribute);
    return value > INT_MAX ? INT_MAX : (int)value;
}

enum abi_error shim_device_attribute(const struct shim_call *call, int *value, int attribute, int device) {
    if (!shim_is_device(device)) return ABI_ERROR_INVALID_DEVICE;
    if (attribute <= 0 || attribute >= ABI_DEVICE_ATTRIBUTE_END) return ABI_ERROR_INVALID_VALUE;
    return SHIM_STORE(value, shim_attribute_value(call, device, attribute));
}

enum abi_error shim_device_uuid(const struct shim_call *call, void *uuid, int device) {
    if (!shim_is_device(device)) return ABI_ERROR_INVALID_DEVICE;
    if (!uuid) return ABI_ERROR_INVALID_VALUE;
    shim_visible_uuid(call->gpu, shim_process_visible()->numbers[device], uuid);
    return ABI_SUCCESS;
}

enum abi_error shim_device_bus_id(char *text, int size, int device) {
    if (!shim_is_device(device)) return ABI_ERROR_INVALID_DEVICE;
    if (!text || size <= 0) return ABI_ERROR_INVALID_VALUE;
    return snprintf(text, size, "0000:%02X:00.0", bus_of(device)) < size ? ABI_SUCCESS
                                                                         : ABI_ERROR_INVALID_VALUE;
}

// The forms are domain:bus:device.function, domain:bus:device and bus:device.function.
enum abi_error shim_device_by_bus_id(int *device, const char *text) {
    if (!device || !text) return ABI_ERROR_INVALID_VALUE;
    unsigned long numbers[4] = {0};
    unsigned count = 0;
    bool has_function = false;
    for (char *end;; text = end + 1) {
        if (count == SHIM_COUNT(numbers)) return ABI_ERROR_INVALID_VALUE;
        numbers[count++] = strtoul(text, &end, 16);
        if (end == text || (*end != '\0' && *end != ':' && *end != '.')) return ABI_ERROR_INVALID_VALUE;
        has_function |= *end == '.';
        if (*end == '\0') break;
    }
    if (count < 3) return ABI_ERROR_INVALID_VALUE;
    unsigned long *place = &numbers[count == 3 && has_function ? 0 : 1], bus = *place;
    *place = 0;
    if (numbers[0] || numbers[1] || numbers[2] || numbers[3]) return ABI_ERROR_INVALID_DEVICE;
    for (int found = 0; found < shim_device_count(); found++)
        if (bus_of(found) == bus) return SHIM_STORE(device, found);
    return ABI_ERROR_INVALID_DEVICE;
}

enum abi_error shim_device_priority_range(const struct shim_call *call, int *least, int *greatest) {
    const struct gpgpu_device *device = gpgpu_context_device(call->gpu);
    if (least) *least = device->least_priority;
    if (greatest) *greatest = device->greatest_priority;
    return ABI_SUCCESS;
}
