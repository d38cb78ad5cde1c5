// nvcc: -O2 -Xcompiler -fno-tree-vectorize,-march=native
// Kernels that differ in kind from those of bench.cu, timed in the same way.
#include "tests/bench/race.h"

#include <cuda_fp16.h>
#include <numeric>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>
#ifdef __F16C__
#include <immintrin.h>
#endif

BOTH inline uint32_t mix64(uint64_t state) {
    for (int round = 0; round < 16; round++)
        state = (state ^ state >> 31) * 0x9e3779b97f4a7c15 + round;
    return state % 1000000007;
}

__global__ void integer64(const uint32_t *in, uint32_t *out) {
    out[GID] = mix64(in[GID]);
}

// Kepler's equation by Newton's method, with a series for the sine and cosine.
BOTH inline double kepler(double mean) {
    double e = mean;
    for (int step = 0; step < 8; step++) {
        double q = e * e, sine = e * (1 - q * (1. / 6 - q * (1. / 120 - q * (1. / 5040))));
        double cosine = 1 - q * (0.5 - q * (1. / 24 - q * (1. / 720)));
        e -= (e - 0.3 * sine - mean) / (1 - 0.3 * cosine);
    }
    return e;
}

__global__ void doubles(const float *in, float *out) {
    out[GID] = kepler(in[GID]);
}

// The host's best way to round to half precision.
static float to_half(float value) {
#ifdef __F16C__
    return _cvtsh_ss(_cvtss_sh(value, 0));
#else
    return __half2float(__float2half(value));
#endif
}

__global__ void halves(const float2 *in, float2 *out) {
    __half2 x = __float22half2_rn(in[GID]) * __float2half2_rn(0.5f), sum = x;
    for (int k = 0; k < 16; k++)
        sum = __hfma2(sum, x, __float2half2_rn(0.25f));
    out[GID] = __half22float2(sum);
}

