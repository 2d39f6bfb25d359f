import argparse
import os
import shlex
import subprocess
import sys

import pytest

from metricloc import __version__
from metricloc.cli.dependencies import explain
from metricloc.cli.main import build_parser


def python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def parsers(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                yield from parsers(child)


def test_version(cli):
    assert cli("--version").out == f"metricloc {__version__}\n"


def test_no_arguments_show_the_help(cli):
    assert "examples:" in cli().out


def test_every_help_has_examples_that_parse():
    for parser in parsers(build_parser(["train"])):
        lines = parser.format_help().partition("examples:\n")[2].splitlines()
        assert lines, parser.prog
        for line in lines:
            program, *words = shlex.split(line.partition(" > ")[0].partition(" | ")[0])
            if program == "metricloc":
                assert build_parser(words).parse_args(words).run


def test_help_loads_no_large_library():
    result = python(
        "import sys; from metricloc.cli.main import build_parser\n"
        "build_parser().format_help(); print(*sys.modules)"
    )
    large = {"numpy", "cv2", "torch", "scipy", "matplotlib", "tqdm", "metricloc_training"}
    assert "metricloc.cli.main" in result.stdout.split()
    assert not large & set(result.stdout.split())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mop"], "mop"),
        (["map"], "COMMAND"),
        (["query", "a", "b", "--threads", "0"], "above 0"),
        (["query", "a", ""], "empty"),
        (["eval", "a", "b", "--frames", "2", "--radius", "1"], "not allowed"),
        (["map", "info", "absent.map"], "absent.map"),
    ],
)
def test_a_mistake_gets_one_line(refused, arguments, cause):
    assert cause in refused(*arguments)


def test_a_missing_dependency_names_the_interpreter_and_the_command(photos):
    result = python(
        "import sys; sys.modules['onnxruntime'] = None\n"
        "from metricloc.cli.main import main; sys.exit(main())",
        *("query", photos.map, photos.dusk),
    )
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "has no module onnxruntime" in line
    assert f"{sys.executable} -m pip install -r" in line


def test_a_missing_part_of_metricloc_is_not_blamed_on_a_dependency():
    error = ModuleNotFoundError("No module named 'metricloc.map'", name="metricloc.map")
    assert "metricloc.map" in explain(error) and "pip" not in explain(error)


@pytest.mark.parametrize("name", ["rclpy", "_rclpy_pybind11", "lifecycle_msgs"])
def test_pip_is_not_offered_for_a_part_of_ros(name):
    advice = explain(ModuleNotFoundError(f"No module named {name!r}", name=name))
    assert "Source your ROS" in advice and "pip" not in advice


def test_a_closed_pipe_is_quiet(photos):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "metricloc", "query", photos.map, photos.dusk, "--json"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("map bu", "build"),
        ("query a b --no-s", "--no-sequence"),
        ("train --max-m", "--max-minutes"),
    ],
)
def test_tab_completes_in_bash(cli, tmp_path, typed, offered):
    launcher = tmp_path / "metricloc"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m metricloc "$@"\n')
    launcher.chmod(0o755)
    script = cli("completion", "bash").out + (
        f'\nCOMP_LINE="metricloc {typed}"; COMP_POINT=${{#COMP_LINE}}; COMP_TYPE=9\n'
        f'_python_argcomplete {shlex.quote(str(launcher))}; echo "${{COMPREPLY[@]}}"'
    )
    result = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.split() == [offered]
