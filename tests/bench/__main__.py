"""Runs the benchmark and prints its tables. Every figure is a ratio of two times taken in the same run.

The status is 1 if a result is wrong. A missed target is shown, and does not change it.
"""

import argparse
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.e2e import running
from tests.e2e.harness import Build, Failure, Outcome, Skip, execute
from tests.e2e.shapes import SHAPES, Module

HERE = Path(__file__).resolve().parent
RACE = re.compile(r"^(\w+) +kernel +([\d.]+) ms +scalar C +([\d.]+) ms", re.MULTILINE)
COMPUTE_BOUND = ["sgemm", "mandelbrot", "nbody", "options", "hash"]
# A shared host changes speed from one second to the next, so a figure is the median of this many.
RUNS = 7
OCLGRIND_SHRINK = 256
NO_SUCH_PLATFORM = 77
FURTHER_TABLES = {"parsing": ["growth"]}
# About the instructions in a large kernel.
USUAL_SIZE = 10_000


@dataclass
class Race:
    """Milliseconds."""

    kernel: float
    scalar: float

    @property
    def ratio(self) -> float:
        return self.kernel / self.scalar


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    widths = [max(len(row[column]) for row in [header, *rows]) for column in range(len(header))]
    print(f"\n{title}\n")
    for first, *rest in [header, ["-" * width for width in widths], *rows]:
        cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        print("  " + "   ".join(cells).rstrip(), flush=True)


def at_most(value: float, limit: float) -> list[str]:
    return [f"{value:.2f}", f"at most {limit:g}", "yes" if value <= limit else "NO"]


def at_least(value: float, limit: float) -> list[str]:
    return [f"{value:.2f}", f"at least {limit:g}", "yes" if value >= limit else "NO"]


def read_races(outcome) -> dict[str, Race]:
    found = RACE.findall(outcome.exits(0).prints(", 0 wrong$").stdout)
    return {name: Race(float(kernel), float(scalar)) for name, kernel, scalar in found}


