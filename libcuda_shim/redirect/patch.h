// Writes a plan's jumps into a loaded object's x86-64 code. The memory that it maps for them is never freed,
// but serves again once the object has been closed.
#pragma once

#include "libcuda_shim/redirect/plan.h"

#include <link.h>

// Writes them all and returns NULL, or writes none and returns why. No thread may be running in that code.
const char *redirect_patch(const struct dl_phdr_info *object, const struct redirect_plan *plan,
                           const struct shim_core *core);