BOTH inline uint32_t collatz(uint32_t n) {
    uint32_t steps = 0;
    for (; n > 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

__global__ void ragged_loop(const uint32_t *in, uint32_t *out) {
    out[GID] = collatz(in[GID] >> 16);
}

// A little machine whose next instruction differs in every lane.
BOTH inline uint32_t machine(uint32_t state) {
    uint32_t a = 1, b = state;
    for (int step = 0; step < 48; step++) {
        state = state * 1664525 + 1013904223;
        switch (state >> 29) {
        case 0: a += b; break;
        case 1: b ^= a << 3; break;
        case 2: a = a * b + 1; break;
        case 3:
            for (int k = state >> 8 & 3; k; k--)
                b += a >> k;
            break;
        case 4:
            if (a & 1) continue;
            a /= 2;
            break;
        case 5: b %= a | 1; break;
        case 6:
            if ((state >> 8 & 31) == 0) return a;
            break;
        default: a -= b >> 5;
        }
        b++;
    }
    return a ^ b;
}

__global__ void branches(const uint32_t *in, uint32_t *out) {
    out[GID] = machine(in[GID]);
}

BOTH inline uint32_t median(const uint32_t *in) {
    uint32_t sorted[15];
    for (int i = 0; i < 15; i++) {
        int place = i;
        for (; place > 0 && sorted[place - 1] > in[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = in[i];
    }
    return sorted[7];
}

__global__ void local_array(const uint32_t *in, uint32_t *out) {
    out[GID] = median(in + 15 * GID);
}

BOTH __attribute__((noinline)) float2 rotate(float2 v, float sine) {
    float cosine = 1 - 0.5f * sine * sine;
    return {v.x * cosine - v.y * sine, v.x * sine + v.y * cosine};
}

BOTH inline float spin(float start) {
    float2 v = {start, 1};
    for (int turn = 0; turn < 24; turn++)
        v = rotate(v, 0.01f * start);
    return v.x;
}

__global__ void calls(const float *in, float *out) {
    out[GID] = spin(in[GID]);
}

__global__ void small_blocks(const float *x, float *out) {
    out[GID] = x[GID] * x[GID] + 1;
}

__global__ void transpose(int side, const float *in, float *out) {
    __shared__ float tile[32][33];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int y = threadIdx.y; y < 32; y += 8)
        tile[y][x] = in[(top + y) * side + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        out[(left + y) * side + top + x] = tile[x][y];
}

// The running sum within each block of 256.
__global__ void scan(const uint32_t *in, uint32_t *out) {
    __shared__ uint32_t totals[8];
    uint32_t sum = in[GID], lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    for (int distance = 1; distance < 32; distance *= 2) {
        uint32_t before = __shfl_up_sync(~0u, sum, distance);
        if (lane >= distance) sum += before;
    }
    if (lane == 31) totals[warp] = sum;
    __syncthreads();
    for (int earlier = 0; earlier < warp; earlier++)
        sum += totals[earlier];
    out[GID] = sum;
}

// Thrust sorts integers by radix, so the host does too.
static void radix_sort(std::vector<uint32_t> &keys, std::vector<uint32_t> &spare) {
    for (int shift = 0; shift < 32; shift += 8) {
        uint32_t start[257] = {};
        for (uint32_t key : keys)
            start[(key >> shift & 255) + 1]++;
        std::partial_sum(start, start + 257, start);
        for (uint32_t key : keys)
            spare[start[key >> shift & 255]++] = key;
        keys.swap(spare);
    }
}

// Races a kernel with one thread for each of `count` results against a loop over `element`.
template <class T, class Element>
void race_each(const char *name, void (*kernel)(const T *, T *), int count, int threads, const T *in,
               Element element, double tolerance = 0) {
    std::vector<T> out(count);
    T *device_out = upload(out);
    race(
        name, device_out, out, tolerance, [&] { kernel<<<count / threads, threads>>>(in, device_out); },
        [&] {
            for (int i = 0; i < count; i++)
                out[i] = element(i);
        });
    CUDA(cudaFree(device_out));
}

int main(int argc, char **argv) {
    if (argc > 1) shrink = atoi(argv[1]);
    const int n = (1 << 22) / shrink, side = int(std::sqrt(n)) / 32 * 32;
    auto x = random_floats(n, 1, 2);
    auto words = random_words(n);
    float *dx = upload(x), *dout = zeros<float>(n);
    uint32_t *dwords = upload(words), *dresult = zeros<uint32_t>(n);

    race_each("integer64", integer64, n / 8, 256, dwords, [&](int i) { return mix64(words[i]); });
    race_each(
        "doubles", doubles, n / 16, 256, dx, [&](int i) { return kepler(x[i]); }, 1e-6);
    race_each("ragged_loop", ragged_loop, n / 64, 128, dwords,
              [&](int i) { return collatz(words[i] >> 16); });
    race_each("branches", branches, n / 64, 128, dwords, [&](int i) { return machine(words[i]); });
    race_each("local_array", local_array, n / 64, 128, dwords, [&](int i) { return median(&words[15 * i]); });
    race_each(
        "calls", calls, n / 16, 256, dx, [&](int i) { return spin(x[i]); }, 1e-5);
    race_each(
        "small_blocks", small_blocks, n, 32, dx, [&](int i) { return x[i] * x[i] + 1; }, 1e-6);

    std::vector<float> out(n / 8);
    race(
        "halves", dout, out, 1e-2, [&] { halves<<<n / 16 / 256, 256>>>((float2 *)dx, (float2 *)dout); },
        [&] {
            for (int i = 0; i < n / 8; i++) {
                float half = to_half(x[i]) / 2, sum = half;
                for (int k = 0; k < 16; k++)
                    sum = to_half(fmaf(sum, half, 0.25f));
                out[i] = sum;
            }
        });

    out.resize(side * side);
    race(
        "transpose", dout, out, 0,
        [&] { transpose<<<dim3(side / 32, side / 32), dim3(32, 8)>>>(side, dx, dout); },
        [&] {
            for (int top = 0; top < side; top += 32)
                for (int c = 0; c < side; c++)
                    for (int r = top; r < top + 32; r++)
                        out[c * side + r] = x[r * side + c];
        });

    std::vector<uint32_t> result(n), spare(n / 4);
    race(
        "scan", dresult, result, 0, [&] { scan<<<n / 256, 256>>>(dwords, dresult); },
        [&] {
            for (int i = 0; i < n; i += 256)
                std::partial_sum(&words[i], &words[i] + 256, &result[i]);
        });

    auto device_sort = [&] {
        CUDA(cudaMemcpy(dresult, dwords, n / 4 * sizeof(uint32_t), cudaMemcpyDeviceToDevice));
        thrust::sort(thrust::device, dresult, dresult + n / 4);
    };
    race("thrust_sort", dresult, result, 0, device_sort, [&] {
        result.assign(words.begin(), words.begin() + n / 4);
        radix_sort(result, spare);
    });
    return report();
}
