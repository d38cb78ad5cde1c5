"""tex, tld4 and txq, against the programming guide's formulas for texture fetching.

The rounding of a texel's weight, and the edges for integer coordinates, are those measured on an H100.
Coordinates keep clear of the places where a weight or a level would be a tie.
"""

import itertools
import math
import operator
import struct
from dataclasses import dataclass

from tests.conformance.writing import ANY, chance_for, kernel, values

THREADS = 40
MODES = ["clamp", "wrap", "mirror", "border"]
BORDER = [0.25, 0.5, 0.75, 1.0]
KEPT = 7  # what a result holds before the instruction
SIZES = {
    "1d": (9,),
    "a1d": (9, 0, 3),
    "2d": (9, 5),
    "a2d": (8, 3, 2),
    "3d": (5, 3, 4),
    "cube": (4, 4, 6),
    "acube": (4, 4, 12),
}


def single(number: float) -> float:
    return struct.unpack("f", struct.pack("f", number))[0]


def bits_of(number: int | float) -> int:
    return struct.unpack("I", struct.pack("f", number))[0] if isinstance(number, float) else number % 2**32


def weights_of(share: int, fractions: tuple[int, ...]) -> dict[tuple[int, ...], int]:
    """Shares out a level's 256ths among the corners, each of which is 0 or 1 on every axis."""
    axes = len(fractions)
    weights = {(0,) * axes: share}
    for axis in (axis for axis in (2, 0, 1) if axis < axes):
        for corner, weight in list(weights.items()):
            exact = weight * fractions[axis] / 256
            second = math.ceil(exact - 0.5) if axis == 1 and corner[0] == 0 else math.floor(exact + 0.5)
            weights[corner] -= second
            weights[(*corner[:axis], 1, *corner[axis + 1 :])] = second
    return weights


