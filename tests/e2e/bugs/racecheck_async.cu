// nvcc: -arch=compute_90
// Races with what runs beside a thread: asynchronous copies, the other blocks of its cluster, and streams.
#include "tests/e2e/bugs/planted.h"

#include <cooperative_groups.h>

namespace cg = cooperative_groups;

// Every case gets WORDS zeros. Results go to the upper half.
enum { WORDS = 4096, OUT = 2048 };

#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")

__device__ unsigned shared(const void *pointer) {
    return __cvta_generic_to_shared(pointer);
}

__device__ void copy_word(int *to, const int *from) {
    PTX("cp.async.ca.shared.global [%0], [%1], 4;", "r"(shared(to)), "l"(from));
}

// Every thread of the block calls this.
__device__ void set_up(uint64_t *barrier, int count) {
    if (threadIdx.x == 0) PTX("mbarrier.init.shared.b64 [%0], %1;", "r"(shared(barrier)), "r"(count));
    PTX("fence.proxy.async;");
    __syncthreads();
}

__device__ void arrive(uint64_t *barrier) {
    PTX("mbarrier.arrive.shared.b64 _, [%0];", "r"(shared(barrier)));
}

__device__ void await(uint64_t *barrier, int parity) {
    PTX("{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1; @!done bra again; }",
        "r"(shared(barrier)), "r"(parity));
}

__device__ void fetch_bulk(int *to, const int *from, int size, uint64_t *barrier) {
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(shared(barrier)), "r"(size));
    PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];",
        "r"(shared(to)), "l"(from), "r"(size), "r"(shared(barrier)));
}

__device__ void store_bulk(int *to, const int *from, int size) {
    PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;", "l"(to), "r"(shared(from)), "r"(size));
    PTX("cp.async.bulk.commit_group;");
}

// cp.async

__global__ void copy_unawaited(int *data, bool fixed) {
    __shared__ int tile[64];
    int t = threadIdx.x;
    copy_word(&tile[t], &data[t]); // also copy_unawaited
    if (fixed) PTX("cp.async.wait_all;");
    data[OUT + t] = tile[t]; // bug copy_unawaited: race
}

__global__ void copy_barrier_is_no_wait(int *data, bool fixed) {
    __shared__ int tile[64];
    int t = threadIdx.x;
    copy_word(&tile[t], &data[t]); // also copy_barrier_is_no_wait
    if (fixed) PTX("cp.async.wait_all;");
    __syncthreads();
    data[OUT + t] = tile[t ^ 32]; // bug copy_barrier_is_no_wait: race
}

__global__ void copy_wait_is_no_barrier(int *data, bool fixed) {
    __shared__ int tile[64];
    int t = threadIdx.x;
    copy_word(&tile[t], &data[t]); // also copy_wait_is_no_barrier
    PTX("cp.async.wait_all;");
    if (fixed) __syncthreads();
    data[OUT + t] = tile[t ^ 32]; // bug copy_wait_is_no_barrier: race
}

__global__ void copy_lax_wait(int *data, bool fixed) {
    __shared__ int stages[2][64];
    int t = threadIdx.x;
    copy_word(&stages[0][t], &data[t]);
    PTX("cp.async.commit_group;");
    copy_word(&stages[1][t], &data[64 + t]); // also copy_lax_wait
    PTX("cp.async.commit_group;");
    PTX("cp.async.wait_group 1;");
    data[OUT + t] = stages[fixed ? 0 : 1][t]; // bug copy_lax_wait: race
    PTX("cp.async.wait_all;");
}

__global__ void copy_uncommitted(int *data, bool fixed) {
    __shared__ int tile[64];
    int t = threadIdx.x;
    copy_word(&tile[t], &data[t]); // also copy_uncommitted
    if (fixed) PTX("cp.async.commit_group;");
    PTX("cp.async.wait_group 0;");
    data[OUT + t] = tile[t]; // bug copy_uncommitted: race
}

// mbarriers and bulk copies

__global__ void copy_not_on_mbarrier(int *data, bool fixed) {
    __shared__ int tile[64];
    __shared__ uint64_t barrier;
    int t = threadIdx.x;
    set_up(&barrier, 64);
    copy_word(&tile[t], &data[t]); // also copy_not_on_mbarrier
    if (fixed) PTX("cp.async.mbarrier.arrive.shared.b64 [%0];", "r"(shared(&barrier)));
    arrive(&barrier);
    await(&barrier, 0);
    data[OUT + t] = tile[t ^ 32]; // bug copy_not_on_mbarrier: race
}

