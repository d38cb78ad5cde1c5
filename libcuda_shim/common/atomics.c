#include "libcuda_shim/common/atomics.h"

#include "libcuda_shim/common/device.h"

static unsigned capabilities_of(unsigned operation) {
    enum { INTEGERS = ABI_ATOMICS_SIGNED | ABI_ATOMICS_UNSIGNED, WORDS = ABI_ATOMICS_32 | ABI_ATOMICS_64 };
    switch (operation) {
    case ABI_ATOMIC_INCREMENT:
    case ABI_ATOMIC_DECREMENT: return ABI_ATOMICS_UNSIGNED | ABI_ATOMICS_32 | ABI_ATOMICS_REDUCE;
    case ABI_ATOMIC_EXCHANGE:
    case ABI_ATOMIC_COMPARE_AND_SWAP: return INTEGERS | WORDS;
    case ABI_ATOMIC_FLOAT_ADD: return WORDS | ABI_ATOMICS_REDUCE;
    default: return operation < ABI_ATOMIC_FLOAT_ADD ? INTEGERS | WORDS | ABI_ATOMICS_REDUCE : 0;
    }
}

static enum abi_error answer(unsigned *capabilities, const unsigned *operations, unsigned count,
                             bool has_any) {
    if (!capabilities || !operations || count == 0) return ABI_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++) {
        if (operations[i] > ABI_ATOMIC_LAST) return ABI_ERROR_INVALID_VALUE;
        capabilities[i] = has_any ? capabilities_of(operations[i]) : 0;
    }
    return ABI_SUCCESS;
}

enum abi_error shim_host_atomics(unsigned *capabilities, const unsigned *operations, unsigned count,
                                 int device) {
    return shim_is_device(device) ? answer(capabilities, operations, count, false) : ABI_ERROR_INVALID_DEVICE;
}

enum abi_error shim_peer_atomics(unsigned *capabilities, const unsigned *operations, unsigned count,
                                 int device, int peer) {
    if (!shim_is_device(device) || !shim_is_device(peer) || device == peer) return ABI_ERROR_INVALID_DEVICE;
    return answer(capabilities, operations, count, true);
}
