"""Floating-point arithmetic whose result the manual defines to the bit, in every format."""

import itertools
import math
from fractions import Fraction
from functools import cache

from tests.conformance.floats import FORMATS, NAN, Format
from tests.conformance.generators._operands import columns, combinations, operands, paired
from tests.conformance.generators._results import finish, is_negative, read, rounding_of, signed_zero
from tests.conformance.writing import chance_for, instruction, spellings

ROUNDINGS = "rn|rz|rm|rp"
HALVES, BRAINS = "f16|f16x2", "bf16|bf16x2"
OUTSIDE = 0x7FF7
ROOT_BITS = 600  # half the exponent range of a double, and its precision, with some to spare


def multiply_add(a: float, b: float, c: float, mode: str) -> float | Fraction:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    product_is_negative = is_negative(a) != is_negative(b)
    agree = product_is_negative == is_negative(c)
    return Fraction(a) * Fraction(b) + Fraction(c) or signed_zero(
        product_is_negative if agree else mode == "rm"
    )


def multiply(a: float, b: float, _: str) -> float | Fraction:
    return Fraction(a) * Fraction(b) if a and b and math.isfinite(a) and math.isfinite(b) else a * b


def divide(a: float, b: float, _: str) -> float | Fraction:
    if b == 0:
        return a * math.copysign(math.inf, b)
    return Fraction(a) / Fraction(b) if a and math.isfinite(a) and math.isfinite(b) else a / b


def square_root(a: float, _: str) -> float | Fraction:
    """An irrational root is stood in for by a number so near that it rounds the same way."""
    if not 0 < a < math.inf:
        return math.nan if a < 0 else a
    scaled = int(Fraction(a) * 4**ROOT_BITS)
    root = math.isqrt(scaled)
    return Fraction(2 * root + (root * root != scaled), 2 ** (ROOT_BITS + 1))


MEANINGS = {
    "add": lambda a, b, mode: multiply_add(a, 1.0, b, mode),
    "sub": lambda a, b, mode: multiply_add(a, 1.0, -b, mode),
    "mul": multiply,
    "fma": multiply_add,
    "mad": multiply_add,
    "div": divide,
    "rcp": lambda a, mode: divide(1.0, a, mode),
    "sqrt": square_root,
}


def hard_sources(formats: tuple[Format, ...], chance) -> list[tuple]:
    """Ties, cancellation, and products that a second rounding would get wrong."""
    first, last = formats[0], formats[-1]
    unit = 2.0**-last.fraction_bits
    if len(formats) == 1:
        return [(first.round(n * n / 16),) for n in range(1, 9)]
    if len(formats) == 2:
        pairs = [
            (1, unit / 2),
            (1 + unit, unit / 2),
            (-1, -unit / 2),
            (1, -unit / 4),
            (1.5, 1 + unit),
            (1.5, 1 + 3 * unit),
            (1, 3),
        ]
        rows = [(first.round(float(a)), last.round(float(b))) for a, b in pairs]
        return rows + [
            (small, last.round(scale)) for small in (1, 3, first.least_normal + 1) for scale in (0.5, 2.0)
        ]
    products = [(first.random(chance), first.random(chance)) for _ in range(16)]
    rows = [(a, b, last.round(-first.decode(a) * first.decode(b))) for a, b in products]
    # 1.5 * (1 + unit) is a tie, which the least addend must break.
    ties = [(first.round(1.5), first.round(1.0) + odd) for odd in (1, 3)]
    return rows + [
        (a, b, c)
        for a, b in ties
        for c in (0, 1, last.sign | 1, last.least_normal, last.sign | last.least_normal)
    ]


@cache
def sources_for(formats: tuple[Format, ...], most: int = 400) -> list[tuple]:
    chance = chance_for(" ".join(format.name for format in formats))
    rows = combinations([format.edges() for format in formats], chance, most) + hard_sources(formats, chance)
    for spread in (1, 4, formats[0].bias):
        rows += [tuple(format.random(chance, spread) for format in formats) for _ in range(20)]
    return rows


@cache
def exact_results(opcode: str, formats: tuple[Format, ...], flushes: bool, rounds_down: bool) -> list:
    """Of the rounding modes, only .rm changes an exact result: the sign of a zero."""
    return [
        MEANINGS[opcode](*map(read, formats, row, [flushes] * 3), "rm" if rounds_down else "rn")
        for row in sources_for(formats)
    ]


def write(name: str, inputs: list[str], result: str, rows: list, target: int) -> None:
    rows = paired(rows) if result.endswith("x2") else rows
    instruction(f"{name} {operands(len(inputs))}", columns(inputs, result), rows, target)


def format_of(type: str) -> Format:
    return FORMATS[type.removesuffix("x2")]


def arithmetic(pattern: str, count: int, target: int = 50) -> None:
    for name in spellings(pattern):
        opcode, *suffixes = name.split(".")
        # With two types, the last source and the result are f32.
        result = "f32" if "f32" in suffixes else suffixes[-1]
        inputs = [suffixes[-1]] * (count - 1) + [result]
        formats, flushes = tuple(map(format_of, inputs)), "ftz" in suffixes
        exact = exact_results(opcode, formats, flushes, rounding_of(suffixes) == "rm")
        rows = [
            (*row, finish(formats[-1], d, suffixes, flushes))
            for row, d in zip(sources_for(formats), exact, strict=True)
        ]
        write(name, inputs, result, rows, target)


