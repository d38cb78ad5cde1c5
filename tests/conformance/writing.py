"""Prints cases, for the generators.

A value is an int (bits, or a negative integer), a float, text such as "nan" or "?", or a (low, high) pair.
"""

import itertools
import random
import re
import textwrap

ANY = "?"


def spell(value) -> str:
    if isinstance(value, int):
        return hex(value) if value > 0 else str(int(value))
    if isinstance(value, tuple):
        return ",".join(map(spell, value))
    return str(value)


def block(keyword: str, ptx: str) -> str:
    return f"{keyword}\n{textwrap.dedent(ptx).strip()}\nend" if "\n" in ptx else f"{keyword} {ptx}"


def instruction(
    text: str, columns: str, rows, target: int | str = 50, collective: bool = False, **ptx
) -> None:
    """A one-instruction case. A row has inputs, then outputs. `ptx` is more lines, such as setup."""
    inputs = len(columns.partition("->")[0].split())
    lines = [f"instruction {text}", f"target sm_{target}", f"columns {columns}"]
    lines += ["collective"] * collective + [block(keyword, code) for keyword, code in ptx.items() if code]
    for row in rows:
        words = list(map(spell, row))
        words.insert(inputs, "->")
        lines.append(" ".join(words))
    print("\n".join(lines), end="\n\n")


def values(start: str, items) -> str:
    """A line such as values("buffer in u32", [1, 2]) or values("expect out", [3, ANY])."""
    return " ".join([start, *map(spell, items)])


def kernel(title: str, lines: list[str], code: str, target: int | str = 50, module: str = "") -> None:
    """A whole kernel. `lines` has its launch, arguments and expectations."""
    parts = [block("module", module)] if module else []
    print(
        "\n".join([f"kernel {title}", f"target sm_{target}", *lines, *parts, block("code", code)]), end="\n\n"
    )


def spellings(pattern: str) -> list[str]:
    """Every spelling of a pattern in the opcode table's notation, such as "add{.rn|rz}{.sat}.f32|f16"."""
    slots = [
        [""] * bool(brace) + [dot + choice for choice in choices.split("|")]
        for brace, dot, choices in re.findall(r"(\{?)(\.?)([^.{}]+)", pattern)
    ]
    return ["".join(parts) for parts in itertools.product(*slots)]


def chance_for(name: str) -> random.Random:
    """Random numbers that are the same on every run, and do not change when other cases are added."""
    return random.Random(name)
