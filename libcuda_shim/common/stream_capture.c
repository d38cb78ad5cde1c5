// Beginning, steering and ending the capture of a stream. The runtime sees to the calls that are captured.
#include "runtime/graph/stream_capture.h"
#include "libcuda_shim/common/graph.h"
#include "libcuda_shim/common/stream.h"

_Static_assert((int)ABI_CAPTURE_MODE_GLOBAL == GPGPU_STREAM_CAPTURE_GLOBAL &&
                   (int)ABI_CAPTURE_MODE_THREAD_LOCAL == GPGPU_STREAM_CAPTURE_THREAD &&
                   (int)ABI_CAPTURE_MODE_RELAXED == GPGPU_STREAM_CAPTURE_RELAXED &&
                   (int)ABI_CAPTURE_STATUS_NONE == GPGPU_STREAM_NOT_CAPTURING &&
                   (int)ABI_CAPTURE_STATUS_ACTIVE == GPGPU_STREAM_CAPTURING &&
                   (int)ABI_CAPTURE_STATUS_INVALIDATED == GPGPU_STREAM_CAPTURE_IS_INVALID,
               "CUDA's modes and states pass to and from the runtime unchanged");

// Where a query's answers go. All but the first may be NULL.
struct answers {
    unsigned *state;
    uint64_t *id, *graph;
    const uint64_t **nodes;
    const struct gpgpu_edge_data **data;
    size_t *count;
};

static enum abi_error begin(const struct shim_call *call, uint64_t stream, unsigned mode, uint64_t graph,
                            struct gpgpu_dependencies dependencies) {
    if (mode > ABI_CAPTURE_MODE_RELAXED || (dependencies.count && !dependencies.nodes))
        return ABI_ERROR_INVALID_VALUE;
    return shim_error(
        gpgpu_stream_capture_begin(call->gpu, shim_stream(call, stream), mode, graph, dependencies));
}

static enum abi_error begin_afresh(const struct shim_call *call, uint64_t stream, unsigned mode) {
    return begin(call, stream, mode, 0, (struct gpgpu_dependencies){0});
}

static enum abi_error end(const struct shim_call *call, uint64_t stream, uint64_t *graph) {
    uint64_t captured = 0;
    enum gpgpu_status status = gpgpu_stream_capture_end(call->gpu, shim_stream(call, stream), &captured);
    if (graph) *graph = captured;
    return shim_error(status);
}

static bool has_edge_data(struct gpgpu_dependencies dependencies) {
    for (size_t i = 0; dependencies.data && i < dependencies.count; i++)
        if (dependencies.data[i].from_port || dependencies.data[i].to_port || dependencies.data[i].type)
            return true;
    return false;
}

static enum abi_error query(const struct shim_call *call, uint64_t stream, struct answers answers) {
    if (!answers.state || (answers.data && !answers.nodes)) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_stream_capture_info info;
    enum gpgpu_status status = gpgpu_stream_capture_info(call->gpu, shim_stream(call, stream), &info);
    if (status) return shim_error(status);
    *answers.state = info.state;
    if (info.state != GPGPU_STREAM_CAPTURING) return ABI_SUCCESS;
    if (answers.nodes && !answers.data && has_edge_data(info.dependencies)) return ABI_ERROR_LOSSY_QUERY;
    if (answers.id) *answers.id = info.id;
    if (answers.graph) *answers.graph = info.graph;
    if (answers.nodes) *answers.nodes = info.dependencies.nodes;
    if (answers.data) *answers.data = info.dependencies.data;
    if (answers.count) *answers.count = info.dependencies.count;
    return ABI_SUCCESS;
}

static enum abi_error depend(const struct shim_call *call, uint64_t stream,
                             struct gpgpu_dependencies dependencies, unsigned flags) {
    if (flags & ~ABI_CAPTURE_SET_DEPENDENCIES || (dependencies.count && !dependencies.nodes))
        return ABI_ERROR_INVALID_VALUE;
    return shim_error(
        gpgpu_stream_capture_depend(call->gpu, shim_stream(call, stream), dependencies, flags != 0));
}

