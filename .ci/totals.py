"""Sums up meson's test log: what failed, what was skipped and why, and a last line of totals.

usage: totals.py build/meson-logs/testlog.json
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

TAP_RESULT = re.compile(r"^(not )?ok \d+ (.*?)(?: # SKIP (.*))?$((?:\n#.*)*)", re.MULTILINE)


def main(log: Path) -> int:
    passed = failed = 0
    skips: Counter[str] = Counter()
    for line in log.read_text().splitlines() if log.exists() else []:
        test = json.loads(line)
        output = test.get("stdout") or ""
        failed_before = failed
        # A test that speaks TAP counts once for each of its cases.
        cases = TAP_RESULT.findall(output)
        for wrong, name, skip_reason, details in cases:
            if wrong:
                print(f"FAILED {name}{details}")
                failed += 1
            elif skip_reason:
                skips[skip_reason] += 1
            else:
                passed += 1
        if test["result"] not in ("OK", "SKIP") and failed == failed_before:
            print(
                f"FAILED {test['name']} ({test['result']})\n{output[-4000:]}{test.get('stderr', '')[-4000:]}"
            )
            failed += 1
        elif not cases and test["result"] == "SKIP":
            skips[f"{test['name']} {output.strip()}".strip()] += 1
        elif not cases:
            passed += 1
    for reason, count in skips.items():
        print(f"SKIPPED {count}: {reason}")
    print(f"{passed} passed, {failed} failed, {skips.total()} skipped")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
