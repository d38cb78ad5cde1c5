// Waits for words in memory and writes to them, alone or in batches, for streams and for graphs' batch nodes.
#pragma once

#include "libcuda_shim/abi/streams.h"
#include "libcuda_shim/common/call.h"
#include "runtime/graph/node.h"

// Checks a batch, and makes `node` stand for it. The node's data is `signals` itself, in a captured node too.
enum abi_error shim_signals_node(const struct shim_call *call, const struct abi_signal *signals,
                                 unsigned count, unsigned flags, struct gpgpu_batch_node *node);

// Queues or captures the whole batch, or none of it.
enum abi_error shim_signals_queue(const struct shim_call *call, uint64_t stream,
                                  const struct abi_signal *signals, unsigned count, unsigned flags);
