// nvcc:
// nvcc: -G
// nvcc: -rdc=true
// stderr: \A.*60000 bytes of dynamic shared memory.*\n\Z
// Every state space, directly and through generic pointers, at every width; and module variables.
#include "tests/e2e/expect.h"

struct Record {
    char tag;
    short pair[2];
    double weight;
    const char *name;
};

__device__ int primes[8] = {2, 3, 5}, blank[1000];
__device__ int *into_primes = &primes[2];
__device__ Record records[2] = {{'a', {-1, 2}, 0.5, "first"}, {'b', {3}, -2.25, "second"}};
__constant__ int lookup[64];
__constant__ const int *constant_pointer = &primes[1];
__managed__ int tally = 40;

__global__ void read_variables(int *out) {
    static int calls = 10;
    int t = threadIdx.x;
    const Record &record = records[t % 2];
    out[t] = primes[t % 8] + blank[t * 15] + *into_primes * 10 + *constant_pointer * 100 + lookup[63 - t] +
             record.tag + record.pair[t / 2 % 2] + int(record.weight * 4) + record.name[t % 5];
    atomicAdd(&tally, 1);
    if (t == 0) out[64] = ++calls;
}

static void check_variables() {
    std::vector<int> table(64);
    for (int i = 0; i < 64; i++)
        table[i] = i * 1000;
    CUDA(cudaMemcpyToSymbol(lookup, table.data(), sizeof lookup));
    int *out = zeros<int>(65), third;
    tally += 2;
    for (int launch = 0; launch < 2; launch++)
        read_variables<<<1, 64>>>(out);
    SYNC();
    const int first_primes[8] = {2, 3, 5}, pairs[4] = {-1, 3, 2, 0};
    EXPECT_EACH(out, 64,
                first_primes[i % 8] + 350 + table[63 - i] + pairs[i % 4] +
                    (i % 2 ? 'b' - 9 + "second"[i % 5] : 'a' + 2 + "first"[i % 5]));
    EXPECT_EACH(out + 64, 1, 12);
    EXPECT_EQ(tally, 42 + 128);

    size_t size;
    int *address;
    CUDA(cudaMemcpyFromSymbol(&third, primes, sizeof third, 2 * sizeof third));
    EXPECT_EQ(third, 5);
    CUDA(cudaGetSymbolSize(&size, records));
    EXPECT_EQ(size, sizeof records);
    CUDA(cudaGetSymbolAddress((void **)&address, primes));
    EXPECT_EACH(address, 8, first_primes[i]);
    EXPECT_EQ(cudaMemcpyToSymbol(primes, table.data(), sizeof primes + 4), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpyToSymbol(third, &third, sizeof third), cudaErrorInvalidSymbol);
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidSymbol);
}

__device__ __noinline__ int load(const int *anywhere) {
    return *anywhere;
}

__device__ __noinline__ void add_to(int *anywhere, int amount) {
    *anywhere += amount;
}

struct Block {
    int words[40];
};

// Neighbouring lanes point into different spaces.
__global__ void generic(const __grid_constant__ Block parameter, int *global, int *out, int *spaces) {
    __shared__ int shared[40];
    extern __shared__ int dynamic[];
    int t = threadIdx.x, local[40];
    for (int i = 0; i < 40; i++)
        local[i] = 300 + i;
    global[t] = t, shared[t] = 100 + t, dynamic[t] = 200 + t;
    int *writable[] = {global, shared, dynamic, local};
    add_to(writable[t % 4] + t, 10000);
    __syncthreads();
    const int *readable[] = {global, shared, dynamic, local, lookup, parameter.words};
    const int *volatile mine = readable[t % 6] + t;
    out[t] = load(mine);
    spaces[t] = t % 6 == 5
                    ? 0
                    : __isGlobal(mine) + 2 * __isShared(mine) + 4 * __isLocal(mine) + 8 * __isConstant(mine);
    if (t % 6 == 1) out[t] = *(int *)__cvta_shared_to_generic(unsigned(__cvta_generic_to_shared(mine)));
}

