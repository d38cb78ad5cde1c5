// Graphs that are built node by node, their parameters, and updates of their executables.
#pragma once

#include "tests/e2e/programs/graphs/builders.h"

#include <unistd.h>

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
