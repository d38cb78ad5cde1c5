// nvcc:
// nvcc: -G
// Waits that end only if someone else gets to run: another lane, warp, block or stream, or the host.
// case: lanes
// case: warps
// case: blocks
// case: streams
// case: host
#include "tests/e2e/expect.h"

__device__ __noinline__ void wait_for(volatile int *word, int value) {
    while (*word != value) {
    }
}

__global__ void ticket_lock(int *next, volatile int *serving, volatile int *total) {
    int ticket = atomicAdd(next, 1);
    wait_for(serving, ticket);
    *total += GID;
    __threadfence();
    *serving = ticket + 1;
}

// The holder's code comes after the spinners' here, and before it in `progress.cu`.
__global__ void shared_lock(int *out) {
    __shared__ int lock;
    __shared__ volatile int count;
    lock = count = 0;
    __syncthreads();
    for (int round = 0; round < 3; round++) {
        while (atomicExch(&lock, 1))
            __nanosleep(20);
        count = count + 1;
        __threadfence_block();
        atomicExch(&lock, 0);
    }
    __syncthreads();
    out[blockIdx.x] = count;
}

// Two threads take turns, on opposite sides of a branch, while the rest wait at a barrier.
__global__ void ping_pong(int partner, int *out) {
    __shared__ volatile int ball;
    ball = 0;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int i = 0; i < 40; i += 2) {
            while (ball != i) {
            }
            ball = i + 1;
        }
    } else if (threadIdx.x == partner) {
        for (int i = 1; i < 40; i += 2)
            wait_for(&ball, i), ball = i + 1;
    }
    __syncthreads();
    out[threadIdx.x] = ball;
}

static void lanes() {
    int *words = zeros<int>(64);
    ticket_lock<<<2, 40>>>(words, words + 1, words + 2);
    EXPECT_EACH(words + 2, 1, 79 * 40);
    shared_lock<<<3, 32>>>(words);
    EXPECT_EACH(words, 3, 96);
    ping_pong<<<1, 64>>>(17, words);
    EXPECT_EACH(words, 64, 40);
}

// The spin has a barrier and a collective in it, so that no single thread ever loops alone.
__global__ void spin_together(volatile int *flag) {
    if (blockIdx.x == gridDim.x - 1) *flag = 1;
    while (!__syncthreads_or(__any_sync(~0u, *flag))) {
    }
    if (threadIdx.x == 0) atomicAdd((int *)flag + 1, 1);
}

static void warps() {
    int *words = zeros<int>(256);
    ping_pong<<<1, 256>>>(255, words);
    EXPECT_EACH(words, 256, 40);
    shared_lock<<<2, 200>>>(words);
    EXPECT_EACH(words, 2, 600);
}

// A barrier across the grid, which is sound when all its blocks are resident.
__global__ void pass_around(volatile int *slots, int *arrived) {
    int value = blockIdx.x;
    for (int round = 0; round < 3; round++) {
        if (threadIdx.x == 0) {
            slots[round * gridDim.x + blockIdx.x] = value;
            __threadfence();
            atomicAdd(&arrived[round], 1);
            wait_for(&arrived[round], gridDim.x);
        }
        __syncthreads();
        value = slots[round * gridDim.x + (blockIdx.x + 1) % gridDim.x];
    }
    slots[3 * gridDim.x + blockIdx.x] = value;
}

// Far more blocks than are resident, each waiting for the one that started before it.
__global__ void chained_scan(int *started, volatile int *prefix) {
    if (threadIdx.x) return;
    int place = atomicAdd(started, 1);
    while (!prefix[place]) {
    }
    prefix[place + 1] = prefix[place] + place;
}

static void blocks() {
    int per_processor, processors;
    CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, pass_around, 128, 0));
    CUDA(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    int resident = per_processor * processors, *slots = zeros<int>(4 * resident);
    EXPECT(resident > 1);
    pass_around<<<resident, 128>>>(slots, zeros<int>(3));
    EXPECT_EACH(slots + 3 * resident, resident, (i + 3) % resident);

    std::vector<int> start(3001);
    start[0] = 1;
    int *prefix = upload(start), *flag = zeros<int>(2);
    chained_scan<<<3000, 64>>>(zeros<int>(1), prefix);
    EXPECT_EACH(prefix, 3001, 1 + i * (i - 1) / 2);
    spin_together<<<5, 64>>>(flag);
    EXPECT_EACH(flag + 1, 1, 5);
}

__global__ void take_turns(volatile int *turn, int first, int players, int end) {
    for (int mine = first; mine < end; mine += players) {
        wait_for(turn, mine);
        *turn = mine + 1;
        __threadfence_system();
    }
}

static void streams() {
    int *turn = zeros<int>(1);
    cudaStream_t stream[5];
    for (cudaStream_t &each : stream)
        CUDA(cudaStreamCreateWithFlags(&each, cudaStreamNonBlocking));
    for (int player = 3; player >= 0; player--)
        take_turns<<<1, 1, 0, stream[player]>>>(turn, player, 4, 20);
    SYNC();
    EXPECT_EACH(turn, 1, 20);

    // A copy in one stream ends a spin in another.
    int *go;
    CUDA(cudaMallocHost(&go, sizeof *go));
    *go = 50;
    take_turns<<<1, 1, 0, stream[0]>>>(turn, 50, 1, 51);
    CUDA(cudaMemcpyAsync(turn, go, sizeof *go, cudaMemcpyHostToDevice, stream[4]));
    SYNC();
    EXPECT_EACH(turn, 1, 51);
}

// A launch runs without the host waiting for it, and sees the host's writes to mapped memory.
static void host() {
    volatile int *turn;
    CUDA(cudaHostAlloc((void **)&turn, sizeof *turn, cudaHostAllocMapped));
    *turn = 0;
    take_turns<<<1, 1>>>(turn, 1, 2, 10);
    EXPECT_EQ(cudaStreamQuery(0), cudaErrorNotReady);
    for (int mine = 0; mine < 10; mine += 2) {
        while (*turn != mine) {
        }
        *turn = mine + 1;
    }
    CUDA(cudaDeviceSynchronize());
    EXPECT_EQ(*turn, 10);
}

int main(int argc, char **argv) {
    return run_case(argc, argv, {CASE(lanes), CASE(warps), CASE(blocks), CASE(streams), CASE(host)});
}
