"""What the modifiers of floating-point instructions do to a result."""

import math
from fractions import Fraction

from tests.conformance.floats import MODES, NAN, Format


def rounding_of(suffixes) -> str:
    return next((suffix for suffix in suffixes if suffix in (*MODES, "rna")), "rn")


def either(first: int, second: int) -> str:
    return f"{first:#x}|{second:#x}"


def finish(format: Format, exact: float | Fraction, suffixes, flushes: bool) -> int | str:
    """The expected value for an exact result: rounded, then flushed, then clamped."""
    bits = format.round(exact, rounding_of(suffixes))
    is_clamped = "sat" in suffixes or "relu" in suffixes
    if isinstance(exact, float) and math.isnan(exact):
        return 0 if "sat" in suffixes else format.nan if "relu" in suffixes else NAN
    magnitude, sign = bits & ~format.sign, bits & format.sign
    if "satfinite" in suffixes:
        magnitude = min(magnitude, format.largest)
    if flushes and magnitude < format.least_normal:
        magnitude = 0
    if is_clamped and sign:
        # The manual does not say whether -0 counts as negative.
        return 0 if magnitude else either(0, sign)
    # Nor whether a result that only rounding makes normal is flushed.
    if flushes and magnitude == format.least_normal and abs(exact) < format.decode(magnitude):
        return either(sign, bits)
    return min(magnitude, format.round(1.0)) if "sat" in suffixes else sign | magnitude


def signed_zero(negative: bool) -> float:
    return -0.0 if negative else 0.0


def is_negative(number: float) -> bool:
    return math.copysign(1, number) < 0


def read(format: Format, bits: int, flushes: bool) -> float:
    return format.decode(format.flush(bits) if flushes else bits)
