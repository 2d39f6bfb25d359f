"""Parses the command line, runs the command, and turns a user's mistake into one line."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence

from metricloc import __version__
from metricloc.cli import completion, demo, doctor, evaluate, maps, model, query, train
from metricloc.cli.arguments import Parser, examples
from metricloc.cli.dependencies import explain
from metricloc.cli.output import tell
from metricloc.errors import MetriclocError

_EXAMPLES = """
metricloc demo
metricloc map build monday_bag -o site.map
metricloc query site.map photo.jpg
metricloc eval site.map tuesday_bag --report report.html
"""
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def build_parser(arguments: Sequence[str] = ()) -> argparse.ArgumentParser:
    """The options of `train` are loaded only if `arguments` ask for that command."""
    parser = Parser(
        prog="metricloc",
        description="Visual place recognition: map recordings, then ask where a picture was taken.",
        epilog=examples(_EXAMPLES),
    )
    parser.add_argument("--version", action="version", version=f"metricloc {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (demo, maps, query, evaluate):
        module.register(commands)
    train.register(commands, with_options=list(arguments[:1]) == ["train"])
    for module in (model, doctor, completion):
        module.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name may be in any encoding
    try:
        code = _run(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        _drop_output()
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        tell("metricloc: interrupted")
        return _INTERRUPTED
    except MetriclocError as error:
        message = str(error)
    except ImportError as error:
        message = explain(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    tell(f"metricloc: {message}")
    return 1


def _run(arguments: Sequence[str]) -> int:
    if "_ARGCOMPLETE" in os.environ:
        completion.complete(build_parser(os.environ.get("COMP_LINE", "").split()[1:]))
    args = build_parser(arguments).parse_args(arguments or ["--help"])
    try:
        return args.run(args) or 0
    except ImportError as error:  # which is what a compiled module makes of Ctrl-C while it loads
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise


def _drop_output() -> None:
    """Python flushes again on exit, and would complain of the closed pipe then."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
