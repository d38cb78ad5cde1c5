"""Writes docs/api.md from the shim's own tables, or checks that a copy of it is up to date.

usage: api_docs.py LIST_ENTRIES [DOCUMENT]
"""

import dataclasses
import difflib
import re
import subprocess
import sys
import textwrap
from pathlib import Path

DRIVER, CUDART12, CUDART13 = 1, 2, 4
WIDTH = 116
SUPPORTS = {"works": "Supported", "hint": "Hints", "refused": "Refused"}

# In the order of the page. A name belongs to the last area that matches it.
AREAS = {
    "Start-up, errors and versions": r"Init$|Error|Version$|ProcAddress|EntryPoint|ExportTable|Profiler|Logs",
    "Devices and contexts": r"Device|Ctx|Thread(Exit|Sync|[GS]et)|FlushGPUDirect",
    "Memory": r"Mem(Alloc|Free|Get|Host)|Malloc|Free|Host(Alloc|Get|Reg|Unreg)|Pointer|GetSymbol",
    "Managed memory": r"Managed$|Advise|Prefetch|Discard|MemRange|AttachMem",
    "Pools, virtual memory and IPC": r"Pool|(alloc|Alloc|Free)Async|Ipc|Shareable|AllocationHandle"
    r"|Mem(Address|Create|Release|Map|Unmap|[GS]etAccess|GetAllocation|GetHandle)",
    "Streams and events": r"^cu(da)?(Stream(?!AttachMem)|Event)|Ctx(Record|Wait)Event|HostFunc",
    "Kernels": r"^cu(da)?(Func|Kernel|Launch(?!Host)|Occupancy|Param|SetDouble|GetKernel|GetFunc)",
    "Modules, libraries and linking": r"^cu(da)?(Module|Library|Link)",
    "Arrays, textures and surfaces": r"Array|Tex|Surf|ChannelDesc",
    "Copies and sets": r"Memcpy|Memset|Decompress",
    "Graphs and capture": r"Graph|Captur|UserObject",
    "Graphics and external resources": r"Graphics|GL|VDPAU|External|NvSci",
    "Green contexts, multicast, tensor maps, checkpoints and core dumps": r"Green|DevResource|DevSm|Multicast"
    r"|TensorMap|Checkpoint|Coredump",
    "Calls that nvcc writes": r"^__",
}

OPENING = """\
# The CUDA API

<!-- Generated from the shim's tables by `./dev api-docs`. Do not edit. -->

Heddle exports every public symbol of the runtime and driver APIs of CUDA 12.9 and 13.0. Each call is of one
of three kinds.

| kind | meaning | runtime | driver |
| --- | --- | --- | --- |
| supported | It does what NVIDIA's reference says, within any note below | {works} |
| hint | It checks its arguments and may be read back, but changes nothing about how a program runs | {hint} |
| refused | It returns `cudaErrorNotSupported`, and prints its name once | {refused} |

A name stands for its `_v2` and later variants, and for their `_ptsz` and `_ptds` twins. (12) or (13) marks a
call that only that runtime has. [shim.md](shim.md) says where Heddle differs from a GPU, and
`heddle run --trace-api` shows the calls that a program makes.
"""


@dataclasses.dataclass
class Entry:
    apis: int
    name: str
    support: str
    note: str

    def label(self) -> str:
        return f"`{self.name}`" + {CUDART12: " (12)", CUDART13: " (13)"}.get(self.apis, "")


def read_entries(lister: str) -> list[Entry]:
    rows = [line.split("\t") for line in subprocess.check_output([lister], text=True).splitlines()]
    return [Entry(int(apis), name, support, note) for apis, name, support, note, *_ in rows]


def fold_variants(entries: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """One entry for each name that programs write, and the refused symbols of those that are not refused."""
    families: dict[str, list[Entry]] = {}
    for entry in entries:
        families.setdefault(re.sub(r"_v\d$", "", entry.name), []).append(entry)
    calls, superseded = [], []
    for name, variants in families.items():
        usable = [variant for variant in variants if variant.support != "refused"]
        superseded += [variant for variant in variants if usable and variant.support == "refused"]
        marked = [variant for variant in usable or variants if variant.note or variant.support == "hint"]
        apis = sum({variant.apis & api for variant in variants for api in (DRIVER, CUDART12, CUDART13)})
        calls.append(dataclasses.replace((marked or usable or variants)[-1], apis=apis, name=name))
    return calls, superseded


def area_of(call: Entry) -> str:
    areas = [area for area, pattern in AREAS.items() if re.search(pattern, call.name)]
    if not areas:
        sys.exit(f"no area in {__file__} takes {call.name}")
    return areas[-1]


def bullet(heading: str, calls: list[Entry]) -> str:
    text = f"- **{heading}:** " + ", ".join(call.label().replace(" ", "~") for call in calls)
    return textwrap.fill(text, WIDTH, subsequent_indent="  ").replace("~", " ")


def section(area: str, calls: list[Entry]) -> str:
    lines = [f"## {area}", ""]
    for support, heading in SUPPORTS.items():
        for api, is_driver in (("runtime", False), ("driver", True)):
            chosen = [
                call for call in calls if call.support == support and (call.apis == DRIVER) == is_driver
            ]
            if chosen:
                lines.append(bullet(f"{heading}, {api}", chosen))
    notes = dict.fromkeys(call.note for call in calls if call.note)
    if notes:
        lines += ["", "| call | note |", "| --- | --- |"]
    for note in notes:
        names = ", ".join(f"`{call.name}`" for call in calls if call.note == note)
        lines.append(f"| {names} | {note} |")
    return "\n".join(lines) + "\n"


def counts(calls: list[Entry], support: str) -> str:
    in_driver = [call.apis == DRIVER for call in calls if call.support == support]
    return f"{in_driver.count(False)} | {in_driver.count(True)}"


def document(lister: str) -> str:
    calls, superseded = fold_variants(read_entries(lister))
    parts = [OPENING.format(**{support: counts(calls, support) for support in SUPPORTS})]
    parts += [section(area, [call for call in calls if area_of(call) == area]) for area in AREAS]
    parts.append(
        "## Superseded symbols\n\nToday's headers map these names to later variants. "
        f"Most of the old symbols take 32-bit addresses.\n\n{bullet('Refused', superseded)}\n"
    )
    return "\n".join(parts)


def main(lister: str, path: str | None = None) -> int:
    text = document(lister)
    if path is None:
        sys.stdout.write(text)
        return 0
    changes = list(difflib.unified_diff(Path(path).read_text().splitlines(), text.splitlines(), lineterm=""))
    if changes:
        print(*changes, f"{path} is stale: run ./dev api-docs", sep="\n")
    return 1 if changes else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
