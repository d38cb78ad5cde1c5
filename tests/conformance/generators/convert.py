"""The whole cvt matrix, by exact arithmetic."""

import itertools
import math
from functools import cache

from tests.conformance.floats import FORMATS, NAN, TF32, Format
from tests.conformance.generators._operands import (
    INTEGERS,
    clamp,
    edges,
    integer_operands,
    limits,
    paired,
    random_integer,
    width,
    wrap,
)
from tests.conformance.generators._results import finish, read
from tests.conformance.writing import ANY, chance_for, instruction, spellings

ANY_INTEGER = f"u8|s8|{INTEGERS}"
ROUNDINGS, WHOLE = "rn|rz|rm|rp", "rni|rzi|rmi|rpi"
TO_WHOLE = {"rni": round, "rzi": math.trunc, "rmi": math.floor, "rpi": math.ceil}
TF32_SPARE_BITS = 13


@cache
def integer_sources(source: str, result: str) -> list[int]:
    """With those around the result's limits, or around ties in its precision."""
    chance = chance_for(source + result)
    if result in FORMATS:
        precision = FORMATS[result].fraction_bits + 1
        tops = [top for top in (precision, width(source) - 2, width(source) - 1) if top >= precision]
        marks = [(1 << top) + (odd << top - precision) for top in tops for odd in (1, 3)] + [65520]
        marks += [-mark for mark in marks]
    else:
        marks = limits(result)
    near = [wrap(source, mark + step) for mark in marks for step in (-1, 0, 1)]
    return list(dict.fromkeys(edges(source) + near + [random_integer(source, chance) for _ in range(8)]))


@cache
def float_sources(source: Format, result: Format | str) -> list[int]:
    """With those around halves and the result's limits, or around ties and the ends of its range."""
    if source.bits == 8:
        return list(range(256))
    if isinstance(result, str) or result == source:
        ends = limits(result) if isinstance(result, str) else [2**source.fraction_bits]
        marks = [0.5, 1.5, 2.5, *(float(abs(end)) for end in ends if end)]
    else:
        one = result.bias << result.fraction_bits
        below = [0, 1, result.least_normal - 1, one, one + 1, result.largest - 1]
        marks = [result.decode(bits) / 2 + result.decode(bits + 1) / 2 for bits in below]
        largest = result.decode(result.largest)
        marks += [largest, largest + (largest - result.decode(result.largest - 1)) / 2]
    near = [
        max(source.round(mark) + step, 0) | sign
        for mark in marks
        for step in (-1, 0, 1)
        for sign in (0, source.sign)
    ]
    chance = chance_for(f"{source}{result}")
    return list(
        dict.fromkeys(
            source.edges() + near + [source.random(chance, spread) for spread in (3, 3, 12, 60) * 3]
        )
    )


def to_integer(number: float, source: str, result: str, suffixes) -> int:
    if math.isnan(number):
        return wrap(result, 1 << width(result) - 1) if source == "f64" or width(result) == 64 else 0
    if math.isinf(number):
        return limits(result)[number > 0]
    return clamp(result, TO_WHOLE[suffixes[0]](number))


def to_float(number: float, result: str, suffixes) -> int | str:
    if suffixes[0] in TO_WHOLE and math.isfinite(number):
        number = math.copysign(TO_WHOLE[suffixes[0]](number), number)
    if result != "tf32":
        return finish(FORMATS[result], number, suffixes, "ftz" in suffixes and result == "f32")
    if math.isnan(number):
        return NAN
    choices = str(finish(TF32, number, suffixes, False)).split("|")
    return "|".join(hex(int(choice, 0) << TF32_SPARE_BITS) for choice in choices)


def rows_for(source: str, result: str, suffixes) -> list[tuple]:
    """For one element."""
    is_float = result in FORMATS or result == "tf32"
    if source not in FORMATS:
        numbers = integer_sources(source, result)
        if is_float:
            return [(a, finish(FORMATS[result], a, suffixes, False)) for a in numbers]
        return [(a, (clamp if "sat" in suffixes else wrap)(result, a)) for a in numbers]
    rows = []
    for a in float_sources(FORMATS[source], TF32 if result == "tf32" else FORMATS.get(result, result)):
        # Against the manual, an H100 does not flush what it converts to an f16.
        number = read(FORMATS[source], a, "ftz" in suffixes and source == "f32" and result != "f16")
        if "rna" in suffixes and math.isnan(number) and not a & 0x7FE000:
            rows.append((a, ANY))  # An H100 drops the whole payload, which leaves no NaN.
            continue
        rows.append(
            (
                a,
                to_float(number, result, suffixes)
                if is_float
                else to_integer(number, source, result, suffixes),
            )
        )
    return rows


def conversions(pattern: str, target: int | str = 50, version: str = "") -> None:
    for name in spellings("cvt" + pattern):
        suffixes = name.split(".")[1:]
        result, source = suffixes[-2:]
        rows = rows_for(source.removesuffix("x2"), result.removesuffix("x2"), suffixes)
        if result.endswith("x2") and not source.endswith("x2"):
            rows = [(high, low, d) for (low, high), d in paired(rows)]
            text, inputs = f"{name} d, a, b", f"a:{source} b:{source}"
        else:
            rows = paired(rows) if result.endswith("x2") else rows
            text, inputs = f"{name} d, a", f"a:{source}"
        instruction(text, f"{inputs} -> d:{result}", rows, target, version=version)


