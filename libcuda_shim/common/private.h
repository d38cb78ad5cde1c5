// Refuses NVIDIA's private export tables, and tells the user which file asked for them and what to change.
//
// Only NVIDIA's own code asks: a closed library, or a static runtime that could not be redirected. Both ask
// when they are first used, so a file that is merely loaded gets no message.
#pragma once

#include "libcuda_shim/abi/errors.h"

// Keeps why the static runtime in the file, named as the loader has it, was left alone. `obstacle` must last.
void shim_private_note_obstacle(const char *file, const char *obstacle);

// `caller` is an address in the code that asked.
enum abi_error shim_private_refuse(const void **table, const void *caller);