__global__ void mbarrier_unawaited(int *data, bool fixed) {
    __shared__ uint64_t barrier;
    int t = threadIdx.x;
    set_up(&barrier, 64);
    data[t] = t + 1; // also mbarrier_unawaited
    arrive(&barrier);
    if (fixed) await(&barrier, 0);
    data[OUT + t] = data[t ^ 32]; // bug mbarrier_unawaited: race
}

__global__ void mbarrier_write_after_arrive(int *data, bool fixed) {
    __shared__ uint64_t barrier;
    int t = threadIdx.x;
    set_up(&barrier, 64);
    if (!fixed) arrive(&barrier);
    data[t] = t + 1; // also mbarrier_write_after_arrive
    if (fixed) arrive(&barrier);
    await(&barrier, 0);
    data[OUT + t] = data[t ^ 32]; // bug mbarrier_write_after_arrive: race
}

__global__ void bulk_unawaited(int *data, bool fixed) {
    __shared__ alignas(16) int tile[64];
    __shared__ uint64_t barrier;
    int t = threadIdx.x;
    set_up(&barrier, 1);
    if (t == 0) fetch_bulk(tile, data, sizeof tile, &barrier); // also bulk_unawaited
    __syncthreads();
    if (fixed) await(&barrier, 0);
    data[OUT + t] = tile[t]; // bug bulk_unawaited: race
    await(&barrier, 0);
}

__global__ void bulk_wrong_mbarrier(int *data, bool fixed) {
    __shared__ alignas(16) int stages[2][64];
    __shared__ uint64_t barriers[2];
    int t = threadIdx.x;
    set_up(&barriers[0], 1);
    set_up(&barriers[1], 1);
    if (t == 0) fetch_bulk(stages[1], data, sizeof stages[1], &barriers[1]); // also bulk_wrong_mbarrier
    if (t == 0) fetch_bulk(stages[0], data, sizeof stages[0], &barriers[0]);
    await(&barriers[fixed ? 1 : 0], 0);
    data[OUT + t] = stages[1][t]; // bug bulk_wrong_mbarrier: race
    await(&barriers[fixed ? 0 : 1], 0);
}

__global__ void bulk_refill_too_soon(int *data, bool fixed) {
    __shared__ alignas(16) int tile[64];
    __shared__ uint64_t barriers[2];
    int t = threadIdx.x;
    set_up(&barriers[0], 1);
    set_up(&barriers[1], 1);
    for (int round = 0; round < 2; round++) {
        if (t == 0) fetch_bulk(tile, data, sizeof tile, &barriers[round]); // bug bulk_refill_too_soon: race
        await(&barriers[round], 0);
        data[OUT + 64 * round + t] = tile[t]; // also bulk_refill_too_soon
        PTX("fence.proxy.async;");
        if (fixed) __syncthreads();
    }
}

__global__ void bulk_source_reused(int *data, bool fixed) {
    __shared__ alignas(16) int tile[64];
    int t = threadIdx.x;
    tile[t] = t;
    PTX("fence.proxy.async;");
    __syncthreads();
    if (t == 0) store_bulk(&data[OUT], tile, sizeof tile); // also bulk_source_reused
    if (t == 0 && fixed) PTX("cp.async.bulk.wait_group.read 0;");
    __syncthreads();
    tile[t] = t + 100; // bug bulk_source_reused: race
    if (t == 0) PTX("cp.async.bulk.wait_group 0;");
}

// A wait with `.read` frees the source, and says nothing of the destination.
__global__ void bulk_only_read_awaited(int *data, bool fixed) {
    __shared__ alignas(16) int tile[4];
    for (int i = 0; i < 4; i++)
        tile[i] = i + 1;
    PTX("fence.proxy.async;");
    store_bulk(data, tile, sizeof tile); // also bulk_only_read_awaited
    PTX("cp.async.bulk.wait_group.read 0;");
    if (fixed) PTX("cp.async.bulk.wait_group 0;");
    data[OUT] = data[1]; // bug bulk_only_read_awaited: race
}

// Clusters

__global__ void __cluster_dims__(2) cluster_remote_read(int *data, bool fixed) {
    __shared__ int tile[64];
    cg::cluster_group cluster = cg::this_cluster();
    int t = threadIdx.x, *remote = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1);
    tile[t] = 0;
    cluster.sync();
    tile[t] = GID + 1; // also cluster_remote_read
    fixed ? cluster.sync() : __syncthreads();
    data[OUT + GID] = remote[t]; // bug cluster_remote_read: race
    cluster.sync();
}

__global__ void __cluster_dims__(2) cluster_narrow_atomic(int *data, bool fixed) {
    __shared__ int count;
    cg::cluster_group cluster = cg::this_cluster();
    int *first = cluster.map_shared_rank(&count, 0);
    if (threadIdx.x == 0) count = 0;
    cluster.sync();
    if (fixed)
        atomicAdd(first, 1);
    else
        atomicAdd_block(first, 1); // bug cluster_narrow_atomic: race
    cluster.sync();
    data[OUT + GID] = count;
}