@dataclass
class Texture:
    geometry: str
    format: str = "f32"
    channels: int = 4
    memory: str = "array"
    address: tuple[str, ...] = ("clamp",) * 3
    linear: bool = False
    normalized: bool = False
    as_float: bool = False
    srgb: bool = False
    linear_levels: bool = False
    bias: float = 0

    def __post_init__(self):
        self.chance = chance_for(repr(self))
        self.cube, self.layered = "cube" in self.geometry, self.geometry[0] == "a"
        self.axes = 2 if self.cube else int(self.geometry[-2])
        self.levels = 3 if self.memory == "mipmapped" else 1
        self.texels = [
            [self.random_channel() for _ in range(math.prod(self.size(level)) * self.channels)]
            for level in range(self.levels)
        ]

    def size(self, level: int) -> list[int]:
        sizes = (*SIZES[self.geometry], 0, 0)[:3]
        return [max(1, size >> level * (axis < self.axes)) for axis, size in enumerate(sizes)]

    def random_channel(self) -> int | float:
        if self.format[0] == "f":
            return self.chance.randrange(-512, 512) / 64
        span = 2 ** int(self.format[1:])
        number = self.chance.choice([0, span - 1, *(self.chance.randrange(span) for _ in range(4))])
        return number - span // 2 * (self.format[0] == "s")

    def line(self) -> str:
        answers, filters = ["no", "yes"], ["point", "linear"]
        options = {
            "size": ",".join(map(str, SIZES[self.geometry])),
            "channels": self.channels,
            "levels": self.levels,
            "memory": self.memory,
            "layered": answers[self.layered],
            "cube": answers[self.cube],
            "gather": answers[self.geometry == "2d" and self.memory == "array"],
            "normalized": answers[self.normalized],
            "srgb": answers[self.srgb],
            "address": ",".join(self.address),
            "filter": filters[self.linear],
            "level_filter": filters[self.linear_levels],
            "read": "normalized" if self.as_float else "element",
            "border": ",".join(map(str, BORDER)),
            "level_bias": self.bias,
        }
        start = f"texture image {self.format} " + " ".join(f"{key}={value}" for key, value in options.items())
        return values(start, itertools.chain(*self.texels))

    def index(self, index: int, axis: int, size: int) -> int | None:
        mode = self.address[axis]
        if mode == "border":
            return index if 0 <= index < size else None
        if mode == "clamp" or not self.normalized:
            return min(max(index, 0), size - 1)
        return size - 1 - index % size if mode == "mirror" and index // size % 2 else index % size

    def texel(self, level: int, layer: int, indices: list[int], channel: int) -> int | float:
        sizes = self.size(level)
        place = [0, 0, layer]
        place[: self.axes] = [self.index(index, axis, sizes[axis]) for axis, index in enumerate(indices)]
        if None in place:
            return BORDER[channel]
        value = self.texels[level][
            ((place[2] * sizes[1] + place[1]) * sizes[0] + place[0]) * self.channels + channel
        ]
        if not self.as_float:
            return value
        value = max(value / (2 ** (int(self.format[1:]) - (self.format[0] == "s")) - 1), -1.0)
        if self.srgb and channel < 3:
            return value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4
        return value

    def spans(self, level: int, place: list, offsets: list[int], linear: bool) -> list[tuple[int, int]]:
        """For each axis, the first texel that takes part, and the 256ths that go to the next."""
        positions = [
            x * (size if self.normalized else 1) + offset
            for x, offset, size in zip(place, offsets, self.size(level), strict=False)
        ]
        return [divmod(round((x - 0.5) * 256), 256) if linear else (math.floor(x), 0) for x in positions]

    def fetch(
        self, lod: float | None, layer: int, place: list, offsets: list[int], channel: int
    ) -> int | float:
        lod = min(max(lod or 0, 0), self.levels - 1)
        lower, fraction = divmod(round(lod * 256), 256)
        blends = self.linear_levels and fraction
        total = 0
        for level, share in (
            [(lower, 256 - fraction), (lower + 1, fraction)] if blends else [(round(lod), 256)]
        ):
            firsts, fractions = zip(*self.spans(level, place, offsets, self.linear), strict=True)
            for corner, weight in weights_of(share, fractions).items():
                total += weight * self.texel(level, layer, list(map(operator.add, firsts, corner)), channel)
        return total // 256 if isinstance(total, int) else total / 256

    def load(
        self, lod: float | None, layer: int, place: list, offsets: list[int], channel: int
    ) -> int | float:
        """By integer coordinates, which read 0 outside, or the edge if the instruction chooses a level."""
        level = min(max(round(lod or 0), 0), self.levels - 1)
        indices = list(map(operator.add, place, offsets))
        inside = [min(max(x, 0), size - 1) for x, size in zip(indices, self.size(level), strict=False)]
        return 0 if lod is None and inside != indices else self.texel(level, layer, inside, channel)

    def gather(self, layer: int, place: list, offsets: list[int], channel: int) -> list:
        (left, _), (top, _) = self.spans(0, place, offsets, True)
        corners = [[left, top + 1], [left + 1, top + 1], [left + 1, top], [left, top]]
        return [self.texel(0, layer, corner, channel) for corner in corners]

    def random_coordinate(self, axis: int, integer: bool) -> int | float:
        size = self.size(0)[axis]
        if integer:
            return self.chance.randrange(-size - 2, 2 * size + 2)
        while True:
            if self.cube:  # far enough inside a face that its edges do not matter at the base level
                x = self.chance.uniform(0.15, 0.85)
            else:
                x = self.chance.uniform(-1.3, 2.3) if self.normalized else self.chance.uniform(-2, size + 2)
            steps = [
                x * (self.size(level)[axis] if self.normalized else 1) * 256 for level in range(self.levels)
            ]
            if all(0.05 < step % 0.5 < 0.45 for step in steps):
                return single(x)


def direction(face: int, s: float, t: float, distance: float) -> list[float]:
    """The guide's table of cubemap faces, inverted."""
    faces = [(distance, -t, -s), (-distance, -t, s), (s, distance, t), (s, -distance, -t), (s, -t, distance)]
    return [float(x) for x in [*faces, (-s, -t, -distance)][face]]


