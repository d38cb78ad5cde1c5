// The driver API's arrays, textures and surfaces.
#include "libcuda_shim/common/image.h"

#include "libcuda_shim/common/array.h"
#include "libcuda_shim/common/device.h"
#include "libcuda_shim/common/format.h"
#include "libcuda_shim/common/resource.h"

static enum abi_error create_3d(const struct shim_call *call, uint64_t *array,
                                const struct abi_array_3d *given, const unsigned *level_count) {
    if (!given) return ABI_ERROR_INVALID_VALUE;
    struct emu_format format;
    enum abi_error error = shim_read_driver_format(given->format, given->channels, &format);
    return error ? error : shim_array_create(call, array, format, given->extent, given->flags, level_count);
}

static enum abi_error create_2d(const struct shim_call *call, uint64_t *array,
                                const struct abi_array_2d *given) {
    if (!given) return ABI_ERROR_INVALID_VALUE;
    struct abi_array_3d box = {{given->width, given->height, 0}, given->format, given->channels, 0};
    return create_3d(call, array, &box, NULL);
}

static enum abi_error describe_3d(const struct shim_call *call, struct abi_array_3d *result, uint64_t array) {
    struct gpgpu_array_shape shape;
    enum abi_error error = shim_array_shape(call, array, &shape);
    if (error) return error;
    struct abi_array_3d box = {{shape.width, shape.height, shape.depth},
                               shim_driver_format(shape.format),
                               shape.format.count,
                               shape.flags};
    return SHIM_STORE(result, box);
}

static enum abi_error describe_2d(const struct shim_call *call, struct abi_array_2d *result, uint64_t array) {
    struct abi_array_3d box;
    enum abi_error error = describe_3d(call, &box, array);
    if (error) return error;
    struct abi_array_2d plane = {box.extent.width, box.extent.height, box.format, box.channels};
    return box.extent.depth ? ABI_ERROR_INVALID_VALUE : SHIM_STORE(result, plane);
}

static enum abi_error linear_limit(size_t *width, unsigned code, unsigned channels, int device) {
    struct emu_format format;
    enum abi_error error = shim_check_device(device);
    if (!error) error = shim_read_driver_format(code, channels, &format);
    return error ? error : SHIM_STORE(width, GPGPU_MOST_LINEAR_WIDTH);
}

SHIM_CALL(DRIVER, cuArrayCreate_v2, CONTEXT, (uint64_t * array, const struct abi_array_2d *shape),
          create_2d(call, array, shape));
SHIM_NOTE(DRIVER, cuArrayCreate_v2, SHIM_ARRAY_NOTE);
SHIM_CALL(DRIVER, cuArray3DCreate_v2, CONTEXT, (uint64_t * array, const struct abi_array_3d *shape),
          create_3d(call, array, shape, NULL));
SHIM_NOTE(DRIVER, cuArray3DCreate_v2, SHIM_ARRAY_NOTE);
SHIM_CALL(DRIVER, cuArrayGetDescriptor_v2, CONTEXT, (struct abi_array_2d * shape, uint64_t array),
          describe_2d(call, shape, array));
SHIM_CALL(DRIVER, cuArray3DGetDescriptor_v2, CONTEXT, (struct abi_array_3d * shape, uint64_t array),
          describe_3d(call, shape, array));
SHIM_CALL(DRIVER, cuArrayDestroy, CONTEXT, (uint64_t array), shim_array_destroy(call, array, false));
SHIM_CALL(DRIVER, cuMipmappedArrayCreate, CONTEXT,
          (uint64_t * array, const struct abi_array_3d *shape, unsigned level_count),
          create_3d(call, array, shape, &level_count));
SHIM_NOTE(DRIVER, cuMipmappedArrayCreate, SHIM_ARRAY_NOTE);
SHIM_CALL(DRIVER, cuMipmappedArrayGetLevel, CONTEXT, (uint64_t * array, uint64_t mipmapped, unsigned level),
          shim_array_level(call, array, mipmapped, level));
SHIM_CALL(DRIVER, cuMipmappedArrayDestroy, CONTEXT, (uint64_t array), shim_array_destroy(call, array, true));

SHIM_CALL(DRIVER, cuTexObjectCreate, CONTEXT,
          (uint64_t * texture, const struct abi_driver_resource *resource,
           const struct abi_driver_sampling *sampling, const struct abi_view *view),
          shim_texture_create(call, texture, resource, sampling, view, false));
SHIM_NOTE(DRIVER, cuTexObjectCreate, SHIM_TEXTURE_NOTE);
SHIM_CALL(DRIVER, cuTexObjectDestroy, CONTEXT, (uint64_t texture),
          texture ? shim_resource_destroy(call, SHIM_RESOURCE_TEXTURE, texture) : ABI_SUCCESS);
SHIM_CALL(DRIVER, cuTexObjectGetResourceDesc, CONTEXT,
          (struct abi_driver_resource * resource, uint64_t texture),
          shim_image_resource(call, resource, texture, false));
SHIM_CALL(DRIVER, cuTexObjectGetTextureDesc, CONTEXT,
          (struct abi_driver_sampling * sampling, uint64_t texture),
          shim_texture_sampling(call, sampling, texture));
SHIM_CALL(DRIVER, cuTexObjectGetResourceViewDesc, CONTEXT, (struct abi_view * view, uint64_t texture),
          shim_texture_view(call, view, texture));
SHIM_CALL(DRIVER, cuDeviceGetTexture1DLinearMaxWidth, INIT,
          (size_t * width, unsigned format, unsigned channels, int device),
          linear_limit(width, format, channels, device));

SHIM_CALL(DRIVER, cuSurfObjectCreate, CONTEXT,
          (uint64_t * surface, const struct abi_driver_resource *resource),
          shim_surface_create(call, surface, resource));
SHIM_CALL(DRIVER, cuSurfObjectDestroy, CONTEXT, (uint64_t surface),
          surface ? shim_resource_destroy(call, SHIM_RESOURCE_SURFACE, surface) : ABI_SUCCESS);
SHIM_CALL(DRIVER, cuSurfObjectGetResourceDesc, CONTEXT,
          (struct abi_driver_resource * resource, uint64_t surface),
          shim_image_resource(call, resource, surface, true));
