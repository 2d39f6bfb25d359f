"""A CSV file that lists, for each query, the map images that are right."""

from __future__ import annotations

from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

from metricloc.errors import MetriclocError
from metricloc.sources.names import ImageNames, belong_to
from metricloc.sources.table import read_table

if TYPE_CHECKING:
    from metricloc.map.reader import Map
    from metricloc.sources.frame import Source

_COLUMNS = ("query", "map")


def read_pairs(path: Path, map: Map, source: Source) -> tuple[dict[str, list[int]], list[str]]:
    """Place ids by the name of the query's frame, and notes on the rows that fit nothing.

    Such rows are no error: one file may serve a part of the map, or a map thinned to keyframes.
    """
    table = read_table(path, _COLUMNS)
    table.require(*_COLUMNS)
    folder = source.path.resolve().name
    queries = ImageNames((folder, frame.name, frame.name) for frame in source)
    pairs: dict[str, list[int]] = {}
    unknown: dict[str, list[str]] = {"query": [], "map": []}
    for row in compress(table, belong_to(folder, [row["query"] for row in table])):
        if not row["query"]:
            raise table.error(row, "no query is named")
        where = table.where(row)
        query, place = queries.find(row["query"], where), map.names.find(row["map"], where)
        if query is not None and place is not None:
            pairs.setdefault(query, []).append(place)
        elif query is None or row["map"]:
            column = "query" if query is None else "map"
            unknown[column].append(f"{row[column]!r} on line {row.line}")
    notes = [
        f"{len(names)} pairs name an image that {owner} lacks, first {names[0]}"
        for owner, names in ((source.path, unknown["query"]), (map.path, unknown["map"]))
        if names
    ]
    if not pairs:
        raise MetriclocError("; ".join([f"{path}: no pair fits the source and the map", *notes]))
    return pairs, [f"{path}: {note}" for note in notes]
