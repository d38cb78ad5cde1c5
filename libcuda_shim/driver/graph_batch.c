// Graph nodes that write words in memory and wait for them. Only the driver API has them.
#include "libcuda_shim/common/context.h"
#include "libcuda_shim/common/graph.h"
#include "libcuda_shim/common/signals.h"

enum abi_error shim_put_batch(const struct shim_call *call, const struct shim_target *target,
                              const struct abi_batch_node *given) {
    if (!given) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_node node = {.kind = GPGPU_NODE_BATCH};
    enum abi_error error = shim_node_check_context(given->context);
    if (!error) error = shim_signals_node(call, given->operations, given->count, given->flags, &node.batch);
    return error ? error : shim_node_put(call, target, &node);
}

static enum abi_error get_batch(const struct shim_call *call, uint64_t handle,
                                struct abi_batch_node *answer) {
    struct gpgpu_node node;
    enum abi_error error =
        answer ? shim_node_get(call, handle, GPGPU_NODE_BATCH, &node) : ABI_ERROR_INVALID_VALUE;
    if (error) return error;
    *answer = (struct abi_batch_node){.context = shim_context_handle(call->context),
                                      .count = (unsigned)(node.batch.size / sizeof(struct abi_signal)),
                                      .operations = node.batch.data};
    return ABI_SUCCESS;
}

SHIM_CALL(DRIVER, cuGraphAddBatchMemOpNode, INIT, (SHIM_ADD_PARAMETERS, const struct abi_batch_node *given),
          shim_put_batch(call, SHIM_ADD, given));
SHIM_CALL(DRIVER, cuGraphBatchMemOpNodeSetParams, INIT, (uint64_t node, const struct abi_batch_node *given),
          shim_put_batch(call, SHIM_SET, given));
SHIM_CALL(DRIVER, cuGraphExecBatchMemOpNodeSetParams, INIT,
          (uint64_t executable, uint64_t node, const struct abi_batch_node *given),
          shim_put_batch(call, SHIM_SET_IN_EXECUTABLE, given));
SHIM_CALL(DRIVER, cuGraphBatchMemOpNodeGetParams, CONTEXT, (uint64_t node, struct abi_batch_node *answer),
          get_batch(call, node, answer));
