// Images: the textures and surfaces that kernels name by handle, and the table that holds them.
//
// The table's owner checks an image before adding it, and the table then owns it. An image names its texels
// by global address and owns none, so an operation checks that they are still there. One thread at a time may
// change the table while launches read it, but an image may be removed only when no launch is running.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum emu_channel {
    EMU_CHANNEL_U8,
    EMU_CHANNEL_S8,
    EMU_CHANNEL_U16,
    EMU_CHANNEL_S16,
    EMU_CHANNEL_U32,
    EMU_CHANNEL_S32,
    EMU_CHANNEL_F16,
    EMU_CHANNEL_F32,
    EMU_CHANNEL_KINDS,
};

struct emu_format {
    enum emu_channel channel;
    unsigned count; // 1, 2 or 4
};

static inline unsigned emu_channel_size(enum emu_channel channel) {
    return channel <= EMU_CHANNEL_S8 ? 1 : channel <= EMU_CHANNEL_S16 || channel == EMU_CHANNEL_F16 ? 2 : 4;
}

static inline bool emu_channel_is_float(enum emu_channel channel) {
    return channel == EMU_CHANNEL_F16 || channel == EMU_CHANNEL_F32;
}

static inline bool emu_channel_is_signed(enum emu_channel channel) {
    return channel == EMU_CHANNEL_S8 || channel == EMU_CHANNEL_S16 || channel == EMU_CHANNEL_S32;
}

static inline unsigned emu_texel_size(struct emu_format format) {
    return emu_channel_size(format.channel) * format.count;
}

enum emu_address_mode { EMU_ADDRESS_WRAP, EMU_ADDRESS_CLAMP, EMU_ADDRESS_MIRROR, EMU_ADDRESS_BORDER };

struct emu_sampler {
    enum emu_address_mode address_modes[3]; // without normalised coordinates, wrap and mirror mean clamp
    bool normalized_coordinates;
    bool normalized_values;              // 8- and 16-bit integers read as floats, from 0 or -1 to 1
    bool srgb;                           // for normalised unsigned bytes
    bool filters_texels, filters_levels; // linearly, which needs emu_reads_floats
    unsigned anisotropy;
    float level_bias, least_level, most_level;
    uint32_t border[4]; // the bits that a fetch returns
};

static inline bool emu_reads_floats(struct emu_format format, const struct emu_sampler *sampler) {
    return emu_channel_is_float(format.channel) ||
           (sampler->normalized_values && emu_channel_size(format.channel) < 4);
}

enum { EMU_MOST_LEVELS = 18, EMU_CUBE_FACES = 6 };

// Slices follow each other without a gap. They are the planes of a 3D image, or else its layers and faces.
struct emu_level {
    uint64_t offset;  // from the image's address
    uint32_t size[3]; // texels in a row, rows in a slice, and slices; none is 0
    uint32_t pitch;   // bytes from one row to the next
};

struct emu_image {
    uint64_t address, size; // of bytes that hold every level
    struct emu_format format;
    unsigned dimensions; // of one layer or face
    bool is_surface, is_layered, is_cube, is_mipmapped;
    bool is_buffer; // one row of plain memory: it takes only integer coordinates, and reads 0 outside
    struct emu_sampler sampler;
    unsigned level_count;
    struct emu_level levels[EMU_MOST_LEVELS];

    // Set by the table.
    uint64_t handle;
    _Atomic uint64_t last_launch; // the id of the last launch that may use it
    const float *linear_of_srgb;  // by byte
};

enum { EMU_MOST_IMAGES = 1 << 20 };

// It starts zeroed. Handles count up from 1, as small as a GPU's, and are never used twice.
struct emu_images {
    struct emu_image *_Atomic *_Atomic slots; // by handle, modulo EMU_MOST_IMAGES
    uint64_t last_handle;
    uint32_t count;
    float linear_of_srgb[256];
};

// `image` is at the start of a block from malloc. False when the table is full or the host has no memory.
bool emu_images_add(struct emu_images *images, struct emu_image *image);
// Both free what they remove. The second leaves the table with no memory of its own.
void emu_images_remove(struct emu_images *images, struct emu_image *image);
void emu_images_clear(struct emu_images *images);

// NULL for a number that is not in the table.
static inline struct emu_image *emu_images_find(struct emu_images *images, uint64_t handle) {
    struct emu_image *_Atomic *slots = images->slots;
    if (!slots) return NULL;
    struct emu_image *image = slots[handle % EMU_MOST_IMAGES];
    return image && image->handle == handle ? image : NULL;
}
