// What a graph can own: memory, conditional bodies and user objects.
#pragma once

#include "tests/e2e/programs/graphs/builders.h"

#include <atomic>
#include <unistd.h>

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
