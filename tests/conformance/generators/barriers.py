"""Every spelling of a block's barriers and of the fences."""

from tests.conformance.writing import chance_for, kernel, spellings, values

THREADS = 128
EXCHANGE = """
    .shared .u32 cells[128];
    mov.u32 %r0, cells;
    mad.lo.u32 %r1, rank, 4, %r0;
    xor.b32 %r2, rank, {partner};
    mad.lo.u32 %r2, %r2, 4, %r0;
    shr.u32 %r3, rank, 6;
    add.u32 %r3, %r3, 14;
    mov.u32 %r4, rank;
    mov.u32 %r5, 0;
again:
    st.shared.u32 [%r1], %r4;
    {barrier};
    ld.shared.u32 %r4, [%r2];
    {barrier};
    add.u32 %r4, %r4, 1000;
    add.u32 %r5, %r5, 1;
    setp.lt.u32 %p0, %r5, 3;
    @%p0 bra again;
    st.global.u32 [my_out], %r4;"""

PRODUCE = """
    .shared .u32 cells[64];
    and.b32 %r0, rank, 63;
    mov.u32 %r1, cells;
    mad.lo.u32 %r1, %r0, 4, %r1;
    setp.lt.u32 %p0, rank, 64;
    @%p0 bra consume;
    st.shared.u32 [%r1], rank;
    {arrive} 1, 128;
    bar.sync 2, 128;
    ld.shared.u32 %r2, [%r1];
    st.global.u32 [my_out], %r2;
    ret;
consume:
    bar.sync 1, 128;
    ld.shared.u32 %r2, [%r1];
    st.global.u32 [my_out], %r2;
    st.shared.u32 [%r1], rank;
    {arrive} 2, 128;"""

# The last warp of a block writes, and the first waits for its flag and reads.
PUBLISH = """
    setp.ge.u32 %p0, rank, 32;
    mad.wide.u32 %rd0, lane, 4, data;
    mad.wide.u32 %rd1, lane, 4, flags;
    @!%p0 bra wait;
    st.global.u32 [%rd0], rank;
    {release};
    st.volatile.global.u32 [%rd1], 1;
    ret;
wait:
    ld.volatile.global.u32 %r0, [%rd1];
    setp.eq.u32 %p1, %r0, 0;
    @%p1 bra wait;
    {acquire};
    ld.global.u32 %r0, [%rd0];
    add.u32 %r0, %r0, 100;
    st.global.u32 [%rd0], %r0;"""


def run(title: str, code: str, expected: list[int], extra: tuple[str, ...] = ()) -> None:
    lines = [f"block {THREADS}", *extra, f"buffer out u32 0*{THREADS}", values("expect out", expected)]
    kernel(title, lines, code, 70)


def exchange(barrier: str, partner: int) -> None:
    """Three times, each thread takes its partner's number. %r3 names a barrier for each half of the block."""
    run(
        barrier,
        EXCHANGE.format(barrier=barrier, partner=partner),
        [(rank ^ partner) + 3000 for rank in range(THREADS)],
    )


def reduction(name: str) -> None:
    chance = chance_for(name)
    combine = sum if "popc" in name else all if ".and" in name else any
    for operands, size, negation, share in [
        ("0", 128, "", 0.5),
        ("%r1, 64", 64, "!", 0.5),
        ("3, 128", 128, "", 0),
        ("%r1, 64", 64, "", 1),
    ]:
        votes = [chance.random() < share for _ in range(THREADS)]
        votes[-1] ^= size == 64
        result = "%r0" if "popc" in name else "%p1"
        code = f"""
            ld.global.u32 %r0, [my_votes];
            setp.ne.u32 %p0, %r0, 0;
            shr.u32 %r1, rank, 6;
            {name} {result}, {operands}, {negation}%p0;
            {"selp.u32 %r0, 1, 0, %p1;" * (result == "%p1")}
            st.global.u32 [my_out], %r0;"""
        groups = [votes[rank // size * size :][:size] for rank in range(THREADS)]
        expected = [combine(vote != bool(negation) for vote in group) for group in groups]
        run(
            f"{name} {result}, {operands}, {negation}%p0",
            code,
            expected,
            (values("buffer votes u32", votes),),
        )


def fence(release: str, acquire: str) -> None:
    lines = [
        "block 64",
        "buffer data u32 0*32",
        "expect data 132*32+1",
        "buffer flags u32 0*32",
        "expect flags 1*32",
    ]
    is_recent = "cluster" in release or ".release" in release
    kernel(
        f"{release} and {acquire}",
        lines,
        PUBLISH.format(release=release, acquire=acquire),
        90 if is_recent else 70,
    )


def main() -> None:
    def both(middle: str, end: str = "") -> list[str]:
        return spellings(f"bar{{.cta}}{middle}{end}") + spellings(f"barrier{{.cta}}{middle}{{.aligned}}{end}")

    for name in both(".sync"):
        exchange(f"{name} 0", 127)
        exchange(f"{name} 15, 128", 64)
        exchange(f"{name} %r3, 64", 63)
    exchange("bar.warp.sync 0xffffffff", 31)
    for name in both(".arrive"):
        run(name, PRODUCE.format(arrive=name), [rank ^ 64 for rank in range(THREADS)])
    for name in both(".red.popc", ".u32") + both(".red.and|or", ".pred"):
        reduction(name)
    for name in spellings("membar.cta|gl|sys") + spellings("fence{.sc|acq_rel}.cta|cluster|gpu|sys"):
        fence(name, name)
    for scope in ("cta", "cluster", "gpu", "sys"):
        fence(f"fence.release.{scope}", f"fence.acquire.{scope}")


if __name__ == "__main__":
    main()
