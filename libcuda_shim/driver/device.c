// The driver API's devices.
#include "libcuda_shim/common/device.h"
#include "libcuda_shim/common/atomics.h"
#include "libcuda_shim/common/peer.h"

#include <stdio.h>

static enum abi_error get_name(const struct shim_call *call, char *name, int size, int device) {
    if (!shim_is_device(device)) return ABI_ERROR_INVALID_DEVICE;
    if (!name || size <= 0) return ABI_ERROR_INVALID_VALUE;
    snprintf(name, size, "%s", gpgpu_context_device(call->gpu)->name);
    return ABI_SUCCESS;
}

static enum abi_error get_memory_size(const struct shim_call *call, size_t *size, int device) {
    if (!shim_is_device(device)) return ABI_ERROR_INVALID_DEVICE;
    return SHIM_STORE(size, gpgpu_context_device(call->gpu)->memory_size);
}

static enum abi_error get_capability(const struct shim_call *call, int *major, int *minor, int device) {
    enum abi_error error = shim_device_attribute(call, major, ABI_DEVICE_COMPUTE_CAPABILITY_MAJOR, device);
    return error ? error : shim_device_attribute(call, minor, ABI_DEVICE_COMPUTE_CAPABILITY_MINOR, device);
}

static enum abi_error get_properties(const struct shim_call *call, struct abi_driver_properties *properties,
                                     int device) {
    if (!shim_is_device(device)) return ABI_ERROR_INVALID_DEVICE;
    if (!properties) return ABI_ERROR_INVALID_VALUE;
    const struct gpgpu_device *profile = gpgpu_context_device(call->gpu);
    *properties = (struct abi_driver_properties){
        .threads_per_block = (int)profile->max_threads_per_block,
        .block = {profile->max_block.x, profile->max_block.y, profile->max_block.z},
        .grid = {profile->max_grid.x, profile->max_grid.y, profile->max_grid.z},
        .shared_per_block = (int)profile->shared_per_block,
        .constant_size = (int)profile->constant_size,
        .warp_size = (int)profile->warp_size,
        .pitch = shim_attribute_value(call, device, ABI_DEVICE_MAX_PITCH),
        .registers = (int)profile->registers_per_block,
        .clock = (int)profile->clock_khz,
        .texture_alignment = (int)profile->texture_alignment,
    };
    return ABI_SUCCESS;
}

static enum abi_error get_affinity_support(int *is_supported, unsigned kind, int device) {
    if (!shim_is_device(device)) return ABI_ERROR_INVALID_DEVICE;
    return kind == ABI_AFFINITY_SM_COUNT ? SHIM_STORE(is_supported, 0) : ABI_ERROR_INVALID_VALUE;
}

SHIM_CALL(DRIVER, cuDeviceGetCount, INIT, (int *count), SHIM_STORE(count, shim_device_count()));
SHIM_CALL(DRIVER, cuDeviceGet, INIT, (int *device, int ordinal),
          shim_is_device(ordinal) ? SHIM_STORE(device, ordinal) : ABI_ERROR_INVALID_DEVICE);
SHIM_CALL(DRIVER, cuDeviceGetName, INIT, (char *name, int size, int device),
          get_name(call, name, size, device));
SHIM_CALL(DRIVER, cuDeviceGetUuid, INIT, (void *uuid, int device), shim_device_uuid(call, uuid, device));
SHIM_CALL(DRIVER, cuDeviceGetUuid_v2, INIT, (void *uuid, int device), shim_device_uuid(call, uuid, device));
SHIM_CALL(DRIVER, cuDeviceTotalMem_v2, INIT, (size_t * size, int device),
          get_memory_size(call, size, device));
SHIM_CALL(DRIVER, cuDeviceComputeCapability, INIT, (int *major, int *minor, int device),
          get_capability(call, major, minor, device));
SHIM_CALL(DRIVER, cuDeviceGetAttribute, INIT, (int *value, int attribute, int device),
          shim_device_attribute(call, value, attribute, device));
SHIM_CALL(DRIVER, cuDeviceGetProperties, INIT, (struct abi_driver_properties * properties, int device),
          get_properties(call, properties, device));
SHIM_CALL(DRIVER, cuDeviceGetExecAffinitySupport, INIT, (int *is_supported, unsigned kind, int device),
          get_affinity_support(is_supported, kind, device));
SHIM_CALL(DRIVER, cuDeviceGetPCIBusId, INIT, (char *text, int size, int device),
          shim_device_bus_id(text, size, device));
SHIM_CALL(DRIVER, cuDeviceGetByPCIBusId, INIT, (int *device, const char *text),
          shim_device_by_bus_id(device, text));
SHIM_CALL(DRIVER, cuDeviceCanAccessPeer, INIT, (int *can_access, int device, int peer),
          shim_peer_can_access(can_access, device, peer));
SHIM_CALL(DRIVER, cuDeviceGetP2PAttribute, INIT, (int *value, unsigned attribute, int device, int peer),
          shim_peer_attribute(value, attribute, device, peer));
SHIM_CALL(DRIVER, cuDeviceGetHostAtomicCapabilities, INIT,
          (unsigned *capabilities, const unsigned *operations, unsigned count, int device),
          shim_host_atomics(capabilities, operations, count, device));
SHIM_CALL(DRIVER, cuDeviceGetP2PAtomicCapabilities, INIT,
          (unsigned *capabilities, const unsigned *operations, unsigned count, int device, int peer),
          shim_peer_atomics(capabilities, operations, count, device, peer));
