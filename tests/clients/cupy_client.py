"""CuPy's element-wise, reduction and raw kernels, against NumPy."""

import cupy
import numpy
from numpy.testing import assert_allclose, assert_array_equal

host = numpy.random.default_rng(1).random((37, 101), dtype=numpy.float32)
device = cupy.asarray(host)

assert_allclose((cupy.sqrt(device) * 2 + device.T.T).get(), numpy.sqrt(host) * 2 + host, rtol=1e-6)
difference = cupy.ElementwiseKernel("T x, T y", "T z", "z = (x - y) * (x - y)", "difference")
assert_allclose(difference(device, device[0]).get(), (host - host[0]) ** 2, rtol=1e-6)

# Whole arrays go to the CUB that is built into CuPy, and axes to kernels that it compiles.
assert_allclose(device.sum().get(), host.sum(), rtol=1e-5)
assert_array_equal(device.argmax(axis=0).get(), host.argmax(axis=0))
norm = cupy.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "length")
assert_allclose(norm(device, axis=1).get(), numpy.linalg.norm(host, axis=1), rtol=1e-5)
assert_array_equal(cupy.arange(1000).cumsum().get(), numpy.arange(1000).cumsum())
assert_array_equal(cupy.sort(device.ravel()).get(), numpy.sort(host.ravel()))

reverse = cupy.RawKernel(
    r"""extern "C" __global__ void reverse(float *rows) {
        extern __shared__ float row[];
        row[threadIdx.x] = rows[blockIdx.x * blockDim.x + threadIdx.x];
        __syncthreads();
        rows[blockIdx.x * blockDim.x + threadIdx.x] = row[blockDim.x - 1 - threadIdx.x];
    }""",
    "reverse",
)
with cupy.cuda.Stream(non_blocking=True) as stream:
    cupy.cuda.Device().synchronize()
    reverse((37,), (101,), (device,), shared_mem=4 * 101)
    stream.synchronize()
assert_array_equal(device.get(), host[:, ::-1])

# A kernel from a static runtime other than the one that made the stream and the memory.
assert abs(cupy.random.default_rng(1).random(4096).get().mean() - 0.5) < 0.03
print("ok")
