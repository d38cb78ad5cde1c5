"""PTX that grows in one direction each. A shape takes a count, and gives a module whose kernel `k` stores a
known number through its one parameter."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"


@dataclass
class Module:
    text: str
    result: int


def each(count: int | Iterable[int], template: str) -> str:
    """The template once for each number, which it has as {i}, and the one after as {j}."""
    numbers = range(count) if isinstance(count, int) else count
    return "".join(template.format(i=number, j=number + 1) + "\n" for number in numbers)


def kernel(body: str, name: str = "k") -> str:
    """`%one` is 1, though no pass can know it, and `%sum` is the result."""
    return (
        f".visible .entry {name}(.param .u64 out) {{\n"
        ".reg .u32 %one, %sum, %r<2000000>; .reg .u64 %out, %a; .reg .pred %p, %yes;\n"
        "ld.param.u64 %out, [out]; ld.global.u32 %sum, [%out]; add.u32 %one, %sum, 1;\n"
        f"setp.eq.u32 %yes, %one, 1;\n{body}st.global.u32 [%out], %sum;\n}}\n"
    )


def one_long_kernel(count: int) -> Module:
    body = each(count, "add.u32 %r{j}, %r{i}, %one;")
    return Module(HEADER + kernel(f"mov.u32 %r0, 0;\n{body}mov.u32 %sum, %r{count};\n"), count)


def many_kernels(count: int) -> Module:
    others = "".join(
        f".func f{i}() {{ ret; }}\n" + kernel(f"call f{i};\n", f"k{i}") for i in range(count // 5)
    )
    return Module(HEADER + others + kernel("mov.u32 %sum, 7;\n"), 7)


def many_live_registers(count: int) -> Module:
    """All of them stay live across as many branches, round a loop."""
    count //= 2
    start, changes = each(count, "mov.u32 %r{i}, 0;"), each(count, "@%yes add.u32 %r{i}, %r{i}, %one;")
    end = each(count, "add.u32 %sum, %sum, %r{i};")
    return Module(HEADER + kernel(f"{start}L:\n{changes}@!%yes bra L;\n{end}"), count)


def many_branches(count: int) -> Module:
    body = each(count, "add.u32 %r{j}, %r{i}, %one;\n@%yes bra L{i};\nadd.u32 %sum, %sum, 1;\nL{i}:")
    return Module(HEADER + kernel(f"mov.u32 %r0, 0;\n{body}add.u32 %sum, %sum, %r{count};\n"), count)


def labels_in_reverse(count: int) -> Module:
    body = each(count, "L{j}:\nadd.u32 %sum, %sum, %one;\nbra L{i};")
    return Module(HEADER + kernel(f"bra L{count};\n{body}L0:\n"), count)


def one_wide_switch(count: int) -> Module:
    cases = each(count, "L{i}:\nadd.u32 %sum, %sum, {j};\nbra END;")
    return Module(HEADER + kernel(f"T: .branchtargets L<{count}>;\nbrx.idx %one, T;\n{cases}END:\n"), 2)


def many_loops(count: int) -> Module:
    loop = "mov.u32 %r{i}, 0;\nL{i}:\nadd.u32 %r{i}, %r{i}, %one;\nsetp.lt.u32 %p, %r{i}, 2;\n@%p bra L{i};\n"
    return Module(HEADER + kernel(each(count // 2, loop + "add.u32 %sum, %sum, %r{i};")), count // 2 * 2)


def deep_loops(count: int) -> Module:
    count //= 2
    heads = each(count, "mov.u32 %r{i}, 0;\nL{i}:\nsetp.ge.u32 %p, %r{i}, %one;\n@%p bra E{i};")
    tails = each(reversed(range(count)), "add.u32 %r{i}, %r{i}, 1;\nadd.u32 %sum, %sum, 1;\nbra L{i};\nE{i}:")
    return Module(HEADER + kernel(heads + tails), count)


def a_long_delay_line(count: int) -> Module:
    """Each value is needed only in the next turn of the loop."""
    start, shifts = each(count + 1, "add.u32 %r{i}, %one, {i};"), each(count, "mov.u32 %r{i}, %r{j};")
    return Module(HEADER + kernel(f"{start}L:\n{shifts}@!%yes bra L;\nmov.u32 %sum, %r0;\n"), 2)


FUNCTION = ".func (.reg .u32 y) f{i}(.reg .u32 x)"
LINK = " {{ call (y), f{j}, (x); add.u32 y, y, x; }}"


def last_link(count: int) -> str:
    return FUNCTION.format(i=count) + " { mov.u32 y, 0; }\n"


def a_long_call_chain(count: int) -> Module:
    count //= 2
    chain = last_link(count) + each(reversed(range(count)), FUNCTION + LINK)
    return Module(HEADER + chain + kernel("call (%sum), f0, (%one);\n"), count)


def many_indirect_calls(count: int) -> Module:
    """Each could reach every function."""
    count //= 5
    functions = each(count, FUNCTION + " {{ add.u32 y, x, 1; }}")
    calls = each(count, "mov.u64 %a, f{i};\ncall (%sum), %a, (%sum), P;")
    return Module(
        HEADER + functions + kernel(f"P: .callprototype (.reg .u32 _) _ (.reg .u32 _);\n{calls}"), count
    )


def many_variables(count: int) -> Module:
    count //= 2
    loads = each(count, "ld.global.u32 %r0, [v{i}];\nadd.u32 %sum, %sum, %r0;")
    return Module(HEADER + each(count, ".global .u32 v{i} = 1;") + kernel(loads), count)


def a_big_initialiser(count: int) -> Module:
    count *= 20
    table = f".global .u32 table[] = {{{each(count, '{i},')}{count}}};\n"
    return Module(HEADER + table + kernel(f"ld.global.u32 %sum, [table+{4 * count}];\n"), count)


def many_linked_parts(count: int) -> Module:
    """Each is a library's member, which only the one after it needs."""
    count //= 10
    declaration = ".extern .func (.reg .u32 y) f{i}(.reg .u32 x);\n"
    member = "// heddle-link member m{j}\n" + HEADER + '.file 1 "m{j}.cu"\n' + declaration
    definition = ".visible .func (.reg .u32 y) f{j}(.reg .u32 x) {{ call (y), f{i}, (x); add.u32 y, y, x; }}"
    first = f"// heddle-link member m0\n{HEADER}.visible {last_link(0)}"
    main = f"// heddle-link object main\n{HEADER}{declaration.format(i=count)}"
    text = first + each(count, member + definition) + main + kernel(f"call (%sum), f{count}, (%one);\n")
    return Module(text, count)


SHAPES: list[Callable[[int], Module]] = [
    one_long_kernel,
    many_kernels,
    many_live_registers,
    many_branches,
    labels_in_reverse,
    one_wide_switch,
    many_loops,
    deep_loops,
    a_long_delay_line,
    a_long_call_chain,
    many_indirect_calls,
    many_variables,
    a_big_initialiser,
    many_linked_parts,
]
