// What the generated random programs stand on: arithmetic with no undefined cases, and a main() that runs
// each function on the device and on the host and compares the results bit for bit.
#pragma once

#include "tests/e2e/expect.h"

using s8 = int8_t;
using u8 = uint8_t;
using s16 = int16_t;
using u16 = uint16_t;
using s32 = int32_t;
using u32 = uint32_t;
using s64 = int64_t;
using u64 = uint64_t;
using f32 = float;
using f64 = double;

enum { TABLE_SIZE = 4096, SCRATCH_ROWS = 4, MOST_THREADS = 256 };

struct Thread {
    u32 x, y, z, block_x, block_y, width, id, count, parameter;
    const u32 *table;
    // Each thread has a column of its own in global memory, and another in shared memory.
    u32 *scratch, *shared;
};

// These change no value, but make the threads wait for one another.
BOTH inline void barrier() {
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
}

BOTH inline u32 shuffled_to_self(u32 value) {
#ifdef __CUDA_ARCH__
    u32 lane = ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32;
    value = __shfl_sync(__activemask(), value, lane);
#endif
    return value;
}

template <class T> BOTH inline bool can_divide(T a, T b) {
    return b != 0 && !(T(-1) < 0 && b == T(-1));
}

template <class T> BOTH inline T quotient(T a, T b) {
    return can_divide(a, b) ? a / b : a;
}

template <class T> BOTH inline T modulo(T a, T b) {
    return can_divide(a, b) ? a % b : b;
}

template <class T> BOTH inline T smaller(T a, T b) {
    return a < b ? a : b;
}

template <class T> BOTH inline T larger(T a, T b) {
    return a > b ? a : b;
}

template <class F> BOTH inline s32 truncated(F value) {
    return value > F(-2e9) && value < F(2e9) ? s32(value) : 7;
}

template <class T> BOTH inline u64 mixed(u64 hash, T value) {
    return (hash ^ hash >> 29 ^ u64(value)) * 0x9e3779b97f4a7c15;
}

// The host's NaNs are not the device's.
BOTH inline u64 mixed(u64 hash, f64 value) {
    union {
        f64 value;
        u64 bits;
    } both = {value};
    return mixed(hash, value == value ? both.bits : 1);
}

BOTH inline u64 mixed(u64 hash, f32 value) {
    return mixed(hash, f64(value));
}

using Function = u64 (*)(Thread);

BOTH __forceinline__ Thread locate(Thread thread, uint3 index, uint3 block, dim3 shape, dim3 grid) {
    thread.x = index.x, thread.y = index.y, thread.z = index.z;
    thread.block_x = block.x, thread.block_y = block.y, thread.width = shape.x;
    thread.id = (((block.y * grid.x + block.x) * shape.z + index.z) * shape.y + index.y) * shape.x + index.x;
    return thread;
}

template <Function function> __global__ void run_on_device(Thread common, u64 *out) {
    Thread thread = locate(common, threadIdx, blockIdx, blockDim, gridDim);
    __shared__ u32 shared[SCRATCH_ROWS * MOST_THREADS];
    thread.shared = &shared[(threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x];
    for (int row = 0; row < SCRATCH_ROWS; row++)
        thread.shared[row * MOST_THREADS] = row;
    out[thread.id] = function(thread);
}

template <Function function> void compare(const char *name, dim3 grid, dim3 shape, u32 parameter) {
    static const std::vector<u32> table = random_words(TABLE_SIZE);
    static const u32 *device_table = upload(table);
    u32 threads = shape.x * shape.y * shape.z, count = grid.x * grid.y * threads;
    std::vector<u32> scratch(SCRATCH_ROWS * count);
    Thread common = {0, 0, 0, 0, 0, 0, 0, count, parameter, device_table, upload(scratch)};
    u64 *out = zeros<u64>(count);
    run_on_device<function><<<grid, shape>>>(common, out);
    SYNC();
    std::vector<u64> got = download(out, count);
    std::vector<u32> device_scratch = download(common.scratch, scratch.size());

    common.table = table.data(), common.scratch = scratch.data();
    for (u32 id = 0; id < count; id++) {
        u32 t = id % threads, b = id / threads;
        uint3 index = {t % shape.x, t / shape.x % shape.y, t / shape.x / shape.y},
              block = {b % grid.x, b / grid.x, 0};
        u32 shared[SCRATCH_ROWS * MOST_THREADS];
        common.shared = shared;
        for (int row = 0; row < SCRATCH_ROWS; row++)
            shared[row * MOST_THREADS] = row;
        u64 want = function(locate(common, index, block, shape, grid));
        if (got[id] != want)
            printf("%s differs in thread %u of block %u, whose shape is %u x %u x %u\n", name, t, b, shape.x,
                   shape.y, shape.z);
        EXPECT_EQ(got[id], want);
    }
    if (device_scratch != scratch) printf("%s stored other values\n", name);
    EXPECT(device_scratch == scratch);
}

static void compare_all();

int main() {
    CUDA(cudaDeviceSetLimit(cudaLimitStackSize, 32768));
    compare_all();
    return ok();
}
