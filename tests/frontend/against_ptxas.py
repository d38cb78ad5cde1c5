"""Checks the front end against ptxas.

Samples of every form must pass both, also as the printer writes them, and no form's minimum sm may be above
ptxas's. ptxas must take syntax.ptx, before and after printing, and refuse each line of invalid.txt.

--mutations also lists the instructions near the samples on which the two disagree. That is for reading, not a
test: ptxas takes much that the manual forbids.
"""

import argparse
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).parent
SKIPPED = 77
LINES_PER_FILE = 250  # ptxas stops at a syntax error, and must then read the rest again
TARGETS = ["sm_100a", "sm_120a", "sm_103a", "sm_90a", "sm_60"]
OLD_TARGETS = [50, 53, 60, 61, 70, 72, 75, 80, 86, 89, 90]

# As in support.h.
AROUND = """.version 8.0
.target sm_80
.address_size 64
{}.visible .entry k(.param .u64 in) {{
.reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .f32 %f<9>;
{}
}}
"""

# In the manual of PTX 9.1, which the ptxas of CUDA 13.0 predates.
NEWER = re.compile(
    r"s2f6x2|^multimem\.cp|volatile\.local|^cvt\S*\.e\dm\dx2\.bf16x2|^cvt\S*\.e(2m3|3m2|2m1)x2\.f16x2"
    r"|scale_vec::4X\S*ue8m0"
)


class Judges:
    def __init__(self, tool, ptxas, folder):
        self.tool, self.ptxas, self.file = tool, ptxas, Path(folder) / "lines.ptx"

    def run_tool(self, *arguments, text=""):
        return subprocess.run(
            [self.tool, *arguments], input=text, capture_output=True, text=True, check=True
        ).stdout

    def ours(self, lines, target="sm_121a"):
        """For each line, how it prints, or '!' and the reason."""
        return dict(
            zip(lines, self.run_tool("judge", target, text="\n".join(lines) + "\n").splitlines(), strict=True)
        )

    def takes(self, text, machine):
        self.file.write_text(text)
        command = [self.ptxas, "-arch", machine, str(self.file), "-o", "/dev/null"]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    def refusals(self, lines, target):
        """The lines that ptxas refuses for one target, with its reasons."""
        start = self.run_tool("start", target)
        machine = target if int(re.sub(r"\D", "", target)) >= 75 else "sm_75"
        refused = {}
        if len(lines) > LINES_PER_FILE:
            for at in range(0, len(lines), LINES_PER_FILE):
                refused |= self.refusals(lines[at : at + LINES_PER_FILE], target)
            return refused
        while lines:
            # The last line is always refused, so ptxas stops before it spends time on machine code.
            self.file.write_text(start + "\n".join(lines) + "\nadd.s32 %s32_0;\n}\n")
            command = [self.ptxas, "-arch", machine, str(self.file), "-o", "/dev/null"]
            errors = subprocess.run(command, capture_output=True, text=True, check=False).stderr
            found = [
                (int(n) - start.count("\n") - 1, why)
                for n, why in re.findall(r"line (\d+); (?:error|fatal) *: (.*)", errors)
            ]
            if not found:
                # It crashed, so look for the line that does it.
                if len(lines) == 1:
                    return refused | {lines[0]: "crash"}
                half = len(lines) // 2
                return refused | self.refusals(lines[:half], target) | self.refusals(lines[half:], target)
            for number, why in found:
                if 0 <= number < len(lines):
                    refused[lines[number]] = refused.get(lines[number], "") + why + "; "
            lines = lines[max(found)[0] + 1 :]
        return refused

    def theirs(self, lines):
        """The lines that ptxas refuses for every target."""
        reasons = {}
        for target in TARGETS:
            refused = self.refusals(list(lines), target)
            reasons = {line: why for line, why in reasons.items() if line not in lines} | refused
            lines = dict.fromkeys(line for line, why in refused.items() if "target" in why)
        return reasons


