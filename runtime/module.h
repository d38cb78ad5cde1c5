// Modules: PTX with its variables in device memory. The context owns them.
//
// An image is PTX text, a fatbin (the bytes that start with 0xBA55ED50, not nvcc's wrapper) or a cubin. When
// a module cannot be used, the reasons are printed once, and every use fails with the same status.
#pragma once

#include "frontend/container.h"
#include "runtime/context.h"

struct gpgpu_placement;

// For a program's own code. Reads nothing until the module is first used or the device is first asked about,
// so the images must last until it is unregistered; the array is copied. Several images are the parts of a
// program built with -rdc=true. `name`, which is copied, is for messages, and may be NULL.
enum gpgpu_status gpgpu_module_register(struct gpgpu_context *context, const char *name,
                                        const void *const *images, size_t image_count, uint64_t *module);
// A registered module is on device 0. This gives its copy on any device, which has variables of its own but
// for the managed ones, and ends with it.
enum gpgpu_status gpgpu_module_on_device(struct gpgpu_context *context, uint64_t module, unsigned device,
                                         uint64_t *copy);
// Never waits, prints or fails, so it is safe at exit while kernels still run.
void gpgpu_module_unregister(struct gpgpu_context *context, uint64_t module);

// Parses now, and keeps no pointer to the image. `size` may be PTX_UNKNOWN_SIZE. When `log` is not NULL it
// gets the diagnostics, even on failure, as text that the caller frees, or NULL when there are none.
enum gpgpu_status gpgpu_module_load(struct gpgpu_context *context, unsigned device, const char *name,
                                    const void *image, size_t size, uint64_t *module, char **log);
// Likewise for a module whose variables are already in memory, where another process had them.
enum gpgpu_status gpgpu_module_restore(struct gpgpu_context *context, const struct ptx_source *source,
                                       const struct gpgpu_placement *placement, uint64_t *module);
// Waits for all submitted work. The handles of the module's kernels end with it.
enum gpgpu_status gpgpu_module_unload(struct gpgpu_context *context, uint64_t module);

// Names are as the PTX spells them. A kernel always has the same handle, so callers may keep it.
enum gpgpu_status gpgpu_module_kernel(struct gpgpu_context *context, uint64_t module, const char *name,
                                      uint64_t *kernel);
// A .global or .const variable. Its address never changes, and is also a host pointer when it is managed.
enum gpgpu_status gpgpu_module_variable(struct gpgpu_context *context, uint64_t module, const char *name,
                                        uint64_t *address, uint64_t *size);