__global__ void __cluster_dims__(2) cluster_relaxed_arrive(int *data, bool fixed) {
    data[GID] = GID + 1; // also cluster_relaxed_arrive
    if (fixed)
        PTX("barrier.cluster.arrive.release;");
    else
        PTX("barrier.cluster.arrive.relaxed;");
    PTX("barrier.cluster.wait;");
    data[OUT + GID] = data[GID ^ 64]; // bug cluster_relaxed_arrive: race
}

__global__ void __cluster_dims__(2) cluster_other_cluster(int *data, bool fixed) {
    data[GID] = GID + 1; // also cluster_other_cluster
    cg::this_cluster().sync();
    data[OUT + GID] = data[GID ^ (fixed ? 64 : 128)]; // bug cluster_other_cluster: race
}

// Streams. Each case has a kernel of its own, so that it has a line of its own.

struct Streams {
    cudaStream_t first, second;
    cudaEvent_t event;
    int *data = zeros<int>(WORDS), *pinned;

    explicit Streams(unsigned flags = cudaStreamNonBlocking) {
        CUDA(cudaStreamCreateWithFlags(&first, flags));
        CUDA(cudaStreamCreateWithFlags(&second, flags));
        CUDA(cudaEventCreate(&event));
        CUDA(cudaMallocHost(&pinned, WORDS * sizeof(int)));
        memset(pinned, 1, WORDS * sizeof(int));
        SYNC();
    }
    void order() {
        CUDA(cudaEventRecord(event, first));
        CUDA(cudaStreamWaitEvent(second, event));
    }
};

__global__ void produce(int *data) {
    data[GID] = GID + 1; // also streams_no_event
}

__global__ void consume(int *data) {
    data[OUT + GID] = data[GID]; // bug streams_no_event: (launched on the host[\s\S]*){2}
}

static void streams_no_event(bool fixed) {
    Streams s;
    produce<<<2, 64, 0, s.first>>>(s.data);
    if (fixed) s.order();
    consume<<<2, 64, 0, s.second>>>(s.data);
}

__global__ void after_early_event(int *data) {
    data[GID] = -1; // bug streams_early_event: race
}

static void streams_early_event(bool fixed) {
    Streams s;
    s.order();
    produce<<<2, 64, 0, s.first>>>(s.data);
    if (fixed) s.order();
    after_early_event<<<2, 64, 0, s.second>>>(s.data);
}

__global__ void after_wrong_sync(int *data) {
    data[GID] = -2; // bug streams_wrong_sync: race
}

static void streams_wrong_sync(bool fixed) {
    Streams s;
    consume<<<2, 64, 0, s.first>>>(s.data);
    CUDA(cudaStreamSynchronize(fixed ? s.first : s.second));
    after_wrong_sync<<<2, 64, 0, s.second>>>(s.data);
}

__global__ void on_legacy_stream(int *data) {
    data[GID] += 1; // bug streams_non_blocking: race
}

static void streams_non_blocking(bool fixed) {
    Streams s(fixed ? cudaStreamDefault : cudaStreamNonBlocking);
    produce<<<2, 64, 0, s.first>>>(s.data);
    on_legacy_stream<<<2, 64>>>(s.data);
    consume<<<2, 64, 0, s.second>>>(s.data);
}

__global__ void count_up(int *data, bool fixed) {
    if (fixed)
        atomicAdd(&data[GID], 1);
    else
        data[GID] += 1; // bug streams_lost_update: race
}

static void streams_lost_update(bool fixed) {
    Streams s;
    count_up<<<2, 64, 0, s.first>>>(s.data, fixed);
    count_up<<<2, 64, 0, s.second>>>(s.data, fixed);
}

__global__ void send_flag(int *data, bool fixed) {
    if (blockIdx.x) return;
    data[0] = 7; // also streams_flag_unfenced
    if (fixed) __threadfence();
    atomicExch(&data[1], 1);
}

__global__ void receive_flag(int *data) {
    while (!*(volatile int *)&data[1]) {
    }
    __threadfence();
    data[OUT] = data[0]; // bug streams_flag_unfenced: race
}

static void streams_flag_unfenced(bool fixed) {
    Streams s;
    send_flag<<<5000, 1, 0, s.first>>>(s.data, fixed);
    receive_flag<<<1, 1, 0, s.second>>>(s.data);
}

__global__ void after_upload(int *data) {
    data[OUT + GID] = data[GID] + 1; // bug kernel_after_copy: race
}

