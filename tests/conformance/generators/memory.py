"""ld, ldu and st: every type in every space, and every modifier."""

import itertools
from dataclasses import dataclass

from tests.conformance.generators._operands import width, wrap
from tests.conformance.generators._spaces import SHARED, own_cell, policy_for, space_of, target_of
from tests.conformance.writing import chance_for, instruction, kernel, spellings, values

NARROW, WORD, DOUBLE = "b8|u8|s8|b16|u16|s16", "b32|u32|s32|f32", "b64|u64|s64|f64"
# The shapes for which the opcode table has a row each.
KINDS = [spellings(f"{{.v2}}.{NARROW}|{WORD}|{DOUBLE}"), spellings(f".v4.{NARROW}|{WORD}"), [".b128"]]
SHAPES = [shape for kind in KINDS for shape in kind]
WIDEST = spellings(f".v4.{DOUBLE}")
L1 = "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"
L2 = "L2::evict_normal|L2::evict_first|L2::evict_last"
FETCH = "L2::64B|L2::128B|L2::256B"
SCOPES = "cta|cluster|gpu|sys"

TABLE = chance_for("table").randbytes(64)
TABLE_WORDS = [int.from_bytes(TABLE[at : at + 8], "little") for at in range(0, len(TABLE), 8)]


@dataclass
class Shape:
    """What an access moves. A .b128 counts as two elements, which go through the register `quad`."""

    name: str

    def __post_init__(self):
        last = self.name.rsplit(".", 1)[1]
        self.is_quad = last == "b128"
        self.type = "b64" if self.is_quad else last
        self.count = 4 if ".v4" in self.name else 2 if ".v2" in self.name or self.is_quad else 1
        self.element = width(self.type) // 8
        self.size = self.element * self.count
        wider = [f"b{bits}" for bits in (16, 32, 64) if bits > width(self.type) and self.type[0] != "f"]
        self.held_in = chance_for(self.name).choice([self.type, *wider])
        self.target = target_of(self.name, 100 if self.size == 32 else 50)

    def braced(self, letter: str) -> str:
        return "{" + ", ".join(f"{letter}{n}" for n in range(self.count)) + "}"

    def operand(self, letter: str) -> str:
        return "quad" if self.is_quad else self.braced(letter) if self.count > 1 else f"{letter}0"

    def columns(self, letter: str, type: str) -> str:
        return " ".join(f"{letter}{n}:{type}" for n in range(self.count))

    def loaded(self, memory: bytes) -> list[int]:
        starts = range(0, self.size, self.element)
        return [
            wrap(self.held_in, wrap(self.type, int.from_bytes(memory[at : at + self.element], "little")))
            for at in starts
        ]

    def packing(self, letter: str) -> str:
        return f".reg .b128 quad; mov.b128 quad, {self.braced(letter)};" if self.is_quad else ""

    def unpacking(self, letter: str) -> str:
        return f"mov.b128 {self.braced(letter)}, quad;" if self.is_quad else ""

    def each_element(self, statement: str) -> str:
        return " ".join(statement.format(n=n, at=n * self.element) for n in range(self.count))


def load_from_table(name: str, home: str = "") -> None:
    """Each lane reads where its row says, so lanes that run one row together read one place."""
    shape, space = Shape(name), space_of(name)
    home = (home or space or "global").split("::")[0]
    if home in ("global", "const"):
        setup = f".{home} .align 32 .b64 table[8] = {{{', '.join(map(hex, TABLE_WORDS))}}};"
    else:
        stores = (f"st.{home}.b64 [table+{8 * n}], {word:#x};" for n, word in enumerate(TABLE_WORDS))
        setup = f".{home} .align 32 .b64 table[8]; {' '.join(stores)} bar.sync 0;"
    setup += f" {'mov' if space else f'cvta.{home}'}.u64 %rd0, table; add.u64 %rd0, %rd0, at;"
    places = [32] if name.startswith("ldu") else range(0, len(TABLE), shape.size)
    instruction(
        f"{name} {shape.operand('d')}, [%rd0+-32]{policy_for(name)}",
        f"at:u64 -> {shape.columns('d', shape.held_in)}",
        [(at + 32, *shape.loaded(TABLE[at:])) for at in places],
        shape.target,
        setup=setup,
        before=shape.packing("d"),
        after=shape.unpacking("d"),
    )


def access_own_cell(name: str, home: str = "", scattered: bool = False) -> None:
    """A load or store at an address that follows from the lane. The columns m0 and on are the memory."""
    shape, space, chance = Shape(name), space_of(name), chance_for(name)
    bits = f"b{8 * shape.element}"
    plain = f"{'.' * bool(space)}{space}.{bits}"
    memory, rows = shape.columns("m", bits), []
    setup = own_cell(home or space or "global", not space, shape.size, scattered)
    before = shape.each_element(f"st{plain} [cell+{{at}}], m{{n}};")
    for _ in range(32):
        old = chance.randbytes(shape.size)
        given = [chance.getrandbits(width(shape.held_in)) for _ in range(shape.count)]
        held = [
            int.from_bytes(old[at : at + shape.element], "little")
            for at in range(0, shape.size, shape.element)
        ]
        rows.append(
            (*held, *(shape.loaded(old) if name[0] == "l" else given + [wrap(bits, x) for x in given]))
        )
    if name[0] == "l":
        text, columns = (
            f"{name} {shape.operand('d')}, [cell]",
            f"{memory} -> {shape.columns('d', shape.held_in)}",
        )
        before, after = before + shape.packing("d"), shape.unpacking("d")
    else:
        text = f"{name} [cell], {shape.operand('b')}{policy_for(name)}"
        sources = shape.columns("b" if shape.held_in == shape.type else "%b", shape.held_in)
        columns = f"{memory} {sources} -> {memory}"
        before, after = before + shape.packing("b"), shape.each_element(f"ld{plain} m{{n}}, [cell+{{at}}];")
    instruction(text, columns, rows, shape.target, setup=setup, before=before, after=after)


