// Questions about the device, for both APIs.
#pragma once

#include "libcuda_shim/abi/device.h"
#include "libcuda_shim/common/call.h"

int shim_device_count(void);

static inline bool shim_is_device(int device) {
    return device >= 0 && device < shim_device_count();
}

static inline enum abi_error shim_check_device(int device) {
    return shim_is_device(device) ? ABI_SUCCESS : ABI_ERROR_INVALID_DEVICE;
}

// A feature that Heddle lacks reads as 0.
int shim_attribute_value(const struct shim_call *call, int device, enum abi_device_attribute attribute);
enum abi_error shim_device_attribute(const struct shim_call *call, int *value, int attribute, int device);

enum abi_error shim_device_uuid(const struct shim_call *call, void *uuid, int device);
enum abi_error shim_device_bus_id(char *text, int size, int device);
enum abi_error shim_device_by_bus_id(int *device, const char *text);
// Either pointer may be NULL.
enum abi_error shim_device_priority_range(const struct shim_call *call, int *least, int *greatest);
