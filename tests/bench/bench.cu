// nvcc: -O2 -Xcompiler -fno-tree-vectorize,-march=native
// Ten everyday kernels, each timed against scalar C on one thread. A ratio of 1 is native speed.
#include "tests/bench/race.h"
#include "tests/bench/scalar.h"

__global__ void saxpy(int n, float a, const float *x, const float *y, float *out) {
    int i = GID;
    if (i < n) out[i] = a * x[i] + y[i];
}

__global__ void sgemm(int n, const float *A, const float *B, float *C) {
    __shared__ float a[16][16], b[16][16];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 16 + ty, col = blockIdx.x * 16 + tx;
    float sum = 0;
    for (int t = 0; t < n; t += 16) {
        a[ty][tx] = A[row * n + t + tx];
        b[ty][tx] = B[(t + ty) * n + col];
        __syncthreads();
        for (int k = 0; k < 16; k++)
            sum += a[ty][k] * b[k][tx];
        __syncthreads();
    }
    C[row * n + col] = sum;
}

__global__ void mandelbrot(int w, float scale, int *out) {
    out[blockIdx.y * w + GID] = escape(GID, blockIdx.y, scale);
}

__global__ void reduce(int n, const uint32_t *in, uint32_t *total) {
    __shared__ uint32_t partial[8];
    uint32_t sum = 0;
    for (int i = GID; i < n; i += gridDim.x * blockDim.x)
        sum += in[i];
    for (int d = 16; d; d /= 2)
        sum += __shfl_down_sync(~0u, sum, d);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < 8) atomicAdd(total, partial[threadIdx.x]);
}

__global__ void stencil(int w, int h, const float *in, float *out) {
    int x = GID, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > 0 && y > 0 && x < w - 1 && y < h - 1) out[y * w + x] = blur(in, w, x, y);
}

__global__ void histogram(int n, const uint32_t *in, uint32_t *bins) {
    __shared__ uint32_t local[256];
    local[threadIdx.x] = 0;
    __syncthreads();
    for (int i = GID; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&local[in[i] >> 24], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}

BOTH inline float pull(const float4 *body, int n, int i) {
    float ax = 0, ay = 0, az = 0;
    float4 me = body[i];
    for (int j = 0; j < n; j++) {
        float4 other = body[j];
        float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
        float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.1f),
              s = other.w * inverse * inverse * inverse;
        ax += dx * s, ay += dy * s, az += dz * s;
    }
    return ax * ax + ay * ay + az * az;
}

__global__ void nbody(int n, const float4 *body, float *out) {
    out[GID] = pull(body, n, GID);
}

BOTH inline float call_price(float spot, float strike) {
    float d1 = (logf(spot / strike) + 0.065f) / 0.3f;
    return 0.5f *
           (spot * erfcf(-d1 * 0.70710678f) - strike * expf(-0.02f) * erfcf((0.3f - d1) * 0.70710678f));
}

__global__ void options(const float *spot, const float *strike, float *out) {
    out[GID] = call_price(spot[GID], strike[GID]);
}

BOTH inline float row_dot(const int *start, const int *column, const float *value, const float *x, int row) {
    float sum = 0;
    for (int k = start[row]; k < start[row + 1]; k++)
        sum += value[k] * x[column[k]];
    return sum;
}

__global__ void spmv(const int *start, const int *column, const float *value, const float *x, float *out) {
    out[GID] = row_dot(start, column, value, x, GID);
}

__global__ void hash(const uint32_t *in, uint32_t *out) {
    out[GID] = mix(in[GID]);
}

int main(int argc, char **argv) {
    if (argc > 1) shrink = atoi(argv[1]);
    const int n = (1 << 22) / shrink, side = std::max(64, (int)(512 / std::sqrt(shrink)) / 64 * 64);
    auto x = random_floats(n, 1, 2), y = random_floats(n, 1, 2);
    auto words = random_words(n);
    float *dx = upload(x), *dy = upload(y), *dout = zeros<float>(n);
    uint32_t *dwords = upload(words), *dcount = zeros<uint32_t>(n);

    std::vector<float> out(n);
    race(
        "saxpy", dout, out, 1e-6, [&] { saxpy<<<n / 256, 256>>>(n, 2.5f, dx, dy, dout); },
        [&] { scalar_saxpy(n, 2.5f, x.data(), y.data(), out.data()); });

    out.resize(side * side);
    race(
        "sgemm", dout, out, 1e-4,
        [&] { sgemm<<<dim3(side / 16, side / 16), dim3(16, 16)>>>(side, dx, dy, dout); },
        [&] { scalar_sgemm(side, x.data(), y.data(), out.data()); });

    std::vector<int> image(side * side);
    race(
        "mandelbrot", (int *)dcount, image, 0,
        [&] { mandelbrot<<<dim3(side / 64, side), 64>>>(side, 2.5f / side, (int *)dcount); },
        [&] { scalar_mandelbrot(side, image.data()); });

    std::vector<uint32_t> counts(1);
    race(
        "reduce", dcount, counts, 0,
        [&] {
            cudaMemset(dcount, 0, 4);
            reduce<<<std::max(1, n / 16384), 256>>>(n, dwords, dcount);
        },
        [&] {
            uint32_t sum = 0;
            for (uint32_t w : words)
                sum += w;
            counts[0] = sum;
        });

    const int w = 512, h = n / w;
    out.assign(n, 0);
    CUDA(cudaMemset(dout, 0, n * sizeof(float)));
    race(
        "stencil", dout, out, 1e-5, [&] { stencil<<<dim3(w / 32, h / 8), dim3(32, 8)>>>(w, h, dx, dout); },
        [&] { scalar_stencil(w, h, x.data(), out.data()); });

    race(
        "histogram", dcount, counts = std::vector<uint32_t>(256), 0,
        [&] {
            cudaMemset(dcount, 0, 1024);
            histogram<<<std::max(1, n / 16384), 256>>>(n, dwords, dcount);
        },
        [&] {
            std::fill(counts.begin(), counts.end(), 0);
            for (uint32_t v : words)
                counts[v >> 24]++;
        });

    const int bodies = side * 4;
    out.resize(bodies);
    race(
        "nbody", dout, out, 1e-2, [&] { nbody<<<bodies / 128, 128>>>(bodies, (float4 *)dx, dout); },
        [&] {
            for (int i = 0; i < bodies; i++)
                out[i] = pull((float4 *)x.data(), bodies, i);
        });

    out.resize(n / 8);
    race(
        "options", dout, out, 1e-4, [&] { options<<<n / 8 / 256, 256>>>(dx, dy, dout); },
        [&] {
            for (int i = 0; i < n / 8; i++)
                out[i] = call_price(x[i], y[i]);
        });

    const int rows = n / 32;
    std::vector<int> start(rows + 1), column(n);
    for (int r = 0; r < rows; r++)
        start[r + 1] = start[r] + 1 + next_random() % 31;
    for (int &c : column)
        c = next_random() % rows;
    int *dstart = upload(start), *dcolumn = upload(column);
    out.resize(rows);
    race(
        "spmv", dout, out, 1e-4, [&] { spmv<<<rows / 128, 128>>>(dstart, dcolumn, dx, dy, dout); },
        [&] {
            for (int r = 0; r < rows; r++)
                out[r] = row_dot(start.data(), column.data(), x.data(), y.data(), r);
        });

    counts.resize(n / 8);
    race(
        "hash", dcount, counts, 0, [&] { hash<<<n / 8 / 256, 256>>>(dwords, dcount); },
        [&] { scalar_hash(n / 8, words.data(), counts.data()); });
    return report();
}
