"""Runs the end-to-end tests, and reports in TAP."""

import argparse
import os
import re
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.e2e import (
    api_tracing,
    capturing,
    check_command,
    check_reports,
    children,
    commands,
    debug_process,
    debug_values,
    doctor,
    editors,
    failed_writes,
    graph_tools,
    installing,
    launching,
    limits,
    linking,
    memory_kinds,
    ordinary_files,
    planted,
    profile_command,
    profile_lines,
    profile_page,
    profile_reports,
    random_programs,
    reach,
    running,
    scheduling,
    self_checking,
    transcripts,
)
from tests.e2e.harness import Build, Case, Failure, Skip

# Those with the slowest builds come first, so that the threads finish together.
MODULES = [
    planted,
    self_checking,
    commands,
    reach,
    memory_kinds,
    launching,
    linking,
    debug_values,
    profile_page,
    capturing,
    editors,
    debug_process,
    profile_lines,
    profile_command,
    check_command,
    check_reports,
    children,
    limits,
    ordinary_files,
    graph_tools,
    scheduling,
    api_tracing,
    transcripts,
    profile_reports,
    doctor,
    installing,
    running,
    failed_writes,
]


def seed_range(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def verdict(case: Case) -> tuple[bool, str]:
    """Whether the case is fine, and the rest of its TAP line with any diagnostics."""
    try:
        case.check()
        return True, case.name
    except Skip as reason:
        return True, f"{case.name} # SKIP {reason}"
    except Failure as failure:
        details = str(failure)
    except Exception:
        details = traceback.format_exc()
    return False, case.name + "".join(f"\n#   {line}" for line in details.splitlines())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.e2e", description=__doc__)
    parser.add_argument("build", type=Path, help="meson's build folder")
    parser.add_argument("pattern", nargs="?", default="", help="run the cases whose names match this regex")
    parser.add_argument(
        "--seeds", type=seed_range, metavar="FIRST-LAST", help="run only these random programs"
    )
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    build = Build(arguments.build)
    groups = random_programs.groups(build, arguments.seeds)
    if not arguments.seeds:
        groups += [group for module in MODULES for group in module.groups(build)]
    groups = [[case for case in group if re.search(arguments.pattern, case.name)] for group in groups]
    if not any(groups):
        parser.error(f"no case matches {arguments.pattern}")

    print(f"1..{sum(map(len, groups))}", flush=True)
    number = failed = 0
    # The cases of a group share a binary, so one thread takes them all and none waits for another's nvcc.
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for verdicts in pool.map(lambda group: [verdict(case) for case in group], groups):
            for fine, text in verdicts:
                number += 1
                failed += not fine
                print(f"{'ok' if fine else 'not ok'} {number} {text}", flush=True)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
