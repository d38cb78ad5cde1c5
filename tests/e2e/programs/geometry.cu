// nvcc:
// nvcc: -G
// stderr: \A.*__launch_bounds__.*\n\Z
// Special registers in blocks of many shapes, kernel parameters, and index arithmetic that wraps.
#include "tests/e2e/expect.h"

#define SPECIAL(name)                                          \
    ({                                                         \
        unsigned value;                                        \
        asm volatile("mov.u32 %0, %%" name ";" : "=r"(value)); \
        value;                                                 \
    })

enum { FIELDS = 18 };

__global__ void identify(unsigned *out) {
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    unsigned fields[FIELDS] = {threadIdx.x,
                               threadIdx.y,
                               threadIdx.z,
                               blockIdx.x,
                               blockIdx.y,
                               blockIdx.z,
                               blockDim.z,
                               gridDim.z,
                               SPECIAL("laneid"),
                               SPECIAL("lanemask_eq"),
                               SPECIAL("lanemask_lt"),
                               SPECIAL("lanemask_le"),
                               SPECIAL("lanemask_gt"),
                               SPECIAL("lanemask_ge"),
                               unsigned(warpSize),
                               SPECIAL("smid") < SPECIAL("nsmid"),
                               SPECIAL("warpid") < SPECIAL("nwarpid"),
                               SPECIAL("envreg3") == SPECIAL("envreg3")};
    for (int f = 0; f < FIELDS; f++)
        out[(block * blockDim.x * blockDim.y * blockDim.z + thread) * FIELDS + f] = fields[f];
}

static unsigned expected_field(dim3 grid, dim3 block, unsigned index, int field) {
    unsigned threads = block.x * block.y * block.z, t = index % threads, b = index / threads,
             bit = 1u << t % 32;
    unsigned fields[FIELDS] = {t % block.x,
                               t / block.x % block.y,
                               t / block.x / block.y,
                               b % grid.x,
                               b / grid.x % grid.y,
                               b / grid.x / grid.y,
                               block.z,
                               grid.z,
                               t % 32,
                               bit,
                               bit - 1,
                               bit * 2 - 1,
                               -(bit * 2),
                               -bit,
                               32,
                               1,
                               1,
                               1};
    return fields[field];
}

// A wait on either clock must end.
__global__ void wait_for_clocks(int *out) {
    long long start = clock64();
    unsigned long long then, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(then));
    while (clock64() - start < 20000) {
    }
    do {
        __nanosleep(100);
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    } while (now - then < 20000);
    out[GID] = clock64() - start >= 20000 && now > then;
}

// Each value crosses the end of its type in the middle of a warp, and is then widened.
BOTH long long wrapped(unsigned base, int stride, unsigned t, int way) {
    unsigned counted = base + t * stride;
    switch (way) {
    case 0: return counted;
    case 1: return int(counted);
    case 2: return int(counted) * 8ll + 3;
    case 3: return short(counted) * 5ll;
    case 4: return (counted << 4) + (1ll << 32);
    case 5: return (counted < base) + 2 * (int(counted) < int(base));
    default: return counted / 4 + int(counted) / 32 + (counted & 31);
    }
}

__global__ void wrap(unsigned base, int stride, long long *out) {
#pragma unroll
    for (int way = 0; way < 7; way++)
        out[(threadIdx.y * blockDim.x + threadIdx.x) * 7 + way] =
            wrapped(base, stride, threadIdx.x + threadIdx.y, way);
}

struct Huge {
    int words[1000];
};
struct Empty {};

__global__ void __launch_bounds__(64)
    parameters(bool flag, double real, short small, Empty, char3 bytes, Huge huge, float2 pair, int *out) {
    huge.words[threadIdx.x] += flag;
    out[threadIdx.x] =
        huge.words[threadIdx.x] + huge.words[999 - threadIdx.x] + real + small + bytes.z + pair.y;
}

__global__ void count_blocks(unsigned long long *sum) {
    atomicAdd(sum, blockIdx.x + blockIdx.y + 1);
}

int main() {
    const dim3 shapes[] = {{1},       {31},     {33},      {1024},  {1, 70},   {1, 1, 64},
                           {3, 5, 7}, {16, 16}, {8, 2, 3}, {48, 3}, {32, 2, 2}};
    unsigned *fields = zeros<unsigned>(1024 * 12 * FIELDS);
    for (dim3 block : shapes) {
        dim3 grid = block.x == 1024 ? dim3(1, 2) : dim3(2, 3, 2);
        identify<<<grid, block>>>(fields);
        SYNC();
        int threads = grid.x * grid.y * grid.z * block.x * block.y * block.z;
        EXPECT_EACH(fields, threads * FIELDS, expected_field(grid, block, i / FIELDS, i % FIELDS));
    }

    int *out = zeros<int>(80);
    wait_for_clocks<<<2, 40>>>(out);
    EXPECT_EACH(out, 80, 1);

    long long *wide = zeros<long long>(64 * 7);
    for (unsigned base : {0u, 5u, 0x7ff8u, 0x0ffffff9u, 0x7ffffff5u, 0xfffffff3u})
        for (int stride : {1, -1, 4, 1 << 28})
            for (int width : {64, 8}) {
                wrap<<<1, dim3(width, 64 / width)>>>(base, stride, wide);
                EXPECT_EACH(wide, 64 * 7, wrapped(base, stride, i / 7 % width + i / 7 / width, i % 7));
            }

    Huge huge;
    for (int i = 0; i < 1000; i++)
        huge.words[i] = i * i;
    parameters<<<1, 64>>>(true, 1000.0, -30, {}, {1, 2, 3}, huge, {0, 50}, out);
    EXPECT_EACH(out, 64, i * i + 1 + (999 - i) * (999 - i) + 1000 - 30 + 3 + 50);
    parameters<<<1, 65>>>(true, 1000.0, -30, {}, {1, 2, 3}, huge, {0, 50}, out);
    EXPECT(cudaGetLastError() != cudaSuccess);

    unsigned long long *sum = zeros<unsigned long long>(1);
    count_blocks<<<100000, 1>>>(sum);
    count_blocks<<<dim3(1, 65535), 1>>>(sum);
    SYNC();
    EXPECT_EACH(sum, 1, 100000ll * 100001 / 2 + 65535ll * 65536 / 2);
    return ok();
}
