"""Maps and queries cut from the public sets of real images, with their right answers."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from metricloc import Answer, Frame, Map, Source, build_map, open_source
from metricloc.model.encoder import Encoder, Features
from metricloc.sources.table import read_table

DATA = Path(os.environ.get("METRICLOC_DATA", Path(__file__).resolve().parents[2] / "shared/data"))


@dataclass(frozen=True)
class Cut:
    """Frames of one folder, in the order of `spans`."""

    folder: str
    spans: tuple[range, ...] = ()  # none means all

    def source(self) -> Source:
        whole = open_source(DATA / self.folder)
        frames = list(whole)
        chosen = [frames[n] for span in self.spans for n in span] if self.spans else frames
        return replace(whole, frames=lambda: iter(chosen), count=len(chosen))

    def part(self, *bounds: int) -> Cut:
        return Cut(self.folder, (*self.spans, range(*bounds)))


@dataclass(frozen=True)
class Trial:
    name: str
    site: str  # that of the map
    mapped: tuple[Cut, ...]
    queries: Cut

    def truth(self, site: Map) -> NDArray[np.bool_]:
        """(queries, places): which answers are right, by each set's own rule."""
        queries = list(self.queries.source())
        columns = [_rule(self.queries, queries, cut, site) for cut in self.mapped]
        return np.hstack(columns)


def _rule(asked: Cut, queries: Sequence[Frame], mapped: Cut, site: Map) -> NDArray[np.bool_]:
    places = list(mapped.source())
    ours, theirs = Path(asked.folder), Path(mapped.folder)
    kind = ours.parts[0]
    if ours.parent != theirs.parent or (kind == "tower" and ours != theirs):
        return np.zeros((len(queries), len(places)), bool)
    if kind == "office_loop":
        table = read_table(DATA / kind / "pairs.csv", expect=("query", "map"))
        pairs = {(row["query"], row["map"]) for row in table}
        return np.array([[(q.name, p.name) in pairs for p in places] for q in queries])
    if kind in ("london", "kitchen"):
        a, b = (np.array([f.pose.position for f in fs if f.pose]) for fs in (queries, places))
        return np.linalg.norm(a[:, None] - b, axis=2) <= (25 if kind == "london" else site.radius)
    numbers = {
        frame.name: n for cut in (ours, theirs) for n, frame in enumerate(open_source(DATA / cut))
    }
    a, b = (np.array([numbers[frame.name] for frame in fs]) for fs in (queries, places))
    return np.abs(a[:, None] - b) <= (2 if kind == "gardens_point" else 5)


def _hopping(cut: Cut) -> Cut:
    """Ten frames from each half of a walk in turn."""
    firsts = (0, 150, 60, 110, 30, 180, 90, 130, 10, 160, 70, 120, 40, 190, 80, 140)
    return Cut(cut.folder, tuple(range(first, first + 10) for first in firsts))


LEFT, RIGHT, NIGHT = (Cut(f"gardens_point/{n}") for n in ("day_left", "day_right", "night_right"))
VAL, VAL_QUERY, TRAIN, TRAIN_QUERY = (
    Cut(f"london/{split}/{role}") for split in ("val", "train") for role in ("map", "query")
)
LAP_1, LAP_2 = Cut("office_loop/lap1"), Cut("office_loop/lap2")
KITCHEN, KITCHEN_QUERY = Cut("kitchen/map"), Cut("kitchen/query")
FLOOR_10, FLOOR_11, FLOOR_12 = (Cut(f"tower/floor{n}") for n in (10, 11, 12))
BASEMENT = Cut("tower/basement2")

