// NVIDIA's closed libraries. Most hold machine code and need private interfaces, so Heddle cannot run them.
#pragma once

#include <stdbool.h>

// The name, such as "cuBLAS", of the product that a file belongs to; NULL for any other file.
const char *shim_closed_product(const char *path);

// NVRTC and its kin ask for a private interface too, but work without it. They are no product above.
bool shim_closed_is_compiler(const char *path);
