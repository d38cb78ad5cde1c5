"""Makes Numba-CUDA link its kernels with Heddle, which keeps their PTX, in place of nvJitLink.

Importing this is enough. `heddle run` has Numba do so by naming it in NUMBA_CUDA_MEMORY_MANAGER, the one
setting that loads a module before the first kernel. The memory manager stays Numba's own.
"""

import ctypes
from pathlib import Path

from cuda.bindings import driver
from numba.cuda.cudadrv import driver as numba_driver

INPUT_TYPES = {
    "ptx": driver.CUjitInputType.CU_JIT_INPUT_PTX,
    "cubin": driver.CUjitInputType.CU_JIT_INPUT_CUBIN,
    "fatbin": driver.CUjitInputType.CU_JIT_INPUT_FATBINARY,
    "object": driver.CUjitInputType.CU_JIT_INPUT_OBJECT,
    "library": driver.CUjitInputType.CU_JIT_INPUT_LIBRARY,
}


def check(result: tuple) -> tuple:
    if result[0] != driver.CUresult.CUDA_SUCCESS:
        raise numba_driver.LinkerError(f"Heddle could not link the kernel: {result[0].name}")
    return result[1:]


def link(parts: list) -> bytes:
    (state,) = check(driver.cuLinkCreate(0, [], []))
    try:
        for part in parts:
            code = bytes(part.code) + (b"\0" if part.code_type == "ptx" else b"")
            kind = INPUT_TYPES[part.code_type]
            check(driver.cuLinkAddData(state, kind, code, len(code), part.name.encode(), 0, [], []))
        return ctypes.string_at(*check(driver.cuLinkComplete(state)))
    finally:
        driver.cuLinkDestroy(state)


def complete(linker: numba_driver._Linker) -> object:
    parts = [part for part in linker._object_codes if part.code_type != "ltoir"]
    intermediate = [part for part in linker._object_codes if part.code_type == "ltoir"]
    if intermediate:  # only nvJitLink can turn this into PTX
        compiler = numba_driver.Linker(*intermediate, options=linker._get_linker_options(ptx=True))
        parts.insert(0, compiler.link("ptx"))
    if any(part.code_type == "ptx" and b"cudaCG" in bytes(part.code) for part in parts):
        grid_groups = Path(__file__).with_suffix(".ptx")
        parts.append(numba_driver.ObjectCode.from_ptx(grid_groups.read_bytes(), name=grid_groups.name))
    image = link(parts)
    linker.linker = linker._complete = True
    linker._info_log = linker._error_log = ""
    return numba_driver.ObjectCode.from_cubin(image)


numba_driver._Linker.complete = complete
_numba_memory_manager = numba_driver.NumbaCUDAMemoryManager
