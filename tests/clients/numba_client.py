"""Numba-CUDA against NumPy: shared memory, atomics, libdevice, grid barriers and linked CUDA C."""

import math

import numpy
from numba import cuda, float32

TRIPLE = """extern "C" __device__ int triple(float *result, float x) {
    *result = 3 * x;
    return 0;
}"""
triple = cuda.declare_device("triple", "float32(float32)", link=cuda.CUSource(TRIPLE))


@cuda.jit
def sum_of_sines(values, total):
    partial = cuda.shared.array(64, float32)
    partial[cuda.threadIdx.x] = math.sin(values[cuda.grid(1)])
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        for i in range(64):
            cuda.atomic.add(total, 0, partial[i])


@cuda.jit
def reverse_rows(rows):
    for row in range(1, rows.shape[0]):
        rows[row, cuda.grid(1)] = rows[row - 1, rows.shape[1] - 1 - cuda.grid(1)] + 1
        cuda.cg.this_grid().sync()


def apply_triple(values):
    values[cuda.grid(1)] = triple(values[cuda.grid(1)])


host = numpy.random.default_rng(1).random(128 * 64, dtype=numpy.float32)
device, total = cuda.to_device(host), cuda.to_device(numpy.zeros(1))
sum_of_sines[128, 64](device, total)
numpy.testing.assert_allclose(total.copy_to_host()[0], numpy.sin(host).sum(), rtol=1e-5)
for lto in (True, False):
    cuda.jit(apply_triple, lto=lto)[128, 64](device)
numpy.testing.assert_array_equal(device.copy_to_host(), host * 3 * 3)

rows = cuda.to_device(numpy.tile(numpy.arange(128 * 32), (6, 1)))
reverse_rows[128, 32](rows)
numpy.testing.assert_array_equal(rows.copy_to_host()[5], numpy.arange(128 * 32)[::-1] + 5)
print("ok")
