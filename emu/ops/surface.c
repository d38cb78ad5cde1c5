// suld, sust and sured. Rows are packed, so an access wider than a texel may be misaligned for the host.
#include "emu/ops/image.h"
#include "emu/ops/lane_types.h"
#include "emu/run/fault.h"

// Where each lane's access falls.
struct places {
    _Alignas(32) uint64_t offsets[EMU_WARP_SIZE];
    uint32_t lanes; // those that make one
};

static bool refuse(const struct emu_visit *visit, uint32_t lanes, enum emu_fault_kind kind,
                   const char *problem, uint32_t size) {
    const struct emu_level *level = &visit->image->levels[0];
    const int32_t *x = visit->sources[EMU_IMAGE_COORDINATES], *y = visit->sources[EMU_IMAGE_COORDINATES + 1];
    const int32_t *z = visit->sources[visit->how.is_layered ? EMU_IMAGE_LAYER : EMU_IMAGE_COORDINATES + 2];
    uint32_t lane = emu_lowest(lanes);
    return EMU_IMAGE_FAULT(
        visit, lanes, kind,
        "%s %u-byte access at (%d, %d, %d) of a surface of %u x %u x %u %u-byte texels; x counts %s", problem,
        size, x[lane], y[lane], z[lane], level->size[0], level->size[1], level->size[2],
        emu_texel_size(visit->image->format), visit->how.by_sample ? "samples" : "bytes");
}

// `size` is a power of two.
static bool locate(const struct emu_visit *visit, enum emu_access_kind kind, uint32_t size,
                   struct places *places) {
    const struct emu_level *level = &visit->image->levels[0];
    const int32_t *x = visit->sources[EMU_IMAGE_COORDINATES], *y = visit->sources[EMU_IMAGE_COORDINATES + 1];
    const int32_t *z = visit->sources[visit->how.is_layered ? EMU_IMAGE_LAYER : EMU_IMAGE_COORDINATES + 2];
    uint32_t shift = visit->how.by_sample ? 0 : emu_lowest(size), below = (1U << shift) - 1;
    uint32_t columns = level->size[0] * emu_texel_size(visit->image->format) / size;
    uint32_t rows = level->size[1], slices = level->size[2], pitch = level->pitch;
    int32_t unsigned_slice = visit->how.is_layered ? INT32_MAX : 0; // stands for a layer that looks negative
    union emu_words misaligned, outside;
    EMU_EACH_LANE (lane, EMU_WARP_SIZE) {
        int32_t column = emu_clamp(x[lane] >> shift, 0, (int32_t)columns - 1);
        int32_t row = emu_clamp(y[lane], 0, (int32_t)rows - 1);
        int32_t slice = emu_clamp(z[lane] < 0 ? unsigned_slice : z[lane], 0, (int32_t)slices - 1);
        misaligned.integers[lane] = -(((uint32_t)x[lane] & below) != 0);
        outside.integers[lane] = -((column != x[lane] >> shift) | (row != y[lane]) | (slice != z[lane]));
        places->offsets[lane] =
            (uint64_t)((uint32_t)slice * rows + (uint32_t)row) * pitch + (uint64_t)(uint32_t)column * size;
    }
    uint32_t askew = visit->lanes & emu_pack_lanes(misaligned.integers);
    uint32_t beyond = visit->lanes & (columns ? emu_pack_lanes(outside.integers) : EMU_ALL_LANES);
    if (askew) return refuse(visit, askew, EMU_FAULT_MISALIGNED_ADDRESS, "misaligned", size);
    if (beyond && visit->how.edge == EMU_EDGE_TRAP)
        return refuse(visit, beyond, EMU_FAULT_ILLEGAL_ADDRESS, "out-of-bounds", size);
    places->lanes = visit->how.edge == EMU_EDGE_CLAMP && columns ? visit->lanes : visit->lanes & ~beyond;
    if (visit->is_observed) emu_observe_texels(visit, places->lanes, kind, size, places->offsets);
    return true;
}

// Moves one element of each lane's access.
EMU_INLINE void move_sized(uint8_t *first, const struct places *places, uint32_t element, const void *stored,
                           void *loaded) {
    uint32_t lane_size = element == 8 ? 8 : 4;
    EMU_EACH_BIT (lane, places->lanes) {
        uint64_t bits = stored ? emu_row_lane(stored, lane, lane_size) : 0;
        if (stored) {
            memcpy(first + places->offsets[lane], &bits, element);
        } else {
            memcpy(&bits, first + places->offsets[lane], element);
            emu_set_row_lane(loaded, lane, lane_size, bits);
        }
    }
}

