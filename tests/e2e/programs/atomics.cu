// nvcc:
// nvcc: -G -arch=sm_90
// Atomics of every kind on global, shared and generic addresses, contended by lanes, warps and blocks.
#include "tests/e2e/expect.h"

#include <algorithm>

using u64 = unsigned long long;
enum { BLOCKS = 24, THREADS = 100, COUNT = BLOCKS * THREADS };

// The order of the updates does not matter to any of these.
struct Totals {
    int sum = 0, difference = 0, least = INT32_MAX, most = INT32_MIN;
    unsigned least_unsigned = ~0u, most_unsigned = 0, all = ~0u, any = 0, parity = 0, up = 0, down = 5,
             product = 1;
    u64 wide_sum = 0, wide_most = 0, wide_parity = 0;
    long long wide_least = INT64_MAX;
    float single = 0;
    unsigned short narrow = 0, neighbour = 77;
    double real = 0;
};

__device__ __forceinline__ void update(Totals *t, unsigned v) {
    u64 wide = u64(v) << 32 | v * 3;
    atomicAdd(&t->sum, v);
    atomicSub(&t->difference, v);
    atomicMin(&t->least, v);
    atomicMax(&t->most, v);
    atomicMin(&t->least_unsigned, v);
    atomicMax(&t->most_unsigned, v);
    atomicAnd(&t->all, v | 0xf0f0ff00);
    atomicOr(&t->any, v & 0x0ff00f0f);
    atomicXor(&t->parity, v);
    atomicInc(&t->up, 36);
    atomicDec(&t->down, 36);
    atomicAdd(&t->wide_sum, wide);
    atomicMax(&t->wide_most, wide);
    atomicXor(&t->wide_parity, wide);
    atomicMin(&t->wide_least, (long long)wide);
    atomicAdd(&t->single, float(v % 16) / 4);
    atomicAdd(&t->real, double(v));
    for (unsigned seen = 1, old; (old = atomicCAS(&t->product, seen, seen * (v | 1))) != seen;)
        seen = old;
    for (unsigned short seen = 0, old;
         (old = atomicCAS(&t->narrow, seen, (unsigned short)(seen + v))) != seen;)
        seen = old;
}

static void expect_totals(const Totals &got, const uint32_t *values, int count) {
    Totals t;
    for (int i = 0; i < count; i++) {
        unsigned v = values[i];
        u64 wide = u64(v) << 32 | v * 3;
        t.sum = t.sum + v, t.difference = t.difference - v, t.product *= v | 1, t.narrow += v;
        t.least = std::min<int>(t.least, v), t.most = std::max<int>(t.most, v);
        t.least_unsigned = std::min(t.least_unsigned, v), t.most_unsigned = std::max(t.most_unsigned, v);
        t.all &= v | 0xf0f0ff00, t.any |= v & 0x0ff00f0f, t.parity ^= v;
        t.up = t.up >= 36 ? 0 : t.up + 1, t.down = t.down == 0 ? 36 : t.down - 1;
        t.wide_sum += wide, t.wide_most = std::max(t.wide_most, wide), t.wide_parity ^= wide;
        t.wide_least = std::min<long long>(t.wide_least, wide);
        t.single += float(v % 16) / 4, t.real += v;
    }
    static_assert(sizeof t == 96, "no padding");
    for (size_t word = 0; word < sizeof t / 4; word++)
        EXPECT_EQ(((const unsigned *)&got)[word], ((unsigned *)&t)[word]);
}

__global__ void in_global(const uint32_t *values, Totals *totals) {
    update(totals, values[GID]);
}

__global__ void in_shared(const uint32_t *values, Totals *each_block) {
    extern __shared__ Totals shared[];
    if (threadIdx.x == 0) *shared = Totals();
    __syncthreads();
    update(shared, values[GID]);
    __syncthreads();
    if (threadIdx.x == 0) each_block[blockIdx.x] = *shared;
}

