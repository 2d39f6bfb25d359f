"""`metricloc map`: build, add and remove."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from metricloc.cli import arguments, map_info, map_label
from metricloc.cli.arguments import add_command, add_map, name_or_path, path
from metricloc.cli.model import MODEL_HELP
from metricloc.cli.output import shows_progress, tell
from metricloc.errors import MetriclocError
from metricloc.model.spec import DEFAULT_MODEL
from metricloc.text import printable

if TYPE_CHECKING:
    from metricloc.cli.arguments import Commands
    from metricloc.map.build import BuildReport
    from metricloc.sources.frame import Source

_BUILD = """
metricloc map build monday_bag -o site.map
metricloc map build robot_bag -o site.map --topic /front/image_raw
metricloc map build walk.mp4 photos -o site.map --no-thumbnails
"""
_ADD = "metricloc map add site.map night_bag"
_REMOVE = "metricloc map remove site.map night_bag"


def register(commands: Commands) -> None:
    overview = "\n".join([_BUILD.strip().splitlines()[0], _ADD, "metricloc map info site.map"])
    group = arguments.add_group(commands, "map", "build, change and inspect maps", overview)

    parser = add_command(group, "build", build, _BUILD)
    parser.add_argument(
        "-o", "--output", dest="map", type=path, required=True, metavar="MAP", help="a new folder"
    )
    parser.add_argument(
        "--model", type=name_or_path, default=DEFAULT_MODEL, metavar="NAME|PATH", help=MODEL_HELP
    )
    parser.add_argument(
        "--no-thumbnails", action="store_true", help="store no pictures of the site in the map"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the map at MAP")
    _add_sources(parser)

    parser = add_command(group, "add", add, _ADD)
    add_map(parser)
    parser.add_argument(
        "--model", type=name_or_path, metavar="NAME|PATH", help="fail unless it is the map's model"
    )
    _add_sources(parser)

    parser = add_command(group, "remove", remove, _REMOVE)
    add_map(parser)
    parser.add_argument("recording", metavar="RECORDING", help="its name, as `map info` lists it")

    map_label.register(group)
    map_info.register(group)


def _add_sources(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="+", type=path, metavar="SOURCE", help=arguments.SOURCE_HELP
    )
    arguments.add_topic(parser)
    arguments.add_poses(parser, several=True)
    arguments.add_provider(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="encode on this Dask cluster")


def build(args: argparse.Namespace) -> None:
    """Build a map from bags, videos or folders of images.

    Each photo of a folder becomes a place; bags and videos are thinned to keyframes.
    An interrupted build goes on where it stopped when it is run again.
    """
    from metricloc import build_map

    for given in (*args.sources, *map(path, [args.model, *(args.poses or [])])):
        if given.exists() and given.resolve().is_relative_to(args.map.resolve()):
            raise MetriclocError(f"{args.map}: a map there would overwrite the input {given}")
    report = build_map(
        _open_sources(args),
        args.map,
        model=args.model,
        thumbnails=not args.no_thumbnails,
        overwrite=args.overwrite,
        provider=args.provider,
        progress=shows_progress(),
        scheduler=args.scheduler,
    )
    _print(f"Built {args.map}", report)
    if not args.no_thumbnails:
        tell("The map holds a thumbnail of every place. --no-thumbnails leaves them out.")


def add(args: argparse.Namespace) -> None:
    """Add recordings to a map, such as the night or the other direction.

    The old places keep their ids and are not encoded again.
    """
    from metricloc import add_recordings

    report = add_recordings(
        args.map,
        _open_sources(args),
        model=args.model,
        provider=args.provider,
        progress=shows_progress(),
        scheduler=args.scheduler,
    )
    _print(f"Added to {args.map}", report)


def remove(args: argparse.Namespace) -> None:
    """Remove one recording's places from a map."""
    from metricloc import Map, remove_recording

    name = args.recording.rstrip("/")  # as Tab completes a bag's folder
    remove_recording(args.map, name)
    print(printable(f"Removed {name} from {args.map}: {len(Map.open(args.map))} places remain."))


def _open_sources(args: argparse.Namespace) -> list[Source]:
    from metricloc.sources.opening import open_sources

    return open_sources(args.sources, args.topic, args.poses)


def _print(action: str, report: BuildReport) -> None:
    for note in report.notes:
        tell(note)
    skipped = f", {report.skipped} skipped" if report.skipped else ""
    print(printable(f"{action}: {report.places} places from {report.frames} frames{skipped}."))
