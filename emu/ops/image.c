// From a handle to checked memory, and the queries about an image.
#include "emu/ops/image.h"
#include "emu/ops/observe.h"

#include "emu/run/fault.h"
#include "emu/run/spaces.h"

#include <assert.h>
#include <inttypes.h>

static bool find_texels(struct emu_visit *visit, const char *noun) {
    const struct emu_image *image = visit->image;
    const struct emu_range *range = &visit->gang->ranges[visit->how.range];
    struct emu_access access = {.range = visit->how.range,
                                .space = PTX_GLOBAL,
                                .kind = image->is_surface ? EMU_ACCESS_WRITE : EMU_ACCESS_READ,
                                .element = 1,
                                .count = 1};
    if (!emu_range_holds(range, image->address, image->size) &&
        !(emu_refresh_range(visit->gang, access, image->address) &&
          emu_range_holds(range, image->address, image->size)))
        return EMU_IMAGE_FAULT(visit, visit->lanes, EMU_FAULT_ILLEGAL_ADDRESS,
                               "the memory of %s object 0x%" PRIx64 " has been freed, or is another device's",
                               noun, image->handle);
    visit->host = range->host + (image->address - range->address);
    return true;
}

static bool open_image(struct emu_visit *visit, uint64_t handle) {
    const struct emu_launch_config *config = &visit->gang->block->launch->config;
    const struct emu_image *image = config->images ? emu_images_find(config->images, handle) : NULL;
    const char *noun = visit->how.is_surface ? "surface" : "texture";
    if (!image || image->is_surface != visit->how.is_surface ||
        (config->ancestor_id ? config->ancestor_id : config->id) > image->last_launch)
        return EMU_IMAGE_FAULT(visit, visit->lanes, EMU_FAULT_ILLEGAL_ADDRESS,
                               "0x%" PRIx64 " is not a %s object, or has been destroyed", handle, noun);
    visit->image = image;
    return find_texels(visit, noun);
}

// Results wait here until the whole warp has read its sources, which may be the same registers.
struct staging {
    _Alignas(32) uint64_t found[EMU_MOST_RESULTS][EMU_WARP_SIZE];
    uint64_t further[EMU_MOST_RESULTS][EMU_WARP_SIZE]; // for the lanes at each image after the first
};

static bool visit_warp(struct emu_visit *visit, struct staging *staging, uint32_t lane_size,
                       emu_visitor *visitor) {
    struct emu_gang *gang = visit->gang;
    const struct emu_op *op = visit->op;
    const uint64_t *handles = visit->sources[EMU_IMAGE_HANDLE];
    bool is_uniform = emu_source(gang, op, EMU_IMAGE_HANDLE)->form & EMU_UNIFORM;
    uint64_t(*found)[EMU_WARP_SIZE] = staging->found, (*further)[EMU_WARP_SIZE] = staging->further;
    for (uint32_t left = gang->active[visit->warp]; left; left &= ~visit->lanes) {
        bool is_first = left == gang->active[visit->warp];
        uint64_t handle = handles[emu_lowest(left)];
        visit->lanes = is_uniform ? left : left & emu_lanes_equal(handles, handle, 8);
        for (unsigned index = 0; index < op->result_count; index++)
            if (op->results[index] != EMU_SINK)
                visit->results[index] = is_first ? found[index] : further[index];
        if ((!visit->image || visit->image->handle != handle) && !open_image(visit, handle)) return false;
        if (!visitor(visit)) return false;
        for (unsigned index = 0; !is_first && index < op->result_count; index++)
            if (visit->results[index])
                emu_blend_row(found[index], further[index], found[index], visit->lanes, lane_size);
    }
    for (unsigned index = 0; index < op->result_count; index++) {
        if (!visit->results[index]) continue;
        emu_copy_row(emu_result_row(emu_result(gang, op, index), visit->warp, lane_size), found[index],
                     lane_size);
        visit->results[index] = NULL;
    }
    return true;
}

