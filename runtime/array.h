// CUDA arrays: device memory in a known shape and format, for textures and surfaces. The context owns them.
//
// Rows and slices are packed, so a copy to or from an array is an ordinary copy at the address in its info.
#pragma once

#include "emu/image.h"
#include "runtime/context.h"

// In texels, or in layers. They are the same for every device that Heddle presents.
enum {
    GPGPU_MOST_WIDTH = 131072, // of a plain 1D or 2D array, or of pitched memory
    GPGPU_MOST_HEIGHT = 65536,
    GPGPU_MOST_SIDE = 32768, // of layers, faces and mipmaps
    GPGPU_MOST_3D_SIDE = 16384,
    GPGPU_MOST_DEEP_SIDE = 8192, // of a 3D array that is deeper than that, up to GPGPU_MOST_SIDE
    GPGPU_MOST_LAYERS = 2048,
    GPGPU_MOST_FACES = 2046,
    GPGPU_MOST_LINEAR_WIDTH = 1 << 28,
    GPGPU_MOST_PITCHED_HEIGHT = 65000,
    GPGPU_MOST_TEXTURE_PITCH = 2097120, // bytes
};

struct gpgpu_array_shape {
    struct emu_format format;
    uint64_t width, height, depth; // 0 for a dimension that it lacks; the depth also counts layers and faces
    bool is_layered, is_cube, is_mipmapped;
    unsigned level_count; // of a mipmapped array; it is clamped to what the sizes allow
    unsigned flags;       // the caller's own, kept for it
};

struct gpgpu_array_info {
    struct gpgpu_array_shape shape;
    uint64_t address;
    struct emu_level levels[EMU_MOST_LEVELS];
};

bool gpgpu_format_is_valid(struct emu_format format);

enum gpgpu_status gpgpu_array_create(struct gpgpu_context *context, unsigned device,
                                     const struct gpgpu_array_shape *shape, uint64_t *result);
// Waits like a free. A level is accepted, as on a GPU, but lasts as long as its mipmapped array.
enum gpgpu_status gpgpu_array_destroy(struct gpgpu_context *context, uint64_t handle);
// As gpgpu_memory_abandon.
void gpgpu_array_abandon(struct gpgpu_context *context, uint64_t handle);

// Refuses an array that is not as `is_mipmapped` says. A level is a plain array.
enum gpgpu_status gpgpu_array_describe(struct gpgpu_context *context, uint64_t handle, bool is_mipmapped,
                                       struct gpgpu_array_info *info);
enum gpgpu_status gpgpu_array_level(struct gpgpu_context *context, uint64_t mipmapped, unsigned level,
                                    uint64_t *result);

// For a caller that refuses a handle that is no array's, or a copy that does not fit in the array.
void gpgpu_array_notice_bad_free(struct gpgpu_context *context);
void gpgpu_array_notice_overrun(struct gpgpu_context *context, const struct gpgpu_array_info *info);