static void check_generic() {
    Block block;
    for (int i = 0; i < 40; i++)
        block.words[i] = -i;
    int *out = zeros<int>(40), *spaces = zeros<int>(40);
    generic<<<1, 40, 160>>>(block, zeros<int>(40), out, spaces);
    SYNC();
    const int space_bits[] = {1, 2, 2, 4, 8, 0};
    EXPECT_EACH(out, 40,
                i % 6 == 5   ? -i
                : i % 6 == 4 ? i * 1000
                             : i % 6 * 100 + i + (i % 4 == i % 6) * 10000);
    EXPECT_EACH(spaces, 40, space_bits[i % 6]);
}

// Copies through shared and local memory, reading with a stride that may be 0, 1, negative or wide.
template <class T> __global__ void relay(const T *in, int stride, int count, T *out) {
    __shared__ T shared[100];
    T local[3];
    int t = threadIdx.x;
    if (t < count) shared[t] = in[t * stride];
    __syncthreads();
    if (t >= count) return;
    local[t % 3] = shared[count - 1 - t];
    out[count - 1 - t] = local[(t + count / 1000) % 3];
}

template <class T> void check_width() {
    auto words = random_words(800 * sizeof(T) / 4);
    const T *host = (T *)words.data() + 400, *in = (T *)upload(words) + 400;
    for (int stride : {0, 1, -1, 3})
        for (int count : {100, 37}) {
            T *out = zeros<T>(100), zero = {};
            relay<<<1, 100>>>(in, stride, count, out);
            auto got = download(out, 100);
            for (int i = 0; i < 100; i++)
                EXPECT(!memcmp(&got[i], i < count ? &host[i * stride] : &zero, sizeof(T)));
        }
}

#define LOAD(slot, instruction) asm volatile(instruction " %0, [%1+-8];" : "=l"(out[slot]) : "l"(in + 8))

__global__ void extend(const unsigned char *in, long long *out) {
    in += threadIdx.x * 8, out += threadIdx.x * 8;
    asm volatile("prefetch.global.L2 [%0]; prefetch.L1 [%0];" ::"l"(in));
    LOAD(0, "ld.global.s8");
    LOAD(1, "ld.global.nc.u8");
    LOAD(2, "ld.volatile.s16");
    LOAD(3, "ld.global.cg.L2::128B.u16");
    LOAD(4, "ld.acquire.gpu.s32");
    LOAD(5, "ld.relaxed.sys.global.u32");
    LOAD(6, "ld.global.L1::evict_last.b64");
    asm volatile("st.global.wt.u8 [%0], %1; st.release.cta.u16 [%0+2], %1;" ::"l"(out + 7), "l"(out[6])
                 : "memory");
}

static long long extended(uint64_t v, int slot) {
    long long ways[] = {int8_t(v),  uint8_t(v),  int16_t(v),   uint16_t(v),
                        int32_t(v), uint32_t(v), (long long)v, (long long)((v & 0xff) | (v & 0xffff) << 16)};
    return ways[slot];
}

__global__ void fill_dynamic(int words, int *out) {
    __shared__ char odd[3];
    extern __shared__ __align__(16) int pool[];
    unsigned size;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    odd[threadIdx.x % 3] = 1;
    for (int i = threadIdx.x; i < words; i += blockDim.x)
        pool[i] = i + blockIdx.x;
    __syncthreads();
    out[GID] = pool[words - 1 - threadIdx.x] + odd[threadIdx.x % 2] + size + (size_t)pool % 16;
}

int main() {
    check_variables();
    check_generic();
    check_width<char>(), check_width<short>(), check_width<float>(), check_width<double>();
    check_width<uchar3>(), check_width<short4>(), check_width<float2>(), check_width<int4>(),
        check_width<double2>();

    auto words = random_words(80);
    long long *wide = zeros<long long>(320);
    extend<<<1, 40>>>((unsigned char *)upload(words), wide);
    EXPECT_EACH(wide, 320, extended(((uint64_t *)words.data())[i / 8], i % 8));

    int *out = zeros<int>(3 * 64);
    fill_dynamic<<<3, 64, 60000>>>(15000, out);
    EXPECT(cudaGetLastError() != cudaSuccess);
    CUDA(cudaFuncSetAttribute(fill_dynamic, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    for (int bytes : {256, 60000}) {
        fill_dynamic<<<3, 64, bytes>>>(bytes / 4, out);
        SYNC();
        EXPECT_EACH(out, 3 * 64, bytes / 4 - i % 64 + i / 64 + bytes);
    }
    return ok();
}
