// The driver API's waits for words in memory, and writes to them, in stream order.
#include "libcuda_shim/common/signals.h"

static enum abi_error queue_one(const struct shim_call *call, uint64_t stream, unsigned operation,
                                uint64_t address, uint64_t value, unsigned flags) {
    struct abi_signal signal = {.operation = operation, .address = address, .value = value, .flags = flags};
    return shim_signals_queue(call, stream, &signal, 1, 0);
}

#define SIGNAL_CALL(name, operation, type)                                                     \
    SHIM_CALL_IN_STREAM(name, (uint64_t stream, uint64_t address, type value, unsigned flags), \
                        queue_one(call, stream, ABI_SIGNAL_##operation, address, value, flags))

SIGNAL_CALL(cuStreamWaitValue32, WAIT_32, uint32_t);
SIGNAL_CALL(cuStreamWaitValue32_v2, WAIT_32, uint32_t);
SHIM_NOTE(DRIVER, cuStreamWaitValue32_v2, "flushing remote writes is refused");
SIGNAL_CALL(cuStreamWaitValue64, WAIT_64, uint64_t);
SIGNAL_CALL(cuStreamWaitValue64_v2, WAIT_64, uint64_t);
SHIM_NOTE(DRIVER, cuStreamWaitValue64_v2, "flushing remote writes is refused");
SIGNAL_CALL(cuStreamWriteValue32, WRITE_32, uint32_t);
SIGNAL_CALL(cuStreamWriteValue32_v2, WRITE_32, uint32_t);
SIGNAL_CALL(cuStreamWriteValue64, WRITE_64, uint64_t);
SIGNAL_CALL(cuStreamWriteValue64_v2, WRITE_64, uint64_t);

SHIM_CALL_IN_STREAM(cuStreamBatchMemOp,
                    (uint64_t stream, unsigned count, const struct abi_signal *signals, unsigned flags),
                    shim_signals_queue(call, stream, signals, count, flags));
SHIM_CALL_IN_STREAM(cuStreamBatchMemOp_v2,
                    (uint64_t stream, unsigned count, const struct abi_signal *signals, unsigned flags),
                    shim_signals_queue(call, stream, signals, count, flags));
SHIM_NOTE(DRIVER, cuStreamBatchMemOp_v2,
          "flushing remote writes is refused; as on a GPU, no word may be in a pool's memory");
