"""Writes recorded.txt from a GPU's results, and counts the cases in which Heddle gives the same bits."""

import argparse
from pathlib import Path

from tests.conformance import checks, recorded


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tests.conformance.record", description=__doc__)
    parser.add_argument("build", type=Path, help="meson's build folder")
    parser.add_argument("results", type=Path, help="a folder with the runner's --record of each NAME.cases")
    parser.add_argument("origin", help="the device, driver and toolkit")
    arguments = parser.parse_args()

    suite, recordings = checks.Suite(arguments.build), {}
    for source in suite.lasting_sources():
        results = arguments.results / f"{source.stem}.cases"
        if not results.exists():
            continue
        gpu = recorded.results_of(suite.cases(source), results)
        recording = recordings[source.stem] = recorded.compare(gpu, suite.run_in_every_mode(source))
        print(f"{source.stem}: {len(recording.digests)} the same, {len(recording.differing)} not")
    recorded.write(arguments.origin, recordings)


if __name__ == "__main__":
    main()
