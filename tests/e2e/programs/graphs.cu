// nvcc: -lineinfo
// nvcc 12: --default-stream per-thread
// Graphs through the runtime API: built by hand, captured and updated, with every kind of node.
// case: topology
// case: work
// case: copies
// case: parameters
// case: events
// case: updates
// case: captures
// case: overlap
// case: capture_errors
// case: memory
// stderr: has not been freed since its last launch
// case: conditionals
// case: user_objects
#include "tests/e2e/expect.h"

#include <atomic>
#include <thread>
#include <unistd.h>

// CUDA 13 keeps only the newer form, mostly with edge data, of the calls that CUDA 12 has twice.
#if CUDART_VERSION >= 13000
#define NO_DATA nullptr,
#define NEWEST(name) name
#else
#define NO_DATA
#define NEWEST(name) name##_v2
#endif
#define FAILS(call, error)                 \
    do {                                   \
        EXPECT_EQ(call, cudaError##error); \
        cudaGetLastError();                \
    } while (0)

using Node = cudaGraphNode_t;
using Nodes = std::vector<Node>;

// The order of these shows in the digits of the result.
__global__ void append(int *number, int digit) {
    *number = *number * 10 + digit;
}
__global__ void add(int *number, int amount) {
    atomicAdd(number, amount);
}
__global__ void add_from(int *number, const int *amount) {
    atomicAdd(number, *amount);
}
__global__ void choose(cudaGraphConditionalHandle handle, const int *value) {
    cudaGraphSetConditional(handle, *value);
}
__global__ void count_down(cudaGraphConditionalHandle handle, int *left) {
    cudaGraphSetConditional(handle, --*left);
}
__device__ int table[4];

static int *number;
static cudaStream_t stream, other;

static cudaGraph_t new_graph() {
    cudaGraph_t graph;
    CUDA(cudaGraphCreate(&graph, 0));
    return graph;
}

static cudaEvent_t new_event() {
    cudaEvent_t event;
    CUDA(cudaEventCreate(&event));
    return event;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned flags = 0) {
    cudaGraphExec_t executable;
    CUDA(cudaGraphInstantiate(&executable, graph, flags));
    return executable;
}

static Node empty_node(cudaGraph_t graph, Nodes after = {}) {
    Node node;
    CUDA(cudaGraphAddEmptyNode(&node, graph, after.data(), after.size()));
    return node;
}

template <class A, class B>
static Node kernel_node(cudaGraph_t graph, Nodes after, void (*kernel)(A, B), A a, B b) {
    void *arguments[] = {&a, &b};
    cudaKernelNodeParams parameters = {(void *)kernel, 1, 1, 0, arguments, nullptr};
    Node node;
    CUDA(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &parameters));
    return node;
}

static Node digit_node(cudaGraph_t graph, int digit, Nodes after = {}) {
    return kernel_node(graph, after, append, number, digit);
}

static Nodes nodes_of(cudaGraph_t graph) {
    size_t count;
    CUDA(cudaGraphGetNodes(graph, nullptr, &count));
    Nodes nodes(count);
    CUDA(cudaGraphGetNodes(graph, nodes.data(), &count));
    return nodes;
}

static size_t edge_count(cudaGraph_t graph) {
    size_t count;
    CUDA(cudaGraphGetEdges(graph, nullptr, nullptr, NO_DATA & count));
    return count;
}

static cudaGraphNodeType type_of(Node node) {
    cudaGraphNodeType type;
    CUDA(cudaGraphNodeGetType(node, &type));
    return type;
}

// What launches back to back make of the number 0.
static int run(cudaGraphExec_t executable, int times = 1) {
    CUDA(cudaMemsetAsync(number, 0, sizeof *number, stream));
    for (int i = 0; i < times; i++)
        CUDA(cudaGraphLaunch(executable, stream));
    CUDA(cudaStreamSynchronize(stream));
    return download(number, 1)[0];
}

