// Texture and surface objects, for both APIs, in the driver's terms. The current context owns what is made.
#pragma once

#include "libcuda_shim/abi/image.h"
#include "libcuda_shim/common/call.h"

// `view` is optional. `wants_floats` is for the runtime API, which refuses what the driver reads as integers.
enum abi_error shim_texture_create(const struct shim_call *call, uint64_t *texture,
                                   const struct abi_driver_resource *resource,
                                   const struct abi_driver_sampling *sampling, const struct abi_view *view,
                                   bool wants_floats);
enum abi_error shim_surface_create(const struct shim_call *call, uint64_t *surface,
                                   const struct abi_driver_resource *resource);

enum abi_error shim_image_resource(const struct shim_call *call, struct abi_driver_resource *resource,
                                   uint64_t handle, bool is_surface);
enum abi_error shim_texture_sampling(const struct shim_call *call, struct abi_driver_sampling *sampling,
                                     uint64_t texture);
enum abi_error shim_texture_view(const struct shim_call *call, struct abi_view *view, uint64_t texture);

#define SHIM_TEXTURE_NOTE "block-compressed views and seamless cubemaps are refused"
