// Kernels for `heddle launch` to find by name, and to pass each kind of argument to.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

struct View {
    char tag;
    const float *data;
    short count;
};

namespace demo {
template <class T> __global__ void fill(T *out, T value) {
    out[threadIdx.x] = value;
}
template __global__ void fill(int *, int);
template __global__ void fill(__half *, __half);
template __global__ void fill(__nv_bfloat16 *, __nv_bfloat16);
} // namespace demo

__global__ void widths(double *out, signed char a, unsigned short b, long long c, bool d, double e) {
    double values[] = {(double)a, (double)b, (double)c, (double)d, e};
    out[threadIdx.x] = values[threadIdx.x];
}

__global__ void total(View view, float *out) {
    for (int i = 0; i < view.count; i++)
        *out += view.data[i] * view.tag;
}
