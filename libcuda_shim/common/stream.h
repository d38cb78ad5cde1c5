// Streams, for both APIs. Their handles are the runtime's, and the current context owns what is made.
#pragma once

#include "libcuda_shim/common/call.h"
#include "runtime/stream.h"

// The runtime's handle for what the program passed.
static inline uint64_t shim_stream(const struct shim_call *call, uint64_t stream) {
    if (stream == 0) stream = call->per_thread ? ABI_STREAM_PER_THREAD : ABI_STREAM_LEGACY;
    if (stream == ABI_STREAM_LEGACY) return gpgpu_legacy_stream(call->device);
    return stream == ABI_STREAM_PER_THREAD ? gpgpu_thread_stream(call->device) : stream;
}

enum abi_error shim_stream_check(const struct shim_call *call, uint64_t stream);
// Likewise, for work that no node of a graph can stand for.
enum abi_error shim_stream_check_uncaptured(const struct shim_call *call, uint64_t stream);
enum abi_error shim_stream_create(const struct shim_call *call, uint64_t *stream, unsigned flags,
                                  int priority);
enum abi_error shim_stream_synchronize(const struct shim_call *call, uint64_t stream);
enum abi_error shim_stream_query(const struct shim_call *call, uint64_t stream);
enum abi_error shim_stream_flags(const struct shim_call *call, uint64_t stream, unsigned *flags);
enum abi_error shim_stream_priority(const struct shim_call *call, uint64_t stream, int *priority);
enum abi_error shim_stream_id(const struct shim_call *call, uint64_t stream, uint64_t *id);
enum abi_error shim_stream_device(const struct shim_call *call, uint64_t stream, int *device);

typedef void shim_callback(uint64_t stream, enum abi_error status, void *data);
typedef void shim_host_function(void *data);

// Has one of the two functions.
struct shim_host_work {
    shim_callback *callback;
    shim_host_function *function;
    uint64_t stream; // as the program named it
    void *data;
};

// Runs a shim_host_work. After a kernel's fault, a callback is told of it and a host function is skipped.
void shim_run_host_work(void *data, enum gpgpu_status status);

enum abi_error shim_stream_add_callback(const struct shim_call *call, uint64_t stream,
                                        shim_callback *callback, void *data, unsigned flags);
enum abi_error shim_stream_add_function(const struct shim_call *call, uint64_t stream,
                                        shim_host_function *function, void *data);