const struct emu_op *emu_visit_images(struct emu_gang *gang, const struct emu_op *op, uint32_t lane_size,
                                      emu_visitor *visitor) {
    struct emu_visit visit = {.gang = gang,
                              .op = op,
                              .how.bits = op->argument.number,
                              .is_observed = gang->block->launch->program->options.events & EMU_EVENT_ACCESS};
    const uint32_t *offsets = gang->details[emu_pc(gang, op)].sources;
    unsigned count = op->source_count;
    struct emu_rows rows[EMU_IMAGE_SOURCES];
    uint32_t sizes[EMU_IMAGE_SOURCES];
    for (unsigned index = 0; index < count; index++) {
        struct emu_register *source = emu_register(gang, offsets[index]);
        if (emu_is_unspread(gang, source->form)) emu_spread(gang, source, gang->warps);
        rows[index] = emu_rows(source);
        bool is_wide = index == EMU_IMAGE_HANDLE || (index >= EMU_SURFACE_VALUES && visit.how.element == 8);
        sizes[index] = is_wide ? 8 : 4;
    }
    assert(count >= 2); // a handle, and a level or a place
    struct staging staging = {0};
    EMU_EACH_BIT (warp, gang->warps) {
        visit.warp = warp;
        for (unsigned index = 0; index < count; index++)
            visit.sources[index] = emu_row(rows[index], warp, sizes[index]);
        if (!visit_warp(&visit, &staging, lane_size, visitor)) return NULL;
    }
    for (unsigned index = 0; index < op->result_count; index++)
        if (op->results[index] != EMU_SINK) emu_set_lanes(emu_result(gang, op, index), lane_size);
    return emu_finish(gang, op);
}

void emu_observe_texels(const struct emu_visit *visit, uint32_t lanes, enum emu_access_kind kind,
                        uint32_t size, const uint64_t offsets[EMU_WARP_SIZE]) {
    if (!lanes) return;
    struct emu_access_event event;
    emu_start_access_event(&event, visit->gang, visit->op, visit->warp, lanes);
    event.space = PTX_GLOBAL;
    event.kind = kind;
    event.size = size;
    event.is_image = true;
    EMU_EACH_LANE (lane, EMU_WARP_SIZE)
        event.addresses[lane] = visit->image->address + offsets[lane];
    EMU_NOTIFY(visit->gang, access, &event)
}

// The manual gives only OpenCL's numbers for channel types and orders.
static uint32_t channel_type(const struct emu_image *image) {
    static const uint16_t plain[EMU_CHANNEL_KINDS] = {0x10DA, 0x10D7, 0x10DB, 0x10D8,
                                                      0x10DC, 0x10D9, 0x10DD, 0x10DE};
    static const uint16_t normalized[EMU_CHANNEL_KINDS] = {0x10D2, 0x10D0, 0x10D3, 0x10D1};
    enum emu_channel channel = image->format.channel;
    return image->sampler.normalized_values && normalized[channel] ? normalized[channel] : plain[channel];
}

static uint32_t answer(const struct emu_image *image, enum emu_image_query query, int32_t level) {
    static const uint16_t channel_orders[] = {[1] = 0x10B0, [2] = 0x10B2, [4] = 0x10B5};
    static const uint8_t address_modes[] = {
        [EMU_ADDRESS_WRAP] = 0, [EMU_ADDRESS_MIRROR] = 1, [EMU_ADDRESS_CLAMP] = 3, [EMU_ADDRESS_BORDER] = 4};
    const uint32_t *size = image->levels[emu_clamp(level, 0, (int32_t)image->level_count - 1)].size;
    switch (query) {
    case EMU_QUERY_WIDTH: return size[0];
    case EMU_QUERY_HEIGHT: return size[1];
    case EMU_QUERY_DEPTH: return image->dimensions == 3 ? size[2] : 1;
    case EMU_QUERY_ADDRESS_MODE_0:
    case EMU_QUERY_ADDRESS_MODE_1:
    case EMU_QUERY_ADDRESS_MODE_2:
        return address_modes[emu_address_mode(image, query - EMU_QUERY_ADDRESS_MODE_0)];
    case EMU_QUERY_CHANNEL_TYPE: return channel_type(image);
    case EMU_QUERY_CHANNEL_ORDER: return channel_orders[image->format.count];
    case EMU_QUERY_LAYERS: return image->is_layered ? emu_layer_count(image) : 0;
    case EMU_QUERY_LEVELS: return image->is_mipmapped ? image->level_count : 0;
    case EMU_QUERY_NORMALIZED: return image->sampler.normalized_coordinates;
    case EMU_QUERY_FILTER: return image->sampler.filters_texels;
    case EMU_QUERY_SAMPLES:       // no image is multisampled,
    case EMU_QUERY_LAYOUT: break; // and no surface is over linear memory
    }
    return 0;
}

static bool query(const struct emu_visit *visit) {
    const union emu_words *levels = visit->sources[1];
    union emu_words *result = visit->results[0];
    for (unsigned lane = 0; result && lane < EMU_WARP_SIZE; lane++)
        result->bits[lane] = answer(visit->image, visit->how.query, levels->integers[lane]);
    return true;
}

EMU_HANDLER(image_query) {
    return emu_visit_images(gang, op, 4, query);
}
