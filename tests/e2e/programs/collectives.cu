// nvcc: -arch=sm_80
// nvcc: -arch=sm_80 -G
// Every warp collective, with the warp whole, split into groups that arrive at different times, and ragged.
#include "tests/e2e/expect.h"

#include <algorithm>

enum Result {
    BALLOT,
    ALL,
    ANY,
    UNIFORM,
    MATCH_ANY,
    MATCH_WIDE,
    MATCH_ALL,
    MATCH_ALL_FLAG,
    SUM,
    LEAST,
    MOST_UNSIGNED,
    AND,
    OR,
    XOR,
    FROM_LEADER,
    WIDE_FROM_LAST,
    EXCHANGED,
    RESULTS
};

BOTH inline bool is_odd(int value) {
    return value & 1;
}

// `masks` gives each lane its group. A lane with none leaves at once.
__global__ void in_groups(const unsigned *masks, const int *values, unsigned *out, int *delay) {
    __shared__ int board[32];
    int lane = threadIdx.x, v = values[lane], all_same;
    unsigned mask = masks[lane];
    if (!mask) return;
    for (int i = 0; i < (v & 3) * 20; i++)
        atomicAdd(delay, 1);
    out += lane * RESULTS;
    out[BALLOT] = __ballot_sync(mask, is_odd(v));
    out[ALL] = __all_sync(mask, is_odd(v));
    out[ANY] = __any_sync(mask, is_odd(v));
    out[UNIFORM] = __uni_sync(mask, is_odd(v));
    out[MATCH_ANY] = __match_any_sync(mask, v & 3);
    out[MATCH_WIDE] = __match_any_sync(mask, (long long)(v & 3) << 40);
    out[MATCH_ALL] = __match_all_sync(mask, v & 1, &all_same);
    out[MATCH_ALL_FLAG] = all_same;
    out[SUM] = __reduce_add_sync(mask, v);
    out[LEAST] = __reduce_min_sync(mask, v);
    out[MOST_UNSIGNED] = __reduce_max_sync(mask, unsigned(v));
    out[AND] = __reduce_and_sync(mask, v);
    out[OR] = __reduce_or_sync(mask, v);
    out[XOR] = __reduce_xor_sync(mask, v);
    out[FROM_LEADER] = __shfl_sync(mask, v, __ffs(mask) - 1);
    out[WIDE_FROM_LAST] = int(__shfl_sync(mask, double(v), 31 - __clz(mask)));
    for (int i = 0; i < (v & 12) * 5; i++)
        atomicAdd(delay, 1);
    board[lane] = v;
    __syncwarp(mask);
    out[EXCHANGED] = board[31 - __clz(mask)];
}

static std::vector<unsigned> expected_results(unsigned mask, const std::vector<int> &values, int lane) {
    std::vector<unsigned> want(RESULTS);
    if (!mask) return want;
    want[LEAST] = INT32_MAX, want[AND] = ~0u;
    for (int other = 0; other < 32; other++) {
        if (!(mask >> other & 1)) continue;
        int v = values[other];
        want[BALLOT] |= unsigned(is_odd(v)) << other;
        want[MATCH_ANY] |= unsigned((v & 3) == (values[lane] & 3)) << other;
        want[SUM] += v, want[AND] &= v, want[OR] |= v, want[XOR] ^= v;
        want[LEAST] = std::min<int>(want[LEAST], v);
        want[MOST_UNSIGNED] = std::max<unsigned>(want[MOST_UNSIGNED], v);
        want[WIDE_FROM_LAST] = want[EXCHANGED] = v;
    }
    want[ALL] = want[BALLOT] == mask, want[ANY] = want[BALLOT] != 0;
    want[UNIFORM] = want[MATCH_ALL_FLAG] = want[ALL] || !want[ANY];
    want[MATCH_ALL] = want[UNIFORM] ? mask : 0;
    want[MATCH_WIDE] = want[MATCH_ANY];
    want[FROM_LEADER] = values[__builtin_ctz(mask)];
    return want;
}

static void check_groups(int lanes, int groups) {
    std::vector<int> group(32), values(32);
    std::vector<unsigned> masks(32);
    for (int lane = 0; lane < lanes; lane++)
        group[lane] = next_random() % groups, values[lane] = next_random();
    for (int lane = 0; lane < lanes; lane++)
        for (int other = 0; other < lanes; other++)
            if (group[lane] == group[other] && group[lane] != 2) masks[lane] |= 1u << other;
    unsigned *out = zeros<unsigned>(32 * RESULTS);
    in_groups<<<1, lanes>>>(upload(masks), upload(values), out, zeros<int>(1));
    SYNC();
    EXPECT_EACH(out, 32 * RESULTS, expected_results(masks[i / RESULTS], values, i / RESULTS)[i % RESULTS]);
}