template <class Work> static cudaGraph_t capture(Work work) {
    cudaGraph_t graph;
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    CUDA(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static void topology() {
    cudaGraph_t graph = new_graph(), clone;
    Node a = empty_node(graph), b = empty_node(graph, {a}), c = empty_node(graph, {a}),
         d = empty_node(graph, {b, c});
    EXPECT((nodes_of(graph) == Nodes{a, b, c, d}));
    EXPECT_EQ(edge_count(graph), 4);
    Node found[3] = {a, a, a}, stranger = empty_node(new_graph()), node;
    size_t count = 3;
    CUDA(cudaGraphGetRootNodes(graph, found, &count));
    EXPECT(count == 1 && found[0] == a && !found[1] && !found[2]);
    count = 3;
    CUDA(cudaGraphNodeGetDependencies(d, found, NO_DATA & count));
    EXPECT(count == 2 && found[0] == b && found[1] == c);
    CUDA(cudaGraphNodeGetDependentNodes(b, found, NO_DATA & count));
    EXPECT(count == 1 && found[0] == d);

    FAILS(cudaGraphAddDependencies(graph, &a, &b, NO_DATA 1), InvalidValue);
    FAILS(cudaGraphAddDependencies(graph, &a, &a, NO_DATA 1), InvalidValue);
    FAILS(cudaGraphAddDependencies(graph, &a, &stranger, NO_DATA 1), InvalidValue);
    FAILS(cudaGraphRemoveDependencies(graph, &b, &c, NO_DATA 1), InvalidValue);
    FAILS(cudaGraphAddEmptyNode(&node, graph, &stranger, 1), InvalidValue);
    FAILS(cudaGraphAddEmptyNode(&node, graph, nullptr, 1), InvalidValue);
    FAILS(cudaGraphAddEmptyNode(nullptr, graph, nullptr, 0), InvalidValue);
    FAILS(cudaGraphCreate(&clone, 1), InvalidValue);
    FAILS(cudaGraphLaunch(nullptr, stream), InvalidValue);

    CUDA(cudaGraphAddDependencies(graph, &d, &a, NO_DATA 1));
    cudaGraphExec_t executable;
    cudaGraphInstantiateParams request = {};
    FAILS(cudaGraphInstantiateWithParams(&executable, graph, &request), InvalidValue);
    EXPECT_EQ(request.result_out, cudaGraphInstantiateInvalidStructure);
    CUDA(cudaGraphRemoveDependencies(graph, &d, &a, NO_DATA 1));
    request.flags = cudaGraphInstantiateFlagUpload | cudaGraphInstantiateFlagUseNodePriority;
    CUDA(cudaGraphInstantiateWithParams(&executable, graph, &request));
    unsigned long long flags;
    CUDA(cudaGraphExecGetFlags(executable, &flags));
    EXPECT_EQ(flags, 0);

    CUDA(cudaGraphClone(&clone, graph));
    CUDA(cudaGraphNodeFindInClone(&node, b, clone));
    CUDA(cudaGraphDestroyNode(node));
    EXPECT(edge_count(clone) == 2 && edge_count(graph) == 4);
    FAILS(cudaGraphNodeFindInClone(&node, stranger, clone), InvalidValue);
    FAILS(cudaGraphDebugDotPrint(graph, "/no/such/folder", 0), OperatingSystem);

    Node first = digit_node(clone, 1), second = digit_node(clone, 2);
    cudaGraphEdgeData early = {cudaGraphKernelNodePortProgrammatic, 0, cudaGraphDependencyTypeProgrammatic},
                      data;
    CUDA(NEWEST(cudaGraphAddDependencies)(clone, &first, &second, &early, 1));
    FAILS(cudaGraphNodeGetDependencies(second, found, NO_DATA & count), LossyQuery);
    count = 1;
    CUDA(NEWEST(cudaGraphNodeGetDependencies)(second, found, &data, &count));
    EXPECT(memcmp(&data, &early, sizeof data) == 0);
}

static void work() {
    int *seen;
    CUDA(cudaMallocHost(&seen, 2 * sizeof *seen));
    cudaGraph_t graph = new_graph(), child = new_graph();
    digit_node(child, 3, {digit_node(child, 2)});

    // The edges, and not the order of insertion, say what runs first.
    Node last = digit_node(graph, 4), inner, copy, host, first = digit_node(graph, 1);
    CUDA(cudaGraphAddChildGraphNode(&inner, graph, &first, 1, child));
    digit_node(child, 9);
    CUDA(cudaGraphAddDependencies(graph, &inner, &last, NO_DATA 1));
    Node joined = empty_node(
        graph, {kernel_node(graph, {last}, add, number, 10), kernel_node(graph, {last}, add, number, 100)});
    CUDA(cudaGraphAddMemcpyNode1D(&copy, graph, &joined, 1, seen, number, sizeof *seen,
                                  cudaMemcpyDeviceToHost));
    cudaHostNodeParams negate = {[](void *data) { ((int *)data)[1] = -((int *)data)[0]; }, seen};
    CUDA(cudaGraphAddHostNode(&host, graph, &copy, 1, &negate));

    cudaGraphExec_t executable = instantiate(graph);
    CUDA(cudaGraphDestroy(graph));
    CUDA(cudaGraphUpload(executable, stream));
    EXPECT_EQ(run(executable), 1344);
    EXPECT_EQ(seen[1], -1344);

    // Launches of one executable keep their order across streams, and outlive it.
    CUDA(cudaMemset(number, 0, sizeof *number));
    SYNC();
    CUDA(cudaGraphLaunch(executable, other));
    CUDA(cudaGraphLaunch(executable, 0));
    CUDA(cudaGraphExecDestroy(executable));
    SYNC();
    EXPECT_EQ(seen[1], -13441344);
    EXPECT_EQ(run(instantiate(new_graph())), 0);
}

static void copies() {
    int *device = zeros<int>(16), in[4] = {1, 2, 3, 4}, out[2];
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    CUDA(cudaMallocArray(&array, &format, 2, 2));
    cudaGraph_t graph = new_graph();
    Node fill, to_array, from_array, to_symbol, from_symbol;
    cudaMemsetParams rows = {device, 16, 7, 4, 3, 4};
    CUDA(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &rows));
    cudaMemcpy3DParms there = {}, back = {}, read;
    there.srcPtr = make_cudaPitchedPtr(in, 8, 2, 2);
    there.dstArray = back.srcArray = array;
    there.extent = back.extent = {2, 2, 1};
    there.kind = cudaMemcpyHostToDevice;
    back.dstPtr = make_cudaPitchedPtr(device, 16, 4, 4);
    back.dstPos = {4, 1, 0};
    back.kind = cudaMemcpyDeviceToDevice;
    CUDA(cudaGraphAddMemcpyNode(&to_array, graph, &fill, 1, &there));
    CUDA(cudaGraphAddMemcpyNode(&from_array, graph, &to_array, 1, &back));
    CUDA(cudaGraphAddMemcpyNodeToSymbol(&to_symbol, graph, &from_array, 1, table, device + 8, 12, 4,
                                        cudaMemcpyDeviceToDevice));
    CUDA(cudaGraphAddMemcpyNodeFromSymbol(&from_symbol, graph, &to_symbol, 1, out, table, 8, 8,
                                          cudaMemcpyDeviceToHost));
    cudaGraphExec_t executable = instantiate(graph);
    in[3] = 5; // pageable memory is read when the node runs
    run(executable);
    EXPECT((download(device, 16) == std::vector<int>{7, 7, 7, 0, 7, 1, 2, 0, 7, 3, 5, 0, 7, 7, 7, 0}));
    EXPECT(out[0] == 3 && out[1] == 5);
    CUDA(cudaGraphExecMemcpyNodeSetParamsFromSymbol(executable, from_symbol, out, table, 8, 0,
                                                    cudaMemcpyDeviceToHost));
    run(executable);
    EXPECT(out[0] == 0 && out[1] == 7);

    CUDA(cudaGraphMemcpyNodeGetParams(from_array, &read));
    EXPECT(read.srcArray == array && read.dstPtr.ptr == device && read.dstPos.x == 4 &&
           read.extent.width == 2);
    FAILS(cudaGraphMemcpyNodeGetParams(fill, &read), InvalidValue);
    FAILS(cudaGraphMemcpyNodeSetParamsToSymbol(to_symbol, table, device, 16, 4, cudaMemcpyDeviceToDevice),
          InvalidValue);
    FAILS(cudaGraphMemcpyNodeSetParams1D(to_symbol, device, in, 4, (cudaMemcpyKind)9),
          InvalidMemcpyDirection);
    rows.elementSize = 3;
    FAILS(cudaGraphMemsetNodeSetParams(fill, &rows), InvalidValue);
}

// What a captured node gives back can be changed and put back.
static void parameters() {
    int *copy = zeros<int>(2);
    cudaGraph_t graph = capture([&] {
        CUDA(cudaMemsetAsync(number, 1, 1, stream));
        append<<<1, 1, 0, stream>>>(number, 2);
        CUDA(cudaMemcpyAsync(copy, number, 4, cudaMemcpyDeviceToDevice, stream));
        CUDA(cudaLaunchHostFunc(
            stream, [](void *) {}, copy));
    });
    Nodes nodes = nodes_of(graph);
    cudaMemsetParams fill;
    CUDA(cudaGraphMemsetNodeGetParams(nodes[0], &fill));
    EXPECT(fill.dst == number && fill.value == 1 && fill.width == 1 && fill.elementSize == 1);
    fill.value = 4;
    CUDA(cudaGraphMemsetNodeSetParams(nodes[0], &fill));

    cudaLaunchAttributeValue value = {};
    value.priority = -1;
    CUDA(cudaGraphKernelNodeSetAttribute(nodes[1], cudaLaunchAttributePriority, &value));
    value.memSyncDomain = cudaLaunchMemSyncDomainRemote;
    CUDA(cudaGraphKernelNodeSetAttribute(nodes[1], cudaLaunchAttributeMemSyncDomain, &value));
    cudaKernelNodeParams kernel;
    CUDA(cudaGraphKernelNodeGetParams(nodes[1], &kernel));
    EXPECT(kernel.func == (void *)append && kernel.gridDim.x == 1 && *(int *)kernel.kernelParams[1] == 2);
    kernel.func = (void *)add;
    kernel.blockDim = 3;
    CUDA(cudaGraphKernelNodeSetParams(nodes[1], &kernel));
    Node twin = digit_node(new_graph(), 1);
    CUDA(cudaGraphKernelNodeCopyAttributes(twin, nodes[1]));
    CUDA(cudaGraphKernelNodeGetAttribute(twin, cudaLaunchAttributePriority, &value));
    EXPECT_EQ(value.priority, -1);
    CUDA(cudaGraphKernelNodeGetAttribute(twin, cudaLaunchAttributeMemSyncDomain, &value));
    EXPECT_EQ(value.memSyncDomain, cudaLaunchMemSyncDomainRemote);

    cudaMemcpy3DParms box;
    CUDA(cudaGraphMemcpyNodeGetParams(nodes[2], &box));
    EXPECT(box.srcPtr.ptr == number && box.extent.width == 4 && box.kind == cudaMemcpyDeviceToDevice);
    box.dstPtr.ptr = copy + 1;
    CUDA(cudaGraphMemcpyNodeSetParams(nodes[2], &box));
    cudaHostNodeParams host;
    CUDA(cudaGraphHostNodeGetParams(nodes[3], &host));
    EXPECT(host.userData == copy);
    EXPECT_EQ(run(instantiate(graph)), 10);
    EXPECT_EACH(copy, 2, i * 10);
}

// Another stream waits for the middle of a graph, and so does another graph.
static void events() {
    cudaEvent_t middle = new_event(), found;
    cudaGraph_t early = new_graph(), late = new_graph();
    Node pause, record, wait;
    cudaHostNodeParams nap = {[](void *) { usleep(20000); }, nullptr};
    CUDA(cudaGraphAddHostNode(&pause, early, nullptr, 0, &nap));
    Node first = digit_node(early, 1, {pause});
    CUDA(cudaGraphAddEventRecordNode(&record, early, &first, 1, middle));
    CUDA(cudaGraphAddEventWaitNode(&wait, late, nullptr, 0, new_event()));
    CUDA(cudaGraphEventWaitNodeSetEvent(wait, middle));
    digit_node(late, 2, {wait});
    CUDA(cudaGraphEventRecordNodeGetEvent(record, &found));
    EXPECT(found == middle);
    FAILS(cudaGraphEventWaitNodeGetEvent(record, &found), InvalidValue);

    cudaGraphExec_t recorder = instantiate(early), waiter = instantiate(late);
    CUDA(cudaGraphLaunch(recorder, stream));
    CUDA(cudaStreamWaitEvent(other, middle));
    append<<<1, 1, 0, other>>>(number, 3);
    SYNC();
    CUDA(cudaGraphLaunch(recorder, stream));
    CUDA(cudaGraphLaunch(waiter, other));
    SYNC();
    EXPECT_EQ(download(number, 1)[0], 1312);

    cudaEvent_t start = new_event();
    cudaGraph_t timed = capture([&] {
        CUDA(cudaEventRecordWithFlags(start, stream, cudaEventRecordExternal));
        CUDA(cudaLaunchHostFunc(stream, nap.fn, nullptr));
        CUDA(cudaEventRecordWithFlags(middle, stream, cudaEventRecordExternal));
    });
    EXPECT_EQ(type_of(nodes_of(timed)[0]), cudaGraphNodeTypeEventRecord);
    CUDA(cudaGraphLaunch(instantiate(timed), stream));
    CUDA(cudaEventSynchronize(middle));
    float milliseconds;
    CUDA(cudaEventElapsedTime(&milliseconds, start, middle));
    EXPECT(milliseconds > 0);
}

static cudaGraph_t digits(std::vector<int> list) {
    return capture([&] {
        for (int digit : list)
            append<<<1, 1, 0, stream>>>(number, digit);
    });
}

static void updates() {
    cudaGraph_t graph = digits({1, 2, 3});
    Nodes nodes = nodes_of(graph);
    cudaGraphExec_t executable = instantiate(graph);
    cudaGraphExecUpdateResultInfo info;

    // A launch keeps the parameters that it was made with.
    CUDA(cudaGraphLaunch(executable, stream));
    CUDA(cudaGraphExecUpdate(executable, digits({4, 5, 6}), &info));
    CUDA(cudaGraphLaunch(executable, stream));
    SYNC();
    EXPECT_EQ(download(number, 1)[0], 123456);

    FAILS(cudaGraphExecUpdate(executable, digits({7, 8}), &info), GraphExecUpdateFailure);
    EXPECT_EQ(info.result, cudaGraphExecUpdateErrorTopologyChanged);
    cudaGraph_t changed = digits({7, 8});
    Node odd = empty_node(changed, {nodes_of(changed)[1]});
    FAILS(cudaGraphExecUpdate(executable, changed, &info), GraphExecUpdateFailure);
    EXPECT(info.result == cudaGraphExecUpdateErrorNodeTypeChanged && info.errorNode == odd);
    EXPECT_EQ(run(executable), 456);

    int digit = 9;
    void *arguments[] = {&number, &digit};
    cudaGraphNodeParams any = {};
    any.type = cudaGraphNodeTypeKernel;
    any.kernel = {(void *)append, {1, 1, 1}, {1, 1, 1}, 0, arguments, nullptr};
    CUDA(cudaGraphExecNodeSetParams(executable, nodes[0], &any));
    CUDA(cudaGraphNodeSetEnabled(executable, nodes[1], 0));
    unsigned enabled;
    CUDA(cudaGraphNodeGetEnabled(executable, nodes[1], &enabled));
    EXPECT_EQ(enabled, 0);
    EXPECT_EQ(run(executable, 2), 9696);
    CUDA(cudaGraphNodeSetParams(nodes[2], &any));
    EXPECT_EQ(run(instantiate(graph)), 129);
    FAILS(cudaGraphExecNodeSetParams(executable, digit_node(graph, 1), &any), InvalidValue);

    cudaGraph_t outer = new_graph();
    Node child;
    CUDA(cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, digits({1, 2})));
    executable = instantiate(outer);
    CUDA(cudaGraphExecChildGraphNodeSetParams(executable, child, digits({3, 4})));
    EXPECT_EQ(run(executable), 34);
}

