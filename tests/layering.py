"""Checks that each of the four libraries includes only from itself and from those above it."""

import re
import sys
from pathlib import Path

LAYERS = ["frontend", "emu", "runtime", "libcuda_shim"]
ROOT = Path(__file__).resolve().parent.parent


def faults() -> list[str]:
    return [
        f"{path.relative_to(ROOT)} includes from {included}/"
        for depth, layer in enumerate(LAYERS)
        for path in sorted((ROOT / layer).rglob("*"))
        if path.suffix in {".c", ".h", ".def", ".l", ".y"}
        for included in re.findall(r'^#\s*include "(?:\.\./)*(\w+)/', path.read_text(), re.MULTILINE)
        if included in [*LAYERS[depth + 1 :], "tests"]
    ]


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
