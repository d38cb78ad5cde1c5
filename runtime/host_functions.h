// The host functions that PTX may call as `.extern .func`, each with its signature. Calls go through libffi.
//
// Nothing is ever looked up in the process, so a kernel can reach no function that was not added here. The
// list owns its entries, and is safe from any thread.
#pragma once

#include "emu/host_call.h"
#include "frontend/ir.h"

// For a function that asks for it, its first argument, before those from the kernel.
struct gpgpu_caller {
    struct emu_thread *thread;
    void *data;
    const struct emu_host_function *function;
};

// Types are the 32-bit and 64-bit integers and floats.
struct gpgpu_host_signature {
    enum ptx_type result;                              // PTX_NO_TYPE for none
    enum ptx_type parameters[EMU_MOST_HOST_ARGUMENTS]; // up to the first PTX_NO_TYPE
    bool takes_caller;
    // Unless NULL, is called in the function's place, and passes on what it likes with gpgpu_host_invoke.
    uint64_t (*adapter)(const struct gpgpu_caller *caller, const uint64_t *arguments);
};

// For an adapter. A function that takes the caller gets `first` in its place.
uint64_t gpgpu_host_invoke(const struct gpgpu_caller *caller, const void *first, const uint64_t *arguments);

struct gpgpu_host_functions *gpgpu_host_functions_create(void);
void gpgpu_host_functions_destroy(struct gpgpu_host_functions *functions);

// Copies the name and the signature. False for a type that cannot be passed, or when the host has no memory.
bool gpgpu_host_functions_add(struct gpgpu_host_functions *functions, const char *name,
                              const struct gpgpu_host_signature *signature, void (*address)(void),
                              void *data);

// NULL unless one has the declaration's name, and a signature that agrees with it.
const struct emu_host_function *gpgpu_host_functions_find(struct gpgpu_host_functions *functions,
                                                          const struct ptx_function *declaration);