static cudaStreamCaptureStatus status_of(cudaStream_t which) {
    cudaStreamCaptureStatus status;
    CUDA(cudaStreamIsCapturing(which, &status));
    return status;
}

static void captures() {
    cudaEvent_t event = new_event();
    cudaGraph_t graph = capture([&] {
        append<<<1, 1, 0, stream>>>(number, 1);
        CUDA(cudaEventRecord(event, stream));
        CUDA(cudaStreamWaitEvent(other, event));
        EXPECT_EQ(status_of(other), cudaStreamCaptureStatusActive);
        add<<<1, 1, 0, stream>>>(number, 2);
        add<<<1, 1, 0, other>>>(number, 4);
        CUDA(cudaEventRecord(event, other));
        CUDA(cudaStreamWaitEvent(stream, event));

        // As a library would, add a node by hand in the middle.
        cudaStreamCaptureStatus status;
        cudaGraph_t growing;
        const Node *last;
        size_t count;
        CUDA(cudaStreamGetCaptureInfo(stream, &status, nullptr, &growing, &last, NO_DATA & count));
        EXPECT_EQ(count, 2);
        Node own = digit_node(growing, 8, Nodes(last, last + count));
        CUDA(cudaStreamUpdateCaptureDependencies(stream, &own, NO_DATA 1, cudaStreamSetCaptureDependencies));
        append<<<1, 1, 0, stream>>>(number, 9);
    });
    EXPECT_EQ(status_of(other), cudaStreamCaptureStatusNone);
    EXPECT_EQ(download(number, 1)[0], 0);
    EXPECT_EQ(edge_count(graph), 5);
    EXPECT_EQ(run(instantiate(graph)), 789);

    cudaGraph_t same;
    CUDA(cudaStreamBeginCaptureToGraph(cudaStreamPerThread, graph, &nodes_of(graph).back(), nullptr, 1,
                                       cudaStreamCaptureModeRelaxed));
    append<<<1, 1, 0, cudaStreamPerThread>>>(number, 0);
    CUDA(cudaStreamEndCapture(cudaStreamPerThread, &same));
    EXPECT(same == graph);
    EXPECT_EQ(run(instantiate(graph)), 7890);
}

