// A front is a library with one of CUDA's SONAMEs whose exports only jump to the core. It needs nothing but
// libc, and opens the core at the first CUDA call: other processes pay almost nothing, and the core's
// dependencies stay out of the global symbol scope. FRONT_API says which ABI a front is compiled for.
#pragma once

#include "libcuda_shim/entries.h"

// Opens the core, which lies beside the front and is never closed. NULL, after one message, if it cannot.
const struct shim_core *front_core(void);

// Called by an export's first use: returns the function to jump to, and keeps it in `slot` for later uses.
shim_function *front_bind(shim_function *_Atomic *slot, const char *symbol);