static void kernel_after_copy(bool fixed) {
    Streams s;
    CUDA(cudaMemcpyAsync(s.data, s.pinned, 512, cudaMemcpyHostToDevice, s.first));
    if (fixed) s.order();
    after_upload<<<2, 64, 0, s.second>>>(s.data);
}

__global__ void before_download(int *data) {
    data[GID] = GID + 2; // bug copy_after_kernel: race
}

static void copy_after_kernel(bool fixed) {
    Streams s;
    before_download<<<2, 64, 0, s.first>>>(s.data);
    CUDA(cudaMemcpyAsync(s.pinned, s.data, 512, cudaMemcpyDeviceToHost, fixed ? s.first : s.second));
}

__global__ void after_memset(int *data) {
    atomicAdd(&data[GID], 1); // bug kernel_after_memset: race
}

// The twin's range ends at the byte before the kernel's.
static void kernel_after_memset(bool fixed) {
    Streams s;
    CUDA(cudaMemsetAsync(s.data, 7, fixed ? 512 : 513, s.first));
    after_memset<<<2, 64, 0, s.second>>>(s.data + 128);
}

__global__ void before_memset(int *data) {
    data[OUT + GID] = data[GID] + 2; // bug memset_after_kernel: race
}

static void memset_after_kernel(bool fixed) {
    Streams s;
    before_memset<<<2, 64, 0, s.first>>>(s.data);
    CUDA(cudaEventRecord(s.event, s.first));
    if (fixed) CUDA(cudaEventSynchronize(s.event));
    CUDA(cudaMemsetAsync(s.data, 7, 512, s.second));
}

__global__ void first_node(int *data) {
    data[GID] = GID + 3; // also graph_missing_edge
}

__global__ void second_node(int *data) {
    data[OUT + GID] = data[GID] + 3; // bug graph_missing_edge: (launched on the host[\s\S]*){2}
}

// The twin's order goes through an empty node, and must also hold from one launch to the next.
static void graph_missing_edge(bool fixed) {
    Streams s;
    cudaGraph_t graph;
    cudaGraphNode_t first, middle, second;
    cudaGraphExec_t executable;
    void *arguments[] = {&s.data};
    cudaKernelNodeParams kernel = {(void *)first_node, 2, 64, 0, arguments, nullptr};
    CUDA(cudaGraphCreate(&graph, 0));
    CUDA(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &kernel));
    CUDA(cudaGraphAddEmptyNode(&middle, graph, &first, 1));
    kernel.func = (void *)second_node;
    CUDA(cudaGraphAddKernelNode(&second, graph, &middle, fixed, &kernel));
    CUDA(cudaGraphInstantiate(&executable, graph));
    CUDA(cudaGraphLaunch(executable, s.first));
    CUDA(cudaGraphLaunch(executable, s.second));
}

template <void (*KERNEL)(int *, bool), int BLOCKS, int THREADS> void launch(bool fixed) {
    KERNEL<<<BLOCKS, THREADS>>>(zeros<int>(WORDS), fixed);
}

#define KERNEL(name, blocks, threads) \
    { #name, launch < name, blocks, threads> }

int main(int argc, char **argv) {
    return run_bug(argc, argv,
                   {
                       KERNEL(copy_unawaited, 1, 64),
                       KERNEL(copy_barrier_is_no_wait, 1, 64),
                       KERNEL(copy_wait_is_no_barrier, 1, 64),
                       KERNEL(copy_lax_wait, 1, 64),
                       KERNEL(copy_uncommitted, 1, 64),
                       KERNEL(copy_not_on_mbarrier, 1, 64),
                       KERNEL(mbarrier_unawaited, 1, 64),
                       KERNEL(mbarrier_write_after_arrive, 1, 64),
                       KERNEL(bulk_unawaited, 1, 64),
                       KERNEL(bulk_wrong_mbarrier, 1, 64),
                       KERNEL(bulk_refill_too_soon, 1, 64),
                       KERNEL(bulk_source_reused, 1, 64),
                       KERNEL(bulk_only_read_awaited, 1, 1),
                       KERNEL(cluster_remote_read, 4, 64),
                       KERNEL(cluster_narrow_atomic, 2, 64),
                       KERNEL(cluster_relaxed_arrive, 2, 64),
                       KERNEL(cluster_other_cluster, 4, 64),
                       BUG(streams_no_event),
                       BUG(streams_early_event),
                       BUG(streams_wrong_sync),
                       BUG(streams_non_blocking),
                       BUG(streams_lost_update),
                       BUG(streams_flag_unfenced),
                       BUG(kernel_after_copy),
                       BUG(copy_after_kernel),
                       BUG(kernel_after_memset),
                       BUG(memset_after_kernel),
                       BUG(graph_missing_edge),
                   });
}