def random_thread(texture: Texture, name: str, with_offsets: bool) -> tuple[dict[int, list], list]:
    """The operands, by their first register, and the results."""
    chance, integer = texture.chance, name.endswith("s32")
    layers = texture.size(0)[2] // (6 if texture.cube else 1)
    layer = slice_ = chance.randrange(layers) if texture.layered else 0
    coordinates = place = [texture.random_coordinate(axis, integer) for axis in range(texture.axes)]
    offsets = [chance.randrange(-8, 8) * with_offsets for _ in range(3)]
    lod = chance.randrange(3) if integer and ".level" in name else (chance.randrange(-128, 640) + 0.25) / 256

    # One gradient is along an axis and has the length that gives this level; the other is shorter.
    longer, axis = chance.randrange(2), chance.randrange(texture.axes)
    gradients = [[0.0] * 3, [0.0] * 3]
    gradients[longer][axis] = 2**lod / texture.size(0)[axis]
    gradients[1 - longer][0] = -(2**lod) / texture.size(0)[0] / 2
    if texture.cube:
        face = chance.randrange(6)
        slice_ = 6 * layer + face
        coordinates = direction(face, 2 * (2 * place[0] - 1), 2 * (2 * place[1] - 1), 2)
        gradients = [direction(face, 4 * s, 4 * t, 0) for s, t, _ in gradients]

    operands = {0: [layer] * texture.layered + coordinates, 4: offsets, 16: [lod]}
    operands |= {8: gradients[0], 12: gradients[1]}
    if name.startswith("tld4"):
        return operands, texture.gather(slice_, place, offsets, "rgba".index(name[5]))
    lod = lod + texture.bias if ".level" in name or ".grad" in name else None
    read = texture.load if integer else texture.fetch
    results = [read(lod, slice_, place, offsets, channel) for channel in range(texture.channels)]
    return operands, results + [ANY] * (4 - texture.channels)


def registers(first: int, count: int, prefix: str = "%r") -> str:
    return "{" + ", ".join(f"{prefix}{first + i}" for i in range(4 if count == 3 else count)) + "}"


def case(name: str, texture: Texture, with_offsets: bool = False, resident: bool = False) -> None:
    """Runs the instruction in every thread, and then under a guard that every third thread fails."""
    kind = name.split(".")[-2]
    stored = kind.removesuffix("x2")
    axes = 3 if texture.cube else texture.axes
    results = {"f16": registers(0, 4, "%h"), "f16x2": registers(20, 2)}.get(kind, registers(20, 4))
    text = f"{name} {results}{'|%p1' * resident}, [image, {registers(0, axes + texture.layered)}]"
    text += ", %r16" * (".level" in name) + f", {registers(8, axes)}, {registers(12, axes)}" * (
        ".grad" in name
    )
    text += f", {registers(4, axes)}" * with_offsets

    def spell(value):
        if value == ANY or stored[0] != "f":
            return value
        return f"{float(value):.9f}~{2**-7 if stored == 'f16' else 1e-5}"

    inputs, expected = [], []
    for thread in range(THREADS):
        operands, wanted = random_thread(texture, name, with_offsets)
        words = [0] * 20
        for first, numbers in operands.items():
            words[first : first + len(numbers)] = map(bits_of, numbers)
        inputs += words
        wanted = list(map(spell, wanted))
        expected += wanted + (wanted if thread % 3 else [KEPT] * 4)

    store = {"f16": "v4.b16", "f16x2": "v2.b32"}.get(kind, "v4.b32")
    width, kept = (16, KEPT) if kind == "f16" else (32, KEPT * 0x10001 if kind == "f16x2" else KEPT)
    code = [f"ld.global.v4.b32 {registers(first, 4)}, [my_in+{4 * first}];" for first in range(0, 20, 4)]
    code += [f"{text};", f"{'@%p1 ' * resident}st.global.{store} [my_out], {results};"]
    code += [f"mov.b{width} {register}, {kept};" for register in results.strip("{}").split(", ")]
    code += ["rem.u32 %r30, rank, 3;", "setp.ne.u32 %p0, %r30, 0;", f"@%p0 {text};"]
    code += [f"st.global.{store} [my_out+{8 if stored == 'f16' else 16}], {results};"]
    lines = [f"block {THREADS}", texture.line(), values("buffer in b32", inputs)]
    lines += [f"buffer out {stored} 0*{8 * THREADS}", values("expect out", expected)]
    kernel(f"{name}{' with offsets' * with_offsets} on {texture}", lines, "\n".join(code), target=60)


