// What the files of graph entry points share. Graphs, nodes and executables go by the runtime's handles, and
// belong to no context.
//
// Most of these calls are the same in both APIs but for their prefix, so one line defines the pair. A kind of
// node has one `put` function, which translates its parameters for whichever call is to take them.
#pragma once

#include "libcuda_shim/abi/graph.h"
#include "libcuda_shim/common/call.h"
#include "libcuda_shim/common/error.h"
#include "runtime/graph/graph.h"

// Defines cuda<name> and cu<name>.
#define SHIM_BOTH_CALL(name, needs, parameters, work)       \
    SHIM_CALL(CUDART, cuda##name, needs, parameters, work); \
    SHIM_CALL(DRIVER, cu##name, needs, parameters, work)
#define SHIM_BOTH_STREAM_CALL(name, parameters, work)             \
    SHIM_STREAM_CALL(CUDART, cuda##name, PTSZ, parameters, work); \
    SHIM_CALL_IN_STREAM(cu##name, parameters, work)

// Calls that deal in edges gained a parameter for edge data in their _v2, which CUDA 13's runtime API has
// under the old name. `define` is SHIM_CALL or the like, and the rest is what that takes after the
// name.
#define SHIM_WITHOUT_EDGE_DATA(define, name, ...) \
    define(CUDART12, cuda##name, __VA_ARGS__);    \
    define(DRIVER, cu##name, __VA_ARGS__)
#define SHIM_WITH_EDGE_DATA(define, name, ...)      \
    define(CUDART12, cuda##name##_v2, __VA_ARGS__); \
    define(CUDART13, cuda##name, __VA_ARGS__);      \
    define(DRIVER, cu##name##_v2, __VA_ARGS__)

// Where a node's parameters are to go.
struct shim_target {
    enum { SHIM_NEW_NODE, SHIM_GRAPH_NODE, SHIM_EXECUTABLE_NODE } kind;
    uint64_t owner; // a new node's graph, or the executable
    uint64_t node;
    uint64_t *added;
    struct gpgpu_dependencies dependencies;
};

// The leading parameters of a call that adds a node, and the targets that entry points make of theirs.
#define SHIM_ADD_PARAMETERS \
    uint64_t *added, uint64_t graph, const uint64_t *dependencies, size_t dependency_count
#define SHIM_ADD \
    (&(struct shim_target){SHIM_NEW_NODE, graph, 0, added, {dependencies, NULL, dependency_count}})
#define SHIM_SET (&(struct shim_target){.kind = SHIM_GRAPH_NODE, .node = node})
#define SHIM_SET_IN_EXECUTABLE \
    (&(struct shim_target){.kind = SHIM_EXECUTABLE_NODE, .owner = executable, .node = node})

// After adding, `*node` has what the runtime gives back.
enum abi_error shim_node_put(const struct shim_call *call, const struct shim_target *target,
                             struct gpgpu_node *node);
// Refuses a node of another kind.
enum abi_error shim_node_get(const struct shim_call *call, uint64_t handle, enum gpgpu_node_kind kind,
                             struct gpgpu_node *node);
// Checks a context that the program names for a node; 0 stands for the current one.
enum abi_error shim_node_check_context(uint64_t context);

enum abi_error shim_put_kernel(const struct shim_call *call, const struct shim_target *target,
                               const struct abi_driver_kernel_node *given);
enum abi_error shim_put_cudart_copy(const struct shim_call *call, const struct shim_target *target,
                                    const struct abi_cudart_copy_3d *given);
enum abi_error shim_put_driver_copy(const struct shim_call *call, const struct shim_target *target,
                                    const struct abi_driver_copy_3d *given, uint64_t context);
enum abi_error shim_put_fill(const struct shim_call *call, const struct shim_target *target,
                             const struct abi_fill_node *given, uint64_t context);
enum abi_error shim_put_allocation(const struct shim_call *call, const struct shim_target *target,
                                   struct abi_allocation_node *given);
enum abi_error shim_put_free(const struct shim_call *call, const struct shim_target *target,
                             uint64_t address);
enum abi_error shim_put_batch(const struct shim_call *call, const struct shim_target *target,
                              const struct abi_batch_node *given);
