// nvcc:
// nvcc: -G
// Block barriers: reducing, named, arrive-and-wait, reached by different paths, and left by exiting threads.
#include "tests/e2e/expect.h"

__global__ void reducing(int *out) {
    int t = threadIdx.x;
    out[t] = __syncthreads_count(t % 3 == 0);
    out[t] += 1000 * !!__syncthreads_and(t < 999) + 2000 * !!__syncthreads_and(t != 70);
    out[t] += 4000 * !!__syncthreads_or(t == 70) + 8000 * !!__syncthreads_or(t > 999);
}

__global__ void rotate(int rounds, int *out) {
    __shared__ int ring[1024];
    int value = threadIdx.x;
    for (int round = 0; round < rounds; round++) {
        ring[threadIdx.x] = value;
        __syncthreads();
        value = ring[(threadIdx.x + 37) % blockDim.x];
        __syncthreads();
    }
    out[GID] = value;
}

// The second warp produces and the first consumes. The third takes no part.
__global__ void pipeline(int rounds, int *out) {
    __shared__ volatile int slot[32];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32, sum = 0;
    for (int round = 0; round < rounds && warp < 2; round++) {
        if (warp == 1) {
            slot[lane] = round * lane;
            asm volatile("bar.arrive 1, 64;" ::: "memory");
            asm volatile("bar.sync 2, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            sum += slot[31 - lane];
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
    __syncthreads();
    out[threadIdx.x] = sum;
}

// Each pair of warps has a barrier of its own, named by a register.
__global__ void teams(int *out) {
    __shared__ volatile int board[512];
    int t = threadIdx.x, team = t / 64, count;
    board[t] = t;
    asm volatile("barrier.sync %0, %1;" ::"r"(15 - team), "r"(blockDim.x / 8) : "memory");
    asm volatile("{.reg .pred p; setp.lt.s32 p, %2, %3; bar.red.popc.u32 %0, %1, 64, !p;}"
                 : "=r"(count)
                 : "r"(15 - team), "r"(t % 64), "r"(team));
    out[t] = board[t ^ 32] * 100 + count;
}

__device__ __noinline__ int swap_with(volatile int *board, int value, int partner) {
    board[threadIdx.x] = value;
    asm volatile("barrier.sync 0;" ::: "memory");
    return board[partner];
}

// Without .aligned, the lanes of one warp may reach a barrier by different instructions.
__global__ void divergent(int *out, int *delay) {
    __shared__ volatile int board[96];
    int t = threadIdx.x;
    if (t % 3 == 0) {
        for (int i = 0; i < t; i++)
            atomicAdd(delay, 1);
        out[t] = swap_with(board, t, 95 - t);
    } else if (t % 3 == 1) {
        out[t] = swap_with(board, t, 95 - t) + 1000;
    } else {
        board[t] = t;
        asm volatile("barrier.sync 0;" ::: "memory");
        out[t] = board[95 - t] + 2000;
    }
}

// Half of those left leave in each round, some only after the others have begun to wait.
__global__ void dwindle(int *out, int *delay) {
    __shared__ int partial[256];
    int t = threadIdx.x;
    partial[t] = t + blockIdx.x;
    __syncthreads();
    for (int half = 128; half; half /= 2) {
        if (t >= half) {
            for (int i = 0; t == half && i < 300; i++)
                atomicAdd(delay, 1);
            return;
        }
        partial[t] += partial[t + half];
        __syncthreads();
    }
    out[blockIdx.x] = partial[0];
}

int main() {
    int *out = zeros<int>(4096), *delay = zeros<int>(1);
    reducing<<<1, 100>>>(out);
    EXPECT_EACH(out, 100, 34 + 1000 + 4000);
    for (int threads : {1, 31, 33, 200, 1024}) {
        rotate<<<4, threads>>>(9, out);
        EXPECT_EACH(out, 4 * threads, (i + 9 * 37) % threads);
    }
    pipeline<<<1, 96>>>(50, out);
    EXPECT_EACH(out, 96, i < 32 ? 49 * 50 / 2 * (31 - i) : 0);
    teams<<<1, 512>>>(out);
    EXPECT_EACH(out, 512, (i ^ 32) * 100 + 64 - i / 64);
    divergent<<<1, 96>>>(out, delay);
    EXPECT_EACH(out, 96, 95 - i + i % 3 * 1000);
    dwindle<<<5, 256>>>(out, delay);
    EXPECT_EACH(out, 5, 255 * 128 + 256 * i);
    SYNC();
    return ok();
}
