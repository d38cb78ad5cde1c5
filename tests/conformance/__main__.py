"""Generates and runs the conformance suite on Heddle, and reports in TAP. See docs/conformance.md."""

import argparse
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.conformance import checks, self_checks


def verdict(named_check) -> tuple[bool, str]:
    """Whether the check is fine, and the rest of its TAP line with any diagnostics."""
    name, check = named_check
    try:
        check()
    except checks.Skip as reason:
        return True, f"{name} # SKIP {reason}"
    except checks.Failure as failure:
        return False, name + "".join(f"\n#   {line}" for line in str(failure).splitlines())
    return True, name


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.conformance", description=__doc__)
    parser.add_argument("build", type=Path, help="meson's build folder")
    parser.add_argument("pattern", nargs="?", default="", help="run the checks whose names match this regex")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    suite = checks.Suite(arguments.build)
    named = [(f"run/{source.stem}", partial(suite.run, source)) for source in suite.sources]
    named += [(f"ptxas/{source.stem}", partial(suite.assemble, source)) for source in suite.sources]
    named += [("coverage", suite.cover), ("docs", suite.compare_document)]
    named += [(f"self/{check.__name__}", partial(check, suite)) for check in self_checks.ALL]
    named = [(name, check) for name, check in named if re.search(arguments.pattern, name)]
    if not named:
        parser.error(f"no check matches {arguments.pattern}")

    print(f"1..{len(named)}", flush=True)
    failed = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for number, (fine, text) in enumerate(pool.map(verdict, named), 1):
            failed += not fine
            print(f"{'ok' if fine else 'not ok'} {number} {text}", flush=True)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
