// NVIDIA's closed libraries. They hold machine code and use private interfaces, so Heddle cannot run them.
#pragma once

// The name, such as "cuBLAS", of the product that a file belongs to; NULL for any other file.
const char *shim_closed_product(const char *path);