enum Direction { UP, DOWN, BUTTERFLY, INDEX };

// In place, so that every source must be read before any result is written.
#define SHUFFLE(mode)                                                                                 \
    asm volatile("{.reg .pred p; shfl.sync." mode ".b32 %0|p, %0, %2, %3, -1; selp.u32 %1, 1, 0, p;}" \
                 : "+r"(value), "=r"(in_range)                                                        \
                 : "r"(operand), "r"(limits))

__global__ void shuffle(Direction direction, int base, int step, int width, int *out) {
    int value = 100 + threadIdx.x, operand = (base + step * threadIdx.x) % 32, in_range;
    int limits = (32 - width) << 8 | (direction == UP ? 0 : 31);
    if (direction == UP) SHUFFLE("up");
    if (direction == DOWN) SHUFFLE("down");
    if (direction == BUTTERFLY) SHUFFLE("bfly");
    if (direction == INDEX) SHUFFLE("idx");
    out[threadIdx.x] = in_range ? value : -value;
}

static int shuffled(Direction direction, int lane, int operand, int width) {
    int first = lane / width * width;
    int sources[] = {lane - operand, lane + operand, lane ^ operand, first + operand % width};
    int source = sources[direction];
    bool in_range = direction == UP ? source >= first : source < first + width;
    return in_range ? 100 + source : -(100 + lane);
}

// Lanes meet at different instructions of one kind, and in a function called from different places.
__device__ __noinline__ int warp_sum(int v) {
    for (int distance = 16; distance; distance /= 2)
        v += __shfl_xor_sync(~0u, v, distance);
    return v;
}

__global__ void apart(int *out, int *delay) {
    int lane = threadIdx.x;
    if (lane % 3 == 0) {
        for (int i = 0; i < lane; i++)
            atomicAdd(delay, 1);
        out[lane] = warp_sum(lane) + 1;
        out[32 + lane] = __ballot_sync(~0u, true);
    } else {
        out[lane] = warp_sum(2 * lane) * 2;
        out[32 + lane] = ~__ballot_sync(~0u, lane == 1);
    }
}

// A full mask is common in kernels whose last lanes have left, or never existed.
__global__ void after_exit(unsigned *out) {
    out[threadIdx.x] = __activemask();
    if (threadIdx.x >= 40) return;
    out[64 + threadIdx.x] = __ballot_sync(~0u, true);
}

// The usual aggregated increment: right for whichever lanes happen to be together.
__global__ void compact(int *count, int *taken) {
    if (GID % 3) return;
    unsigned active = __activemask();
    int lane = threadIdx.x % 32, leader = __ffs(active) - 1, base;
    if (lane == leader) base = atomicAdd(count, __popc(active));
    base = __shfl_sync(active, base, leader);
    atomicAdd(&taken[base + __popc(active & ((1u << lane) - 1))], 1);
}

int main() {
    for (int lanes : {32, 32, 19, 1})
        for (int groups : {1, 2, 3, 5, 16})
            check_groups(lanes, groups);

    int *out = zeros<int>(128);
    for (Direction direction : {UP, DOWN, BUTTERFLY, INDEX})
        for (int width : {1, 4, 16, 32})
            for (int base : {0, 1, 5, 16, 31})
                for (int step : {0, 7}) {
                    shuffle<<<1, 32>>>(direction, base, step, width, out);
                    EXPECT_EACH(out, 32, shuffled(direction, i, (base + step * i) % 32, width));
                }

    apart<<<1, 32>>>(out, zeros<int>(1));
    int sum = 0;
    for (int lane = 0; lane < 32; lane++)
        sum += lane % 3 ? 2 * lane : lane;
    EXPECT_EACH(out, 32, i % 3 ? sum * 2 : sum + 1);
    EXPECT_EACH(out + 32, 32, i % 3 ? ~0x4924924b : 0x4924924b);

    after_exit<<<1, 50>>>((unsigned *)out);
    EXPECT_EACH(out, 50, i < 32 ? -1 : (1 << 18) - 1);
    EXPECT_EACH(out + 64, 40, i < 32 ? -1 : 0xff);

    int *taken = zeros<int>(201);
    compact<<<6, 100>>>(zeros<int>(1), taken);
    EXPECT_EACH(taken, 201, i < 200);
    return ok();
}