// The lanes of one instruction point into different spaces.
__global__ void in_either(int *global, int *out) {
    __shared__ int shared;
    shared = 0;
    __syncthreads();
    int *volatile target = threadIdx.x % 4 ? global : &shared;
    atomicAdd(target, 3);
    __syncthreads();
    out[blockIdx.x] = shared;
}

// Each thread must get a ticket of its own, and each exchange must hand on what the last one left.
__global__ void old_values(unsigned *counter, int *drawn, u64 *slot, int *handed_on) {
    atomicAdd(&drawn[atomicAdd(counter, 1)], 1);
    atomicAdd(&handed_on[atomicExch(slot, u64(GID + 1) << 33) >> 33], 1);
}

__global__ void reductions(unsigned *words, float *tiny, unsigned *halves) {
    asm volatile("red.relaxed.gpu.global.add.u32 [%0], 2;" ::"l"(words));
    asm volatile("red.release.sys.max.s32 [%0+4], %1;" ::"l"(words), "r"(GID));
    asm volatile("red.global.xor.b64 [%0+8], %1;" ::"l"(words), "l"(u64(GID == 7) << 32));
    atomicAdd_system(words + 4, 1);
    atomicAdd_block(words + 8 + blockIdx.x, 1);
    // On global memory, single precision flushes subnormal numbers.
    atomicAdd(tiny, 1e-45f);
    if (threadIdx.x < 10) {
        unsigned short old;
        asm volatile("red.global.add.noftz.f16x2 [%0], %1;" ::"l"(halves), "r"(0x40003c00));
        asm volatile("atom.add.noftz.f16 %0, [%1+6], %2;"
                     : "=h"(old)
                     : "l"(halves), "h"((unsigned short)0x3c00));
    }
}

int main() {
    auto values = random_words(COUNT);
    uint32_t *device_values = upload(values);
    Totals *totals = zeros<Totals>(BLOCKS);
    in_global<<<BLOCKS, THREADS>>>(device_values, totals);
    SYNC();
    expect_totals(download(totals, 1)[0], values.data(), COUNT);
    in_shared<<<BLOCKS, THREADS, sizeof(Totals)>>>(device_values, totals);
    SYNC();
    for (int b = 0; b < BLOCKS; b++)
        expect_totals(download(totals + b, 1)[0], &values[b * THREADS], THREADS);

    int *global = zeros<int>(1), *per_block = zeros<int>(BLOCKS);
    in_either<<<BLOCKS, THREADS>>>(global, per_block);
    SYNC();
    EXPECT_EACH(global, 1, COUNT / 4 * 9);
    EXPECT_EACH(per_block, BLOCKS, THREADS / 4 * 3);

    int *drawn = zeros<int>(COUNT), *handed_on = zeros<int>(COUNT + 1);
    u64 *slot = zeros<u64>(1);
    old_values<<<BLOCKS, THREADS>>>(zeros<unsigned>(1), drawn, slot, handed_on);
    SYNC();
    u64 last = download(slot, 1)[0] >> 33;
    EXPECT_EACH(drawn, COUNT, 1);
    EXPECT_EACH(handed_on, COUNT + 1, i != last);

    unsigned *words = zeros<unsigned>(8 + BLOCKS), *halves = zeros<unsigned>(2);
    float *tiny = zeros<float>(1);
    reductions<<<BLOCKS, THREADS>>>(words, tiny, halves);
    SYNC();
    EXPECT(download(words, 5) == (std::vector<unsigned>{2 * COUNT, COUNT - 1, 0, 1, COUNT}));
    EXPECT_EACH(words + 8, BLOCKS, THREADS);
    EXPECT(download(tiny, 1)[0] == 0);
    // 240 is 0x5b80 in half precision, and 480 is 0x5f80.
    EXPECT(download(halves, 2) == (std::vector<unsigned>{0x5f805b80, 0x5b800000}));
    return ok();
}
