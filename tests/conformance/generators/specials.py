"""The special registers that tell a thread where it is, in whole and ragged blocks of each dimension."""

import itertools
import math

from tests.conformance.writing import kernel, values

LAUNCHES = [
    ((1, 1, 1), (1, 1, 1)),
    ((3, 1, 1), (64, 1, 1)),
    ((2, 3, 2), (5, 3, 3)),
    ((1, 2, 1), (16, 2, 4)),
    ((1, 1, 2), (33, 3, 1)),
]


def places(shape):
    return [place[::-1] for place in itertools.product(*map(range, reversed(shape)))]


def registers(grid, block, block_place, rank: int, place) -> dict[str, int]:
    vectors = {"tid": place, "ntid": block, "ctaid": block_place, "nctaid": grid}
    named = {f"%{name}.{axis}": vector[n] for name, vector in vectors.items() for n, axis in enumerate("xyz")}
    own, every = 1 << rank % 32, 0xFFFFFFFF
    masks = {
        "eq": own,
        "lt": own - 1,
        "le": 2 * own - 1,
        "ge": every - (own - 1),
        "gt": every - (2 * own - 1),
    }
    named |= {f"%lanemask_{relation}": mask for relation, mask in masks.items()}
    return named | {"%laneid": rank % 32, "%dynamic_smem_size": 48, "WARP_SZ": 32}


def main() -> None:
    for grid, block in LAUNCHES:
        threads = [
            registers(grid, block, where, rank, place)
            for where in places(grid)
            for rank, place in enumerate(places(block))
        ]
        code = [
            f"mov.u32 %r0, {name}; st.global.u32 [my_out+{4 * n}], %r0;" for n, name in enumerate(threads[0])
        ]
        lines = [
            "grid {} {} {}".format(*grid),
            "block {} {} {}".format(*block),
            "shared 48",
            f"buffer out u32 7*{math.prod(grid + block) * len(code)}",
            values("expect out", [value for thread in threads for value in thread.values()]),
        ]
        kernel(f"special registers in {grid} blocks of {block}", lines, "\n".join(code))


if __name__ == "__main__":
    main()
