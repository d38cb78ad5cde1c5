#include "libcuda_shim/common/image.h"

#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/format.h"
#include "libcuda_shim/common/resource.h"
#include "runtime/image.h"

#include <string.h>

#define SAME(abi, ours) _Static_assert((int)(abi) == (int)(ours), "these pass through unchanged")
SAME(ABI_RESOURCE_ARRAY, GPGPU_IN_ARRAY);
SAME(ABI_RESOURCE_MIPMAPPED, GPGPU_IN_MIPMAPPED);
SAME(ABI_RESOURCE_LINEAR, GPGPU_IN_LINEAR);
SAME(ABI_RESOURCE_PITCHED, GPGPU_IN_PITCHED);
SAME(ABI_ADDRESS_WRAP, EMU_ADDRESS_WRAP);
SAME(ABI_ADDRESS_CLAMP, EMU_ADDRESS_CLAMP);
SAME(ABI_ADDRESS_MIRROR, EMU_ADDRESS_MIRROR);
SAME(ABI_ADDRESS_BORDER, EMU_ADDRESS_BORDER);

static enum abi_error read_resource(const struct abi_driver_resource *given, struct gpgpu_texels *texels) {
    if (!given || given->type > ABI_RESOURCE_PITCHED) return ABI_ERROR_INVALID_VALUE;
    *texels = (struct gpgpu_texels){.kind = given->type, .storage = given->storage};
    if (given->type < ABI_RESOURCE_LINEAR) return ABI_SUCCESS;
    texels->width = given->width;
    if (given->type == ABI_RESOURCE_PITCHED) {
        texels->height = given->height;
        texels->pitch = given->pitch;
    }
    return shim_read_driver_format(given->format, given->channels, &texels->format);
}

static enum abi_error read_sampling(const struct abi_driver_sampling *given, struct gpgpu_image *image) {
    enum {
        KNOWN = ABI_SAMPLING_AS_INTEGER | ABI_SAMPLING_NORMALIZED | ABI_SAMPLING_SRGB |
                ABI_SAMPLING_EXACT_TRILINEAR | ABI_SAMPLING_SEAMLESS
    };
    if (!given || given->flags & ~KNOWN || given->filter > ABI_FILTER_LINEAR ||
        given->level_filter > ABI_FILTER_LINEAR)
        return ABI_ERROR_INVALID_VALUE;
    if (given->flags & ABI_SAMPLING_SEAMLESS) return shim_refuse("a seamless cubemap");
    image->flags = given->flags;
    image->sampler = (struct emu_sampler){.normalized_coordinates = given->flags & ABI_SAMPLING_NORMALIZED,
                                          .normalized_values = !(given->flags & ABI_SAMPLING_AS_INTEGER),
                                          .srgb = given->flags & ABI_SAMPLING_SRGB,
                                          .filters_texels = given->filter,
                                          .filters_levels = given->level_filter,
                                          .anisotropy = given->anisotropy,
                                          .level_bias = given->level_bias,
                                          .least_level = given->least_level,
                                          .most_level = given->most_level};
    memcpy(image->sampler.border, given->border, sizeof given->border);
    for (unsigned axis = 0; axis < 3; axis++) {
        if (given->address_modes[axis] > ABI_ADDRESS_BORDER) return ABI_ERROR_INVALID_VALUE;
        image->sampler.address_modes[axis] = given->address_modes[axis];
    }
    return ABI_SUCCESS;
}

static enum abi_error read_view(const struct abi_view *given, struct gpgpu_image *image) {
    image->has_view = true;
    image->view = (struct gpgpu_view){.width = given->extent.width,
                                      .height = given->extent.height,
                                      .depth = given->extent.depth,
                                      .first_level = given->first_level,
                                      .last_level = given->last_level,
                                      .first_layer = given->first_layer,
                                      .last_layer = given->last_layer};
    return shim_read_view_format(given->format, &image->view.format);
}

