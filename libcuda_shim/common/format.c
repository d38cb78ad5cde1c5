#include "libcuda_shim/common/format.h"

#include "runtime/array.h"

// In the order of the view formats, each of which comes with 1, 2 and 4 channels.
static const struct {
    unsigned driver;
    int cudart;
} spellings[EMU_CHANNEL_KINDS] = {
    [EMU_CHANNEL_U8] = {ABI_FORMAT_U8, ABI_CHANNEL_UNSIGNED},
    [EMU_CHANNEL_S8] = {ABI_FORMAT_S8, ABI_CHANNEL_SIGNED},
    [EMU_CHANNEL_U16] = {ABI_FORMAT_U16, ABI_CHANNEL_UNSIGNED},
    [EMU_CHANNEL_S16] = {ABI_FORMAT_S16, ABI_CHANNEL_SIGNED},
    [EMU_CHANNEL_U32] = {ABI_FORMAT_U32, ABI_CHANNEL_UNSIGNED},
    [EMU_CHANNEL_S32] = {ABI_FORMAT_S32, ABI_CHANNEL_SIGNED},
    [EMU_CHANNEL_F16] = {ABI_FORMAT_F16, ABI_CHANNEL_FLOAT},
    [EMU_CHANNEL_F32] = {ABI_FORMAT_F32, ABI_CHANNEL_FLOAT},
};

static enum abi_error refuse_special(void) {
    return shim_refuse("a block-compressed, video, packed or normalized texel format");
}

enum abi_error shim_read_driver_format(unsigned code, unsigned channels, struct emu_format *format) {
    if (code >= ABI_FORMAT_FIRST_SPECIAL && code <= ABI_FORMAT_LAST_SPECIAL) return refuse_special();
    *format = (struct emu_format){0, channels};
    while (format->channel < EMU_CHANNEL_KINDS && spellings[format->channel].driver != code)
        format->channel++;
    return gpgpu_format_is_valid(*format) ? ABI_SUCCESS : ABI_ERROR_INVALID_VALUE;
}

unsigned shim_driver_format(struct emu_format format) {
    return spellings[format.channel].driver;
}

enum abi_error shim_read_cudart_format(const struct abi_channel_format *given, struct emu_format *format) {
    if (!given) return ABI_ERROR_INVALID_VALUE;
    if (given->kind >= ABI_CHANNEL_FIRST_SPECIAL && given->kind <= ABI_CHANNEL_LAST_SPECIAL)
        return refuse_special();
    *format = (struct emu_format){0, given->w ? 4 : given->y ? 2 : 1};
    for (; format->channel < EMU_CHANNEL_KINDS; format->channel++) {
        struct abi_channel_format known = shim_cudart_format(*format);
        if (known.x == given->x && known.y == given->y && known.z == given->z && known.w == given->w &&
            known.kind == given->kind)
            return ABI_SUCCESS;
    }
    return ABI_ERROR_INVALID_CHANNEL_DESCRIPTOR;
}

struct abi_channel_format shim_cudart_format(struct emu_format format) {
    int bits = 8 * (int)emu_channel_size(format.channel), upper = format.count > 2 ? bits : 0;
    return (struct abi_channel_format){bits, format.count > 1 ? bits : 0, upper, upper,
                                       spellings[format.channel].cudart};
}

enum abi_error shim_read_view_format(unsigned code, struct emu_format *format) {
    if (code > ABI_VIEW_LAST_COMPRESSED) return ABI_ERROR_INVALID_VALUE;
    if (code > ABI_VIEW_LAST_PLAIN) return refuse_special();
    *format = code ? (struct emu_format){(code - 1) / 3, 1U << (code - 1) % 3} : (struct emu_format){0};
    return ABI_SUCCESS;
}

unsigned shim_view_format(struct emu_format format) {
    return format.count ? 1 + 3 * format.channel + format.count / 2 : 0;
}
