"""`metricloc map info`."""

from __future__ import annotations

import argparse
import re
from typing import TYPE_CHECKING, Any

from metricloc.cli.arguments import add_command, add_map, path
from metricloc.cli.output import check_output, print_json, tell
from metricloc.text import aligned

if TYPE_CHECKING:
    from metricloc.cli.arguments import Commands
    from metricloc.map.reader import Place

_EXAMPLES = """
metricloc map info site.map --plot route.png
metricloc map info site.map --places
"""


def register(commands: Commands) -> None:
    parser = add_command(commands, "info", run, _EXAMPLES)
    add_map(parser)
    parser.add_argument("--plot", type=path, metavar="FILE", help="draw the route: png, svg or pdf")
    parser.add_argument("--places", action="store_true", help="list the places instead")
    parser.add_argument("--json", action="store_true", help="print JSON, one object a line")


def run(args: argparse.Namespace) -> None:
    """Show what a map holds."""
    from metricloc import Map

    map = Map.open(args.map)
    if args.plot:
        from metricloc.evaluation.plots import plot_map

        check_output(args.plot, (".png", ".svg", ".pdf"), [args.map])
        plot_map(map, args.plot)
        tell(f"Wrote {args.plot}")
    if args.json:
        for record in (_place(place) for place in map.places()) if args.places else [map.info()]:
            print_json(record)
    elif args.places:
        print(_table([_place(place) for place in map.places()]))
    else:
        info = map.info()
        lists = [key for key, v in info.items() if v and isinstance(v, list) and type(v[0]) is dict]
        rows = [(_title(key), _text(info[key])) for key in info if key not in lists]
        print(aligned([("Map", ""), *rows]), *(_table(info[k], k) for k in lists), sep="\n\n")


def _place(place: Place) -> dict[str, Any]:
    x, y, z = place.pose.position if place.pose else (None, None, None)
    return {
        "place_id": place.id,
        "recording": place.recording,
        "image": place.image,
        "x": x,
        "y": y,
        "z": z,
        "label": place.label,
    }


def _table(records: list[dict[str, Any]], title: str = "") -> str:
    first, *others = map(_title, records[0])
    rows = ([_text(value) for value in record.values()] for record in records)
    return aligned([(title.capitalize() or first, *others), *rows])


def _title(key: str) -> str:
    return re.sub(r" mb$", " (MB)", re.sub(r" m$", " (m)", key.replace("_", " ")))


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}".rstrip("0").rstrip(".")
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value)) or "-"
    if isinstance(value, dict):
        return ", ".join(f"{key} {_text(item)}" for key, item in value.items()) or "-"
    return "-" if value is None else str(value)