def mutations(line, suffixes, chance):
    """Instructions near a valid one."""
    mnemonic, _, operands = line.rstrip(";").partition(" ")
    opcode, *parts = mnemonic.split(".")
    at, other = chance.randrange(len(parts) or 1), chance.choice(suffixes[opcode] or ["uni"])
    for changed in (
        parts[:at] + parts[at + 1 :],
        [*parts[:at], other, *parts[at + 1 :]],
        [*parts[:at], other, *parts[at:]],
    ):
        yield f"{'.'.join([opcode, *changed])} {operands};"
    registers = list(re.finditer(r"%[a-z]+(\d*)\w*(?![\w.|])", operands))
    if registers:
        register = chance.choice(registers)
        bits = register[1] or "32"
        others = [
            f"%{kind}{bits}_500" for kind in "busf" if kind + bits not in ("f8", "f128", "u128", "s128")
        ]
        for new in (
            chance.choice(others),
            chance.choice(["%b16_500", "%b32_500", "%b64_500", "%pred_500", "%f16x2_500"]),
            chance.choice(["1", "0f3F800000", "1.5", "%laneid", "global", "_"]),
        ):
            yield f"{mnemonic} {operands[: register.start()]}{new}{operands[register.end() :]};"


def show(title, faults):
    for line, why in faults.items():
        print(f"{title}: {line[:200]} -- {why}")
    return len(faults)


def check_samples(judges, samples):
    lines = [line for line in samples if not NEWER.search(line)]
    ours = judges.ours(lines)
    faults = show("the verifier refuses a sample", {line: why for line, why in ours.items() if why[0] == "!"})
    refused = judges.theirs(lines)
    faults += show("ptxas refuses a sample", refused)
    printed = [
        ours[line] for line in lines if line not in refused and ours[line][0] != "!" and ours[line] != line
    ]
    faults += show("ptxas refuses what is printed", judges.theirs(printed))
    for target in OLD_TARGETS:
        later = [line for line in lines if samples[line] > target and line not in refused]
        too_early = judges.refusals(later, f"sm_{target}")
        faults += show(
            "the minimum sm is too high", {line: f"sm_{target}" for line in later if line not in too_early}
        )
    return faults


def check_mutations(judges, samples):
    suffixes = defaultdict(set)
    for line in samples:
        opcode, *parts = line.rstrip(";").split(" ")[0].split(".")
        suffixes[opcode].update(parts)
    choices, chance = {opcode: sorted(parts) for opcode, parts in suffixes.items()}, random.Random(1)
    lines = sorted(
        {new for line in samples for new in mutations(line, choices, chance) if not NEWER.search(new)}
    )
    ours, refused = judges.ours(lines), judges.theirs(lines)
    print(f"{len(samples)} samples, {len(lines)} mutations")
    show("only the verifier takes", {line: why for line, why in refused.items() if ours[line][0] != "!"})
    show(
        "only ptxas takes", {line: why for line, why in ours.items() if why[0] == "!" and line not in refused}
    )


def check_modules(judges):
    path = HERE / "syntax.ptx"
    texts = {"as written": path.read_text(), "as printed": judges.run_tool("print", str(path))}
    faults = show(
        "ptxas refuses", {how: path.name for how, text in texts.items() if not judges.takes(text, "sm_90a")}
    )
    if not judges.takes(AROUND.format("", ""), "sm_80"):
        faults += show("ptxas refuses", {AROUND: "without a fault in it"})
    lines = (HERE / "invalid.txt").read_text().splitlines()[1:]
    cases = {line: AROUND.format(*line.rsplit("|", 1)[0].split("|", 1)) for line in lines}
    return faults + show(
        "ptxas takes", {line: "invalid.txt" for line, text in cases.items() if judges.takes(text, "sm_80")}
    )


def find_ptxas():
    path = shutil.which("ptxas") or shutil.which("/usr/local/cuda/bin/ptxas")
    banner = (
        subprocess.run([path, "--version"], capture_output=True, text=True, check=False).stdout
        if path
        else ""
    )
    release = re.search(r"release (\d+)", banner)
    return path if release and int(release[1]) >= 13 else None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tool", help="the built table_tool")
    parser.add_argument("--samples", default="8", help="for each form")
    parser.add_argument("--mutations", action="store_true")
    options = parser.parse_args()
    ptxas = find_ptxas()
    if not ptxas:
        print("skipped: there is no ptxas of CUDA 13 or later")
        return SKIPPED
    with tempfile.TemporaryDirectory() as folder:
        judges = Judges(options.tool, ptxas, folder)
        rows = judges.run_tool("samples", options.samples).splitlines()
        samples = {
            line: int(sm)
            for sm, line in sorted((row.split(" ", 1) for row in rows), key=lambda row: -int(row[0]))
        }
        if options.mutations:
            check_mutations(judges, samples)
        return 1 if check_modules(judges) + check_samples(judges, samples) else 0


if __name__ == "__main__":
    sys.exit(main())