def on_bits(pattern: str, count: int, meaning, target: int = 50, result: str = "") -> None:
    """`meaning` takes the format, the words of the name, and the operands' bits, flushed if .ftz asks."""
    for name in spellings(pattern):
        words = name.split(".")
        format = format_of(words[-1])
        rows = [
            (*row, meaning(format, words, *(map(format.flush, row) if "ftz" in words else row)))
            for row in sources_for((format,) * count)
        ]
        write(name, [words[-1]] * count, result or words[-1], rows, target)


def unless_outside(format: Format, words, a, b, c):
    """The manual does not give this NaN. On an H100 it has either sign, and counts only in a factor."""
    if OUTSIDE in (a & ~format.sign, b & ~format.sign):
        return 0
    return finish(format, multiply_add(*map(format.decode, (a, b, c)), "rn"), words, False)


def outside_a_tensor() -> None:
    for name in spellings(f"fma.rn.oob{{.relu}}.{HALVES}|{BRAINS}"):
        words = name.split(".")
        format = format_of(words[-1])
        choices = [OUTSIDE, OUTSIDE | format.sign, OUTSIDE + 1, format.round(1.5), format.round(-3.0)]
        rows = [(*row, unless_outside(format, words, *row)) for row in itertools.product(choices, repeat=3)]
        write(name, [words[-1]] * 3, words[-1], rows, 90)


def absolute(format, _, a):
    return NAN if format.is_nan(a) else a & ~format.sign


def extreme(format, words, *sources):
    numbers = [bits & ~format.sign if "abs" in words else bits for bits in sources if not format.is_nan(bits)]
    if "NaN" in words and len(numbers) < len(sources):
        return format.nan
    if not numbers:
        return NAN
    chosen = (min if words[0] == "min" else max)(numbers, key=lambda bits: (format.decode(bits), -bits))
    return chosen | (sources[0] ^ sources[1]) & format.sign if "xorsign" in words else chosen


def classify(format, words, a):
    number = format.decode(a)
    is_subnormal = format.flush(a) != a
    return {
        "finite": math.isfinite(number),
        "infinite": math.isinf(number),
        "number": not math.isnan(number),
        "notanumber": math.isnan(number),
        "normal": math.isfinite(number) and not is_subnormal,
        "subnormal": is_subnormal,
    }[words[1]]


def main() -> None:
    arithmetic(f"add|sub|mul{{.{ROUNDINGS}}}{{.ftz}}{{.sat}}.f32", 2)
    arithmetic(f"add|sub|mul{{.{ROUNDINGS}}}.f64", 2)
    arithmetic(f"add|sub|mul{{.rn}}{{.ftz}}{{.sat}}.{HALVES}", 2, 53)
    arithmetic(f"add|sub|mul{{.rn}}.{BRAINS}", 2, 90)
    arithmetic(f"add|sub{{.{ROUNDINGS}}}{{.sat}}.f32.f16|bf16", 2, 100)
    arithmetic(f"fma|mad.{ROUNDINGS}{{.ftz}}{{.sat}}.f32", 3)
    arithmetic(f"fma|mad.{ROUNDINGS}.f64", 3)
    arithmetic(f"fma.rn{{.ftz}}{{.sat}}.{HALVES}", 3, 53)
    arithmetic(f"fma.rn{{.ftz}}.relu.{HALVES}", 3, 80)
    arithmetic(f"fma.rn{{.relu}}.{BRAINS}", 3, 80)
    outside_a_tensor()
    arithmetic(f"fma.{ROUNDINGS}{{.sat}}.f32.f16|bf16", 3, 100)
    for opcode, count in [("div", 2), ("rcp", 1), ("sqrt", 1)]:
        arithmetic(f"{opcode}.{ROUNDINGS}{{.ftz}}.f32", count)
        arithmetic(f"{opcode}.{ROUNDINGS}.f64", count)
    for pattern, target in [("{.ftz}.f32", 50), (".f64", 50), (f"{{.ftz}}.{HALVES}", 53), (f".{BRAINS}", 80)]:
        on_bits("abs" + pattern, 1, absolute, target)
        on_bits("neg" + pattern, 1, lambda format, _, a: format.expected(a ^ format.sign), target)
    for pattern, target in [
        ("{.ftz}.f32", 50),
        (".f64", 50),
        ("{.ftz}.NaN.f32", 80),
        (f"{{.ftz}}{{.NaN}}.{HALVES}", 80),
        (f"{{.NaN}}.{BRAINS}", 80),
        (f"{{.ftz}}{{.NaN}}.xorsign.abs.f32|{HALVES}", 86),
        (f"{{.NaN}}.xorsign.abs.{BRAINS}", 86),
    ]:
        on_bits("min|max" + pattern, 2, extreme, target)
    on_bits("min|max{.ftz}{.NaN}{.abs}.f32", 3, extreme, 100)
    on_bits("copysign.f32|f64", 2, lambda format, _, a, b: a & format.sign | b & ~format.sign)
    on_bits("testp.finite|infinite|number|notanumber|normal|subnormal.f32|f64", 1, classify, result="pred")


if __name__ == "__main__":
    main()