// The two mistakes that have errors of their own.
static enum abi_error check_integers(const struct shim_call *call, const struct gpgpu_image *image,
                                     bool wants_floats) {
    struct emu_format format;
    enum gpgpu_status status = gpgpu_image_format(call->gpu, image, &format);
    if (status || emu_reads_floats(format, &image->sampler)) return shim_error(status);
    if (wants_floats) return ABI_ERROR_INVALID_NORM_SETTING;
    bool filters = image->sampler.filters_texels && image->texels.kind != GPGPU_IN_LINEAR;
    return filters ? ABI_ERROR_INVALID_FILTER_SETTING : ABI_SUCCESS;
}

static enum abi_error create(const struct shim_call *call, uint64_t *result,
                             const struct gpgpu_image *image) {
    if (!result) return ABI_ERROR_INVALID_VALUE;
    uint64_t handle;
    enum abi_error error = shim_error(gpgpu_image_create(call->gpu, image, &handle));
    if (!error)
        error = shim_resource_adopt(call, image->is_surface ? SHIM_RESOURCE_SURFACE : SHIM_RESOURCE_TEXTURE,
                                    handle);
    return error ? error : SHIM_STORE(result, handle);
}

enum abi_error shim_texture_create(const struct shim_call *call, uint64_t *texture,
                                   const struct abi_driver_resource *resource,
                                   const struct abi_driver_sampling *sampling, const struct abi_view *view,
                                   bool wants_floats) {
    struct gpgpu_image image = {0};
    enum abi_error error = read_resource(resource, &image.texels);
    if (!error) error = read_sampling(sampling, &image);
    if (!error && view) error = read_view(view, &image);
    if (!error) error = check_integers(call, &image, wants_floats);
    return error ? error : create(call, texture, &image);
}

enum abi_error shim_surface_create(const struct shim_call *call, uint64_t *surface,
                                   const struct abi_driver_resource *resource) {
    struct gpgpu_image image = {.is_surface = true};
    enum abi_error error = read_resource(resource, &image.texels);
    return error ? error : create(call, surface, &image);
}

enum abi_error shim_image_resource(const struct shim_call *call, struct abi_driver_resource *resource,
                                   uint64_t handle, bool is_surface) {
    struct gpgpu_image image;
    if (!resource || gpgpu_image_describe(call->gpu, handle, is_surface, &image))
        return ABI_ERROR_INVALID_VALUE;
    const struct gpgpu_texels *texels = &image.texels;
    *resource =
        (struct abi_driver_resource){.type = texels->kind,
                                     .storage = texels->storage,
                                     .format = texels->format.count ? shim_driver_format(texels->format) : 0,
                                     .channels = texels->format.count,
                                     .width = texels->width,
                                     .height = texels->height,
                                     .pitch = texels->pitch};
    return ABI_SUCCESS;
}

enum abi_error shim_texture_sampling(const struct shim_call *call, struct abi_driver_sampling *sampling,
                                     uint64_t texture) {
    struct gpgpu_image image;
    if (!sampling || gpgpu_image_describe(call->gpu, texture, false, &image)) return ABI_ERROR_INVALID_VALUE;
    const struct emu_sampler *sampler = &image.sampler;
    *sampling = (struct abi_driver_sampling){
        .address_modes = {sampler->address_modes[0], sampler->address_modes[1], sampler->address_modes[2]},
        .filter = sampler->filters_texels,
        .flags = image.flags,
        .anisotropy = sampler->anisotropy,
        .level_filter = sampler->filters_levels,
        .level_bias = sampler->level_bias,
        .least_level = sampler->least_level,
        .most_level = sampler->most_level,
    };
    memcpy(sampling->border, sampler->border, sizeof sampling->border);
    return ABI_SUCCESS;
}

enum abi_error shim_texture_view(const struct shim_call *call, struct abi_view *view, uint64_t texture) {
    struct gpgpu_image image;
    if (!view || gpgpu_image_describe(call->gpu, texture, false, &image) || !image.has_view)
        return ABI_ERROR_INVALID_VALUE;
    const struct gpgpu_view *kept = &image.view;
    *view = (struct abi_view){shim_view_format(kept->format),
                              {kept->width, kept->height, kept->depth},
                              kept->first_level,
                              kept->last_level,
                              kept->first_layer,
                              kept->last_layer};
    return ABI_SUCCESS;
}
