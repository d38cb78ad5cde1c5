#include "libcuda_shim/common/lookup.h"

enum abi_error shim_look_up(const struct shim_call *call, const char *name, shim_function **function,
                            int64_t version, uint64_t flags, int *status) {
    if (function) *function = NULL;
    if (!name || !function || version < 0 || version > ABI_VERSION_13 || flags > ABI_LOOKUP_PER_THREAD_STREAM)
        return ABI_ERROR_INVALID_VALUE;
    bool per_thread = flags == 0 ? call->per_thread : flags == ABI_LOOKUP_PER_THREAD_STREAM;
    bool known;
    *function = shim_find_driver_variant(name, (int)version, per_thread, &known);
    if (status) *status = *function ? ABI_LOOKUP_FOUND : known ? ABI_LOOKUP_TOO_NEW : ABI_LOOKUP_UNKNOWN;
    return ABI_SUCCESS;
}
