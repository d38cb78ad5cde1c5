"""What the matrix generators share: test matrices, their exact products, and moving fragments in PTX.

A matrix is a list of rows of bits. The manual leaves the order and rounding of a floating-point sum open, so
the matrices here have products that are exact in any order.
"""

import math
from fractions import Fraction

from tests.conformance.floats import FORMATS, NAN, TF32

LANES = range(32)
WARPS = 3  # each gets one kind of matrices: small numbers, all significant bits, and extremes
INT_MIN, INT_MAX = -(2**31), 2**31 - 1


def bits_of(kind: str) -> int:
    return {"e4m3": 8, "e5m2": 8}.get(kind) or int(kind.lstrip("bfstu"))


def is_float(kind: str) -> bool:
    return kind == "tf32" or kind in FORMATS


def encode(kind: str, number: float) -> int:
    if kind == "tf32":
        return TF32.round(float(number)) << 13
    return FORMATS[kind].round(float(number)) if is_float(kind) else number % 2 ** bits_of(kind)


def decode(kind: str, bits: int) -> float:
    if is_float(kind):
        return FORMATS["f32" if kind == "tf32" else kind].decode(bits)
    return bits - (2 * bits & 2 ** bits_of(kind)) if kind[0] == "s" else bits


def any_number(kind: str, chance) -> int:
    if kind == "tf32":
        return TF32.random(chance) << 13
    return FORMATS[kind].random(chance) if is_float(kind) else chance.getrandbits(bits_of(kind))


def filled(rows: int, columns: int, make) -> list[list[int]]:
    return [[make() for _ in range(columns)] for _ in range(rows)]


def operands(shape: tuple[int, int, int], kinds: list[str], warp: int, chance):
    """A, B and C, for the types of D, A, B and C."""
    (m, n, k), (_, *kinds) = shape, kinds
    sizes = list(zip(kinds, [(m, k), (k, n), (m, n)], strict=True))
    if not is_float(kinds[0]):
        a, b, c = (filled(*size, lambda kind=kind: any_number(kind, chance)) for kind, size in sizes)
        near = [[0], [INT_MIN + 9, INT_MAX - 9], [INT_MIN, INT_MAX]][warp]
        if warp == 2:
            a[0] = [2 ** bits_of(kinds[0]) - 1] * k
            for row in b:
                row[0], row[1] = 2 ** bits_of(kinds[1]) - 1, 2 ** bits_of(kinds[1]) // 2
        return (
            a,
            b,
            filled(m, n, lambda: encode("s32", chance.choice(near) + chance.randint(-9, 9) * (warp < 2))),
        )

    small = [[encode(kind, number) for number in range(-4, 5)] for kind in kinds]
    a, b, c = (
        filled(*size, lambda pool=pool: chance.choice(pool))
        for pool, (_, size) in zip(small, sizes, strict=True)
    )
    if warp == 1:
        # One product in each sum. For f64 that is a fused multiply-add, whose rounding the manual defines.
        is_double = kinds[0] == "f64"
        a = filled(m, k, lambda: any_number(kinds[0], chance))
        b = filled(k, n, lambda: 0)
        c = filled(m, n, lambda: any_number("f64", chance) * is_double)
        for column in range(n):
            b[chance.randrange(k)][column] = any_number("f64", chance) if is_double else encode(kinds[1], -2)
    if warp == 2:
        a[1][2] = encode(kinds[0], 448 if kinds[0] == "e4m3" else math.inf)
        b[3][4] = encode(kinds[1], math.nan)
        c[5][6] = encode(kinds[2], -math.inf)
    return a, b, c


def float_sum(kind: str, row, column, start: float, mode: str) -> int | str:
    rough = start + sum(x * y for x, y in zip(row, column, strict=True))
    if math.isnan(rough):
        return NAN
    if kind == "f64" and math.isfinite(rough):
        rough = Fraction(start) + sum(
            Fraction(x) * Fraction(y) for x, y in zip(row, column, strict=True) if y
        )
    return FORMATS[kind].round(rough, mode) if rough else "0|-0"


def product(name: str, kinds: list[str], a, b, c) -> list[list[int | str]]:
    """D for the instruction `name`."""
    words = name.split(".")
    mode = next((word for word in words if word in ("rz", "rm", "rp")), "rn")
    a, b, c = (
        [[decode(kind, bits) for bits in row] for row in matrix]
        for kind, matrix in zip(kinds[1:], (a, b, c), strict=True)
    )

    def cell(row, column, start):
        if is_float(kinds[0]):
            return float_sum(kinds[0], row, column, start, mode)
        total = start + sum(x ^ y if "xor" in words else x * y for x, y in zip(row, column, strict=True))
        return encode("s32", min(max(total, INT_MIN), INT_MAX) if "satfinite" in words else total)

    columns = list(zip(*b, strict=True))
    return [
        [cell(row, column, start) for column, start in zip(columns, starts, strict=True)]
        for row, starts in zip(a, c, strict=True)
    ]


def shape_of(name: str) -> tuple[int, int, int]:
    word = next(word for word in name.split(".") if word[0] == "m" and word[1].isdigit())
    return tuple(map(int, word[1:].replace("n", " ").replace("k", " ").split()))


def packed(kind: str, elements: list[int]) -> list[int]:
    """Registers, or words of memory. The first element is the lowest."""
    bits = bits_of(kind)
    run = max(32 // bits, 1)
    return [
        sum(element << bits * index for index, element in enumerate(elements[first : first + run]))
        for first in range(0, len(elements), run)
    ]


def word_type(kind: str) -> str:
    return "b64" if kind == "f64" else "b32"


class Fragment:
    """Registers named for a buffer, in which each thread has its own values side by side."""

    def __init__(self, name: str, kind: str, elements: int):
        self.name, self.type = name, word_type(kind)
        self.size = bits_of(self.type) // 8
        self.registers = [f"{name}{index}" for index in range(elements * bits_of(kind) // (8 * self.size))]

    def __str__(self) -> str:
        return "{" + ", ".join(self.registers) + "}"

    def declare(self) -> str:
        return f".reg .{self.type} {', '.join(self.registers)};\n"

    def each(self, pattern: str) -> str:
        return "".join(
            pattern.format(type=self.type, register=register, at=f"[my_{self.name}+{index * self.size}]")
            for index, register in enumerate(self.registers)
        )

    def load(self) -> str:
        return self.declare() + self.each("ld.global.{type} {register}, {at};\n")

    def store(self) -> str:
        return self.each("st.global.{type} {at}, {register};\n")