// Makes a call in the middle of a capture, which then ends as given.
#define IN_CAPTURE(mode, call, result, ending)                             \
    do {                                                                   \
        cudaGraph_t graph_;                                                \
        CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureMode##mode)); \
        append<<<1, 1, 0, stream>>>(number, 1);                            \
        EXPECT_EQ(call, cuda##result);                                     \
        EXPECT_EQ(cudaStreamEndCapture(stream, &graph_), cuda##ending);    \
        EXPECT_EQ(graph_ != nullptr, cuda##ending == cudaSuccess);         \
        cudaGetLastError();                                                \
    } while (0)
#define SPOILS(mode, call, error) IN_CAPTURE(mode, call, Error##error, ErrorStreamCaptureInvalidated)

// A launch that may start early has a programmatic edge, which an update can neither add nor drop.
static void overlap() {
    auto two_digits = [](int may_overlap) {
        return capture([&] {
            cudaLaunchAttribute attribute = {cudaLaunchAttributeProgrammaticStreamSerialization};
            attribute.val.programmaticStreamSerializationAllowed = may_overlap;
            cudaLaunchConfig_t config = {1, 1, 0, stream, &attribute, 1};
            CUDA(cudaLaunchKernelEx(&config, add, number, 1));
            CUDA(cudaLaunchKernelEx(&config, add, number, 20));
        });
    };
    cudaGraph_t graph = two_digits(1);
    Node from, to;
    cudaGraphEdgeData data;
    size_t count = 1;
    CUDA(NEWEST(cudaGraphGetEdges)(graph, &from, &to, &data, &count));
    EXPECT_EQ(data.from_port, cudaGraphKernelNodePortProgrammatic);
    EXPECT_EQ(data.type, cudaGraphDependencyTypeProgrammatic);
    cudaGraphExec_t executable = instantiate(graph);
    cudaGraphExecUpdateResultInfo info;
    FAILS(cudaGraphExecUpdate(executable, two_digits(0), &info), GraphExecUpdateFailure);
    EXPECT_EQ(info.result, cudaGraphExecUpdateErrorTopologyChanged);
    CUDA(cudaGraphExecUpdate(executable, two_digits(1), &info));
    EXPECT_EQ(run(executable), 21);
}

static cudaError_t allocate() {
    void *memory;
    return cudaMalloc(&memory, 4);
}

static cudaError_t allocate_in_a_thread() {
    cudaError_t result;
    std::thread([&] { result = allocate(); }).join();
    return result;
}

static void capture_errors() {
    cudaEvent_t event = new_event();
    SPOILS(Global, allocate(), StreamCaptureUnsupported);
    SPOILS(Global, allocate_in_a_thread(), StreamCaptureUnsupported);
    SPOILS(ThreadLocal, allocate(), StreamCaptureUnsupported);
    IN_CAPTURE(ThreadLocal, allocate_in_a_thread(), Success, Success);
    IN_CAPTURE(Relaxed, allocate(), Success, Success);
    SPOILS(Relaxed, cudaStreamSynchronize(stream), StreamCaptureUnsupported);
    SPOILS(Relaxed, cudaStreamQuery(stream), StreamCaptureUnsupported);
    SPOILS(Relaxed, cudaDeviceSynchronize(), StreamCaptureUnsupported);
    SPOILS(Relaxed, cudaMemsetAsync(number, 0, 4, cudaStreamLegacy), StreamCaptureImplicit);
    SPOILS(Relaxed, (cudaEventRecord(event, stream), cudaEventQuery(event)), CapturedEvent);
    SPOILS(Relaxed,
           cudaStreamAddCallback(
               stream, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 0),
           StreamCaptureUnsupported);
    SPOILS(Relaxed, (cudaStreamQuery(stream), cudaMemsetAsync(number, 0, 4, stream)),
           StreamCaptureInvalidated);
    IN_CAPTURE(Global,
               (cudaEventRecord(event, stream), cudaStreamWaitEvent(other, event),
                cudaMemsetAsync(number, 0, 4, other)),
               Success, ErrorStreamCaptureUnjoined);
    IN_CAPTURE(Global, cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), ErrorIllegalState,
               Success);

    void *managed;
    CUDA(cudaMallocManaged(&managed, 4));
    SPOILS(Relaxed, cudaStreamAttachMemAsync(stream, managed), StreamCaptureUnsupported);
    cudaMemLocation device = {cudaMemLocationTypeDevice, 0};
    SPOILS(Relaxed, NEWEST(cudaMemPrefetchAsync)(managed, 4, device, 0, stream), StreamCaptureUnsupported);
    IN_CAPTURE(Relaxed, cudaStreamAttachMemAsync(other, managed), Success, Success);
    SPOILS(Global, cudaStreamAttachMemAsync(other, managed), StreamCaptureUnsupported);
    SPOILS(Global, cudaMallocAsync(&managed, 8, other), StreamCaptureUnsupported);
    SPOILS(Global, cudaFree(nullptr), StreamCaptureUnsupported);
    SPOILS(Global, cudaDeviceSetLimit(cudaLimitStackSize, 2048), StreamCaptureUnsupported);
    IN_CAPTURE(Global, cudaFreeAsync(number, stream), ErrorInvalidValue, Success);
    SPOILS(Relaxed, cudaMemcpyPeerAsync(managed, 0, number, 0, 4, stream), StreamCaptureUnsupported);
    CUDA(cudaFree(managed));

    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    CUDA(cudaThreadExchangeStreamCaptureMode(&mode));
    EXPECT_EQ(mode, cudaStreamCaptureModeGlobal);
    IN_CAPTURE(Global, allocate(), Success, Success);

    cudaGraph_t graph;
    FAILS(cudaStreamBeginCapture(cudaStreamLegacy, mode), StreamCaptureUnsupported);
    FAILS(cudaStreamEndCapture(stream, &graph), IllegalState);
    FAILS(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal), IllegalState);
    EXPECT_EQ(download(number, 1)[0], 0);
}

static uint64_t graph_memory(cudaGraphMemAttributeType attribute) {
    uint64_t bytes;
    CUDA(cudaDeviceGetGraphMemAttribute(0, attribute, &bytes));
    return bytes;
}

static void memory() {
    EXPECT_EQ(graph_memory(cudaGraphMemAttrReservedMemCurrent), 0);
    int *scratch;
    cudaGraphExec_t whole = instantiate(capture([&] {
        CUDA(cudaMallocAsync(&scratch, 1000, stream));
        CUDA(cudaMemsetAsync(scratch, 0, 4, stream));
        add<<<1, 5, 0, stream>>>(scratch, 1);
        add_from<<<1, 1, 0, stream>>>(number, scratch);
        CUDA(cudaFreeAsync(scratch, stream));
    }));
    // The footprint is there as soon as the launch is made, and stays after the free.
    CUDA(cudaLaunchHostFunc(
        stream, [](void *) { usleep(20000); }, nullptr));
    CUDA(cudaGraphLaunch(whole, stream));
    EXPECT(graph_memory(cudaGraphMemAttrReservedMemCurrent) >= 1000);
    EXPECT_EQ(run(whole, 3), 15);
    EXPECT(graph_memory(cudaGraphMemAttrUsedMemCurrent) >= 1000);
    CUDA(cudaGraphExecDestroy(whole));

    // This allocation outlives its launch.
    cudaGraph_t maker = new_graph(), ender = new_graph(), clone;
    cudaMemAllocNodeParams wanted = {}, read;
    wanted.poolProps.allocType = cudaMemAllocationTypePinned;
    wanted.poolProps.location = {cudaMemLocationTypeDevice, 0};
    wanted.bytesize = 400;
    Node made, node;
    CUDA(cudaGraphAddMemAllocNode(&made, maker, nullptr, 0, &wanted));
    CUDA(cudaGraphMemAllocNodeGetParams(made, &read));
    EXPECT(read.dptr == wanted.dptr && read.bytesize == 400);
    cudaMemsetParams fill = {wanted.dptr, 0, 42, 4, 100, 1};
    CUDA(cudaGraphAddMemsetNode(&node, maker, &made, 1, &fill));
    FAILS(cudaGraphClone(&clone, maker), NotSupported);
    FAILS(cudaGraphAddMemFreeNode(&node, ender, nullptr, 0, number), InvalidValue);
    cudaGraphExec_t make = instantiate(maker);
    run(make);
    EXPECT_EACH((int *)wanted.dptr, 100, 42);
    FAILS(cudaGraphLaunch(make, stream), InvalidValue);
    CUDA(cudaFree(wanted.dptr));
    run(make);
    Node use = kernel_node(ender, {}, add_from, number, (const int *)wanted.dptr);
    CUDA(cudaGraphAddMemFreeNode(&node, ender, &use, 1, wanted.dptr));
    EXPECT_EQ(run(instantiate(ender)), 42);

    cudaGraph_t leaky = capture([&] { CUDA(cudaMallocAsync(&scratch, 1000, stream)); });
    run(instantiate(leaky, cudaGraphInstantiateFlagAutoFreeOnLaunch), 3);
    CUDA(cudaFreeAsync(scratch, stream));
    SYNC();
    CUDA(cudaDeviceGraphMemTrim(0));
    EXPECT_EQ(graph_memory(cudaGraphMemAttrReservedMemCurrent), 0);
    EXPECT(graph_memory(cudaGraphMemAttrUsedMemHigh) >= 1000);
    uint64_t zero = 0;
    CUDA(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &zero));
    EXPECT_EQ(graph_memory(cudaGraphMemAttrUsedMemHigh), 0);
}

