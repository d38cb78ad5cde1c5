// Which atomic operations a device can do on the memory of the host or of a peer, for both APIs.
#pragma once

#include "libcuda_shim/common/call.h"

// None, as beside a GPU on a PCIe bus.
enum abi_error shim_host_atomics(unsigned *capabilities, const unsigned *operations, unsigned count,
                                 int device);
// All that PTX has for 32 and 64 bits.
enum abi_error shim_peer_atomics(unsigned *capabilities, const unsigned *operations, unsigned count,
                                 int device, int peer);