def store_results(shape: Shape) -> str:
    step = width(shape.held_in) // 8
    stores = (f"st.global.{shape.held_in} [my_out+{n * step}], d{n};" for n in range(shape.count))
    return f"{shape.unpacking('d')} {' '.join(stores)}"


def through_parameters(space: str, suffix: str) -> None:
    """From a kernel's array parameter; and for a function's space, on through a call and back."""
    shape = Shape(suffix)
    registers = f".reg .{shape.held_in} d<4>; " + ".reg .b128 quad; " * shape.is_quad
    load, store, data = f"ld.{space}{suffix}", f"st.{space}{suffix}", shape.operand("d")
    code, module = (
        f"{registers} ld.{'param' if 'func' in space else space}{suffix} {data}, [table_param+16];",
        "",
    )
    if space != "param::entry":
        module = f"""
            .func (.param .align 16 .b8 result[32]) echo(.param .align 16 .b8 given[32]) {{
                {registers} {load} {data}, [given+16]; {store} [result], {data}; ret;
            }}"""
        code += f"""
            {{ .param .align 16 .b8 sent[32]; .param .align 16 .b8 back[32];
            {store} [sent+16], {data}; call (back), echo, (sent); {load} {data}, [back]; }}"""
    lines = [
        "block 1",
        values("scalar table b64", TABLE_WORDS),
        f"buffer out {shape.held_in} 0*{shape.count}",
        values("expect out", shape.loaded(TABLE[16:])),
    ]
    kernel(load, lines, f"{code}\n{store_results(shape)}", shape.target, module)


def in_each_kind(patterns: list[str], widest: bool = False):
    """Each spelling with one shape from each of the table's rows, so that the shapes take turns."""
    kinds = [itertools.cycle(kind) for kind in ([WIDEST] if widest else KINDS)]
    for name in [name for pattern in patterns for name in spellings(pattern)]:
        yield from (name + next(kind) for kind in kinds)


def spaces() -> None:
    for shape in SHAPES:
        for space in ("global", "shared", "local"):
            for opcode, scattered in [("ld", False), ("st", False), ("st", True)]:
                access_own_cell(f"{opcode}.{space}{shape}", scattered=scattered)
            access_own_cell(f"ld{shape}", space)
            access_own_cell(f"st{shape}", space)
        for space in ("global", "shared", "local", "const"):
            load_from_table(f"ld.{space}{shape}")
            load_from_table(f"ld{shape}", space)
        load_from_table(f"ldu.global{shape}")
        through_parameters("param", shape)
    for name in in_each_kind(["param::entry|param::func"]):
        space, dot, suffix = name.partition(".")
        through_parameters(space, dot + suffix)


def modifiers() -> None:
    shared = "|".join(SHARED)
    loads = [
        f"ld.weak{{.{shared}|const|local}}",
        "ld{.global|shared}.ca|cg|cs|lu|cv",
        f"ld.global{{.nc}}.{L1}|L2::cache_hint|{FETCH}",
        "ld.global.nc{.ca|cg|cs}",
        f"ld.volatile{{.global|{shared}}}",
        "ld.volatile.global.L2::128B",
        f"ld.relaxed|acquire.{SCOPES}{{.global|shared}}",
        "ld.acquire.gpu.global.L1::evict_last.L2::cache_hint.L2::64B",
        "ldu",
    ]
    stores = [
        f"st.weak{{.{shared}|local}}",
        "st{.global|shared}.wb|cg|cs|wt",
        f"st.global.{L1}|L2::cache_hint",
        f"st.volatile{{.global|{shared}}}",
        f"st.relaxed|release.{SCOPES}{{.global|shared}}",
        "st.release.gpu.global.L1::evict_last.L2::cache_hint",
    ]
    wide_loads = [f"ld.global{{.nc}}{{.{L2}}}", "ld.volatile.global", "ld.relaxed|acquire.gpu.global"]
    wide_stores = [f"st.global{{.{L2}}}", "st.volatile.global", "st.relaxed|release.gpu.global"]
    devices = spellings("ld|st.mmio.relaxed.sys{.global}.u8|s32|f64|b128")
    for name in [*in_each_kind(loads + stores), *in_each_kind(wide_loads + wide_stores, True), *devices]:
        (load_from_table if name[0] == "l" else access_own_cell)(name)


if __name__ == "__main__":
    spaces()
    modifiers()
