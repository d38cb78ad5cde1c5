"""Tests of graphs under the tools, each a function named test_*."""

import json

from tests.e2e import commands
from tests.e2e.harness import HERE, Build, Case, execute
from tests.e2e.launching import launch

SOURCE = HERE / "programs/graph_tools.cu"


def program(build):
    return build.compile(SOURCE, "-g -lineinfo")


def place_of(text):
    number = next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)
    return f"{SOURCE.name}:{number}"


def test_check_is_silent_on_correct_graphs(build, folder):
    for case in ("diamond", "loop", "handover"):
        execute(build.heddle, "check", program(build), case).exits(0).prints("^ok$").reports("no findings")


def test_check_finds_a_missing_edge(build, folder):
    execute(build.heddle, "check", program(build), "missing_edge").reports(
        "race between kernels",
        place_of("+= step"),
        place_of("cudaGraphLaunch(executable, new_stream())"),
        "with an edge",
    )


def test_check_finds_a_use_after_a_free_node(build, folder):
    execute(build.heddle, "check", program(build), "early_free").reports("freed", place_of("+= left"))


def test_filters_count_each_run_of_a_node(build, folder):
    report = folder / "p.json"
    options = ["--json", report, "--launch-skip", "4", "--launch-count", "3"]
    execute(build.heddle, "profile", *options, program(build), "diamond").exits(0)
    names = [each["kernel"].partition("(")[0] for each in json.loads(report.read_text())["launches"]]
    assert names == ["add", "combine", "add"], names


def test_replay_passes_a_condition(build, folder):
    lines = ["tbreak count_down", "run", "record", f"tbreak {place_of('rest[1] += 10')}", "continue"]
    script = [word for line in [*lines, "reverse-continue", "continue"] for word in ("-ex", line)]
    outcome = execute(build.heddle, "debug", "--batch", *script, program(build), "loop")
    outcome.exits(0).prints("^ok$")
    said = outcome.stdout + outcome.stderr
    assert "reakpoint 2, count_down" in said and "history" in said and "diverge" not in said, said


def test_capture_takes_a_node_unless_it_sets_a_condition(build, folder):
    file = folder / "one.capture"
    build.run("--capture", file, program(build), "loop").reports("cannot capture.*cudaGraphSetConditional")
    options = ["--capture", file, "--kernel-name", "combine", "--launch-skip", "1"]
    build.run(*options, program(build), "diamond").prints("^ok$")
    launch(build, folder, "one.capture --print arg1:s32").exits(0).prints("23")


def test_timeout_ends_an_endless_loop(build, folder):
    for case, patterns in {"endless": [r"add\(int\*, int\)"], "endless_and_empty": []}.items():
        outcome = build.run("--timeout", "0.05", program(build), case)
        outcome.prints("cudaErrorLaunchTimeout").reports("while node has not ended", *patterns)


def test_a_seed_repeats(build, folder):
    outputs = {build.run("--seed", "7", program(build), "tickets").exits(0).stdout for _ in range(3)}
    assert len(outputs) == 1, outputs


def groups(build: Build) -> list[list[Case]]:
    return commands.groups_of(build, globals(), "graphs: ")
