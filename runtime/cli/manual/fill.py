"""fill.py LIST_OPTIONS TEMPLATE OUTPUT: fills a template's @MARKS@ from the program's tables of options."""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Option:
    flag: str
    value: str  # empty for a switch
    variable: str
    help: str


@dataclass
class Command:
    name: str
    operands: str
    help: str
    options: list[Option] = field(default_factory=list)

    @property
    def operand(self) -> str:
        """What to complete where no option stands: a command line, a file or nothing."""
        if "PROGRAM" in self.operands:
            return "program"
        return "file" if self.operands else "none"


@dataclass
class Tables:
    version: str = ""
    devices: list[str] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)

    def choices(self, option: Option) -> list[str]:
        return self.devices if option.value == "sm_XX" else []


def read_tables(lister: Path) -> Tables:
    tables = Tables()
    for line in subprocess.check_output([lister.resolve()], text=True).splitlines():
        kind, *fields = line.split("\t")
        if kind == "version":
            tables.version = fields[0]
        elif kind == "device":
            tables.devices += fields
        elif kind == "command":
            tables.commands.append(Command(*fields))
        elif all(option.flag != fields[0] for option in tables.commands[-1].options):
            tables.commands[-1].options.append(Option(*fields))
    return tables


def roff(text: str) -> str:
    return text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")


def man_commands(tables: Tables) -> Iterator[str]:
    for command in tables.commands:
        yield f".TP\n\\fBheddle {command.name}\\fR {roff(command.operands)}".rstrip()
        yield roff(command.help)


def man_options(tables: Tables) -> Iterator[str]:
    """Each option once, under the list of the commands that take it."""
    takers: dict[Option, list[str]] = {}
    for command in tables.commands:
        for option in command.options:
            takers.setdefault(option, []).append(command.name)
    for names in dict.fromkeys(map(tuple, takers.values())):
        yield ".SS For " + " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
        for option in (option for option in takers if tuple(takers[option]) == names):
            value = f" \\fI{roff(option.value)}\\fR" if option.value else ""
            variable = f"  ({option.variable})" if option.variable else ""
            yield f".TP\n\\fB{roff(option.flag)}\\fR{value}{variable}\n{roff(option.help)}"


def bash_commands(tables: Tables) -> Iterator[str]:
    for command in tables.commands:
        flags = " ".join(option.flag for option in command.options)
        valued = " ".join(option.flag for option in command.options if option.value)
        yield f"    {command.name}) operand={command.operand} flags='{flags}' valued='{valued}' ;;"


def bash_values(tables: Tables) -> Iterator[str]:
    options = {option.flag: option for command in tables.commands for option in command.options}
    for flag, option in options.items():
        if tables.choices(option):
            yield f"        {flag}) _heddle_offer -W '{' '.join(tables.choices(option))}' ;;"
        elif option.value == "FILE":
            yield f"        {flag}) _heddle_offer -f ;;"


def zsh_option(tables: Tables, option: Option) -> str:
    description = re.sub(r"[][\\]", r"\\\g<0>", option.help)
    if not option.value:
        return f"{option.flag}[{description}]"
    choices = " ".join(tables.choices(option))
    action = f"({choices})" if choices else "_files" if option.value == "FILE" else " "
    return f"*{option.flag}=[{description}]:{option.value}:{action}"


def zsh_commands(tables: Tables) -> Iterator[str]:
    for command in tables.commands:
        yield "    " + shlex.quote(f"{command.name}:{command.help}")


def zsh_options(tables: Tables) -> Iterator[str]:
    for command in tables.commands:
        yield f"{command.name}) _heddle_{command.operand} \\"
        yield from (f"    {shlex.quote(zsh_option(tables, option))} \\" for option in command.options)
        yield "    ;;"


def fish_option(tables: Tables, option: Option) -> list[str]:
    words = ["-l" if option.flag.startswith("--") else "-o", option.flag.lstrip("-")]
    if option.value:
        words += ["-r", "-F"] if option.value == "FILE" else ["-x"]
    if tables.choices(option):
        words += ["-a", " ".join(tables.choices(option))]
    return [*words, "-d", option.help]


def fish_rules(tables: Tables) -> Iterator[str]:
    for command in tables.commands:
        rules = [["-n", "__heddle_wants_command", "-a", command.name, "-d", command.help]]
        condition = ["-n", f"__heddle_uses {command.name}"]
        if command.operand != "none":
            rules.append([*condition, "-F"])
        rules += [condition + fish_option(tables, option) for option in command.options]
        yield from ("complete -c heddle " + shlex.join(rule) for rule in rules)


MARKS = {
    "VERSION": lambda tables: [tables.version],
    "NAMES": lambda tables: [" ".join(command.name for command in tables.commands)],
    "MAN_COMMANDS": man_commands,
    "MAN_OPTIONS": man_options,
    "BASH_COMMANDS": bash_commands,
    "BASH_VALUES": bash_values,
    "ZSH_COMMANDS": zsh_commands,
    "ZSH_OPTIONS": zsh_options,
    "FISH_RULES": fish_rules,
}


def main() -> None:
    lister, template, output = map(Path, sys.argv[1:])
    tables = read_tables(lister)
    output.write_text(
        re.sub(r"@(\w+)@", lambda mark: "\n".join(MARKS[mark[1]](tables)), template.read_text())
    )


if __name__ == "__main__":
    main()
