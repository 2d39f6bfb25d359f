"""`metricloc train`. The training package owns the options, and loads torch only to run."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from metricloc.cli.arguments import add_command

if TYPE_CHECKING:
    from metricloc.cli.arguments import Commands

_EXAMPLES = """
metricloc train monday_bag tuesday_bag -o site_model --max-minutes 20
metricloc map build monday_bag -o site.map --model site_model
"""


def register(commands: Commands, *, with_options: bool) -> None:
    parser = add_command(commands, "train", run, _EXAMPLES)
    if with_options:
        from metricloc_training.command import add_arguments

        add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Train a model on recordings of your own site."""
    from metricloc_training import command

    return command.run(args)
