"""`metricloc completion`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from metricloc.cli.arguments import add_command

if TYPE_CHECKING:
    from metricloc.cli.arguments import Commands

_EXAMPLES = """
eval "$(metricloc completion bash)"    # in ~/.bashrc
metricloc completion fish | source     # in config.fish
"""


def register(commands: Commands) -> None:
    parser = add_command(commands, "completion", run, _EXAMPLES)
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def run(args: argparse.Namespace) -> None:
    """Print the script that makes Tab complete commands and options."""
    from argcomplete import shellcode

    print(shellcode(["metricloc"], shell=args.shell))


def complete(parser: argparse.ArgumentParser) -> None:
    """Answer the shell's request, and exit."""
    from argcomplete import autocomplete

    autocomplete(parser, always_complete_options=False)
