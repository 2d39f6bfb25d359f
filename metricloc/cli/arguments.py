"""The options that several commands share, and the objects that they stand for."""

from __future__ import annotations

import argparse
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from metricloc.errors import MetriclocError
from metricloc.matching.presets import DEFAULT_PRESET, PRESETS
from metricloc.model.options import AUTO, PRECISIONS, PROVIDERS
from metricloc.paths import expanded

if TYPE_CHECKING:
    from metricloc.localizer import Localizer
    from metricloc.map.reader import Map
    from metricloc.sources.frame import Source

    Commands = argparse._SubParsersAction[Any]

SOURCE_HELP = "a bag, a video, a folder of images or one image"


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`\n")


def examples(lines: str) -> str:
    return "examples:\n" + textwrap.indent(lines.strip(), "  ")


def add_command(
    commands: Commands,
    name: str,
    run: Callable[[argparse.Namespace], int | None],
    example_lines: str,
) -> argparse.ArgumentParser:
    """`run`'s docstring is the command's help."""
    summary, _, details = (run.__doc__ or "").partition("\n")
    parser = commands.add_parser(
        name,
        help=summary[:1].lower() + summary[1:].removesuffix("."),
        description=f"{summary}\n{textwrap.dedent(details)}".strip(),
        epilog=examples(example_lines),
    )
    parser.set_defaults(run=run)
    return parser


def add_group(commands: Commands, name: str, summary: str, example_lines: str) -> Commands:
    parser = commands.add_parser(name, help=summary, epilog=examples(example_lines))
    return parser.add_subparsers(title="commands", metavar="COMMAND", required=True)


def path(text: str) -> Path:
    """An empty argument, as from an unset shell variable, must not mean the current folder."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return expanded(text)


def name_or_path(text: str) -> str:
    path(text)
    return text


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_map(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("map", type=path, metavar="MAP", help="a map folder")


def add_topic(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--topic", help="the bag's camera topic, if it has several")


def add_poses(parser: argparse.ArgumentParser, *, several: bool = False) -> None:
    parser.add_argument(
        "--poses",
        action="append" if several else "store",
        type=name_or_path,
        metavar="FILE",
        help="a CSV, TUM, KITTI or EuRoC file, or a topic or TF frame in the bag"
        + ("; give it once, or once for each recording" if several else "")
        + " (default: the bag's own poses, or the folder's poses.csv)",
    )


def add_provider(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--provider", choices=PROVIDERS, default=AUTO, help="default: the fastest that works"
    )


def add_localizer(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sequence",
        action=argparse.BooleanOptionalAction,
        help="let earlier frames inform later ones (default: for bags and videos, not folders)",
    )
    parser.add_argument(
        "--preset",
        choices=PRESETS,
        default=DEFAULT_PRESET,
        help="; ".join(f"{name}: {preset.summary}" for name, preset in PRESETS.items()),
    )
    add_provider(parser)
    parser.add_argument(
        "--precision", choices=PRECISIONS, default=AUTO, help="default: int8 on a CPU, else fp16"
    )
    parser.add_argument("--threads", type=positive, metavar="N", help="for the encoder")


def open_localizer(args: argparse.Namespace, map: Map, source: Source) -> Localizer:
    from metricloc.localizer import Localizer

    if args.sequence and not PRESETS[args.preset].tracks:
        raise MetriclocError(f"--sequence: the preset {args.preset} answers each frame alone")
    return Localizer(
        map,
        sequence=source.is_sequence if args.sequence is None else args.sequence,
        preset=args.preset,
        provider=args.provider,
        precision=args.precision,
        threads=args.threads,
    )
