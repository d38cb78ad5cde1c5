"""cuda.bindings: NVRTC and the driver API launch a kernel, on memory that the runtime API manages."""

import ctypes

import numpy
from cuda.bindings import driver, nvrtc, runtime

SOURCE = b"""extern "C" __global__ void scale(float *values, float factor) {
    values[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}"""


def check(result):
    assert int(result[0]) == 0, result[0]
    return result[-1]


def compile_to_ptx() -> bytes:
    program = check(nvrtc.nvrtcCreateProgram(SOURCE, b"scale.cu", 0, [], []))
    check(nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=compute_80"]))
    ptx = b" " * check(nvrtc.nvrtcGetPTXSize(program))
    check(nvrtc.nvrtcGetPTX(program, ptx))
    return ptx


assert check(runtime.cudaGetDeviceCount()) == 1
assert check(runtime.cudaGetDeviceProperties(0)).warpSize == 32
host = numpy.arange(256, dtype=numpy.float32)
memory = check(runtime.cudaMalloc(host.nbytes))
stream = check(runtime.cudaStreamCreate())
check(runtime.cudaMemcpy(memory, host, host.nbytes, runtime.cudaMemcpyKind.cudaMemcpyHostToDevice))

check(driver.cuInit(0))
assert check(driver.cuCtxGetCurrent()) == check(driver.cuDevicePrimaryCtxRetain(0))
ptx = compile_to_ptx()
function = check(driver.cuModuleGetFunction(check(driver.cuModuleLoadData(ptx)), b"scale"))
library = check(driver.cuLibraryLoadData(ptx, [], [], 0, [], [], 0))
kernel = check(driver.cuLibraryGetKernel(library, b"scale"))
for handle, factor in ((function, 3.0), (kernel, 0.5)):
    arguments = ((memory, factor), (ctypes.c_void_p, ctypes.c_float))
    check(driver.cuLaunchKernel(handle, 2, 1, 1, 128, 1, 1, 0, stream, arguments, 0))
check(runtime.cudaStreamSynchronize(stream))

result = numpy.empty_like(host)
check(driver.cuMemcpyDtoH(result, memory, result.nbytes))
numpy.testing.assert_array_equal(result, host * 1.5)
check(runtime.cudaFree(memory))
assert runtime.cudaSetDevice(9)[0] == runtime.cudaError_t.cudaErrorInvalidDevice
print("ok")