def between_integers() -> None:
    conversions(f".{ANY_INTEGER}.{ANY_INTEGER}")
    for result, source in itertools.product(ANY_INTEGER.split("|"), repeat=2):
        if any(clamp(result, end) != end for end in limits(source)):
            conversions(f".sat.{result}.{source}")


def wider_registers() -> None:
    """A source is chopped to its type, and a result is extended by its own."""
    narrow = "u8|s8|u16|s16|u32|s32"
    patterns = [
        f".{narrow}.{narrow}",
        ".sat.u8|s8.s16|u32",
        f".rzi.{narrow}.f16|f32",
        f".rn.f16|f32.{narrow}",
        ".rn.f16.f32",
        ".f32.f16",
    ]
    for name in [name for pattern in patterns for name in spellings("cvt" + pattern)]:
        suffixes, chance = name.split(".")[1:], chance_for(name)
        result, source = suffixes[-2:]
        for size in {max(32, width(result), width(source)), 64}:
            rows = [
                (
                    wrap(f"b{size}", chance.getrandbits(64) << width(source) | a % (1 << width(source))),
                    wrap(f"b{size}", d),
                )
                for a, d in rows_for(source, result, suffixes)
                if isinstance(d, int)
            ]
            instruction(f"{name} d, a", f"%a:b{size} -> d:b{size}", rows)


def packing() -> None:
    for type in ("u16", "s16", "u8", "s8", "u4", "s4", "u2", "s2"):
        size, chance = width(type), chance_for(type)
        near = [end + step for end in limits(type) for step in (-1, 0, 1)]
        rows = []
        for a, b in [*itertools.product(near, repeat=2), *integer_operands(["s32"] * 2, chance, 40)]:
            c = chance.getrandbits(32)
            d = wrap("u32", (c << size | clamp(type, a) % (1 << size)) << size | clamp(type, b) % (1 << size))
            rows.append((a, b, d) if size == 16 else (a, b, c, d))
        if size == 16:
            instruction(f"cvt.pack.sat.{type}.s32 d, a, b", "a:s32 b:s32 -> d:u32", rows, 72)
        else:
            instruction(
                f"cvt.pack.sat.{type}.s32.b32 d, a, b, c",
                "a:s32 b:s32 c:b32 -> d:u32",
                rows,
                72 if size == 8 else 75,
            )


PATTERNS = {
    50: [
        f".{WHOLE}{{.ftz}}{{.sat}}.{ANY_INTEGER}.f32",
        f".{WHOLE}{{.sat}}.{ANY_INTEGER}.f16|f64",
        f".{ROUNDINGS}{{.ftz}}{{.sat}}.f32.{ANY_INTEGER}|f64",
        f".{ROUNDINGS}{{.sat}}.f16|f64.{ANY_INTEGER}",
        f"{{.{WHOLE}}}{{.sat}}.f16.f16",
        f"{{.{WHOLE}}}{{.ftz}}{{.sat}}.f32.f32",
        f"{{.{WHOLE}}}{{.sat}}.f64.f64",
        "{.ftz}{.sat}.f32.f16",
        "{.sat}.f64.f16",
        "{.ftz}{.sat}.f64.f32",
        f".{ROUNDINGS}{{.ftz}}{{.sat}}.f16.f32",
        f".{ROUNDINGS}{{.sat}}.f16.f64",
    ],
    80: [
        ".f32.bf16",
        ".rn|rz{.relu}{.satfinite}.bf16|f16x2|bf16x2.f32",
        ".rn|rz.relu{.satfinite}.f16.f32",
        ".rn|rz.satfinite.f16.f32",
        ".rna{.satfinite}.tf32.f32",
    ],
    89: [".rn.satfinite{.relu}.e4m3x2|e5m2x2.f32|f16x2", ".rn{.relu}.f16x2.e4m3x2|e5m2x2"],
    90: [
        f".{WHOLE}.{ANY_INTEGER}.bf16",
        f".{ROUNDINGS}.bf16.{ANY_INTEGER}|f64",
        f"{{.{WHOLE}}}.bf16.bf16",
        ".ftz.f32.bf16",
        ".f64.bf16",
        ".rm|rp.bf16.f32",
        f".{ROUNDINGS}.ftz.bf16.f32",
        f"{{.{ROUNDINGS}}}.bf16.f16",
        f"{{.{ROUNDINGS}}}.f16.bf16",
        ".rn|rz{.relu}.tf32.f32",
    ],
    100: [".rn|rz.satfinite{.relu}.tf32.f32"],
}


def main() -> None:
    for target, patterns in PATTERNS.items():
        for pattern in patterns:
            conversions(pattern, target)
    between_integers()
    wider_registers()
    packing()


if __name__ == "__main__":
    main()
