// nvcc: -lcuda
// Graphs through the driver API: where its structures and versions differ from the runtime API's.
// case: nodes
// case: any_nodes
// case: first_versions
// case: libraries
// case: batches
#include "tests/e2e/expect.h"

#include <cuda.h>

static const char PTX[] = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry append(.param .u32 digit, .param .u64 number) {
    .reg .u32 value, added;
    .reg .u64 address;
    ld.param.u32 added, [digit];
    ld.param.u64 address, [number];
    ld.u32 value, [address];
    mad.lo.u32 value, value, 10, added;
    st.u32 [address], value;
})";

static CUcontext context;
static CUstream stream;
static CUgraph graph;
static CUfunction append;
static CUdeviceptr number;
static int digit;
static void *arguments[] = {&digit, &number};

static CUDA_KERNEL_NODE_PARAMS appending(int value) {
    digit = value;
    return {append, 1, 1, 1, 1, 1, 1, 0, arguments};
}

static CUDA_MEMCPY3D copying_to(int *host) {
    CUDA_MEMCPY3D copy = {};
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = number;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = host;
    copy.WidthInBytes = sizeof *host;
    copy.Height = copy.Depth = 1;
    return copy;
}

static CUgraphExec instantiate() {
    CUgraphExec executable;
    CUDA(cuGraphInstantiate(&executable, graph, 0));
    return executable;
}

static int run(CUgraphExec executable) {
    int result;
    CUDA(cuMemsetD32Async(number, 0, 1, stream));
    CUDA(cuGraphLaunch(executable, stream));
    CUDA(cuMemcpyDtoH(&result, number, sizeof result));
    return result;
}

static void nodes() {
    CUgraphNode fill, plain, packed, copy;
    CUDA_MEMSET_NODE_PARAMS rows = {number, 0, 1, 4, 1, 1};
    CUDA(cuGraphAddMemsetNode(&fill, graph, nullptr, 0, &rows, context));
    CUDA_KERNEL_NODE_PARAMS kernel = appending(2);
    CUDA(cuGraphAddKernelNode(&plain, graph, &fill, 1, &kernel));
    struct {
        int digit;
        CUdeviceptr number;
    } buffer = {3, number};
    size_t size = sizeof buffer;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    kernel.extra = extra;
    EXPECT_EQ(cuGraphAddKernelNode(&packed, graph, &plain, 1, &kernel), CUDA_ERROR_INVALID_VALUE);
    kernel.kernelParams = nullptr;
    CUDA(cuGraphAddKernelNode(&packed, graph, &plain, 1, &kernel));
    int seen[2] = {};
    CUDA_MEMCPY3D box = copying_to(seen);
    CUDA(cuGraphAddMemcpyNode(&copy, graph, &packed, 1, &box, context));
    buffer.digit = digit = 7;
    CUgraphExec executable = instantiate();
    EXPECT_EQ(run(executable), 123);

    rows.value = 5;
    CUDA(cuGraphExecMemsetNodeSetParams(executable, fill, &rows, context));
    CUDA(cuGraphExecKernelNodeSetParams(executable, packed, &kernel));
    CUDA(cuGraphMemcpyNodeGetParams(copy, &box));
    box.dstHost = (int *)box.dstHost + 1;
    CUDA(cuGraphExecMemcpyNodeSetParams(executable, copy, &box, context));
    EXPECT_EQ(run(executable), 527);
    EXPECT(seen[0] == 123 && seen[1] == 527);
    CUDA(cuGraphKernelNodeGetParams(plain, &kernel));
    EXPECT(kernel.func == append && *(int *)kernel.kernelParams[0] == 2);
}