struct Conditional {
    Node node;
    cudaGraph_t *bodies;
};

static Conditional conditional(cudaGraph_t graph, Nodes after, cudaGraphConditionalHandle handle,
                               cudaGraphConditionalNodeType type, unsigned size) {
    cudaGraphNodeParams any = {};
    any.type = cudaGraphNodeTypeConditional;
    any.conditional = {handle, type, size, nullptr};
    Node node;
    CUDA(cudaGraphAddNode(&node, graph, after.data(), NO_DATA after.size(), &any));
    return {node, any.conditional.phGraph_out};
}

// The digits 1 and 9 around what a node chooses among bodies that append 2, 3 and so on.
static int branch(cudaGraphConditionalNodeType type, unsigned size, int value) {
    cudaGraph_t graph = new_graph();
    cudaGraphConditionalHandle handle;
    CUDA(cudaGraphConditionalHandleCreate(&handle, graph));
    Node chooser =
        kernel_node(graph, {digit_node(graph, 1)}, choose, handle, (const int *)upload<int>({value}));
    Conditional choice = conditional(graph, {chooser}, handle, type, size);
    for (unsigned i = 0; i < size; i++)
        digit_node(choice.bodies[i], 2 + i);
    digit_node(graph, 9, {choice.node});
    return run(instantiate(graph));
}