def median_races(runs: list[dict[str, Race]]) -> dict[str, Race]:
    """For each kernel, the run with the median ratio."""
    return {
        name: sorted((run[name] for run in runs), key=lambda race: race.ratio)[RUNS // 2] for name in runs[0]
    }


def seconds_to_run(*command) -> float:
    """The median of many runs of a short command."""
    times = []
    for _ in range(51):
        start = time.perf_counter()
        subprocess.run(command, check=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


class Benchmark:
    """Each part is a method, whose docstring is its title."""

    PARTS = (
        "kernels",
        "varied",
        "tensor",
        "opencl",
        "threads",
        "scaling",
        "endurance",
        "overheads",
        "parsing",
        "debug",
        "profile",
        "check",
    )

    def __init__(self, build: Build):
        self.build = build

    def program(self, name: str) -> Path:
        source = HERE / f"{name}.cu"
        return self.build.compile(source, source.read_text().splitlines()[0].removeprefix("// nvcc:").strip())

    def races(self, name: str, threads: int = 1) -> dict[str, Race]:
        return read_races(self.build.run("--threads", threads, self.program(name), timeout=1800))

    def figures(self, name: str, *options) -> list[float]:
        outcome = self.build.run(*options, self.program("overheads"), name).is_ok()
        return [float(word) for word in outcome.stdout.splitlines()[0].split()]

    def against_scalar(self, name: str):
        races = median_races([self.races(name) for _ in range(RUNS)])
        rows = [
            [kernel, f"{race.kernel:.2f}", f"{race.scalar:.2f}", f"{race.ratio:.2f}"]
            for kernel, race in races.items()
        ]
        mean = statistics.geometric_mean(race.ratio for race in races.values())
        return ["kernel", "Heddle, ms", "scalar C, ms", "ratio"], [
            *rows,
            ["geometric mean", "", "", f"{mean:.2f}"],
        ]

    def kernels(self):
        """Everyday kernels on one thread, against scalar C"""
        return self.against_scalar("bench")

    def varied(self):
        """Kernels of other kinds on one thread, against scalar C"""
        return self.against_scalar("varied")

    def tensor(self):
        """Half-precision matrix products by wmma on one thread, against scalar C"""
        return self.against_scalar("tensor")

    def opencl(self):
        """Times scalar C on one thread, beside OpenCL twins (Oclgrind's are shrunk)"""
        if not Path("/usr/include/CL/cl.h").exists():
            raise Skip("it needs ocl-icd-opencl-dev, and pocl-opencl-icd or oclgrind")
        twins, others = self.program("opencl"), {}
        # PoCL renamed this variable in version 4.
        one_thread = {"POCL_MAX_PTHREAD_COUNT": 1, "POCL_CPU_MAX_CU_COUNT": 1}
        pocl = execute(twins, 1, "Portable Computing Language", env=one_thread)
        if pocl.status != NO_SUCH_PLATFORM:
            others["PoCL"] = read_races(pocl)
        if shutil.which("oclgrind"):
            command = ["oclgrind", "--num-threads", 1, twins, OCLGRIND_SHRINK, "Oclgrind"]
            others["Oclgrind"] = read_races(execute(*command, timeout=1800))
        if not others:
            raise Skip("neither pocl-opencl-icd nor oclgrind is installed")
        names = list(next(iter(others.values())))
        columns = {"Heddle": median_races([self.races("bench") for _ in range(RUNS)]), **others}
        ratios = [[races[name].ratio for name in names] for races in columns.values()]
        cells = [
            [f"{ratio:.2f}" for ratio in [*column, statistics.geometric_mean(column)]] for column in ratios
        ]
        return ["kernel", *columns], [
            list(row) for row in zip([*names, "geometric mean"], *cells, strict=True)
        ]

    def threads(self):
        """Two threads against one, on the compute-bound kernels"""
        if len(os.sched_getaffinity(0)) < 2:
            raise Skip("it needs two processors")
        runs = [[self.races("bench", threads) for threads in (1, 2)] for _ in range(RUNS)]
        rows = []
        for name in COMPUTE_BOUND:
            pairs = [(one[name].kernel, two[name].kernel) for one, two in runs]
            one, two = sorted(pairs, key=lambda pair: pair[0] / pair[1])[RUNS // 2]
            rows.append([name, f"{one:.2f}", f"{two:.2f}", *at_least(one / two, 1.8)])
        return ["kernel", "one, ms", "two, ms", "speed-up", "target", "met"], rows

    def scaling(self):
        """More work against less"""
        rows = []
        for name, title in (
            ("grid", "time for 10 times the blocks"),
            ("queue", "time for 10 times the launches"),
        ):
            more, less = self.figures(name, "--threads", 1)
            rows.append([title, f"{more * 1e3:.1f} ms", f"{less * 1e3:.1f} ms", *at_most(more / less, 11)])
        more, less = self.figures("memory")
        rows.append(
            [
                "peak memory for 100 times the blocks",
                f"{more:.0f} kB",
                f"{less:.0f} kB",
                *at_most(more / less, 1.05),
            ]
        )
        return ["measure", "more", "less", "ratio", "target", "met"], rows

    def endurance(self):
        """Memory over a million launches, and 10,000 of each other kind of object"""
        tenths = running.soak(self.build, 10_000, 85, threads=2, timeout=1800)
        rows = []
        for name, title in (("resident", "resident memory"), ("heap", "bytes from malloc")):
            first, last = tenths[0][name], tenths[-1][name]
            rows.append([title, f"{first >> 10} kB", f"{last >> 10} kB", *at_most(last / first, 1.05)])
        return ["measure", "after a tenth", "at the end", "ratio", "target", "met"], rows

    def overheads(self):
        """Fixed costs, each against the least that it could be"""
        launch, round_trip = self.figures("launch")
        empty = self.build.cache / "empty"
        execute(
            "c++", "-O2", "-x", "c++", "-", "-o", empty, stdin="#include <iostream>\nint main() {}\n"
        ).exits(0)
        minimal = seconds_to_run(self.build.heddle, "run", self.program("minimal"))
        nothing = seconds_to_run(empty)
        pairs = [
            ("empty launch and synchronise / condition-variable round trip", launch, round_trip, 3),
            ("minimal CUDA program / empty C++ program", minimal, nothing, 10),
        ]
        rows = [
            [title, f"{ours * 1e6:.1f}", f"{floor * 1e6:.1f}", *at_most(ours / floor, limit)]
            for title, ours, floor, limit in pairs
        ]
        return ["measure", "Heddle, us", "floor, us", "ratio", "target", "met"], rows

    def against_unoptimised(self, title: str, under_tool: Callable[[list[str]], Outcome], limit: float):
        """`under_tool` runs bench.cu, whose kernels it is given."""

        def unoptimised() -> dict[str, Race]:
            return read_races(self.build.run("--no-optimize", "--threads", 1, self.program("bench")))

        names = list(unoptimised())
        runs = [(unoptimised(), read_races(under_tool(names))) for _ in range(RUNS)]
        rows = []
        for name in names:
            pairs = [(plain[name].kernel, slow[name].kernel) for plain, slow in runs]
            plain, slow = sorted(pairs, key=lambda pair: pair[1] / pair[0])[RUNS // 2]
            rows.append([name, f"{slow:.2f}", f"{plain:.2f}", *at_most(slow / plain, limit)])
        return ["kernel", f"{title}, ms", "not optimised, ms", "ratio", "target", "met"], rows

    def debug(self):
        """Under the debugger, with a breakpoint in each kernel that never hits, against --no-optimize"""

        def debugged(names) -> Outcome:
            script = [word for name in names for word in ("-ex", f"break {name} if threadIdx.x == 1024")]
            command = [self.build.heddle, "debug", "--batch", *script, "-ex", "run", self.program("bench")]
            outcome = execute(*command, timeout=1800)
            return outcome.reports(*(rf"^Breakpoint {n} at " for n in range(1, len(names) + 1)))

        return self.against_unoptimised("debugged", debugged, 5)

    def profile(self):
        """Under the profiler, against --no-optimize on one thread"""

        def profiled(names) -> Outcome:
            outcome = execute(self.build.heddle, "profile", self.program("bench"), timeout=1800)
            return outcome.reports(*(rf"^{name}\(" for name in names))

        return self.against_unoptimised("profiled", profiled, 10)

    def check(self):
        """Under all the checkers, against --no-optimize on one thread; and their memory"""

        def checked(*command) -> Outcome:
            return execute(self.build.heddle, "check", *command, timeout=1800).exits(0)

        header, rows = self.against_unoptimised("checked", lambda _: checked(self.program("bench")), math.inf)
        mean = statistics.geometric_mean(float(row[3]) for row in rows)
        rows = [*([*row[:4], "", ""] for row in rows), ["geometric mean", "", "", *at_most(mean, 15)]]
        for name in ("words", "bytes", "shared_words"):
            plain, touched = self.figures(name, "--no-optimize", "--threads", 1)
            shadow = float(checked(self.program("overheads"), name).stdout.split()[0]) - plain
            title = f"peak shadow / memory touched, {name.replace('_', ' ')}"
            rows.append([title, f"{shadow:.0f} kB", f"{touched:.0f} kB", *at_most(shadow / touched, 8)])
        return header, rows

    def parse_time(self, text: str) -> float:
        path = self.build.cache / "parsed.ptx"
        path.write_text(text)
        seconds = float(execute(self.build.folder / "tests/bench/parse", path).exits(0).stdout)
        path.unlink()
        return seconds

    def parsing(self):
        """Parsing and verifying nvcc's PTX for bench.cu, repeated to make large modules"""
        text = self.build.compile(HERE / "bench.cu", "-ptx").read_text()
        header, kernels = re.split(r"(?<=\.address_size 64\n)", text)
        # The options kernel is long, and has no variables to rename.
        options = re.search(
            r"(\.visible \.entry _Z7options.*?\n\{\n(?:\t\.reg.*?\n)+)(.*?\n)\}", kernels, re.DOTALL
        )

        def many_kernels(count: int) -> str:
            return header + "".join(kernels.replace("_Z", f"_{copy}Z") for copy in range(count))

        def one_kernel(count: int) -> str:
            body = "".join(options[2].replace("$L__", f"$L{copy}_") for copy in range(count * 5))
            return f"{header}{options[1]}{body}}}\n"

        rows = []
        for title, make in (("many kernels", many_kernels), ("one long kernel", one_kernel)):
            small, large = make(50), make(500)
            small_rate, large_rate = (len(text) / self.parse_time(text) / 1e6 for text in (small, large))
            rows.append([f"{title}: MB/s on {len(large) / 1e6:.0f} MB", *at_least(large_rate, 50)])
            rows.append([f"{title}: time for 10 times the text", *at_most(10 * small_rate / large_rate, 11)])
        return ["measure", "figure", "target", "met"], rows

    def first_launch(self, module: Module) -> list[float]:
        """Seconds to load, seconds to launch, and kB: each the least of three runs."""
        path = self.build.cache / "shape.ptx"
        path.write_text(module.text)
        program = self.build.folder / "tests/bench/first_launch"
        runs = [execute(program, path).exits(0).prints(f" {module.result}$").stdout.split() for _ in range(3)]
        path.unlink()
        return [min(float(run[column]) for run in runs) for column in range(3)]

    def growth(self):
        """Ten times the usual PTX: CPU time to load and first launch it, and peak memory"""
        rows = []
        for shape in SHAPES:
            usual, large = (self.first_launch(shape(size)) for size in (USUAL_SIZE, 10 * USUAL_SIZE))
            figures = [f"{large[0] * 1e3:.0f}", f"{large[1] * 1e3:.1f}", f"{large[2] / 1024:.0f}"]
            ratios = [f"{more / less:.1f}" for more, less in zip(large, usual, strict=True)]
            cells = [cell for pair in zip(figures, ratios, strict=True) for cell in pair]
            rows.append([shape.__name__.replace("_", " "), *cells])
        return ["shape", "load, ms", "ratio", "launch, ms", "ratio", "peak, MB", "ratio"], rows


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("parts", nargs="*", metavar="NAME", help=f"any of {', '.join(Benchmark.PARTS)}")
    arguments = parser.parse_args()
    for name in set(arguments.parts) - set(Benchmark.PARTS):
        parser.error(f"no part is named {name}; there are {', '.join(Benchmark.PARTS)}")

    benchmark = Benchmark(Build(arguments.build))
    status = 0
    parts = arguments.parts or Benchmark.PARTS
    for name in [table for part in parts for table in (part, *FURTHER_TABLES.get(part, ()))]:
        part = getattr(benchmark, name)
        try:
            print_table(part.__doc__, *part())
        except Skip as reason:
            print(f"\nSkipped {name}: {reason}.")
        except Failure as failure:
            print(f"\n{name} FAILED: {failure}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
