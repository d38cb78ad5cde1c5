"""Triton's softmax and matrix product, against NumPy. CuPy holds the memory, in place of PyTorch."""

import cupy
import numpy
import triton
import triton.language as tl


class Pointer:
    """All that Triton asks of a tensor."""

    def __init__(self, array):
        self.array, self.dtype = array, array.dtype

    def data_ptr(self):
        return self.array.data.ptr


@triton.jit
def softmax(out, rows, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0) * width + columns
    row = tl.load(rows + places, mask=columns < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + places, powers / tl.sum(powers, axis=0), mask=columns < width)


@triton.jit
def product(out, left, right, SIZE: tl.constexpr, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, SIZE, TILE):
        inner = start + tl.arange(0, TILE)
        a = tl.load(left + rows[:, None] * SIZE + inner[None, :])
        b = tl.load(right + inner[:, None] * SIZE + columns[None, :])
        total = tl.dot(a, b, total)
    tl.store(out + rows[:, None] * SIZE + columns[None, :], total)


random = numpy.random.default_rng(1)
host = random.random((9, 300), dtype=numpy.float32)
out = cupy.empty(host.shape, numpy.float32)
softmax[(9,)](Pointer(out), Pointer(cupy.asarray(host)), 300, BLOCK=512)
numpy.testing.assert_allclose(out.get(), numpy.exp(host) / numpy.exp(host).sum(1, keepdims=True), rtol=1e-5)

left, right = random.integers(-4, 5, (2, 128, 128)).astype(numpy.float16)
out = cupy.empty((128, 128), numpy.float32)
product[(4, 4)](Pointer(out), Pointer(cupy.asarray(left)), Pointer(cupy.asarray(right)), SIZE=128, TILE=32)
numpy.testing.assert_array_equal(out.get(), left.astype(numpy.float32) @ right.astype(numpy.float32))
print("ok")
