"""`metricloc query`."""

from __future__ import annotations

import argparse
import math
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from metricloc.cli import arguments
from metricloc.cli.output import print_json, shows_progress, tell
from metricloc.errors import ImageError, MetriclocError
from metricloc.text import printable

if TYPE_CHECKING:
    from metricloc.answer import Answer
    from metricloc.cli.arguments import Commands
    from metricloc.sources.frame import Frame, Image, Size, Source

_EXAMPLES = """
metricloc query site.map photo.jpg
metricloc query site.map walk_photos --sequence
metricloc query site.map tuesday_bag --json > answers.jsonl
"""


def register(commands: Commands) -> None:
    parser = arguments.add_command(commands, "query", run, _EXAMPLES)
    arguments.add_map(parser)
    parser.add_argument("source", type=arguments.path, metavar="SOURCE", help=arguments.SOURCE_HELP)
    parser.add_argument("--json", action="store_true", help="print one JSON object per frame")
    arguments.add_topic(parser)
    arguments.add_localizer(parser)


def run(args: argparse.Namespace) -> None:
    """Say where in a map each frame was taken.

    Every frame gets one line, in order: match, ambiguous or no_match.
    """
    from tqdm import tqdm

    from metricloc import Map, Status, open_source

    map, source = Map.open(args.map), open_source(args.source, args.topic)
    unreadable: list[str] = []
    answers = arguments.open_localizer(args, map, source).localize_all(_watched(source, unreadable))
    # On a terminal the lines themselves show the progress.
    quiet = not shows_progress() or sys.stdout.isatty()
    counts = Counter(dict.fromkeys(Status, 0))
    with tqdm(answers, "Localising", source.count, False, unit="frame", disable=quiet) as bar:
        for answer in bar:
            counts[answer.status] += 1
            if args.json:
                print_json(answer.to_dict())
            else:
                print(printable(_line(answer)), flush=True)
    for note in source.notes:
        tell(note)
    if len(unreadable) == counts.total():
        cause = f" ({unreadable[0]})" if unreadable else ""
        raise MetriclocError(f"{source.path}: no frame can be read{cause}")
    tally = ", ".join(f"{count} {status.value}" for status, count in counts.items())
    tell(f"{tally}; {len(unreadable)} unreadable, first {unreadable[0]}" if unreadable else tally)


def _watched(source: Source, failures: list[str]) -> Iterator[Frame]:
    """The source's frames, each noting in `failures` if it cannot be decoded."""

    def load(frame: Frame, at_least: Size | None) -> Image:
        try:
            return frame.load(at_least)
        except ImageError as error:
            failures.append(str(error))
            raise

    return (replace(frame, load=partial(load, frame)) for frame in source)


def _line(answer: Answer) -> str:
    parts = [answer.image, f"{answer.status.value:<9}", f"{answer.confidence:.2f}"]
    accepted = answer.status == "match"
    for best in answer.candidates[:1]:
        place = f"place {best.place_id} ({best.recording}/{best.image})"
        parts += [place if accepted else f"best guess {place}", best.label and f'"{best.label}"']
    if pose := answer.pose:
        parts.append("x {:.2f} y {:.2f} z {:.2f}".format(*pose.position))
        parts.append(f"yaw {math.degrees(pose.yaw):.0f} deg" if pose.orientation else "")
    if not accepted:
        parts.append(answer.reason)
    return "  ".join(filter(None, parts))
