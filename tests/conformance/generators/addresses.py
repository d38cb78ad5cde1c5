"""cvta and isspacep for every window, and the prefetches, which must change nothing."""

from tests.conformance.generators._spaces import SHARED, target_of
from tests.conformance.writing import kernel, spellings, values

WINDOWS = ["global", "const", "local", *SHARED, "param", "param::entry"]
# Each space's variable holds 10, 20, 30 and 40.
VARIABLES = """
    .global .u32 global_array[4] = {10, 20, 30, 40};
    .const .u32 const_array[4] = {10, 20, 30, 40};
    .local .align 16 .u32 local_array[4];
    .shared .align 16 .u32 shared_array[4];
    st.local.v4.u32 [local_array], {10, 20, 30, 40};
    st.shared.v4.u32 [shared_array], {10, 20, 30, 40};
    bar.sync 0;"""


def home_of(window: str) -> str:
    return window.split("::")[0]


def variable_in(window: str) -> str:
    return "array_param" if "param" in window else f"{home_of(window)}_array"


def run(title: str, code: str, expected: list[int], least: int = 70) -> None:
    lines = [
        "block 4",
        "scalar array u32 10 20 30 40",
        f"buffer out u32 7*{len(expected)}",
        values("expect out", expected),
    ]
    kernel(title, lines, VARIABLES + code, target_of(title, least))


def conversions(window: str) -> None:
    """To a generic address from a register and from a name, and back."""
    code = f"""
    mov.u64 %rd0, {variable_in(window)};
    mad.wide.u32 %rd0, rank, 4, %rd0;
    cvta.{window}.u64 %rd1, %rd0;
    ld.u32 %r0, [%rd1];
    cvta.{window}.u64 %rd2, {variable_in(window)}+8;
    ld.u32 %r1, [%rd2];
    cvta.to.{window}.u64 %rd3, %rd1;
    ld.{window}.u32 %r2, [%rd3];
    set.ne.u32.u64 %r3, %rd3, %rd0;
    st.global.v4.u32 [my_out], {{%r0, %r1, %r2, %r3}};"""
    run(f"cvta.{window} and back", code, [word for held in (10, 20, 30, 40) for word in (held, 30, held, 0)])


def membership(window: str) -> None:
    """The parameters' window lies within the global one. The manual does not place the constants'."""
    homes = ["global", "const", "local", "shared", "param"]
    code, expected = "", []
    for n, home in enumerate(homes):
        code += f"""
    cvta.{home}.u64 %rd0, {variable_in(home)};
    mad.wide.u32 %rd0, rank, 4, %rd0;
    isspacep.{window} %p0, %rd0;
    selp.u32 %r0, 1, 0, %p0;
    st.global.u32 [my_out+{4 * n}], %r0;"""
        is_open = (window, home) in [("global", "const"), ("const", "param")]
        expected.append(
            "0|1" if is_open else home == home_of(window) or (window, home) == ("global", "param")
        )
    run(f"isspacep.{window}", code, expected * 4)


def prefetch(name: str) -> None:
    space = "local" if ".local" in name else "global"
    address = "[local_array]" if space == "local" else "[out]"
    code = f"""
    {name} {address}{", 128" * name.startswith("applypriority")};
    ld.{space}.u32 %r0, [{"local_array+4" if space == "local" else "my_out"}];
    add.u32 %r0, %r0, rank;
    st.global.u32 [my_out], %r0;"""
    run(name, code, [(20 if space == "local" else 7) + rank for rank in range(4)], 80)


def main() -> None:
    for window in WINDOWS:
        conversions(window)
        membership(window)
    patterns = [
        "prefetch{.global|local}.L1|L2",
        "prefetch.global.L2::evict_last|L2::evict_normal",
        "prefetchu.L1",
    ]
    for pattern in [*patterns, "applypriority{.global}.L2::evict_normal"]:
        for name in spellings(pattern):
            prefetch(name)


if __name__ == "__main__":
    main()
