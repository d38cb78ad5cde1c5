// nvcc: -arch=sm_90
// Clusters and asynchronous copies through CUDA's own libraries, and what their misuse reports.
// case: histogram
// case: staged
// case: shapes
// stderr: cannot launch .*not a whole number of clusters
// stderr: cannot launch .*cudaFuncAttributeNonPortableClusterSizeAllowed is 8 blocks
// stderr: cannot launch .*cooperative grid has \d+ blocks
// case: traced
// options: --trace
// stderr: global read 16 bytes at 0x\w+\n +shared write 16 bytes at 0x0 in block \(1,0,0\)
// stderr: shared atomic 8 bytes at 0x10 in block \(1,0,0\)
// case: deadlock
// stderr: every thread of the cluster is waiting
// stderr: in block \(1,0,0\):\n.*wait at .*barrier.cluster.wait
// case: absent_block
// stderr: out-of-bounds write of 4 bytes at shared address 0x2000000
// case: long_copy
// stderr: out-of-bounds write of 16 bytes at shared address
// case: wild_copy
// stderr: out-of-bounds read of 16 bytes at global address 0x1000
// case: extra_arrival
// stderr: more arrivals than it expects
#include "tests/e2e/expect.h"

#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/ptx>

namespace cg = cooperative_groups;
enum { THREADS = 128, BINS = 64, TILES = 9 };

