#include "emu/image.h"

#include <math.h>
#include <stdlib.h>

static bool open_table(struct emu_images *images) {
    for (unsigned byte = 0; byte < 256; byte++) {
        double value = byte / 255.0;
        images->linear_of_srgb[byte] =
            (float)(value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4));
    }
    images->slots = calloc(EMU_MOST_IMAGES, sizeof *images->slots);
    return images->slots != NULL;
}

bool emu_images_add(struct emu_images *images, struct emu_image *image) {
    if (images->count == EMU_MOST_IMAGES || (!images->slots && !open_table(images))) return false;
    do
        image->handle = ++images->last_handle;
    while (images->slots[image->handle % EMU_MOST_IMAGES]);
    image->last_launch = UINT64_MAX;
    image->linear_of_srgb = images->linear_of_srgb;
    images->slots[image->handle % EMU_MOST_IMAGES] = image;
    images->count++;
    return true;
}

void emu_images_remove(struct emu_images *images, struct emu_image *image) {
    images->slots[image->handle % EMU_MOST_IMAGES] = NULL;
    images->count--;
    free(image);
}

void emu_images_clear(struct emu_images *images) {
    for (uint32_t slot = 0; images->count; slot++)
        if (images->slots[slot]) emu_images_remove(images, images->slots[slot]);
    free((void *)images->slots);
    images->slots = NULL;
}