static enum abi_error exchange_mode(const struct shim_call *call, unsigned *mode) {
    if (!mode || *mode > ABI_CAPTURE_MODE_RELAXED) return ABI_ERROR_INVALID_VALUE;
    *mode = gpgpu_stream_capture_exchange_mode(call->gpu, *mode);
    return ABI_SUCCESS;
}

SHIM_STREAM_CALL(CUDART, cudaStreamBeginCapture, PTSZ, (uint64_t stream, unsigned mode),
                 begin_afresh(call, stream, mode));
SHIM_CALL_IN_STREAM(cuStreamBeginCapture, (uint64_t stream),
                    begin_afresh(call, stream, ABI_CAPTURE_MODE_GLOBAL));
SHIM_CALL_IN_STREAM(cuStreamBeginCapture_v2, (uint64_t stream, unsigned mode),
                    begin_afresh(call, stream, mode));
SHIM_BOTH_STREAM_CALL(StreamBeginCaptureToGraph,
                      (uint64_t stream, uint64_t graph, const uint64_t *nodes,
                       const struct gpgpu_edge_data *data, size_t count, unsigned mode),
                      graph
                          ? begin(call, stream, mode, graph, (struct gpgpu_dependencies){nodes, data, count})
                          : ABI_ERROR_INVALID_VALUE);
SHIM_BOTH_STREAM_CALL(StreamEndCapture, (uint64_t stream, uint64_t *graph), end(call, stream, graph));
SHIM_BOTH_CALL(ThreadExchangeStreamCaptureMode, INIT, (unsigned *mode), exchange_mode(call, mode));

#define CALL_IN_STREAM(...) SHIM_CALL_IN(stream, __VA_ARGS__)

SHIM_WITHOUT_EDGE_DATA(CALL_IN_STREAM, StreamUpdateCaptureDependencies, PTSZ,
                       (uint64_t stream, const uint64_t *nodes, size_t count, unsigned flags),
                       depend(call, stream, (struct gpgpu_dependencies){nodes, NULL, count}, flags));
SHIM_WITH_EDGE_DATA(CALL_IN_STREAM, StreamUpdateCaptureDependencies, PTSZ,
                    (uint64_t stream, const uint64_t *nodes, const struct gpgpu_edge_data *data, size_t count,
                     unsigned flags),
                    depend(call, stream, (struct gpgpu_dependencies){nodes, data, count}, flags));

SHIM_BOTH_STREAM_CALL(StreamIsCapturing, (uint64_t stream, unsigned *state),
                      query(call, stream, (struct answers){.state = state}));

// The three versions of the query. CUDA 13's runtime API has the last under the first name.
#define QUERY_1(api, name)                                                            \
    CALL_IN_STREAM(api, name, PTSZ, (uint64_t stream, unsigned *state, uint64_t *id), \
                   query(call, stream, (struct answers){.state = state, .id = id}))
#define QUERY_2(api, name)                                                                                   \
    CALL_IN_STREAM(api, name, PTSZ,                                                                          \
                   (uint64_t stream, unsigned *state, uint64_t *id, uint64_t *graph, const uint64_t **nodes, \
                    size_t *count),                                                                          \
                   query(call, stream, (struct answers){state, id, graph, nodes, NULL, count}))
#define QUERY_3(api, name)                                                                                   \
    CALL_IN_STREAM(api, name, PTSZ,                                                                          \
                   (uint64_t stream, unsigned *state, uint64_t *id, uint64_t *graph, const uint64_t **nodes, \
                    const struct gpgpu_edge_data **data, size_t *count),                                     \
                   query(call, stream, (struct answers){state, id, graph, nodes, data, count}))

QUERY_1(CUDART12, cudaStreamGetCaptureInfo);
QUERY_2(CUDART12, cudaStreamGetCaptureInfo_v2);
QUERY_3(CUDART12, cudaStreamGetCaptureInfo_v3);
QUERY_3(CUDART13, cudaStreamGetCaptureInfo);
QUERY_1(DRIVER, cuStreamGetCaptureInfo);
QUERY_2(DRIVER, cuStreamGetCaptureInfo_v2);
QUERY_3(DRIVER, cuStreamGetCaptureInfo_v3);
