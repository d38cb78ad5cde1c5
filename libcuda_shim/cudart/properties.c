// cudaGetDeviceProperties, in the layout of each version.
#include "libcuda_shim/common/device.h"

#include <stdio.h>
#include <string.h>

struct field {
    size_t offset, element_size;
    enum abi_device_attribute attributes[3]; // one for each element, then 0
};

static const struct field fields_12[] = {
#define ABI_PROPERTY(versions, type, name, dimension, ...) \
    ABI_IN_12_##versions({offsetof(struct abi_device_properties_12, name), sizeof(type), {__VA_ARGS__}}, )
#include "libcuda_shim/abi/device_properties.def"
#undef ABI_PROPERTY
};

static const struct field fields_13[] = {
#define ABI_PROPERTY(versions, type, name, dimension, ...) \
    ABI_IN_13_##versions({offsetof(struct abi_device_properties_13, name), sizeof(type), {__VA_ARGS__}}, )
#include "libcuda_shim/abi/device_properties.def"
#undef ABI_PROPERTY
};

struct layout {
    const struct field *fields;
    size_t field_count, size;
};

static const struct layout layout_12 = {fields_12, SHIM_COUNT(fields_12),
                                        sizeof(struct abi_device_properties_12)};
static const struct layout layout_13 = {fields_13, SHIM_COUNT(fields_13),
                                        sizeof(struct abi_device_properties_13)};
// CUDA 12 keeps the unsuffixed name for the structure of CUDA 11, which is the start of its own.
static const struct layout layout_11 = {fields_12, SHIM_COUNT(fields_12),
                                        offsetof(struct abi_device_properties_12, hostRegisterSupported)};

static void write_field(char *properties, const struct field *field, const struct shim_call *call,
                        int device) {
    for (size_t i = 0; i < SHIM_COUNT(field->attributes) && field->attributes[i] != 0; i++) {
        int value = shim_attribute_value(call, device, field->attributes[i]);
        size_t wide = value;
        const void *bytes = field->element_size == sizeof value ? (const void *)&value : &wide;
        memcpy(properties + field->offset + i * field->element_size, bytes, field->element_size);
    }
}

static enum abi_error describe(const struct shim_call *call, void *properties, int number,
                               struct layout layout) {
    if (!properties) return ABI_ERROR_INVALID_VALUE;
    if (!shim_is_device(number)) return ABI_ERROR_INVALID_DEVICE;
    const struct gpgpu_device *device = gpgpu_context_device(call->gpu);
    memset(properties, 0, layout.size);

    struct abi_device_identity *identity = properties;
    snprintf(identity->name, sizeof identity->name, "%s", device->name);
    shim_device_uuid(call, identity->uuid, number);
    identity->memory_size = device->memory_size;
    for (size_t i = 0; i < layout.field_count && layout.fields[i].offset < layout.size; i++)
        write_field(properties, &layout.fields[i], call, number);
    return ABI_SUCCESS;
}

SHIM_CALL(CUDART12, cudaGetDeviceProperties, INIT, (void *properties, int device),
          describe(call, properties, device, layout_11));
SHIM_CALL(CUDART12, cudaGetDeviceProperties_v2, INIT, (void *properties, int device),
          describe(call, properties, device, layout_12));
SHIM_CALL(CUDART13, cudaGetDeviceProperties, INIT, (void *properties, int device),
          describe(call, properties, device, layout_13));
