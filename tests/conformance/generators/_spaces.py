"""PTX that gives a case some memory in each state space."""

# A cache policy is opaque, and only a hint. This is the one that NVIDIA's libraries use for "evict first".
POLICY = "0x12F0000000000000"
SHARED = ["shared", "shared::cta", "shared::cluster"]


def space_of(name: str) -> str:
    """The state space that an instruction names, or "" for a generic address."""
    words = name.split(".")
    return next(
        (word for word in words if word.split("::")[0] in ("global", "shared", "local", "const", "param")), ""
    )


def target_of(name: str, least: int = 50) -> int:
    """The lowest target that has the memory modifiers in a name."""
    needs = {
        90: ["cluster"],
        80: ["cache_hint", "L2::256B"],
        75: ["L2::"],
        70: ["L1::", "b128", "weak", "relaxed", "acq", "release"],
    }
    needs[60] = [".cta", ".gpu", ".sys"]
    return max([least, *(target for target, marks in needs.items() if any(mark in name for mark in marks))])


def own_cell(home: str, is_generic: bool, size: int, scattered: bool) -> str:
    """Points `cell` at `size` bytes of this lane's own: next to its neighbours', or not."""
    home = home.split("::")[0]
    lines = [".reg .u64 cell;"]
    if home == "global":
        lines.append("mov.u64 cell, scratch;")
    else:
        lines += [
            f".{home} .align 32 .b8 cells[2048];",
            f"{f'cvta.{home}' if is_generic else 'mov'}.u64 cell, cells;",
        ]
    if scattered:
        lines += ["mul.lo.u32 %r0, lane, 7;", "and.b32 %r0, %r0, 31;", "mad.wide.u32 cell, %r0, 64, cell;"]
    else:
        lines.append(f"mad.wide.u32 cell, lane, {size}, cell;")
    return " ".join(lines)


def policy_for(name: str) -> str:
    return f", {POLICY}" if "cache_hint" in name else ""
