// Finds a static CUDA runtime in an object that has no symbols, and names its entry points. It only reads.
//
// The names point into the image, or are constants. The caller frees `functions.items`.
#pragma once

#include "libcuda_shim/redirect/image.h"
#include "libcuda_shim/redirect/symbols.h"

struct redirect_scan {
    size_t next;                         // the function at which the search goes on; 0 at first
    struct redirect_functions functions; // all of the copy's entry points, or none
    const char *obstacle;                // why there are none
};

// Looks for the next copy of the runtime, and returns whether there is one.
bool redirect_scan_next(struct redirect_scan *scan, const struct redirect_image *image);
