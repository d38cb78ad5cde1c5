// The runtime API's arrays, textures and surfaces. Its descriptors are put in the driver's terms.
#include "libcuda_shim/common/image.h"

#include "libcuda_shim/common/array.h"
#include "libcuda_shim/common/device.h"
#include "libcuda_shim/common/format.h"
#include "libcuda_shim/common/resource.h"
#include "libcuda_shim/common/trace.h"

#include <string.h>

static enum abi_error create_array(const struct shim_call *call, uint64_t *array,
                                   const struct abi_channel_format *channels, struct abi_extent extent,
                                   unsigned flags, const unsigned *level_count) {
    struct emu_format format;
    enum abi_error error = shim_read_cudart_format(channels, &format);
    return error ? error : shim_array_create(call, array, format, extent, flags, level_count);
}

// Any of the results may be NULL.
static enum abi_error describe_array(const struct shim_call *call, struct abi_channel_format *channels,
                                     struct abi_extent *extent, unsigned *flags, uint64_t array) {
    struct gpgpu_array_shape shape;
    enum abi_error error = shim_array_shape(call, array, &shape);
    if (error) return error;
    if (channels) *channels = shim_cudart_format(shape.format);
    if (extent) *extent = (struct abi_extent){shape.width, shape.height, shape.depth};
    if (flags) *flags = shape.flags;
    return ABI_SUCCESS;
}

static enum abi_error read_resource(const struct abi_cudart_resource *given,
                                    struct abi_driver_resource *resource) {
    if (!given) return ABI_ERROR_INVALID_VALUE;
    *resource = (struct abi_driver_resource){.type = given->type,
                                             .storage = given->storage,
                                             .width = given->width,
                                             .height = given->height,
                                             .pitch = given->pitch};
    if (given->type != ABI_RESOURCE_LINEAR && given->type != ABI_RESOURCE_PITCHED) return ABI_SUCCESS;
    struct emu_format format;
    enum abi_error error = shim_read_cudart_format(&given->format, &format);
    if (error) return error;
    resource->format = shim_driver_format(format);
    resource->channels = format.count;
    return ABI_SUCCESS;
}

static enum abi_error describe_resource(const struct shim_call *call, struct abi_cudart_resource *result,
                                        uint64_t handle, bool is_surface) {
    struct abi_driver_resource kept;
    enum abi_error error =
        result ? shim_image_resource(call, &kept, handle, is_surface) : ABI_ERROR_INVALID_VALUE;
    if (error) return error;
    *result = (struct abi_cudart_resource){kept.type, kept.storage, {0}, kept.width, kept.height, kept.pitch};
    struct emu_format format;
    if (!shim_read_driver_format(kept.format, kept.channels, &format))
        result->format = shim_cudart_format(format);
    return ABI_SUCCESS;
}

static enum abi_error create_texture(const struct shim_call *call, uint64_t *texture,
                                     const struct abi_cudart_resource *texels,
                                     const struct abi_cudart_sampling *given, const struct abi_view *view) {
    struct abi_driver_resource resource;
    enum abi_error error = read_resource(texels, &resource);
    if (error) return error;
    if (!given || given->read_mode > ABI_READ_NORMALIZED) return ABI_ERROR_INVALID_VALUE;
    struct abi_driver_sampling sampling = {
        .filter = given->filter,
        .flags = (given->read_mode ? 0 : ABI_SAMPLING_AS_INTEGER) |
                 (given->normalized_coordinates ? ABI_SAMPLING_NORMALIZED : 0) |
                 (given->srgb ? ABI_SAMPLING_SRGB : 0) |
                 (given->exact_trilinear ? ABI_SAMPLING_EXACT_TRILINEAR : 0) |
                 (given->seamless ? ABI_SAMPLING_SEAMLESS : 0),
        .anisotropy = given->anisotropy,
        .level_filter = given->level_filter,
        .level_bias = given->level_bias,
        .least_level = given->least_level,
        .most_level = given->most_level,
    };
    memcpy(sampling.address_modes, given->address_modes, sizeof sampling.address_modes);
    memcpy(sampling.border, given->border, sizeof sampling.border);
    return shim_texture_create(call, texture, &resource, &sampling, view, given->read_mode);
}

static enum abi_error describe_sampling(const struct shim_call *call, struct abi_cudart_sampling *result,
                                        uint64_t texture) {
    struct abi_driver_sampling kept;
    enum abi_error error = result ? shim_texture_sampling(call, &kept, texture) : ABI_ERROR_INVALID_VALUE;
    if (error) return error;
    *result = (struct abi_cudart_sampling){
        .filter = kept.filter,
        .read_mode = !(kept.flags & ABI_SAMPLING_AS_INTEGER),
        .srgb = (kept.flags & ABI_SAMPLING_SRGB) != 0,
        .normalized_coordinates = (kept.flags & ABI_SAMPLING_NORMALIZED) != 0,
        .anisotropy = kept.anisotropy,
        .level_filter = kept.level_filter,
        .level_bias = kept.level_bias,
        .least_level = kept.least_level,
        .most_level = kept.most_level,
        .exact_trilinear = (kept.flags & ABI_SAMPLING_EXACT_TRILINEAR) != 0,
    };
    memcpy(result->address_modes, kept.address_modes, sizeof kept.address_modes);
    memcpy(result->border, kept.border, sizeof kept.border);
    return ABI_SUCCESS;
}