def forms() -> None:
    turns = itertools.count()
    for geometry, level, coordinate in itertools.product(
        SIZES, ["", ".base", ".level", ".grad"], ["f32", "s32"]
    ):
        cube = "cube" in geometry
        if coordinate == "s32" and (cube or level == ".base"):
            continue
        for result in ["v4.f32", "v2.f16x2"] if level != ".base" else ["v4.f16"]:
            turn = next(turns)
            chance = chance_for(f"texture form {turn}")
            linear = coordinate == "f32" and chance.random() < 0.7
            texture = Texture(
                geometry,
                memory="mipmapped" if level else "array",
                address=tuple("clamp" if cube else chance.choice(MODES) for _ in range(3)),
                linear=linear,
                normalized=bool(level) or cube or chance.random() < 0.5,
                linear_levels=coordinate == "f32" and chance.random() < 0.6,
                bias=chance.choice([0, 0.5]) if coordinate == "f32" and level != ".base" else 0,
            )
            case(
                f"tex{level}.{geometry}.{result}.{coordinate}",
                texture,
                not cube and turn % 3 == 0,
                turn % 4 == 0,
            )


def formats() -> None:
    for turn, format in enumerate(["u8", "s8", "u16", "s16", "u32", "s32", "f16", "f32"]):
        result = format[0] + "32"
        case(f"tex.2d.v4.{result}.f32", Texture("2d", format, [1, 2, 4][turn % 3], memory="pitched"))
        case(f"tex.1d.v4.{result}.s32", Texture("1d", format, [2, 4, 1][turn % 3], memory="linear"))
        if format[1:] != "32":
            case("tex.2d.v4.f32.f32", Texture("2d", format, linear=True, as_float=format != "f16"))
    case("tex.2d.v4.f32.f32", Texture("2d", "u8", linear=True, as_float=True, srgb=True))
    case("tex.level.2d.v4.u32.f32", Texture("2d", "u16", memory="mipmapped", normalized=True))


def modes() -> None:
    for mode, linear, normalized in itertools.product(MODES, [False, True], [False, True]):
        case("tex.2d.v4.f32.f32", Texture("2d", "f32", 1, "array", (mode,) * 3, linear, normalized))


def gathers() -> None:
    for channel, geometry, format in zip(
        "rgba", ["2d", "a2d", "cube", "acube"], ["f32", "u8", "s16", "f16"], strict=True
    ):
        texture = Texture(geometry, format, normalized=geometry != "2d", address=("wrap", "clamp", "clamp"))
        name = f"tld4.{channel}.{geometry}.v4.{format[0]}32.f32"
        case(name, texture)
        case(name, texture, with_offsets=not texture.cube, resident=True)


def queries() -> None:
    mipmapped = Texture(
        "3d", memory="mipmapped", normalized=True, linear=True, address=("wrap", "mirror", "border")
    )
    answers = {"width": 5, "height": 3, "depth": 4, "level.width": 2, "level.height": 1, "level.depth": 2}
    answers |= {
        "num_mipmap_levels": 3,
        "num_samples": 0,
        "array_size": 0,
        "normalized_coords": 1,
        "filter_mode": 1,
    }
    answers |= {"addr_mode_0": 0, "addr_mode_1": 1, "addr_mode_2": 4}
    answers |= {"channel_data_type": 0x10DE, "channel_order": 0x10B5}
    layered = {
        "array_size": 2,
        "num_mipmap_levels": 0,
        "normalized_coords": 0,
        "filter_mode": 0,
        "addr_mode_0": 3,
    }
    for texture, wanted in [(mipmapped, answers), (Texture("a2d"), layered)]:
        code = [
            f"txq.{query}.b32 %r0, [image]{', 1' * query.startswith('level')};"
            f"st.global.b32 [out+{4 * i}], %r0;"
            for i, query in enumerate(wanted)
        ]
        lines = [texture.line(), f"buffer out u32 9*{len(wanted)}", values("expect out", wanted.values())]
        kernel(f"txq on a {texture.geometry} texture", lines, "\n".join(code))


if __name__ == "__main__":
    for family in (forms, formats, modes, gathers, queries):
        family()
