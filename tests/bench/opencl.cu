// nvcc: -O2 -Xcompiler -fno-tree-vectorize,-march=native -lOpenCL
// OpenCL twins of five kernels of bench.cu, for other ways of running kernels on a CPU. It makes no CUDA
// call. usage: opencl SHRINK PLATFORM, where PLATFORM is part of the platform's name
#include "tests/bench/race.h"
#include "tests/bench/scalar.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static const char *SOURCE = R"(
kernel void saxpy(global float *out, int n, float a, global const float *x, global const float *y) {
    int i = get_global_id(0);
    if (i < n) out[i] = a * x[i] + y[i];
}
kernel void sgemm(global float *C, int n, global const float *A, global const float *B) {
    local float a[16][16], b[16][16];
    int tx = get_local_id(0), ty = get_local_id(1), row = get_global_id(1), col = get_global_id(0);
    float sum = 0;
    for (int t = 0; t < n; t += 16) {
        a[ty][tx] = A[row * n + t + tx];
        b[ty][tx] = B[(t + ty) * n + col];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) sum += a[ty][k] * b[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    C[row * n + col] = sum;
}
kernel void mandelbrot(global int *out, int w, float scale) {
    int x = get_global_id(0), y = get_global_id(1), i = 0;
    float cr = fma((float)x, scale, -2.f), ci = fma((float)y, scale, -1.25f), zr = 0, zi = 0;
    for (; i < 256 && fma(zr, zr, zi * zi) < 4.f; i++) {
        float t = fma(zr, zr, fma(-zi, zi, cr));
        zi = fma(zr + zr, zi, ci);
        zr = t;
    }
    out[y * w + x] = i;
}
kernel void stencil(global float *out, int w, int h, global const float *in) {
    int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
    if (x > 0 && y > 0 && x < w - 1 && y < h - 1)
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - w] + in[i + w]);
}
kernel void hash(global uint *out, global const uint *in) {
    uint h = in[get_global_id(0)];
    for (int round = 0; round < 32; round++) h = (h ^ h >> 15) * 0x2c1b3c6du, h = (h << 13 | h >> 19) + round;
    out[get_global_id(0)] = h;
})";

enum { NO_SUCH_PLATFORM = 77 };
static cl_context context;
static cl_command_queue queue;
static cl_program program;

static cl_device_id find_device(const char *wanted) {
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < std::min(count, 16u); i++) {
        char name[256] = "";
        cl_device_id device;
        clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, nullptr);
        if (strstr(name, wanted) && !clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, nullptr))
            return device;
    }
    exit(NO_SUCH_PLATFORM);
}

template <class T> cl_mem buffer(std::vector<T> &host) {
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, host.size() * sizeof(T), host.data(), nullptr);
}

// The kernel's first argument is its output, which starts as `want` does.
template <class T, class Scalar, class... Arguments>
void race_twin(const char *name, dim3 grid, dim3 block, std::vector<T> &want, double tolerance, Scalar scalar,
               Arguments... arguments) {
    cl_kernel kernel = clCreateKernel(program, name, nullptr);
    cl_mem out = buffer(want);
    cl_uint next = 0;
    EXPECT_EQ(clSetKernelArg(kernel, next++, sizeof out, &out), 0);
    EXPECT_EQ((clSetKernelArg(kernel, next++, sizeof arguments, &arguments) || ...), 0);
    const size_t global[] = {grid.x * block.x, grid.y * block.y}, local[] = {block.x, block.y};
    double seconds = best_seconds([&] {
        EXPECT_EQ(clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, global, local, 0, nullptr, nullptr), 0);
        EXPECT_EQ(clFinish(queue), 0);
    });
    std::vector<T> got(want.size());
    EXPECT_EQ(
        clEnqueueReadBuffer(queue, out, CL_TRUE, 0, got.size() * sizeof(T), got.data(), 0, nullptr, nullptr),
        0);
    double native = scalar_seconds(scalar);
    record(name, got, want, tolerance, seconds, native);
}

int main(int argc, char **argv) {
    EXPECT_EQ(argc, 3);
    shrink = atoi(argv[1]);
    cl_device_id device = find_device(argv[2]);
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueue(context, device, 0, nullptr);
    program = clCreateProgramWithSource(context, 1, &SOURCE, nullptr, nullptr);
    EXPECT_EQ(clBuildProgram(program, 1, &device, "", nullptr, nullptr), 0);

    const int n = (1 << 22) / shrink, side = std::max(64, (int)(512 / std::sqrt(shrink)) / 64 * 64), w = 512,
              h = n / w;
    auto x = random_floats(n, 1, 2), y = random_floats(n, 1, 2);
    auto words = random_words(n);
    cl_mem dx = buffer(x), dy = buffer(y);

    std::vector<float> out(n);
    race_twin(
        "saxpy", n / 256, 256, out, 1e-6, [&] { scalar_saxpy(n, 2.5f, x.data(), y.data(), out.data()); }, n,
        2.5f, dx, dy);
    out.resize(side * side);
    race_twin(
        "sgemm", dim3(side / 16, side / 16), dim3(16, 16), out, 1e-4,
        [&] { scalar_sgemm(side, x.data(), y.data(), out.data()); }, side, dx, dy);
    std::vector<int> image(side * side);
    race_twin(
        "mandelbrot", dim3(side / 64, side), 64, image, 0, [&] { scalar_mandelbrot(side, image.data()); },
        side, 2.5f / side);
    out.assign(n, 0);
    race_twin(
        "stencil", dim3(w / 32, h / 8), dim3(32, 8), out, 1e-5,
        [&] { scalar_stencil(w, h, x.data(), out.data()); }, w, h, dx);
    std::vector<uint32_t> hashes(n / 8);
    race_twin(
        "hash", n / 8 / 256, 256, hashes, 0, [&] { scalar_hash(n / 8, words.data(), hashes.data()); },
        buffer(words));
    return report();
}
