"""The sets with a layout of their own: MSLS, GSV-Cities, and one folder per class."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from metricloc_training.data.scene import STREET_RADII, Scene

from metricloc.errors import MetriclocError
from metricloc.geometry import Pose
from metricloc.sources.frame import Frame
from metricloc.sources.geo import Utm, ground_pose, is_fix
from metricloc.sources.images import decode_file
from metricloc.sources.listing import list_images, natural_key
from metricloc.sources.table import Row, Table, read_table

MSLS_VALIDATION = ("cph", "sf")

_APART = 10_000.0  # metres between classes, and in height between cities of other UTM zones
_GSV_NAME = re.compile(r".+?_(\d+)_\d{4}_\d+_-?[\d.]+_(-?\d+\.?\d*)_(-?\d+\.?\d*)_")
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


def subfolders(folder: Path) -> list[Path]:
    found = (
        path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__"))
    )
    return sorted(found, key=lambda path: natural_key(path.name))


def read_classes(folders: Sequence[Path]) -> Scene:
    points = (Pose((_APART * number, 0.0, 0.0)) for number in range(len(folders)))
    return _from_classes(list(zip(points, map(list_images, folders), strict=True)))


def read_gsv_cities(images: Path) -> Scene:
    """The files' names hold all that the dataframes do. A place id is unique in its city only."""
    classes = []
    for number, city in enumerate(subfolders(images)):
        places = defaultdict(list)
        fixes: dict[str, tuple[float, float]] = {}
        for path in list_images(city):
            match = _GSV_NAME.match(path.name)
            if not match or not is_fix(float(match[2]), float(match[3])):
                raise MetriclocError(
                    f"{path}: not named city_place_year_month_bearing_lat_lon_pano"
                )
            places[match[1]].append(path)
            fixes.setdefault(match[1], (float(match[2]), float(match[3])))
        for place, paths in places.items():
            utm = Utm.around(*next(iter(fixes.values())))
            classes.append((Pose((*utm.project(*fixes[place]), _APART * number)), paths))
    return _from_classes(classes)


def read_msls(cities: Sequence[Path]) -> Scene:
    frames, passes = [], []
    for number, city in enumerate(cities):
        for side, name in enumerate(("database", "query")):
            found = list(_msls_frames(city / name, _APART * number, city.name in MSLS_VALIDATION))
            frames += found
            passes += [side] * len(found)
    return Scene.of(frames, [frame.pose for frame in frames if frame.pose], passes, STREET_RADII)


def _msls_frames(folder: Path, height: float, official: bool) -> Iterator[Frame]:
    """Without the panoramas. `official` keeps only the images of the published benchmark."""
    positions = _table(folder / "postprocessed.csv", "easting", "northing")
    raw = _table(folder / "raw.csv", "ca", "pano")
    dropped = {row["key"] for row in raw if _flag(raw, row, "pano")}
    compass = {row["key"]: float(raw.numeral(row, "ca") or "nan") for row in raw}
    if official and (folder / "subtask_index.csv").exists():
        tasks = _table(folder / "subtask_index.csv", "all")
        dropped |= {row["key"] for row in tasks if not _flag(tasks, row, "all")}
    for row in positions:
        key, east, north = row["key"], *(positions.number(row, c) for c in ("easting", "northing"))
        if east is None or north is None or not key or "/" in key:
            raise positions.error(row, "it needs an image's key, an easting and a northing")
        if key not in compass:
            raise positions.error(row, f"{key!r} is not in raw.csv")
        if key not in dropped and (pose := ground_pose(east, north, compass[key])):
            load = partial(decode_file, folder.absolute() / "images" / f"{key}.jpg")
            yield Frame(key, load, pose=Pose((east, north, height), pose.orientation))
        dropped.add(key)


def _table(path: Path, *columns: str) -> Table:
    table = read_table(path, ("key", *columns))
    table.require("key", *columns)
    return table


def _flag(table: Table, row: Row, column: str) -> bool:
    if row[column].lower() not in _TRUTH:
        raise table.error(row, f"{column} is {row[column]!r}, and neither True nor False")
    return _TRUTH[row[column].lower()]


def _from_classes(classes: Sequence[tuple[Pose, Sequence[Path]]]) -> Scene:
    """Each image of a class is a pass of its own, so any other is a positive."""
    frames = [
        Frame(p.name, partial(decode_file, p.absolute())) for _, paths in classes for p in paths
    ]
    poses = [point for point, paths in classes for _ in paths]
    passes = [number for _, paths in classes for number in range(len(paths))]
    return Scene.of(frames, poses, passes, STREET_RADII)
