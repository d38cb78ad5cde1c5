// What the cases of graphs.cu share: kernels, streams, and short ways to build and run a graph.
#pragma once

#include "tests/e2e/expect.h"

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

static cudaGraph_t digits(std::vector<int> list) {
    return capture([&] {
        for (int digit : list)
            append<<<1, 1, 0, stream>>>(number, digit);
    });
}
