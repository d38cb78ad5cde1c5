"""Integer arithmetic and carry chains, from the manual's pseudo-code on unbounded integers."""

from tests.conformance.generators._operands import (
    INTEGERS,
    clamp,
    columns,
    integer_operands,
    operands,
    paired,
    width,
    wrap,
)
from tests.conformance.writing import ANY, chance_for, instruction, spellings


def cases(pattern: str, count: int, meaning, target: int = 50) -> None:
    """`meaning` takes the suffixes and the operands. With .wide, the result and addend are double width."""
    for name in spellings(pattern):
        suffixes = name.split(".")[1:]
        type = suffixes[-1]
        result = f"{type[0]}{2 * width(type)}" if "wide" in suffixes else type
        inputs = [type, type, result][:count]
        rows = []
        for sources in integer_operands(inputs, chance_for(name)):
            d = meaning(suffixes, *sources)
            if "relu" in suffixes:
                d = max(d, 0)
            rows.append(
                (*sources, d if d is ANY else clamp(result, d) if "sat" in suffixes else wrap(result, d))
            )
        rows = paired(rows) if type.endswith("x2") else rows
        instruction(f"{name} {operands(count)}", columns(inputs, result), rows, target)


def product(suffixes, a, b):
    return a * b >> width(suffixes[-1]) if "hi" in suffixes else a * b


def product24(suffixes, a, b):
    type = suffixes[-1]
    whole = wrap(type[0] + "24", a) * wrap(type[0] + "24", b)
    return whole >> 16 if "hi" in suffixes else whole


# The manual leaves rounding to the machine, but nvcc compiles C's / and % to these, so it is toward zero.
def quotient(suffixes, a, b):
    if b == 0:
        return ANY
    exact = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)
    return exact if wrap(suffixes[-1], exact) == exact else ANY


def remainder(suffixes, a, b):
    whole = quotient(suffixes, a, b)
    return ANY if whole is ANY else a - whole * b


def elements(type: str, word: int, size: int) -> list[int]:
    return [wrap(f"{type[0]}{size}", word >> at) for at in range(0, 32, size)]


def dot_products() -> None:
    for name in spellings("dp4a.u32|s32.u32|s32") + spellings("dp2a.lo|hi.u32|s32.u32|s32"):
        first, second = name.split(".")[-2:]
        result = "u32" if first == second == "u32" else "s32"
        rows = []
        for a, b, c in integer_operands([first, second, result], chance_for(name)):
            left = elements(first, a, 8 if "dp4a" in name else 16)
            right = elements(second, b, 8)[2 * (".hi" in name) :]
            rows.append((a, b, c, wrap(result, c + sum(x * y for x, y in zip(left, right, strict=False)))))
        instruction(f"{name} d, a, b, c", columns([first, second, result], result), rows, 61)


def carries() -> None:
    """Each instruction stands between one that sets the flag from `flag` and one that reads it into `out`.

    A borrow is set and read by subtractions, since the manual does not say how it looks to an addition.
    """
    patterns = ["add|sub.cc", "addc|subc{.cc}", "mad.hi|lo.cc", "madc.hi|lo{.cc}"]
    for name in [name for pattern in patterns for name in spellings(f"{pattern}.u32|s32|u64|s64")]:
        opcode, *suffixes = name.split(".")
        type, count = suffixes[-1], 3 if "mad" in opcode else 2
        size = 1 << width(type)
        chance = chance_for(name)
        rows = []
        for sources in integer_operands([type] * count, chance):
            for flag in (0, 1):
                a, b = (product(suffixes, *sources[:2]), sources[2]) if count == 3 else sources
                addend = b % size + (flag if opcode.endswith("c") else 0)
                total = a % size + (-addend if "sub" in opcode else addend)
                out = int(not 0 <= total < size) if "cc" in suffixes else flag
                rows.append((*sources, flag, wrap(type, total), -out if "sub" in opcode else out))
        before, after = (
            ("sub.cc.u32 %r0, 0, flag;", "subc") if "sub" in opcode else ("add.cc.u32 %r0, flag, -1;", "addc")
        )
        names = columns([type] * count, type).replace("->", "flag:u32 ->") + " out:s32"
        instruction(f"{before} {name} {operands(count)}; {after}.s32 out, 0, 0", names, rows)


def main() -> None:
    for pattern, target in [(f".{INTEGERS}", 50), (".sat.s32", 50), (".u16x2|s16x2", 90)]:
        cases("add" + pattern, 2, lambda _, a, b: a + b, target)
    for pattern in (f".{INTEGERS}", ".sat.s32"):
        cases("sub" + pattern, 2, lambda _, a, b: a - b)
    for pattern in (f".hi|lo.{INTEGERS}", ".wide.u16|u32|s16|s32"):
        cases("mul" + pattern, 2, product)
    for pattern in (f".hi|lo.{INTEGERS}", ".wide.u16|u32|s16|s32", ".hi.sat.s32"):
        cases("mad" + pattern, 3, lambda suffixes, a, b, c: product(suffixes, a, b) + c)
    cases("mul24.hi|lo.u32|s32", 2, product24)
    for pattern in (".hi|lo.u32|s32", ".hi.sat.s32"):
        cases("mad24" + pattern, 3, lambda suffixes, a, b, c: product24(suffixes, a, b) + c)
    cases(f"sad.{INTEGERS}", 3, lambda _, a, b, c: c + abs(a - b))
    cases(f"div.{INTEGERS}", 2, quotient)
    cases(f"rem.{INTEGERS}", 2, remainder)
    cases("abs.s16|s32|s64", 1, lambda _, a: abs(a))
    cases("neg.s16|s32|s64", 1, lambda _, a: -a)
    for pattern, target in [(f".{INTEGERS}", 50), (".u16x2|s16x2", 90), (".relu.s16x2|s32", 90)]:
        cases("min" + pattern, 2, lambda _, a, b: min(a, b), target)
        cases("max" + pattern, 2, lambda _, a, b: max(a, b), target)
    dot_products()
    carries()


if __name__ == "__main__":
    main()