template <class... Parameters, class... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), unsigned blocks, unsigned cluster, Arguments... arguments) {
    cudaLaunchAttribute shape = {cudaLaunchAttributeClusterDimension};
    shape.val.clusterDim = {cluster, 1, 1};
    cudaLaunchConfig_t config = {blocks, THREADS, 0, 0, &shape, 1};
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

// Each block of a cluster keeps its share of the bins.
__global__ void count(int *bins) {
    __shared__ int share[BINS];
    cg::cluster_group cluster = cg::this_cluster();
    int each = BINS / cluster.num_blocks(), bin = GID * 7 % BINS;
    if (threadIdx.x < each) share[threadIdx.x] = 0;
    cluster.sync();
    atomicAdd(cluster.map_shared_rank(share, bin / each) + bin % each, bin);
    cluster.sync();
    if (threadIdx.x < each) atomicAdd(bins + cluster.block_rank() * each + threadIdx.x, share[threadIdx.x]);
}

void histogram() {
    CUDA(cudaFuncSetAttribute(count, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    for (unsigned cluster : {1, 2, 16}) {
        int *bins = zeros<int>(BINS);
        CUDA(launch(count, 64, cluster, bins));
        EXPECT_EACH(bins, BINS, i * 64 * THREADS / BINS);
    }
}

// Sums the tiles twice, each thread reading what another copied: through a pipeline, then through a barrier.
__global__ void sum_tiles(const int *tiles, int *sums) {
    using barrier = cuda::barrier<cuda::thread_scope_block>;
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ barrier full;
    __shared__ alignas(16) int stage[2][THREADS];
    cg::thread_block block = cg::this_thread_block();
    if (threadIdx.x == 0) init(&full, THREADS);
    auto pipeline = cuda::make_pipeline(block, &state);
    int sum = 0, other = THREADS - 1 - threadIdx.x;
    for (int tile = 0, fetched = 0; tile < TILES; tile++) {
        for (; fetched < TILES && fetched < tile + 2; fetched++) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, stage[fetched % 2], tiles + fetched * THREADS, sizeof *stage, pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        sum += stage[tile % 2][other];
        pipeline.consumer_release();
    }
    for (int tile = 0; tile < TILES; tile++) {
        full.arrive_and_wait();
        cuda::memcpy_async(block, stage[0], tiles + tile * THREADS, cuda::aligned_size_t<16>(sizeof *stage),
                           full);
        full.arrive_and_wait();
        sum += stage[0][other];
    }
    sums[GID] = sum;
}

void staged() {
    std::vector<int> tiles(TILES * THREADS);
    for (size_t i = 0; i < tiles.size(); i++)
        tiles[i] = i;
    int *sums = zeros<int>(3 * THREADS);
    sum_tiles<<<3, THREADS>>>(upload(tiles), sums);
    SYNC();
    EXPECT_EACH(sums, 3 * THREADS, 2 * TILES * (THREADS - 1 - i % THREADS) + THREADS * TILES * (TILES - 1));
}

__global__ void __cluster_dims__(2) in_pairs(int *ranks) {
    ranks[blockIdx.x] = cg::this_cluster().block_rank();
}

void shapes() {
    int *out = zeros<int>(BINS), size, clusters, per_sm, sms;
    in_pairs<<<6, 1>>>(out);
    SYNC();
    EXPECT_EACH(out, 6, i % 2);
    cudaFuncAttributes attributes;
    CUDA(cudaFuncGetAttributes(&attributes, in_pairs));
    EXPECT(attributes.clusterDimMustBeSet && attributes.requiredClusterWidth == 2);
    CUDA(cudaFuncSetAttribute(in_pairs, cudaFuncAttributeRequiredClusterWidth, 2));
    CUDA(cudaFuncSetAttribute(in_pairs, cudaFuncAttributeRequiredClusterHeight, 1));
    EXPECT_EQ(cudaFuncSetAttribute(in_pairs, cudaFuncAttributeRequiredClusterWidth, 4),
              cudaErrorInvalidValue);
    EXPECT_EQ(launch(count, 6, 4, out), cudaErrorInvalidClusterSize);
    EXPECT_EQ(launch(count, 16, 16, out), cudaErrorInvalidClusterSize);

    cudaLaunchConfig_t config = {2, THREADS};
    CUDA(cudaOccupancyMaxPotentialClusterSize(&size, count, &config));
    EXPECT_EQ(size, 8);
    CUDA(cudaOccupancyMaxActiveClusters(&clusters, in_pairs, &config));
    CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, in_pairs, THREADS, 0));
    CUDA(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    EXPECT_EQ(clusters, per_sm * sms / 2);
    void *arguments[] = {&out};
    EXPECT_EQ(cudaLaunchCooperativeKernel(in_pairs, per_sm * sms + 2, THREADS, arguments),
              cudaErrorCooperativeLaunchTooLarge);
}

__global__ void __cluster_dims__(2) send(const int4 *from, int4 *to) {
    __shared__ struct {
        int4 cell;
        uint64_t object;
    } inbox;
    cg::cluster_group cluster = cg::this_cluster();
    cuda::ptx::mbarrier_init(&inbox.object, 1);
    cluster.sync();
    auto *far = cluster.map_shared_rank(&inbox, 1);
    if (blockIdx.x == 0)
        cuda::ptx::cp_async_bulk(cuda::ptx::space_cluster, cuda::ptx::space_global, &far->cell, from, 16,
                                 &far->object);
    if (blockIdx.x == 1) {
        asm volatile("mbarrier.arrive.expect_tx.b64 _, [%0], 16;" ::"l"(&inbox.object));
        while (!cuda::ptx::mbarrier_try_wait_parity(&inbox.object, 0))
            continue;
        *to = inbox.cell;
    }
    cluster.sync();
}

void traced() {
    int *to = zeros<int>(4);
    send<<<2, 1>>>((int4 *)upload<int>({5, 6, 7, 8}), (int4 *)to);
    SYNC();
    EXPECT_EACH(to, 4, 5 + i);
}

enum Mistake { DEADLOCK, ABSENT_BLOCK, LONG_COPY, WILD_COPY, EXTRA_ARRIVAL };

__global__ void misuse(Mistake mistake, const int *data) {
    __shared__ alignas(16) int cells[8];
    unsigned near = __cvta_generic_to_shared(cells), object = near + 16;
    if (mistake == DEADLOCK && blockIdx.x == 0) __cluster_barrier_arrive();
    if (mistake == DEADLOCK) __cluster_barrier_wait();
    if (threadIdx.x) return;
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(object));
    if (mistake == ABSENT_BLOCK) *cg::this_cluster().map_shared_rank(cells, 2) = 1;
    if (mistake == LONG_COPY)
        asm volatile(
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 65536, [%2];" ::
                "r"(near),
            "l"(data), "r"(object));
    if (mistake == WILD_COPY)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(near), "l"(0x1000L));
    if (mistake == EXTRA_ARRIVAL) asm volatile("mbarrier.arrive.shared.b64 _, [%0], 2;" ::"r"(object));
}

template <Mistake MISTAKE, cudaError_t ERROR> void fails() {
    CUDA(launch(misuse, 2, 2, MISTAKE, zeros<int>(65536)));
    EXPECT_EQ(cudaDeviceSynchronize(), ERROR);
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {CASE(histogram),
                     CASE(staged),
                     CASE(shapes),
                     CASE(traced),
                     {"deadlock", fails<DEADLOCK, cudaErrorLaunchFailure>},
                     {"absent_block", fails<ABSENT_BLOCK, cudaErrorIllegalAddress>},
                     {"long_copy", fails<LONG_COPY, cudaErrorIllegalAddress>},
                     {"wild_copy", fails<WILD_COPY, cudaErrorIllegalAddress>},
                     {"extra_arrival", fails<EXTRA_ARRIVAL, cudaErrorIllegalInstruction>}});
}
