// Sets the variables that make CUDA's Python clients find Heddle and hand it PTX. See docs/clients.md.
#pragma once

#include <stdbool.h>

// `preload` is heddle_preload_list's. False if memory ran out.
bool heddle_prepare_clients(const char *preload);