static enum abi_error create_surface(const struct shim_call *call, uint64_t *surface,
                                     const struct abi_cudart_resource *texels) {
    struct abi_driver_resource resource;
    enum abi_error error = read_resource(texels, &resource);
    return error ? error : shim_surface_create(call, surface, &resource);
}

static enum abi_error linear_limit(size_t *width, const struct abi_channel_format *channels, int device) {
    struct emu_format format;
    enum abi_error error = shim_check_device(device);
    if (!error) error = shim_read_cudart_format(channels, &format);
    return error ? error : SHIM_STORE(width, GPGPU_MOST_LINEAR_WIDTH);
}

SHIM_FUNCTION(CUDART, struct abi_channel_format, cudaCreateChannelDesc,
              (int x, int y, int z, int w, int kind)) {
    shim_trace_line("cudaCreateChannelDesc(x=%d, y=%d, z=%d, w=%d, kind=%d)", x, y, z, w, kind);
    return (struct abi_channel_format){x, y, z, w, kind};
}

SHIM_CALL(CUDART, cudaMallocArray, CONTEXT,
          (uint64_t * array, const struct abi_channel_format *format, size_t width, size_t height,
           unsigned flags),
          create_array(call, array, format, (struct abi_extent){width, height, 0}, flags, NULL));
SHIM_NOTE(CUDART, cudaMallocArray, SHIM_ARRAY_NOTE);
SHIM_CALL(CUDART, cudaMalloc3DArray, CONTEXT,
          (uint64_t * array, const struct abi_channel_format *format, struct abi_extent extent,
           unsigned flags),
          create_array(call, array, format, extent, flags, NULL));
SHIM_NOTE(CUDART, cudaMalloc3DArray, SHIM_ARRAY_NOTE);
SHIM_CALL(CUDART, cudaMallocMipmappedArray, CONTEXT,
          (uint64_t * array, const struct abi_channel_format *format, struct abi_extent extent,
           unsigned level_count, unsigned flags),
          create_array(call, array, format, extent, flags, &level_count));
SHIM_NOTE(CUDART, cudaMallocMipmappedArray, SHIM_ARRAY_NOTE);
SHIM_CALL(CUDART, cudaGetMipmappedArrayLevel, CONTEXT, (uint64_t * array, uint64_t mipmapped, unsigned level),
          shim_array_level(call, array, mipmapped, level));
SHIM_CALL(CUDART, cudaArrayGetInfo, CONTEXT,
          (struct abi_channel_format * format, struct abi_extent *extent, unsigned *flags, uint64_t array),
          describe_array(call, format, extent, flags, array));
SHIM_CALL(CUDART, cudaGetChannelDesc, CONTEXT, (struct abi_channel_format * format, uint64_t array),
          format ? describe_array(call, format, NULL, NULL, array) : ABI_ERROR_INVALID_VALUE);
SHIM_CALL(CUDART, cudaFreeArray, CONTEXT, (uint64_t array),
          array ? shim_array_destroy(call, array, false) : ABI_SUCCESS);
SHIM_CALL(CUDART, cudaFreeMipmappedArray, CONTEXT, (uint64_t array),
          array ? shim_array_destroy(call, array, true) : ABI_SUCCESS);

SHIM_CALL(CUDART, cudaCreateTextureObject, CONTEXT,
          (uint64_t * texture, const struct abi_cudart_resource *resource,
           const struct abi_cudart_sampling *sampling, const struct abi_view *view),
          create_texture(call, texture, resource, sampling, view));
SHIM_NOTE(CUDART, cudaCreateTextureObject, SHIM_TEXTURE_NOTE);
SHIM_CALL(CUDART, cudaDestroyTextureObject, CONTEXT, (uint64_t texture),
          texture ? shim_resource_destroy(call, SHIM_RESOURCE_TEXTURE, texture) : ABI_SUCCESS);
SHIM_CALL(CUDART, cudaGetTextureObjectResourceDesc, CONTEXT,
          (struct abi_cudart_resource * resource, uint64_t texture),
          describe_resource(call, resource, texture, false));
SHIM_CALL(CUDART, cudaGetTextureObjectTextureDesc, CONTEXT,
          (struct abi_cudart_sampling * sampling, uint64_t texture),
          describe_sampling(call, sampling, texture));
SHIM_CALL(CUDART, cudaGetTextureObjectResourceViewDesc, CONTEXT, (struct abi_view * view, uint64_t texture),
          shim_texture_view(call, view, texture));
SHIM_CALL(CUDART, cudaDeviceGetTexture1DLinearMaxWidth, INIT,
          (size_t * width, const struct abi_channel_format *format, int device),
          linear_limit(width, format, device));

SHIM_CALL(CUDART, cudaCreateSurfaceObject, CONTEXT,
          (uint64_t * surface, const struct abi_cudart_resource *resource),
          create_surface(call, surface, resource));
SHIM_CALL(CUDART, cudaDestroySurfaceObject, CONTEXT, (uint64_t surface),
          surface ? shim_resource_destroy(call, SHIM_RESOURCE_SURFACE, surface) : ABI_SUCCESS);
SHIM_CALL(CUDART, cudaGetSurfaceObjectResourceDesc, CONTEXT,
          (struct abi_cudart_resource * resource, uint64_t surface),
          describe_resource(call, resource, surface, true));