EMU_INLINE void move(const struct emu_visit *visit, const struct places *places, uint32_t element,
                     unsigned index, const void *stored, void *loaded) {
    uint8_t *first = visit->host + (size_t)index * element;
    switch (element) {
    case 1: move_sized(first, places, 1, stored, loaded); break;
    case 2: move_sized(first, places, 2, stored, loaded); break;
    case 4: move_sized(first, places, 4, stored, loaded); break;
    default: move_sized(first, places, 8, stored, loaded);
    }
}

static bool load(const struct emu_visit *visit) {
    struct places places;
    if (!locate(visit, EMU_ACCESS_READ, visit->how.element * visit->how.count, &places)) return false;
    for (unsigned index = 0; index < visit->how.count; index++) {
        if (!visit->results[index]) continue;
        memset(visit->results[index], 0, EMU_WARP_SIZE * sizeof(uint64_t));
        move(visit, &places, visit->how.element, index, NULL, visit->results[index]);
    }
    return true;
}

EMU_HANDLER(surface_load) {
    union emu_image_argument how = {.bits = op->argument.number};
    return emu_visit_images(gang, op, how.element == 8 ? 8 : 4, load);
}

// Integers saturate.
static void encode(union emu_words *values, enum emu_channel kind) {
    uint32_t most = UINT32_MAX >> (32 - 8 * emu_channel_size(kind));
    if (kind == EMU_CHANNEL_F16)
        EMU_EACH_LANE (lane, EMU_WARP_SIZE)
            values->bits[lane] = narrow_to_half(values->floats[lane]);
    else if (emu_channel_is_signed(kind))
        EMU_EACH_LANE (lane, EMU_WARP_SIZE)
            values->integers[lane] =
                emu_clamp(values->integers[lane], -(int32_t)(most / 2) - 1, (int32_t)(most / 2));
    else
        EMU_EACH_LANE (lane, EMU_WARP_SIZE)
            values->bits[lane] = values->bits[lane] < most ? values->bits[lane] : most;
}

static bool store(const struct emu_visit *visit) {
    struct emu_format format = visit->image->format;
    uint32_t element = visit->how.by_sample ? emu_channel_size(format.channel) : visit->how.element;
    uint32_t count = visit->how.by_sample ? format.count : visit->how.count;
    struct places places;
    if (!locate(visit, EMU_ACCESS_WRITE, element * count, &places)) return false;
    for (unsigned index = 0; index < count; index++) {
        const void *row = visit->sources[EMU_SURFACE_VALUES + index];
        union emu_words values = {0};
        if (visit->how.by_sample && row) {
            emu_copy_row(&values, row, 4);
            encode(&values, format.channel);
        }
        move(visit, &places, element, index, visit->how.by_sample ? &values : row, NULL);
    }
    return true;
}

EMU_HANDLER(surface_store) {
    return emu_visit_images(gang, op, 4, store);
}

// Flipping the `sign` bit makes signed numbers compare as unsigned ones.
static uint64_t reduced(enum emu_reduction reduction, uint64_t old, uint64_t value, uint64_t sign) {
    switch (reduction) {
    case EMU_REDUCE_ADD: return old + value;
    case EMU_REDUCE_MIN: return (value ^ sign) < (old ^ sign) ? value : old;
    case EMU_REDUCE_MAX: return (value ^ sign) > (old ^ sign) ? value : old;
    case EMU_REDUCE_AND: return old & value;
    default: return old | value;
    }
}

static bool reduce(const struct emu_visit *visit) {
    union emu_image_argument how = visit->how;
    bool is_signed = how.by_sample ? emu_channel_is_signed(visit->image->format.channel) : how.is_signed;
    uint64_t sign = (uint64_t)is_signed << (how.element == 8 ? 63 : 31);
    struct places places;
    if (!locate(visit, EMU_ACCESS_ATOMIC, how.element, &places)) return false;
    EMU_EACH_BIT (lane, places.lanes) {
        void *cell = visit->host + places.offsets[lane];
        if ((uintptr_t)cell % how.element)
            return refuse(visit, 1U << lane, EMU_FAULT_MISALIGNED_ADDRESS, "misaligned", how.element);
        uint64_t value = emu_row_lane(visit->sources[EMU_SURFACE_VALUES], lane, how.element);
        for (bool done = false; !done;) {
            uint64_t old = how.element == 8 ? __atomic_load_n((uint64_t *)cell, __ATOMIC_RELAXED)
                                            : __atomic_load_n((uint32_t *)cell, __ATOMIC_RELAXED);
            uint64_t next = reduced(how.reduction, old, value, sign);
            done = how.element == 8
                       ? __sync_bool_compare_and_swap((uint64_t *)cell, old, next)
                       : __sync_bool_compare_and_swap((uint32_t *)cell, (uint32_t)old, (uint32_t)next);
        }
    }
    return true;
}

EMU_HANDLER(surface_reduce) {
    return emu_visit_images(gang, op, 4, reduce);
}
