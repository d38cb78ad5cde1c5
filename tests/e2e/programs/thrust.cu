// nvcc: -O2
// Library kernels: Thrust's radix sort, scan and reduction.
#include "tests/e2e/expect.h"
#include <algorithm>
#include <numeric>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

int main() {
    auto host = random_words(300007);
    thrust::device_vector<uint32_t> dev(host.begin(), host.end());
    EXPECT_EQ(thrust::reduce(dev.begin(), dev.end()), std::accumulate(host.begin(), host.end(), 0u));
    thrust::sort(dev.begin(), dev.end());
    thrust::inclusive_scan(dev.begin(), dev.end(), dev.begin());
    std::sort(host.begin(), host.end());
    std::partial_sum(host.begin(), host.end(), host.begin());
    EXPECT(download(dev.data().get(), host.size()) == host);
    return ok();
}
