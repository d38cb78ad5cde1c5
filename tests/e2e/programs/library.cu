// CUB's and Thrust's algorithms, in one file because their headers take so long to compile.
// case: device_vector
// case: pointers
#include "tests/e2e/expect.h"

#include <algorithm>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <numeric>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

enum { THREADS = 128, EACH = 4, TILE = THREADS * EACH, COUNT = 40 * TILE };

__global__ void sort_and_scan_tiles(int *values) {
    using Sort = cub::BlockRadixSort<int, THREADS, EACH>;
    using Scan = cub::BlockScan<int, THREADS>;
    __shared__ union {
        Sort::TempStorage sort;
        Scan::TempStorage scan;
    } scratch;
    int mine[EACH];
    for (int k = 0; k < EACH; k++)
        mine[k] = values[GID * EACH + k];
    Sort(scratch.sort).Sort(mine);
    __syncthreads();
    Scan(scratch.scan).InclusiveSum(mine, mine);
    for (int k = 0; k < EACH; k++)
        values[GID * EACH + k] = mine[k];
}

// CUB's algorithms are called twice: to size their scratch space, and to run.
template <class Algorithm> void with_scratch(Algorithm algorithm) {
    size_t bytes = 0;
    CUDA(algorithm(nullptr, bytes));
    CUDA(algorithm(zeros<char>(bytes), bytes));
}

struct IsOdd {
    BOTH bool operator()(int value) const {
        return value & 1;
    }
};
struct ByLastDigit {
    BOTH bool operator()(int a, int b) const {
        return abs(a) % 10 < abs(b) % 10;
    }
};

void device_vector() {
    auto host = random_words(300007);
    thrust::device_vector<uint32_t> dev(host.begin(), host.end());
    EXPECT_EQ(thrust::reduce(dev.begin(), dev.end()), std::accumulate(host.begin(), host.end(), 0u));
    thrust::sort(dev.begin(), dev.end());
    thrust::inclusive_scan(dev.begin(), dev.end(), dev.begin());
    std::sort(host.begin(), host.end());
    std::partial_sum(host.begin(), host.end(), host.begin());
    EXPECT(download(dev.data().get(), host.size()) == host);
}

void pointers() {
    std::vector<int> host(COUNT), want;
    for (int &value : host)
        value = int(next_random() % 2000) - 1000;
    int *values = upload(host), *out = upload(host);

    sort_and_scan_tiles<<<COUNT / TILE, THREADS>>>(out);
    want = host;
    for (auto tile = want.begin(); tile != want.end(); tile += TILE) {
        std::sort(tile, tile + TILE);
        std::partial_sum(tile, tile + TILE, tile);
    }
    EXPECT_EACH(out, COUNT, want[i]);

    with_scratch([&](void *scratch, size_t &bytes) {
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, values, out, 21, -1000, 1000, int(COUNT));
    });
    EXPECT_EACH(out, 20,
                std::count_if(host.begin(), host.end(), [=](int v) { return (v + 1000) / 100 == i; }));

    std::vector<int> starts = {0, 0, 1, 33, 5000, COUNT};
    int *offsets = upload(starts);
    with_scratch([&](void *scratch, size_t &bytes) {
        return cub::DeviceSegmentedReduce::Sum(scratch, bytes, values, out, 5, offsets, offsets + 1);
    });
    EXPECT_EACH(out, 5, std::accumulate(host.begin() + starts[i], host.begin() + starts[i + 1], 0));

    want.erase(std::copy_if(host.begin(), host.end(), want.begin(), IsOdd()), want.end());
    EXPECT_EQ(thrust::copy_if(thrust::device, values, values + COUNT, out, IsOdd()) - out, want.size());
    EXPECT_EACH(out, want.size(), want[i]);
    EXPECT_EQ(thrust::max_element(thrust::device, values, values + COUNT) - values,
              std::max_element(host.begin(), host.end()) - host.begin());

    thrust::stable_sort(thrust::device, values, values + COUNT, ByLastDigit());
    std::stable_sort(host.begin(), host.end(), ByLastDigit());
    EXPECT_EACH(values, COUNT, host[i]);
}

int main(int argc, char **argv) {
    return run_case(argc, argv, {CASE(device_vector), CASE(pointers)});
}
