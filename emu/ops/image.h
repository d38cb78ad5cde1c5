// What the operations on textures and surfaces share. They work a warp at a time, and within it on the lanes
// that name the same image, so that formats and modes are settled outside the loops over lanes.
#pragma once

#include "emu/image.h"
#include "emu/ops/handler.h"
#include "emu/ops/image_argument.h"

// A value for each lane of a warp.
union emu_words {
    _Alignas(32) uint32_t bits[EMU_WARP_SIZE];
    int32_t integers[EMU_WARP_SIZE];
    float floats[EMU_WARP_SIZE];
};

// Some lanes of one warp, at one image.
struct emu_visit {
    struct emu_gang *gang;
    const struct emu_op *op;
    union emu_image_argument how;
    const struct emu_image *image;
    uint8_t *host; // the byte at the image's address
    bool is_observed;
    uint32_t warp, lanes;
    const void *sources[EMU_IMAGE_SOURCES]; // the warp's row of each
    void *results[EMU_MOST_RESULTS];        // rows to write whole; NULL for a result that nothing reads
};

// Returns false after a fault.
typedef bool emu_visitor(const struct emu_visit *visit);

#define emu_visit_images EMU_PER_VARIANT(emu_visit_images)
#define emu_observe_texels EMU_PER_VARIANT(emu_observe_texels)

// The whole of a handler. `lane_size` is that of its results.
const struct emu_op *emu_visit_images(struct emu_gang *gang, const struct emu_op *op, uint32_t lane_size,
                                      emu_visitor *visitor);
// `offsets` are from the image's address.
void emu_observe_texels(const struct emu_visit *visit, uint32_t lanes, enum emu_access_kind kind,
                        uint32_t size, const uint64_t offsets[EMU_WARP_SIZE]);

// Blames the first of `lanes`, and gives false.
#define EMU_IMAGE_FAULT(visit, lanes, kind, ...)                                                    \
    (emu_fault((visit)->gang, (visit)->op, (visit)->warp * EMU_WARP_SIZE + emu_lowest(lanes), kind, \
               __VA_ARGS__),                                                                        \
     false)

EMU_INLINE int32_t emu_clamp(int32_t value, int32_t least, int32_t most) {
    value = value > least ? value : least;
    return value < most ? value : most;
}

EMU_INLINE uint32_t emu_layer_count(const struct emu_image *image) {
    return image->levels[0].size[2] / (image->is_cube ? EMU_CUBE_FACES : 1);
}

EMU_INLINE enum emu_address_mode emu_address_mode(const struct emu_image *image, unsigned axis) {
    enum emu_address_mode mode = image->is_buffer ? EMU_ADDRESS_BORDER : image->sampler.address_modes[axis];
    return mode == EMU_ADDRESS_BORDER || image->sampler.normalized_coordinates ? mode : EMU_ADDRESS_CLAMP;
}
