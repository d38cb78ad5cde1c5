// Texture and surface objects. The context owns them, but not the arrays or memory that they are over.
//
// Their handles are the numbers that kernels use: they count from 1, and a bad one gives GPGPU_INVALID_VALUE.
#pragma once

#include "runtime/array.h"

enum gpgpu_texels_kind { GPGPU_IN_ARRAY, GPGPU_IN_MIPMAPPED, GPGPU_IN_LINEAR, GPGPU_IN_PITCHED };

// Where an object's texels are.
struct gpgpu_texels {
    enum gpgpu_texels_kind kind;
    uint64_t storage; // an array's handle, or an address; the rest are only for an address
    struct emu_format format;
    uint64_t width; // texels in a row of pitched memory, or bytes of linear memory
    uint64_t height, pitch;
};

// Part of an array, perhaps in another format with texels of the same size.
struct gpgpu_view {
    struct emu_format format;      // with a count of 0 for the array's own
    uint64_t width, height, depth; // must be the array's
    unsigned first_level, last_level, first_layer, last_layer;
};

struct gpgpu_image {
    bool is_surface; // which is over a plain array, and has no sampler or view
    struct gpgpu_texels texels;
    struct emu_sampler sampler;
    bool has_view;
    struct gpgpu_view view;
    unsigned flags; // the caller's own, kept for it
};

// The format that kernels would see.
enum gpgpu_status gpgpu_image_format(struct gpgpu_context *context, const struct gpgpu_image *image,
                                     struct emu_format *format);
enum gpgpu_status gpgpu_image_create(struct gpgpu_context *context, const struct gpgpu_image *image,
                                     uint64_t *handle);
// Launches that are already submitted can still use it, so this need not wait for them.
enum gpgpu_status gpgpu_image_destroy(struct gpgpu_context *context, uint64_t handle, bool is_surface);
// As it was given.
enum gpgpu_status gpgpu_image_describe(struct gpgpu_context *context, uint64_t handle, bool is_surface,
                                       struct gpgpu_image *image);