RECALL = (
    Trial("day_right / night", "gardens", (RIGHT,), NIGHT),
    Trial("day_left / night", "gardens", (LEFT,), NIGHT),
    Trial("London val", "london", (VAL,), VAL_QUERY),
)
MORE = (
    Trial("day_left / day_right", "gardens", (LEFT,), RIGHT),
    Trial("night / day_left", "gardens", (NIGHT,), LEFT),
    Trial("London train", "london", (TRAIN,), TRAIN_QUERY),
    Trial("office_loop", "office", (LAP_1,), LAP_2),
    Trial("kitchen", "kitchen", (KITCHEN,), KITCHEN_QUERY),
)
PARTLY_MAPPED = (
    Trial("day_left 0-99 / night", "gardens", (LEFT.part(100),), NIGHT),
    Trial("day_right 100-199 / day_left", "gardens", (RIGHT.part(100, 200),), LEFT),
    Trial("night 0-99 / day_right", "gardens", (NIGHT.part(100),), RIGHT),
    Trial("day_left 120-139 / day_right", "gardens", (LEFT.part(120, 140),), RIGHT),
    Trial("day_left 50-54 / day_right", "gardens", (LEFT.part(50, 55),), RIGHT.part(100)),
    Trial("day_left 30 / day_right", "gardens", (LEFT.part(30, 31),), RIGHT.part(100)),
    Trial("both days / night", "gardens", (LEFT, RIGHT), NIGHT),
    Trial("day_left / night, carried", "gardens", (LEFT,), NIGHT.part(41).part(150, 200)),
    Trial("day_left / night, reversing", "gardens", (LEFT,), NIGHT.part(80).part(78, 20, -1)),
    Trial("day_left / night, 3x speed", "gardens", (LEFT,), NIGHT.part(0, 200, 3)),
    Trial("day_left 0-99 / night, often carried", "gardens", (LEFT.part(100),), _hopping(NIGHT)),
    Trial("night 0-99 / day_right, often carried", "gardens", (NIGHT.part(100),), _hopping(RIGHT)),
    Trial("every 3rd of day_left / night", "gardens", (LEFT.part(0, 200, 3),), NIGHT),
    Trial("every 4th of day_right / day_left", "gardens", (RIGHT.part(0, 200, 4),), LEFT),
    Trial("every 4th of day_right 0-99 / day_left", "gardens", (RIGHT.part(0, 100, 4),), LEFT),
    Trial("every 3rd of night 100-199 / day_right", "gardens", (NIGHT.part(100, 200, 3),), RIGHT),
    Trial("London val, half", "london", (VAL.part(130),), VAL_QUERY),
    Trial("London val, 20 places", "london", (VAL.part(100, 120),), VAL_QUERY),
    Trial("London val, 10 places", "london", (VAL.part(225, 235),), VAL_QUERY),
    Trial("London val, 40 places", "london", (VAL.part(25, 65),), VAL_QUERY),
    Trial("office_loop, first half", "office", (LAP_1.part(20),), LAP_2),
    Trial("office_loop, second half", "office", (LAP_1.part(20, 40),), LAP_2),
    Trial("office_loop, 6 places", "office", (LAP_1.part(8, 14),), LAP_2),
    Trial(
        "floor 11 even / odd",
        "tower",
        (FLOOR_10, FLOOR_11.part(0, 123, 2)),
        FLOOR_11.part(1, 123, 2),
    ),
)
OFF_MAP = (
    Trial("day_left / London", "gardens", (LEFT,), VAL_QUERY),
    Trial("day_left / floor 12", "gardens", (LEFT,), FLOOR_12),
    Trial("night / floor 10", "gardens", (NIGHT,), FLOOR_10),
    Trial("day_right / basement", "gardens", (RIGHT,), BASEMENT),
    Trial("every 3rd of day_left / London", "gardens", (LEFT.part(0, 200, 3),), VAL_QUERY),
    Trial("every 4th of day_right / floor 12", "gardens", (RIGHT.part(0, 200, 4),), FLOOR_12),
    Trial("London val / day_right", "london", (VAL,), RIGHT),
    Trial("office_loop / floor 11", "office", (LAP_1,), FLOOR_11),
    Trial("kitchen / floor 11", "kitchen", (KITCHEN,), FLOOR_11),
    Trial("floors 10, 11 / floor 12", "tower", (FLOOR_10, FLOOR_11), FLOOR_12),
    Trial("floors 11, 12 / floor 10", "tower", (FLOOR_11, FLOOR_12), FLOOR_10),
    Trial("floors 10, 11, day_left / floor 12", "tower", (FLOOR_10, FLOOR_11, LEFT), FLOOR_12),
    Trial("20 of floor 10 / basement", "tower", (FLOOR_10.part(40, 60),), BASEMENT),
    Trial("floors 10, 11 / basement", "tower", (FLOOR_10, FLOOR_11), BASEMENT),
)
ALL = (*RECALL, *MORE, *PARTLY_MAPPED, *OFF_MAP)


@contextmanager
def maps_of(trials: Sequence[Trial], **options: Any) -> Iterator[dict[Trial, Map]]:
    """Each trial's map. Meanwhile every picture is encoded once, so time nothing in the block."""
    encode, memory = Encoder.encode, dict[tuple[str, bytes], Features]()

    def remembered(encoder: Encoder, pictures: NDArray[np.uint8]) -> Features:
        keys = [(encoder.precision, hashlib.sha1(picture.data).digest()) for picture in pictures]
        for key, picture in zip(keys, pictures, strict=True):
            if key not in memory:
                memory[key] = encode(encoder, picture[None])
        columns = zip(*(vars(memory[key]).values() for key in keys), strict=True)
        return Features(*(None if c[0] is None else np.concatenate(c) for c in columns))  # type: ignore[arg-type]

    with TemporaryDirectory() as folder, patch.object(Encoder, "encode", remembered):
        built: dict[tuple[Cut, ...], Map] = {}
        for mapped in dict.fromkeys(trial.mapped for trial in trials):
            path = Path(folder) / str(len(built))
            build_map([cut.source() for cut in mapped], path, **options)
            built[mapped] = Map.open(path)
        yield {trial: built[trial.mapped] for trial in trials}


def right_answers(answers: Sequence[Answer], truth: NDArray[np.bool_]) -> NDArray[np.bool_]:
    pairs = zip(answers, truth, strict=True)
    return np.array([bool(a.candidates and row[a.candidates[0].place_id]) for a, row in pairs])


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
