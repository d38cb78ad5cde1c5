"""Compares the shim's ABI headers and exports with a CUDA toolkit's.

usage: against_toolkit.py FRONTS_FOLDER [VARIABLE]

The toolkit is that of the nvcc on the PATH, or of the one that the environment variable names.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
HERE = Path(__file__).resolve().parent


def headers_agree(nvcc):
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "abi_check"
        flags = ["-x", "c++", "-cudart", "none", "-w", f"-I{HERE.parent.parent}"]
        subprocess.run([nvcc, *flags, HERE / "abi_check.cu", "-o", program], check=True)
        return subprocess.run([program], check=False).returncode == 0


def library_folders(nvcc):
    """The folders that nvcc itself links from."""
    steps = subprocess.run([nvcc, "--dryrun", "any.cu"], capture_output=True, text=True, check=True).stderr
    return [Path(folder) for folder in re.findall(r'-L"?([^"\s]+)', steps)]


def public_functions(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return set(re.findall(r" [TW] ((?:cu|cuda|__cuda)[A-Z]\S*)", listing))


def exports_agree(nvcc, fronts):
    """Each of the toolkit's public symbols must be ours too, with the same version."""
    folders = library_folders(nvcc)
    patterns = ["libcudart.so.[0-9][0-9]", "libcuda.so"]
    libraries = {file.name: file for folder in folders for name in patterns for file in folder.glob(name)}
    if not libraries:
        print(f"none of CUDA's libraries is in {folders}")
    agree = bool(libraries)
    for name, library in libraries.items():
        theirs = public_functions(library)
        missing = theirs - public_functions(fronts / name)
        print(f"{name}: {len(theirs)} symbols, {len(missing)} missing", *sorted(missing))
        agree &= bool(theirs) and not missing
    return agree


def main(fronts, variable=None):
    nvcc = os.environ.get(variable) if variable else shutil.which("nvcc")
    if not nvcc:
        print(f"skipped: {variable} is not set" if variable else "skipped: there is no nvcc on the PATH")
        return SKIPPED
    return 0 if headers_agree(nvcc) & exports_agree(nvcc, Path(fronts)) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
