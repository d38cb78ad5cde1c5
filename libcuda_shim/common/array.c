#include "libcuda_shim/common/array.h"

#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/resource.h"

enum abi_error shim_array_create(const struct shim_call *call, uint64_t *array, struct emu_format format,
                                 struct abi_extent extent, unsigned flags, const unsigned *level_count) {
    enum { SUPPORTED = ABI_ARRAY_LAYERED | ABI_ARRAY_SURFACE | ABI_ARRAY_CUBE | ABI_ARRAY_GATHER };
    if (!array || flags >= 2 * ABI_ARRAY_LAST_FLAG) return ABI_ERROR_INVALID_VALUE;
    if (flags & ~SUPPORTED) return shim_refuse("a sparse, deferred, depth, attachment or video array");
    if (flags & ABI_ARRAY_GATHER && (!extent.height || extent.depth)) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_array_shape shape = {.format = format,
                                      .width = extent.width,
                                      .height = extent.height,
                                      .depth = extent.depth,
                                      .is_layered = flags & ABI_ARRAY_LAYERED,
                                      .is_cube = flags & ABI_ARRAY_CUBE,
                                      .is_mipmapped = level_count != NULL,
                                      .level_count = level_count ? *level_count : 1,
                                      .flags = flags};
    uint64_t handle;
    enum abi_error error = shim_error(gpgpu_array_create(call->gpu, call->device, &shape, &handle));
    if (!error) error = shim_resource_adopt(call, SHIM_RESOURCE_ARRAY, handle);
    return error ? error : SHIM_STORE(array, handle);
}

enum abi_error shim_array_destroy(const struct shim_call *call, uint64_t array, bool is_mipmapped) {
    struct gpgpu_array_info info;
    enum abi_error error = shim_error(gpgpu_array_describe(call->gpu, array, is_mipmapped, &info));
    if (error) gpgpu_array_notice_bad_free(call->gpu);
    return error ? error : shim_resource_destroy(call, SHIM_RESOURCE_ARRAY, array);
}

enum abi_error shim_array_level(const struct shim_call *call, uint64_t *array, uint64_t mipmapped,
                                unsigned level) {
    return array ? shim_error(gpgpu_array_level(call->gpu, mipmapped, level, array))
                 : ABI_ERROR_INVALID_VALUE;
}

enum abi_error shim_array_shape(const struct shim_call *call, uint64_t array,
                                struct gpgpu_array_shape *shape) {
    struct gpgpu_array_info info;
    enum gpgpu_status status = gpgpu_array_describe(call->gpu, array, false, &info);
    if (!status) *shape = info.shape;
    return shim_error(status);
}

enum abi_error shim_array_box(const struct shim_call *call, uint64_t array, struct abi_position position,
                              struct abi_extent extent, struct shim_side *side) {
    struct gpgpu_array_info info;
    enum gpgpu_status status = gpgpu_array_describe(call->gpu, array, false, &info);
    if (status) return shim_error(status);
    const struct emu_level *level = &info.levels[0];
    *side = (struct shim_side){info.address, level->pitch, level->size[1], position, true};
    bool fits = shim_fits(position.x, extent.width, level->pitch) &&
                shim_fits(position.y, extent.height, level->size[1]) &&
                shim_fits(position.z, extent.depth, level->size[2]);
    if (!fits) gpgpu_array_notice_overrun(call->gpu, &info);
    bool valid = fits && (position.x | extent.width) % emu_texel_size(info.shape.format) == 0;
    return valid ? ABI_SUCCESS : ABI_ERROR_INVALID_VALUE;
}

enum abi_error shim_array_run(const struct shim_call *call, uint64_t array, size_t x, size_t y, size_t size,
                              uint64_t *address) {
    struct gpgpu_array_info info;
    enum gpgpu_status status = gpgpu_array_describe(call->gpu, array, false, &info);
    if (status) return shim_error(status);
    size_t pitch = info.levels[0].pitch, height = info.levels[0].size[1];
    *address = info.address + y * pitch + x;
    bool valid = x < pitch && y < height && shim_fits(y * pitch + x, size, height * pitch);
    if (!valid) gpgpu_array_notice_overrun(call->gpu, &info);
    return valid ? ABI_SUCCESS : ABI_ERROR_INVALID_VALUE;
}

int shim_array_limit(enum abi_device_attribute attribute) {
    switch (attribute) {
    case ABI_DEVICE_MAXIMUM_TEXTURE1D_WIDTH:
    case ABI_DEVICE_MAXIMUM_TEXTURE2D_WIDTH:
    case ABI_DEVICE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH:
    case ABI_DEVICE_MAXIMUM_SURFACE2D_WIDTH: return GPGPU_MOST_WIDTH;
    case ABI_DEVICE_MAXIMUM_TEXTURE2D_HEIGHT:
    case ABI_DEVICE_MAXIMUM_SURFACE2D_HEIGHT: return GPGPU_MOST_HEIGHT;
    case ABI_DEVICE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH:
    case ABI_DEVICE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH:
    case ABI_DEVICE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH:
    case ABI_DEVICE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT:
    case ABI_DEVICE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH:
    case ABI_DEVICE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT:
    case ABI_DEVICE_MAXIMUM_TEXTURE2D_GATHER_WIDTH:
    case ABI_DEVICE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT:
    case ABI_DEVICE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE:
    case ABI_DEVICE_MAXIMUM_TEXTURECUBEMAP_WIDTH:
    case ABI_DEVICE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH:
    case ABI_DEVICE_MAXIMUM_SURFACE1D_WIDTH:
    case ABI_DEVICE_MAXIMUM_SURFACE1D_LAYERED_WIDTH:
    case ABI_DEVICE_MAXIMUM_SURFACE2D_LAYERED_WIDTH:
    case ABI_DEVICE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT:
    case ABI_DEVICE_MAXIMUM_SURFACECUBEMAP_WIDTH:
    case ABI_DEVICE_MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH: return GPGPU_MOST_SIDE;
    case ABI_DEVICE_MAXIMUM_TEXTURE3D_WIDTH:
    case ABI_DEVICE_MAXIMUM_TEXTURE3D_HEIGHT:
    case ABI_DEVICE_MAXIMUM_TEXTURE3D_DEPTH:
    case ABI_DEVICE_MAXIMUM_SURFACE3D_WIDTH:
    case ABI_DEVICE_MAXIMUM_SURFACE3D_HEIGHT:
    case ABI_DEVICE_MAXIMUM_SURFACE3D_DEPTH: return GPGPU_MOST_3D_SIDE;
    case ABI_DEVICE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE:
    case ABI_DEVICE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE: return GPGPU_MOST_DEEP_SIDE;
    case ABI_DEVICE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS:
    case ABI_DEVICE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS:
    case ABI_DEVICE_MAXIMUM_SURFACE1D_LAYERED_LAYERS:
    case ABI_DEVICE_MAXIMUM_SURFACE2D_LAYERED_LAYERS: return GPGPU_MOST_LAYERS;
    case ABI_DEVICE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS:
    case ABI_DEVICE_MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS: return GPGPU_MOST_FACES;
    case ABI_DEVICE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH: return GPGPU_MOST_LINEAR_WIDTH;
    case ABI_DEVICE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT: return GPGPU_MOST_PITCHED_HEIGHT;
    case ABI_DEVICE_MAXIMUM_TEXTURE2D_LINEAR_PITCH: return GPGPU_MOST_TEXTURE_PITCH;
    default: return 0;
    }
}
