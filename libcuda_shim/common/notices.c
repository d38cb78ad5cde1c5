#include "libcuda_shim/common/notices.h"

#include "libcuda_shim/common/device.h"
#include "libcuda_shim/common/memo.h"
#include "libcuda_shim/common/process.h"

#include <stdio.h>
#include <stdlib.h>

// A handle is the address of a byte that is allocated for it, so it is nothing else's.
static struct shim_memo_key key_of(uint64_t handle) {
    return (struct shim_memo_key){SHIM_MEMO_SUBSCRIPTION, handle, 0};
}

enum abi_error shim_notices_subscribe(shim_function *callback, const void *data, uint64_t *handle) {
    (void)data;
    if (!callback) return ABI_ERROR_INVALID_VALUE;
    void *token = malloc(1);
    void **kept = shim_memo_lock(key_of((uintptr_t)token), token ? sizeof token : 0);
    if (kept) *kept = token;
    shim_process_unlock();
    if (!kept) {
        free(token);
        return ABI_ERROR_OUT_OF_MEMORY;
    }
    if (handle) *handle = (uintptr_t)token;
    return ABI_SUCCESS;
}

enum abi_error shim_notices_of_device(int device, shim_function *callback, const void *data,
                                      uint64_t *handle) {
    if (!shim_is_device(device)) return ABI_ERROR_INVALID_DEVICE;
    return handle ? shim_notices_subscribe(callback, data, handle) : ABI_ERROR_INVALID_VALUE;
}

enum abi_error shim_notices_unsubscribe(uint64_t handle) {
    void **kept = shim_memo_lock(key_of(handle), 0), *token = kept ? *kept : NULL;
    if (kept) *kept = NULL;
    shim_process_unlock();
    if (!token) return ABI_ERROR_INVALID_VALUE;
    shim_memos_drop(handle);
    free(token);
    return ABI_SUCCESS;
}

enum abi_error shim_log_end(unsigned *position, unsigned flags) {
    return flags ? ABI_ERROR_INVALID_VALUE : SHIM_STORE(position, 0);
}

enum abi_error shim_log_to_file(unsigned *position, const char *path, unsigned flags) {
    if (!path || flags) return ABI_ERROR_INVALID_VALUE;
    FILE *file = fopen(path, "we");
    if (!file || fclose(file) != 0) return ABI_ERROR_OPERATING_SYSTEM;
    if (position) *position = 0;
    return ABI_SUCCESS;
}

enum abi_error shim_log_to_memory(unsigned *position, char *buffer, size_t *size, unsigned flags) {
    if (!buffer || !size || *size == 0 || flags) return ABI_ERROR_INVALID_VALUE;
    *buffer = '\0';
    *size = 0;
    if (position) *position = 0;
    return ABI_SUCCESS;
}
