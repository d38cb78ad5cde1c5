// Graphs that are captured from streams, and the calls that spoil a capture.
#pragma once

#include "tests/e2e/programs/graphs/builders.h"

#include <thread>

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