static void conditionals() {
    EXPECT_EQ(branch(cudaGraphCondTypeIf, 1, 0), 19);
    EXPECT_EQ(branch(cudaGraphCondTypeIf, 1, 7), 129);
    EXPECT_EQ(branch(cudaGraphCondTypeIf, 2, 0), 139);
    EXPECT_EQ(branch(cudaGraphCondTypeSwitch, 3, 2), 149);
    EXPECT_EQ(branch(cudaGraphCondTypeSwitch, 3, 3), 19);

    // A loop whose body is captured, and whose condition starts at 1 in each launch.
    cudaGraph_t graph = new_graph(), same;
    cudaGraphConditionalHandle handle;
    CUDA(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
    cudaGraphExec_t executable;
    cudaGraphInstantiateParams request = {};
    FAILS(cudaGraphInstantiateWithParams(&executable, graph, &request), InvalidValue);
    EXPECT_EQ(request.result_out, cudaGraphInstantiateConditionalHandleUnused);
    int *left = zeros<int>(1);
    Conditional loop =
        conditional(graph, {kernel_node(graph, {}, add, left, 3)}, handle, cudaGraphCondTypeWhile, 1);
    CUDA(cudaStreamBeginCaptureToGraph(stream, loop.bodies[0], nullptr, nullptr, 0,
                                       cudaStreamCaptureModeGlobal));
    append<<<1, 1, 0, stream>>>(number, 1);
    count_down<<<1, 1, 0, stream>>>(handle, left);
    CUDA(cudaStreamEndCapture(stream, &same));
    digit_node(graph, 2, {loop.node});
    EXPECT_EQ(run(instantiate(graph), 2), 11121112);
    FAILS(cudaGraphClone(&same, graph), NotSupported);
}

static void user_objects() {
    static std::atomic<int> destroyed;
    cudaUserObject_t object;
    cudaHostFn_t destroy = [](void *count) { ++*(std::atomic<int> *)count; };
    FAILS(cudaUserObjectCreate(&object, &destroyed, destroy, 1, 0), InvalidValue);
    CUDA(cudaUserObjectCreate(&object, &destroyed, destroy, 1, cudaUserObjectNoDestructorSync));
    CUDA(cudaUserObjectRetain(object, 2));
    cudaGraph_t graph = digits({1});
    CUDA(cudaGraphRetainUserObject(graph, object, 2, cudaGraphUserObjectMove));
    CUDA(cudaGraphReleaseUserObject(graph, object, 1));
    CUDA(cudaUserObjectRelease(object));
    cudaGraphExec_t executable = instantiate(graph);
    CUDA(cudaGraphDestroy(graph));
    EXPECT_EQ(run(executable), 1);
    EXPECT_EQ(destroyed, 0);
    CUDA(cudaGraphExecDestroy(executable));
    while (!destroyed)
        usleep(1000);
}

int main(int argc, char **argv) {
    number = zeros<int>(1);
    CUDA(cudaStreamCreate(&stream));
    CUDA(cudaStreamCreate(&other));
    SYNC();
    return run_case(argc, argv,
                    {CASE(topology), CASE(work), CASE(copies), CASE(parameters), CASE(events), CASE(updates),
                     CASE(captures), CASE(overlap), CASE(capture_errors), CASE(memory), CASE(conditionals),
                     CASE(user_objects)});
}