static void any_nodes() {
    CUgraphNodeParams fill = {CU_GRAPH_NODE_TYPE_MEMSET}, choice = {CU_GRAPH_NODE_TYPE_CONDITIONAL},
                      copy = {CU_GRAPH_NODE_TYPE_MEMCPY};
    CUgraphNode first, second, third;
    fill.memset = {number, 0, 4, 4, 1, 1, context};
    CUDA(cuGraphAddNode(&first, graph, nullptr, nullptr, 0, &fill));
    choice.conditional = {0, CU_GRAPH_COND_TYPE_SWITCH, 3, nullptr, context};
    CUDA(cuGraphConditionalHandleCreate(&choice.conditional.handle, graph, context, 1,
                                        CU_GRAPH_COND_ASSIGN_DEFAULT));
    CUDA(cuGraphAddNode(&second, graph, &first, nullptr, 1, &choice));
    for (digit = 0; digit < 3; digit++) {
        CUgraph body = choice.conditional.phGraph_out[digit];
        CUDA(cuStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, CU_STREAM_CAPTURE_MODE_GLOBAL));
        CUDA(cuLaunchKernel(append, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
        CUDA(cuStreamEndCapture(stream, &body));
    }
    int seen = 0;
    copy.memcpy = {0, 0, context, copying_to(&seen)};
    CUDA(cuGraphAddNode(&third, graph, &second, nullptr, 1, &copy));
    EXPECT_EQ(run(instantiate()), 41);
    EXPECT_EQ(seen, 41);
    fill.reserved0[0] = 1;
    EXPECT_EQ(cuGraphNodeSetParams(first, &fill), CUDA_ERROR_INVALID_VALUE);
}

// Calls a function as CUDA 11.4 had it.
template <class... Arguments> static CUresult old(const char *name, Arguments... values) {
    void *function;
    CUDA(cuGetProcAddress(name, &function, 11040, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr));
    return ((CUresult(*)(Arguments...))function)(values...);
}

static void first_versions() {
    CUgraphNode first, second, bad;
    digit = 6;
    CUDA_KERNEL_NODE_PARAMS_v1 kernel = {append, 1, 1, 1, 1, 1, 1, 0, arguments};
    CUDA(old("cuGraphAddKernelNode", &second, graph, nullptr, size_t(0), &kernel));
    digit = 5;
    CUDA(old("cuGraphAddKernelNode", &first, graph, nullptr, size_t(0), &kernel));
    CUDA(old("cuGraphAddDependencies", graph, &first, &second, size_t(1)));
    size_t count = 1;
    CUDA(old("cuGraphNodeGetDependencies", second, &bad, &count));
    EXPECT(bad == first);
    CUgraphExec executable;
    CUDA(old("cuGraphInstantiate", &executable, graph, &bad, nullptr, size_t(0)));
    EXPECT_EQ(run(executable), 56);
    CUDA(old("cuGraphRemoveDependencies", graph, &first, &second, size_t(1)));
    CUgraphExecUpdateResult result;
    EXPECT_EQ(old("cuGraphExecUpdate", executable, graph, &bad, &result),
              CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    EXPECT_EQ(result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
}

static void libraries() {
    CUlibrary library;
    CUDA(cuLibraryLoadData(&library, PTX, nullptr, nullptr, 0, nullptr, nullptr, 0));
    CUDA_KERNEL_NODE_PARAMS kernel = appending(8);
    kernel.func = nullptr;
    kernel.ctx = context;
    CUDA(cuLibraryGetKernel(&kernel.kern, library, "append"));
    CUgraphNode node;
    CUDA(cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
    CUgraphExec executable = instantiate();
    EXPECT_EQ(run(executable), 8);

    // The stream brings its context.
    CUDA(cuCtxSetCurrent(nullptr));
    CUDA(cuGraphLaunch(executable, stream));
    CUDA(cuCtxSetCurrent(context));
    CUDA(cuMemcpyDtoH(&digit, number, sizeof digit));
    EXPECT_EQ(digit, 88);
}

static void batches() {
    CUstreamBatchMemOpParams operation = {};
    operation.writeValue.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32;
    operation.writeValue.address = number;
    operation.writeValue.value = 3;
    CUDA_BATCH_MEM_OP_NODE_PARAMS batch = {context, 1, &operation, 0};
    CUgraphNode node;
    CUDA(cuGraphAddBatchMemOpNode(&node, graph, nullptr, 0, &batch));
    CUDA(cuStreamBeginCaptureToGraph(stream, graph, &node, nullptr, 1, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUDA(cuStreamWaitValue32(stream, number, 3, CU_STREAM_WAIT_VALUE_GEQ));
    digit = 1;
    CUDA(cuLaunchKernel(append, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
    CUDA(cuStreamEndCapture(stream, &graph));
    size_t count;
    CUDA(cuGraphGetNodes(graph, nullptr, &count));
    EXPECT_EQ(count, 3);
    CUgraphExec executable = instantiate();
    EXPECT_EQ(run(executable), 31);
    operation.writeValue.value = 4;
    CUDA(cuGraphExecBatchMemOpNodeSetParams(executable, node, &batch));
    EXPECT_EQ(run(executable), 41);
    CUDA(cuGraphBatchMemOpNodeGetParams(node, &batch));
    EXPECT(batch.count == 1 && batch.paramArray[0].writeValue.value == 3);
}

int main(int argc, char **argv) {
    CUmodule module;
    CUDA(cuInit(0));
    CUDA(cuDevicePrimaryCtxRetain(&context, 0));
    CUDA(cuCtxSetCurrent(context));
    CUDA(cuModuleLoadData(&module, PTX));
    CUDA(cuModuleGetFunction(&append, module, "append"));
    CUDA(cuMemAlloc(&number, sizeof(int)));
    CUDA(cuStreamCreate(&stream, 0));
    CUDA(cuGraphCreate(&graph, 0));
    return run_case(argc, argv,
                    {CASE(nodes), CASE(any_nodes), CASE(first_versions), CASE(libraries), CASE(batches)});
}
