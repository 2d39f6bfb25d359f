"""Positions that photos carry themselves: in their names, or as EXIF GPS."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import PIL.Image

from metricloc.geometry import Pose
from metricloc.sources.geo import Utm, ground_pose, is_fix
from metricloc.sources.images import FORMATS

_GPS_IFD = 0x8825
_LATITUDE, _LONGITUDE, _STATUS, _DIRECTION = 2, 4, 9, 17  # a side's letter is in the tag before
_HEADING_FIELD = 9


class Geotags(NamedTuple):
    poses: list[Pose | None]  # one for each image
    coordinate_frame: str


def read_geotags(images: Sequence[Path]) -> Geotags | None:
    return _from_names(images) or _from_exif(images)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _from_names(images: Sequence[Path]) -> Geotags | None:
    """Names like @east@north@zone@letter@lat@lon@pano@tile@heading@...@.jpg."""
    poses, zones = [], []
    for image in images:
        fields = image.stem.split("@") + [""] * _HEADING_FIELD
        east, north, zone, band = fields[1:5]
        poses.append(ground_pose(_number(east), _number(north), _number(fields[_HEADING_FIELD])))
        stated = poses[-1] and zone.isdecimal() and 1 <= int(zone) <= 60 and band.isalpha()
        zones.append(Utm(int(zone), band.upper() >= "N") if stated else None)
    if not any(poses):
        return None
    known = [zone for zone in zones if zone]
    # Cities far apart fit no one zone. They keep their own, as the benchmarks' tools have it.
    if not known or any(abs(zone.zone - known[0].zone) > 1 for zone in known):
        return Geotags(poses, "utm")
    for number, (pose, own) in enumerate(zip(poses, zones, strict=True)):
        if pose and own and own != known[0]:
            moved = known[0].project(*own.unproject(*pose.position[:2]))
            poses[number] = Pose((*moved, 0.0), pose.orientation)
    return Geotags(poses, known[0].name)


def _from_exif(images: Sequence[Path]) -> Geotags | None:
    fixes = [_exif_fix(image) for image in images]
    first = next(filter(None, fixes), None)
    if first is None:
        return None
    utm = Utm.around(*first[:2])
    poses = [ground_pose(*utm.project(*fix[:2]), fix[2]) if fix else None for fix in fixes]
    return Geotags(poses, utm.name)


def _exif_fix(image: Path) -> tuple[float, float, float] | None:
    """Latitude, longitude and compass direction (NaN if there is none), all in degrees."""
    try:
        with PIL.Image.open(image, formats=FORMATS) as picture:
            if picture.format == "PNG" and "exif" not in picture.info:
                return None  # Pillow would decode the whole picture to look further
            gps = picture.getexif().get_ifd(_GPS_IFD)
        latitude, longitude = (
            sum(float(part) / 60**place for place, part in enumerate(gps[tag]))
            * {"N": 1, "E": 1, "S": -1, "W": -1}[gps[tag - 1].strip("\0 ").upper()]
            for tag in (_LATITUDE, _LONGITUDE)
        )
        direction = float(gps.get(_DIRECTION, math.nan))
    except Exception:  # no tags, or broken ones; a broken picture is reported when it is loaded
        return None
    void = gps.get(_STATUS) == "V"
    return (latitude, longitude, direction) if is_fix(latitude, longitude) and not void else None
