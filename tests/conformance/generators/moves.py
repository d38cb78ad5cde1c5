"""mov: scalars, vectors, packing and unpacking."""

from tests.conformance.generators._operands import BITS, INTEGERS, edges, width
from tests.conformance.writing import chance_for, instruction, spellings


def listed(letter: str, numbers) -> str:
    return "{" + ", ".join(f"{letter}{n}" for n in numbers) + "}"


def named(letter: str, count: int, type: str) -> str:
    return " ".join(f"{letter}{n}:{type}" for n in range(count))


def scalars() -> None:
    instruction("mov.pred d, a", "a:pred -> d:pred", [(0, 0), (1, 1)])
    instruction("mov.pred d, !a", "a:pred -> d:pred", [(0, 1), (1, 0)])
    for type in f"{BITS}|{INTEGERS}|f32|f64".split("|"):
        instruction(f"mov.{type} d, a", f"a:{type} -> d:{type}", [(a, a) for a in edges(type)])


def vectors() -> None:
    for name in spellings("mov.v2|v4.b16|b32|u16|u32|s16|s32|f32") + spellings("mov.v2.b64|u64|s64|f64"):
        type, count, chance = name[-3:], int(name[5]), chance_for(name)
        rows = [chance.sample(edges(type), count) for _ in range(8)]
        sources, turned = listed("a", range(count)), listed("a", [*range(1, count), 0])
        inputs = named("a", count, type)
        text = f"{name} {listed('d', range(count))}, {sources}"
        instruction(text, f"{inputs} -> {named('d', count, type)}", [row + row for row in rows])
        instruction(
            f"{name} {sources}, {turned}", f"{inputs} -> {inputs}", [row + row[1:] + row[:1] for row in rows]
        )


def packing(bits: int, count: int) -> None:
    """A .b128 is in the register `quad`, which the columns w0 and w1 are packed into or unpacked from."""
    part, chance = f"b{bits // count}", chance_for(f"{bits} {count}")
    words = max(bits // 64, 1)
    whole, word_columns = ("quad", named("w", 2, "b64")) if bits == 128 else ("w0", f"w0:b{bits}")
    ptx = {"setup": ".reg .b128 quad;", "before": "mov.b128 quad, {w0, w1};"} if bits == 128 else {}
    rows = []
    for _ in range(32):
        parts = [chance.choice([*edges(part), chance.getrandbits(width(part))]) for _ in range(count)]
        number = sum(each << n * width(part) for n, each in enumerate(parts))
        rows.append((parts, [number >> 64 * n & 2**64 - 1 for n in range(words)]))
    parts, part_columns, target = (
        listed("p", range(count)),
        named("p", count, part),
        70 if bits == 128 else 50,
    )
    after = "mov.b128 {w0, w1}, quad;" * (bits == 128)
    instruction(
        f"mov.b{bits} {whole}, {parts}",
        f"{part_columns} -> {word_columns}",
        [p + w for p, w in rows],
        target,
        after=after,
        **ptx,
    )
    instruction(
        f"mov.b{bits} {parts}, {whole}",
        f"%{word_columns} -> {part_columns}",
        [w + p for p, w in rows],
        target,
        **ptx,
    )
    last = "{" + "_, " * (count - 1) + "p0}"
    instruction(
        f"mov.b{bits} {last}, {whole}",
        f"%{word_columns} -> p0:{part}",
        [w + p[-1:] for p, w in rows],
        target,
        **ptx,
    )


def main() -> None:
    scalars()
    vectors()
    for bits, count in [(16, 2), (32, 2), (32, 4), (64, 2), (64, 4), (128, 2), (128, 4)]:
        packing(bits, count)
    instruction(
        "mov.b128 to, from",
        "a:b64 b:b64 -> c:b64 d:b64",
        [(a, b, a, b) for a, b in zip(edges("b64"), reversed(edges("b64")), strict=True)],
        70,
        setup=".reg .b128 from, to;",
        before="mov.b128 from, {a, b}; mov.b128 to, {c, d};",
        after="mov.b128 {c, d}, to;",
    )


if __name__ == "__main__":
    main()
