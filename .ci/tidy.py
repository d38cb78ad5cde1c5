"""Runs clang over all that a build compiles, and clang-tidy over the C files named on standard input.

A file that has passed is not checked again until it or a header changes, so build first: ninja knows which
headers each one reads.

usage: git ls-files '*.c' | tidy.py BUILD
"""

import functools
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The build's flags were chosen for gcc, which knows warnings that clang does not.
STRICT = ["-Werror", "-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument"]
# The analyser follows at most this many steps in a function. Its default, 225,000, takes many times as long,
# which CI cannot spare; set HEDDLE_ANALYZER_STEPS for a deeper look.
STEPS = int(os.environ.get("HEDDLE_ANALYZER_STEPS", "25000"))
BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", f"max-nodes={STEPS}"]
CHECKS = Path(__file__).resolve().parent.parent / ".clang-tidy"


def compiler_flags(command: str) -> list[str]:
    """The flags of a compile command, without its compiler, input and outputs."""
    words = shlex.split(command)
    first = next(index for index, word in enumerate(words) if word.startswith("-"))
    return [word for word in words[first : words.index("-MD")] if not word.startswith("-fdiagnostics")]


def translation_units(build: Path) -> dict[Path, list[str]]:
    """Each source's flags. One that is built several ways is checked the first way."""
    units: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if entry["file"].endswith(".c"):
            units.setdefault((build / entry["file"]).resolve(), compiler_flags(entry["command"]))
    return units


@functools.cache
def files_read(build: Path) -> dict[Path, list[str]]:
    """For each source that has been compiled, all that the compiler read, as ninja recorded it."""
    log = subprocess.run(["ninja", "-t", "deps"], cwd=build, capture_output=True, text=True, check=True)
    found: dict[Path, list[str]] = {}
    # A record is a line that names an object, and then a line for its source and for each header.
    for record in log.stdout.split("\n\n"):
        if names := [line.strip() for line in record.splitlines()[1:]]:
            found.setdefault((build / names[0]).resolve(), []).extend(names)
    return found


@functools.cache
def file_digest(folder: Path, name: str) -> bytes:
    path = folder / name
    return hashlib.sha256(path.read_bytes() if path.exists() else b"").digest()


def fingerprint(build: Path, source: Path, command: list[str]) -> str | None:
    """Covers all that could change the verdict: the source, its headers, the command and the checks."""
    if source not in files_read(build):
        return None
    names = [*files_read(build)[source], str(CHECKS), shutil.which(command[0]) or command[0]]
    contents = b"".join(file_digest(build, name) for name in names)
    return hashlib.sha256(contents + repr(command).encode()).hexdigest()


def complaints(build: Path, source: Path, flags: list[str], is_ours: bool) -> str:
    # Named from the build folder, as its headers are, so that clang-tidy's header filter applies.
    name = os.path.relpath(source, build)
    # clang-tidy gives the compiler's warnings too.
    tidy = ["clang-tidy", "--quiet", name, "--", *flags, *STRICT, *BUDGET]
    command = tidy if is_ours else ["clang", "-fsyntax-only", *flags, *STRICT, name]
    passed = build / "tidy-passed"
    mark = fingerprint(build, source, command)
    if mark and (passed / mark).exists():
        return ""
    result = subprocess.run(command, cwd=build, capture_output=True, text=True, check=False)
    if result.returncode:
        return f"{command[0]} rejects {name}:\n{result.stdout}{result.stderr}"
    if mark:
        passed.mkdir(exist_ok=True)
        (passed / mark).touch()
    return ""


def main(build: Path) -> int:
    ours = {Path(name).resolve() for name in sys.stdin.read().split() if name.endswith(".c")}
    units = translation_units(build)
    failures = sorted(ours - units.keys())
    for source in failures:
        print(f"{source} is not part of the build, so it cannot be checked")
    sources = sorted((source for source in units if source.exists()), key=os.path.getsize, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        reports = pool.map(lambda source: complaints(build, source, units[source], source in ours), sources)
        for source, report in zip(sources, reports, strict=True):
            if report:
                print(report, flush=True)
                failures.append(source)
    print(f"{len(sources)} files checked, {len(failures)} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
