// Access by one device's kernels to another's memory, for both APIs. Every device can be a peer of every
// other.
#pragma once

#include "libcuda_shim/common/call.h"

enum abi_error shim_peer_can_access(int *can_access, int device, int peer);
enum abi_error shim_peer_attribute(int *value, unsigned attribute, int device, int peer);

// For the current device.
enum abi_error shim_peer_enable(const struct shim_call *call, int peer, unsigned flags);
enum abi_error shim_peer_disable(const struct shim_call *call, int peer);
