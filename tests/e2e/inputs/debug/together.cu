// Threads, launches and a host that work together, for the debugger's tests. The argument names a scenario.
// The transcripts cite this file's line numbers.
#include <cstdio>
#include <string_view>

__device__ __forceinline__ int triple(int v) {
    int w = v * 3;
    return w + 1;
}

__device__ __forceinline__ int pair(int u) {
    int a = triple(u);
    int b = triple(a);
    return a + b;
}

__device__ __forceinline__ int relay(int t) {
    return pair(t);
}

__global__ void nested(int *out, int add) {
    int t = threadIdx.x;
    int sum = relay(t);
    out[t] = sum + add;
}

__global__ void await(volatile int *flag, int *out) {
    while (*flag == 0) {
    }
    out[0] = *flag;
    out[1] = 2;
}

__global__ void release(volatile int *flag) {
    *flag = 7;
}

__global__ void accumulate(int *out) {
    for (int k = 1; k < 4; k++)
        out[0] += k;
    out[1] = out[0];
}

__global__ void swap(int *out) {
    int t = threadIdx.x;
    if (t < 16)
        out[t] = __shfl_sync(~0u, t, 20);
    else
        out[t] = __shfl_sync(~0u, t, 3);
}

__global__ void __cluster_dims__(2) meet(int *out) {
    if (blockIdx.x == 1)
        out[0] = 1;
    else
        out[1] = 2;
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;");
}

// A graph of two kernels, the first of which waits for the second.
static void launch_side_by_side(int *flag, int *out) {
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    void *arguments[] = {&flag, &out};
    cudaGraphCreate(&graph, 0);
    for (void *kernel : {(void *)await, (void *)release}) {
        cudaKernelNodeParams parameters = {kernel, 1, 1, 0, arguments, nullptr};
        cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
    }
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, 0);
}

int main(int, char **arguments) {
    std::string_view scenario = arguments[1];
    int *out, *flag;
    cudaMallocManaged(&out, 32 * sizeof *out);
    cudaMallocHost(&flag, sizeof *flag);
    out[0] = out[1] = 100;
    *flag = 0;
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    if (scenario == "nested") nested<<<1, 2>>>(out, 10);
    if (scenario == "streams" || scenario == "host") await<<<1, 1, 0, first>>>(flag, out);
    if (scenario == "streams") release<<<1, 1, 0, second>>>(flag);
    if (scenario == "host") *(volatile int *)flag = 9;
    if (scenario == "managed") accumulate<<<1, 1>>>(out);
    if (scenario == "collective") swap<<<1, 32>>>(out);
    if (scenario == "cluster") meet<<<2, 32>>>(out);
    if (scenario == "graph") launch_side_by_side(flag, out);
    cudaDeviceSynchronize();
    printf("%d %d\n", out[0], out[1]);
}
