// nvcc:
// nvcc: -G -arch=sm_80
// Cooperative groups within a block: tiles, coalesced groups, reductions and scans.
#include "tests/e2e/expect.h"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;
enum { THREADS = 128 };

template <int SIZE> __global__ void in_tiles(int *sum, int *prefix, int *last) {
    __shared__ cg::block_tile_memory<THREADS> scratch;
    cg::thread_block block = cg::this_thread_block(scratch);
    auto tile = cg::tiled_partition<SIZE>(block);
    int t = block.thread_rank();
    sum[t] = cg::reduce(tile, t, cg::plus<int>());
    prefix[t] = cg::inclusive_scan(tile, 2);
    tile.sync();
    last[t] = tile.shfl(t, SIZE - 1) + 1000 * tile.any(t == 77);
}

template <int SIZE> void check_tiles() {
    int *sum = zeros<int>(THREADS), *prefix = zeros<int>(THREADS), *last = zeros<int>(THREADS);
    in_tiles<SIZE><<<1, dim3(16, 4, 2)>>>(sum, prefix, last);
    SYNC();
    EXPECT_EACH(sum, THREADS, i / SIZE * SIZE * SIZE + SIZE * (SIZE - 1) / 2);
    EXPECT_EACH(prefix, THREADS, 2 * (i % SIZE + 1));
    EXPECT_EACH(last, THREADS, (i | (SIZE - 1)) + 1000 * (i / SIZE == 77 / SIZE));
}

__global__ void partitions(int *count, int *taken, int *peers) {
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    auto same = cg::labeled_partition(warp, threadIdx.x % 5);
    peers[threadIdx.x] = same.size() * 100 + same.thread_rank();
    if (threadIdx.x % 4 == 1) {
        cg::coalesced_group active = cg::coalesced_threads();
        int base = active.thread_rank() == 0 ? atomicAdd(count, active.size()) : 0;
        atomicAdd(&taken[active.shfl(base, 0) + active.thread_rank()], 1);
    }
}

int main() {
    check_tiles<4>();
    check_tiles<32>();
    check_tiles<64>();

    int *taken = zeros<int>(THREADS), *peers = zeros<int>(THREADS);
    partitions<<<1, THREADS>>>(zeros<int>(1), taken, peers);
    SYNC();
    EXPECT_EACH(taken, THREADS, i < THREADS / 4);
    EXPECT_EACH(peers, THREADS, (i % 32 % 5 < 2 ? 700 : 600) + i % 32 / 5);
    return ok();
}
