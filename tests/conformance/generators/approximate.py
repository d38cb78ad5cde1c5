"""The approximate instructions, within the manual's bounds of the host's double-precision functions."""

import math

from tests.conformance.floats import F32, F64, FORMATS, NAN, Format
from tests.conformance.generators._operands import columns, combinations, paired
from tests.conformance.generators._results import is_negative, read, signed_zero
from tests.conformance.writing import ANY, chance_for, instruction, spellings


def between(format: Format, low: float, high: float, flushes: bool) -> str:
    """The range, widened to numbers of the format, since a bound can be finer than their spacing."""
    ends = [format.round(low, "rm"), format.round(high, "rp")]
    if flushes:
        numbers = [*ends, *map(format.flush, ends)]
        ends = [min(numbers, key=format.decode), max(numbers, key=format.decode)]
    return f"{ends[0]:#x}..{ends[1]:#x}"


def ulps(count: int):
    def bound(format, _, exact):
        exponent = max(math.frexp(exact)[1] - 1, 1 - format.bias)
        return math.ldexp(count, exponent - format.fraction_bits)

    return bound


def relative(power: float):
    return lambda _, __, exact: abs(exact) * 2**power


def absolute(power: float):
    return lambda *_: 2**power


def wave_bound(_, a, __):
    return 2**-20.5 if abs(a) <= 2 * math.pi else 2**-14.7 if abs(a) <= 100 * math.pi else None


def logarithm_bound(_, a, exact):
    return 2**-22 * (1 if 0.5 < a < 2 else abs(exact))


def reciprocal(a):
    return 1 / a if a else math.copysign(math.inf, a)


def root(a):
    return math.nan if a < 0 else math.sqrt(a)


FUNCTIONS = {
    "rcp": reciprocal,
    "sqrt": root,
    "rsqrt": lambda a: reciprocal(root(a)),
    "sin": lambda a: math.sin(a) if math.isfinite(a) else math.nan,
    "cos": lambda a: math.cos(a) if math.isfinite(a) else math.nan,
    "lg2": lambda a: math.nan if a < 0 else math.log2(a) if a else -math.inf,
    "ex2": lambda a: 2 ** min(a, 1000) if a != math.inf else a,
    "tanh": math.tanh,
}


def sources(format: Format, chance) -> list[int]:
    marks = [
        0.5,
        2,
        4,
        10,
        math.pi / 2,
        math.pi,
        2 * math.pi,
        300,
        15.5,
        24.5,
        125.5,
        127.5,
        128,
        140,
        149,
        151,
    ]
    rows = format.edges() + [format.round(float(sign * mark)) for mark in marks for sign in (1, -1)]
    return rows + [format.random(chance, spread) for spread in (1, 4, 8, format.bias) for _ in range(100)]


def functions(pattern: str, bound, target: int = 50) -> None:
    for name in spellings(pattern):
        opcode, *suffixes = name.split(".")
        type, flushes = suffixes[-1], "ftz" in suffixes
        format = FORMATS[type.removesuffix("x2")]
        rows = []
        for bits in sources(format, chance_for(name)):
            a = read(format, bits, flushes)
            exact = FUNCTIONS[opcode](a)
            if a == 0 or not math.isfinite(a) or not math.isfinite(exact):
                d = format.expected(format.round(exact))
            elif (error := bound(format, a, exact)) is None:
                d = ANY
            else:
                d = between(format, exact - error, exact + error, flushes)
            rows.append((bits, d))
        instruction(f"{name} d, a", columns([type], type), paired(rows) if "x2" in type else rows, target)


def gross_doubles() -> None:
    """These read and write the high word only. The manual gives no bound, so this allows 16 of its ulps."""
    for opcode in ("rcp", "rsqrt"):
        rows = []
        for bits in sources(F64, chance_for(opcode)):
            a = read(F64, bits >> 32 << 32, True)
            exact = FUNCTIONS[opcode](a)
            if F64.is_nan(bits):
                high = 0x7FFFFFFF if math.isnan(a) else ANY
            elif math.isnan(exact):
                high = ANY
            elif a == 0 or math.isinf(a) or abs(exact) < 2.0**-1023:
                high = F64.flush(F64.round(exact)) >> 32
            else:
                middle = F64.round(exact) >> 32
                high = f"{middle - 16:#x}..{middle + 16:#x}" if abs(exact) > 2.0**-1021 else ANY
            rows.append((bits, 0, high))
        text = f"{opcode}.approx.ftz.f64 %fd0, a; mov.b64 {{low, high}}, %fd0"
        instruction(text, "a:f64 -> low:b32 high:b32", rows)


def quotient(a: float, b: float, is_fast: bool, flushes: bool) -> int | str:
    if is_fast and 2.0**126 < abs(b) < math.inf:
        return F32.round(signed_zero(is_negative(a) != is_negative(b))) if math.isfinite(a) else NAN
    if is_fast and 0 < abs(b) < 2.0**-126:
        return ANY
    exact = a / b if b else a * reciprocal(b)
    if exact == 0 or not math.isfinite(exact):
        return F32.expected(F32.round(exact))
    error = ulps(2)(F32, a, exact)
    return between(F32, exact - error, exact + error, flushes)


def divisions() -> None:
    for name in spellings("div.approx|full{.ftz}.f32"):
        chance, flushes = chance_for(name), "ftz" in name
        pairs = combinations([F32.edges()] * 2, chance, 400)
        pairs += [
            (F32.random(chance, spread), F32.random(chance, spread))
            for spread in (4, 127)
            for _ in range(100)
        ]
        rows = [
            (a, b, quotient(read(F32, a, flushes), read(F32, b, flushes), "approx" in name, flushes))
            for a, b in pairs
        ]
        instruction(f"{name} d, a, b", "a:f32 b:f32 -> d:f32", rows)


def main() -> None:
    functions("rcp.approx{.ftz}.f32", ulps(1))
    functions("sqrt.approx{.ftz}.f32", relative(-23))
    functions("rsqrt.approx{.ftz}.f32", relative(-22.9))
    functions("rsqrt.approx.f64", relative(-22.9))  # The manual gives no bound but that of f32.
    functions("sin|cos.approx{.ftz}.f32", wave_bound)
    functions("lg2.approx{.ftz}.f32", logarithm_bound)
    functions("ex2.approx{.ftz}.f32", ulps(2))
    functions("ex2.approx.f16|f16x2", relative(-9.9), 75)
    functions("ex2.approx.ftz.bf16|bf16x2", relative(-7), 90)
    functions("tanh.approx.f32", relative(-11), 75)
    functions("tanh.approx.f16|f16x2", absolute(-10.987), 75)
    functions("tanh.approx.bf16|bf16x2", absolute(-8), 90)
    gross_doubles()
    divisions()


if __name__ == "__main__":
    main()
