#include "libcuda_shim/common/signals.h"

#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/stream.h"
#include "runtime/graph/stream_capture.h"
#include "runtime/signals.h"

enum { LARGEST_BATCH = 256 };

static bool is_write(const struct abi_signal *given) {
    return given->operation == ABI_SIGNAL_WRITE_32 || given->operation == ABI_SIGNAL_WRITE_64;
}

// For a write or a wait whose flags are valid.
static struct gpgpu_signal translate(const struct abi_signal *given) {
    static const enum gpgpu_signal_action waits[] = {[ABI_WAIT_AT_LEAST] = GPGPU_SIGNAL_AWAIT_AT_LEAST,
                                                     [ABI_WAIT_EQUAL] = GPGPU_SIGNAL_AWAIT_EQUAL,
                                                     [ABI_WAIT_AND] = GPGPU_SIGNAL_AWAIT_ANY_BIT,
                                                     [ABI_WAIT_NOR] = GPGPU_SIGNAL_AWAIT_CLEAR_BIT};
    bool is_wide = given->operation == ABI_SIGNAL_WAIT_64 || given->operation == ABI_SIGNAL_WRITE_64;
    return (struct gpgpu_signal){is_write(given) ? GPGPU_SIGNAL_WRITE : waits[given->flags], given->address,
                                 given->value, is_wide ? sizeof(uint64_t) : sizeof(uint32_t)};
}

static enum abi_error check(const struct shim_call *call, const struct abi_signal *given) {
    switch (given->operation) {
    case ABI_SIGNAL_BARRIER:
        return given->fence_flags <= ABI_BARRIER_LAST ? ABI_SUCCESS : ABI_ERROR_INVALID_VALUE;
    case ABI_SIGNAL_FLUSH: return shim_refuse("flushing remote writes");
    case ABI_SIGNAL_WAIT_32:
    case ABI_SIGNAL_WAIT_64:
        if (given->flags & ABI_WAIT_FLUSH) return shim_refuse("flushing remote writes");
        if (given->flags > ABI_WAIT_NOR) return ABI_ERROR_INVALID_VALUE;
        break;
    default:
        if (!is_write(given) || given->flags & ~ABI_WRITE_WITHOUT_BARRIER) return ABI_ERROR_INVALID_VALUE;
    }
    struct gpgpu_signal signal = translate(given);
    return shim_error(gpgpu_signal_check(call->gpu, &signal));
}

// Every piece of work ends with a fence, so a barrier has nothing to add.
static enum gpgpu_status submit(struct gpgpu_context *gpu, uint64_t stream, const void *data, size_t size) {
    const struct abi_signal *signals = data;
    enum gpgpu_status status = GPGPU_OK;
    for (size_t i = 0; i < size / sizeof *signals && !status; i++) {
        if (signals[i].operation == ABI_SIGNAL_BARRIER) continue;
        struct gpgpu_signal signal = translate(&signals[i]);
        status = gpgpu_signal(gpu, stream, &signal);
    }
    return status;
}

enum abi_error shim_signals_node(const struct shim_call *call, const struct abi_signal *signals,
                                 unsigned count, unsigned flags, struct gpgpu_batch_node *node) {
    if (flags != 0 || count > LARGEST_BATCH || (count > 0 && !signals)) return ABI_ERROR_INVALID_VALUE;
    *node = (struct gpgpu_batch_node){submit, signals, count * sizeof *signals};
    enum abi_error error = ABI_SUCCESS;
    for (unsigned i = 0; i < count && !error; i++)
        error = check(call, &signals[i]);
    return error;
}

enum abi_error shim_signals_queue(const struct shim_call *call, uint64_t stream,
                                  const struct abi_signal *signals, unsigned count, unsigned flags) {
    struct gpgpu_node node = {.kind = GPGPU_NODE_BATCH};
    enum abi_error error = shim_stream_check(call, stream);
    if (!error) error = shim_signals_node(call, signals, count, flags, &node.batch);
    if (error) return error;
    stream = shim_stream(call, stream);
    enum gpgpu_status status;
    if (!gpgpu_stream_capture_takes(call->gpu, stream, &node, &status))
        status = submit(call->gpu, stream, signals, node.batch.size);
    return shim_error(status);
}
