// nvcc:
// nvcc: -G
// Textbook kernels, which mix barriers, shared memory, atomics and divergence as real programs do.
#include "tests/e2e/expect.h"

#include <algorithm>
#include <numeric>

__global__ void bitonic_sort(uint32_t *values) {
    extern __shared__ uint32_t tile[];
    unsigned t = threadIdx.x;
    tile[t] = values[GID];
    __syncthreads();
    for (unsigned size = 2; size <= blockDim.x; size *= 2)
        for (unsigned distance = size / 2; distance; distance /= 2) {
            unsigned other = t ^ distance;
            if (other > t && (tile[t] > tile[other]) == !(t & size)) {
                uint32_t mine = tile[t];
                tile[t] = tile[other], tile[other] = mine;
            }
            __syncthreads();
        }
    values[GID] = tile[t];
}

__global__ void transpose(const uint32_t *in, int width, int height, uint32_t *out) {
    __shared__ uint32_t tile[16][17];
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    if (x < width && y < height) tile[threadIdx.y][threadIdx.x] = in[y * width + x];
    __syncthreads();
    x = blockIdx.y * 16 + threadIdx.x, y = blockIdx.x * 16 + threadIdx.y;
    if (x < height && y < width) out[y * height + x] = tile[threadIdx.x][threadIdx.y];
}

// The last block to finish adds up what the others left. The last warp's steps rely on __syncwarp.
__global__ void sum_all(const uint32_t *in, int count, volatile uint32_t *partial, unsigned *finished) {
    __shared__ uint32_t tile[128];
    __shared__ bool is_last;
    unsigned t = threadIdx.x;
    tile[t] = 0;
    for (int i = GID; i < count; i += gridDim.x * blockDim.x)
        tile[t] += __ldg(&in[i]);
    for (int half = 64; half; half /= 2) {
        half >= 32 ? __syncthreads() : __syncwarp();
        if (t < half) tile[t] += tile[t + half];
    }
    if (t == 0) {
        partial[blockIdx.x] = tile[0];
        __threadfence();
        is_last = atomicInc(finished, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    for (int block = 1; is_last && t == 0 && block < gridDim.x; block++)
        partial[0] += partial[block];
}

// One step of a breadth-first search in which node n leads to 2n + 1 and 3n.
__global__ void expand(int nodes, int level, int *depth, int *changed) {
    int node = GID;
    if (node >= nodes || depth[node] != level) return;
    for (int next : {(2 * node + 1) % nodes, 3 * node % nodes})
        if (atomicCAS(&depth[next], -1, level + 1) == -1) *changed = 1;
}

static void check_search(int nodes) {
    std::vector<int> want(nodes, -1), queue = {0};
    want[0] = 0;
    int *depth = upload(want), *changed = zeros<int>(1), level = 0;
    do {
        CUDA(cudaMemset(changed, 0, sizeof(int)));
        expand<<<(nodes + 95) / 96, 96>>>(nodes, level++, depth, changed);
    } while (download(changed, 1)[0]);
    for (size_t head = 0; head < queue.size(); head++)
        for (int node = queue[head], k = 0; k < 2; k++) {
            int next = (k ? 3 * node : 2 * node + 1) % nodes;
            if (want[next] < 0) want[next] = want[node] + 1, queue.push_back(next);
        }
    EXPECT_EACH(depth, nodes, want[i]);
}

int main() {
    const int width = 100, height = 41, count = width * height;
    auto host = random_words(count);
    uint32_t *in = upload(host), *out = zeros<uint32_t>(count);
    transpose<<<dim3(7, 3), dim3(16, 16)>>>(in, width, height, out);
    EXPECT_EACH(out, count, host[i % height * width + i / height]);
    sum_all<<<9, 128>>>(in, count, out, zeros<unsigned>(1));
    EXPECT_EACH(out, 1, std::accumulate(host.begin(), host.end(), 0u));
    bitonic_sort<<<8, 512, 2048>>>(in);
    for (int tile = 0; tile < 8; tile++)
        std::sort(&host[tile * 512], &host[tile * 512 + 512]);
    EXPECT_EACH(in, count, host[i]);
    check_search(5003);
    SYNC();
    return ok();
}
