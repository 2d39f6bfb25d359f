"""`metricloc map label`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from metricloc.cli.arguments import add_command, add_map, path
from metricloc.errors import MetriclocError
from metricloc.text import printable

if TYPE_CHECKING:
    from metricloc.cli.arguments import Commands
    from metricloc.map.reader import Map

_EXAMPLES = """
metricloc map label site.map 12 "dock 3"
metricloc map label site.map IMG_0042.jpg charger
metricloc map label site.map --file labels.csv
"""


def register(commands: Commands) -> None:
    parser = add_command(commands, "label", run, _EXAMPLES)
    add_map(parser)
    parser.add_argument("place", nargs="?", metavar="PLACE", help="a place id or an image's name")
    parser.add_argument("label", nargs="?", metavar="LABEL", help='"" removes the label')
    parser.add_argument(
        "--file", type=path, help="a CSV with the column label, and either place_id or image"
    )


def run(args: argparse.Namespace) -> None:
    """Name places. The label comes with every answer that matches the place.

    `metricloc map info MAP --places` lists the ids.
    """
    from metricloc import Map, label_places

    if (args.place is not None) if args.file else (args.label is None):
        raise MetriclocError("map label takes PLACE and LABEL, or else --file")
    map = Map.open(args.map)
    if args.file:
        labels = _read(args.file, map)
    elif args.place.isdecimal():
        labels = {_by_id(map, args.place, str(args.map)): args.label}
    else:
        labels = {_by_image(map, args.place, str(args.map)): args.label}
    label_places(args.map, labels)
    given = sum(label != "" for label in labels.values())
    print(printable(f"{args.map}: {given} labelled, {len(labels) - given} left without a label."))


def _read(file: Path, map: Map) -> dict[int, str]:
    from metricloc.sources.table import read_table

    table = read_table(file, ("place_id", "image", "label"))
    table.require("label")
    if not {"place_id", "image"} & set(table.columns):
        table.require("place_id", "image")
    if not len(table):
        raise MetriclocError(f"{file}: it has no rows")
    labels: dict[int, str] = {}
    for row in table:
        where = table.where(row)
        if row.get("place_id") or "image" not in row:
            place = _by_id(map, table.numeral(row, "place_id") or "", where)
        else:
            place = _by_image(map, row["image"], where)
        if labels.setdefault(place, row["label"]) != row["label"]:
            raise table.error(row, f"place {place} has the label {labels[place]!r} further up")
    return labels


def _by_id(map: Map, number: str, where: str) -> int:
    if not number or float(number) not in map.ids:
        raise MetriclocError(f"{where}: the map has no place with the id {number!r}")
    return int(float(number))


def _by_image(map: Map, image: str, where: str) -> int:
    place = map.names.find(image, where)
    if place is None:
        raise MetriclocError(f"{where}: the map has no image {image!r}")
    return place
