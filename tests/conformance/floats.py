"""Binary floating point in exact arithmetic: the oracle for every correctly rounded result.

A number is a Python float, which holds any value of these formats exactly, or a Fraction.
"""

import math
import struct
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

NAN = "nan"  # as an expected value: any NaN
MODES = ["rn", "rz", "rm", "rp"]


def rounds_away(mode: str, negative: bool, kept: int, remainder: int, unit: int) -> bool:
    """Whether a magnitude of kept + remainder / unit rounds to kept + 1."""
    if mode == "rn":
        return 2 * remainder + (kept & 1) > unit
    if mode == "rna":
        return 2 * remainder >= unit
    return remainder > 0 and mode == ("rm" if negative else "rp")


@dataclass(frozen=True)
class Format:
    name: str
    exponent_bits: int
    fraction_bits: int

    @cached_property
    def bits(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @cached_property
    def sign(self) -> int:
        return 1 << self.bits - 1

    @cached_property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1

    @cached_property
    def least_normal(self) -> int:
        return 1 << self.fraction_bits

    @cached_property
    def largest(self) -> int:
        """The bits of the largest finite number. e4m3 has no infinity, and only one NaN of each sign."""
        return self.sign - 2 if self.name == "e4m3" else self.sign - self.least_normal - 1

    @cached_property
    def nan(self) -> int:
        """The manual's canonical NaN."""
        return self.sign - 1

    def decode(self, bits: int) -> float:
        if self.bits >= 32:
            return struct.unpack("<f" if self.bits == 32 else "<d", bits.to_bytes(self.bits // 8, "little"))[
                0
            ]
        magnitude = bits & ~self.sign
        exponent, fraction = divmod(magnitude, self.least_normal)
        if magnitude > self.largest:
            size = math.nan if fraction else math.inf
        else:
            significand = fraction + (self.least_normal if exponent else 0)
            size = math.ldexp(significand, max(exponent, 1) - self.bias - self.fraction_bits)
        return -size if bits & self.sign else size

    def round(self, number: float | Fraction, mode: str = "rn") -> int:
        """The bits of the number, rounded once. A NaN gives the canonical one."""
        if isinstance(number, float) and (number == 0 or not math.isfinite(number)):
            sign = self.sign if math.copysign(1, number) < 0 else 0
            return self.nan if math.isnan(number) else sign | (self.largest + 1 if number else 0)
        top, bottom = number.as_integer_ratio()
        if top == 0:
            return 0
        negative, top = top < 0, abs(top)
        exponent = top.bit_length() - bottom.bit_length()
        exponent -= top << max(-exponent, 0) < bottom << max(exponent, 0)
        exponent = max(exponent, 1 - self.bias)
        shift = self.fraction_bits - exponent
        unit = bottom << max(-shift, 0)
        kept, remainder = divmod(top << max(shift, 0), unit)
        kept += rounds_away(mode, negative, kept, remainder, unit)
        magnitude = (exponent + self.bias - 1 << self.fraction_bits) + kept
        if magnitude > self.largest:
            magnitude = self.largest + rounds_away(mode, negative, 1, 1, 1)
        return magnitude | (self.sign if negative else 0)

    def is_nan(self, bits: int) -> bool:
        return math.isnan(self.decode(bits))

    def flush(self, bits: int) -> int:
        return bits & self.sign if bits & ~self.sign < self.least_normal else bits

    def expected(self, bits: int) -> int | str:
        return NAN if self.is_nan(bits) else bits

    def edges(self) -> list[int]:
        """Zeros, the ends of the subnormal and normal ranges, infinities, NaNs, and numbers near 1."""
        one = self.bias << self.fraction_bits
        sizes = [
            0,
            1,
            self.least_normal - 1,
            self.least_normal,
            one - 1,
            one,
            one + 1,
            self.largest,
            self.largest + 1,
        ]
        return [
            *(size | sign for size in sizes for sign in (0, self.sign)),
            self.nan,
            (self.largest + 2 | self.sign) % (2 * self.sign),
        ]

    def random(self, chance, spread: int = 4) -> int:
        """A number within 2**spread of 1, of either sign."""
        exponent = min(max(self.bias + chance.randint(-spread, spread), 0), 2 * self.bias)
        return (
            chance.getrandbits(1) * self.sign
            | exponent << self.fraction_bits
            | chance.getrandbits(self.fraction_bits)
        )


F16 = Format("f16", 5, 10)
BF16 = Format("bf16", 8, 7)
TF32 = Format("tf32", 8, 10)  # in a register, these 19 bits are the highest
F32 = Format("f32", 8, 23)
F64 = Format("f64", 11, 52)
E4M3 = Format("e4m3", 4, 3)
E5M2 = Format("e5m2", 5, 2)
FORMATS = {format.name: format for format in (F16, BF16, F32, F64, E4M3, E5M2)}
