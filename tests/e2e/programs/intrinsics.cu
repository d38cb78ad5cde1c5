// nvcc: -arch=sm_90
// nvcc 12: -arch=sm_50 -Wno-deprecated-gpu-targets
// What the toolkit's headers make of byte-wise arithmetic, wide atomics and tiles of several warps.
#include "tests/e2e/expect.h"

#include <algorithm>
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

enum { THREADS = 256, BLOCKS = 8, COUNT = THREADS * BLOCKS, TILE = 64 };

__global__ void bytewise(const uint32_t *a, const uint32_t *b, uint32_t *distances, uint32_t *sums,
                         uint32_t *greater) {
    distances[GID] = __vsadu4(a[GID], b[GID]);
    sums[GID] = __vaddss2(a[GID], b[GID]);
    greater[GID] = __vcmpgts4(a[GID], b[GID]);
}

// Applies `meaning` to each pair of parts, and gives the results side by side, or their sum.
template <class Part, class Meaning> uint32_t by_part(uint32_t a, uint32_t b, bool adds, Meaning meaning) {
    uint32_t result = 0, width = 8 * sizeof(Part);
    for (uint32_t first = 0; first < 32; first += width)
        result += (meaning(Part(a >> first), Part(b >> first)) & ((1u << width) - 1)) << (adds ? 0 : first);
    return result;
}

static void check_bytewise() {
    auto a = random_words(COUNT), b = random_words(COUNT);
    uint32_t *distances = zeros<uint32_t>(COUNT), *sums = zeros<uint32_t>(COUNT),
             *greater = zeros<uint32_t>(COUNT);
    bytewise<<<BLOCKS, THREADS>>>(upload(a), upload(b), distances, sums, greater);
    SYNC();
    auto distance = [](int x, int y) { return abs(x - y); };
    auto clamped_sum = [](int x, int y) { return std::min(std::max(x + y, -32768), 32767); };
    auto is_greater = [](int x, int y) { return -(x > y); };
    EXPECT_EACH(distances, COUNT, by_part<uint8_t>(a[i], b[i], true, distance));
    EXPECT_EACH(sums, COUNT, by_part<int16_t>(a[i], b[i], false, clamped_sum));
    EXPECT_EACH(greater, COUNT, by_part<int8_t>(a[i], b[i], false, is_greater));
}

#if __CUDA_ARCH_LIST__ >= 900
struct alignas(16) tally {
    unsigned long long threads, sum;
};

// A large tile meets in reserved shared memory, so the kernel still has all of its own 48 KB.
__global__ void wide(float4 *sums, tally *total, uint32_t *leaders) {
    __shared__ volatile uint32_t full[48 * 256];
    for (unsigned index = threadIdx.x; index < 48 * 256; index += THREADS)
        full[index] = GID;
    auto tile = cg::tiled_partition<TILE>(cg::this_thread_block());
    leaders[GID] = tile.shfl(GID, 0) + full[47 * 256 + threadIdx.x] - GID;

    atomicAdd(sums, make_float4(1, 2, 3, 4));
    for (tally seen = {}, old;; seen = old) {
        old = atomicCAS(total, seen, tally{seen.threads + 1, seen.sum + GID});
        if (old.threads == seen.threads && old.sum == seen.sum) break;
    }
}

static void check_wide() {
    float *sums = zeros<float>(4);
    tally *total = zeros<tally>(1);
    uint32_t *leaders = zeros<uint32_t>(COUNT);
    wide<<<BLOCKS, THREADS>>>((float4 *)sums, total, leaders);
    SYNC();
    EXPECT_EACH(leaders, COUNT, i / TILE * TILE);
    EXPECT_EACH(sums, 4, (i + 1) * COUNT);
    EXPECT_EQ(download(total, 1)[0].threads, COUNT);
    EXPECT_EQ(download(total, 1)[0].sum, COUNT * (COUNT - 1) / 2);
}
#endif

int main() {
    check_bytewise();
#if __CUDA_ARCH_LIST__ >= 900
    check_wide();
#endif
    return ok();
}
