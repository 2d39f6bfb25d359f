"""Latitude and longitude to metres."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

from metricloc.geometry import Pose


@dataclass(frozen=True)
class Utm:
    """One zone. A recording keeps its first, so that crossing a border makes no jump."""

    zone: int
    north: bool

    @classmethod
    def around(cls, latitude: float, longitude: float) -> Utm:
        return cls(int((longitude + 180) // 6) % 60 + 1, latitude >= 0)

    @property
    def name(self) -> str:
        return f"utm_{self.zone}{'N' if self.north else 'S'}"

    def project(self, latitude: float, longitude: float) -> tuple[float, float]:
        """East and north in metres."""
        east, north = _projection(self)(longitude, latitude)
        return east, north

    def unproject(self, east: float, north: float) -> tuple[float, float]:
        longitude, latitude = _projection(self)(east, north, inverse=True)
        return latitude, longitude


@cache
def _projection(utm: Utm) -> Any:
    import pyproj

    return pyproj.Proj(f"EPSG:{(32600 if utm.north else 32700) + utm.zone}")


def is_fix(latitude: float, longitude: float) -> bool:
    """Receivers without a fix write NaN or zeros."""
    return abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude, longitude) != (0, 0)


def ground_pose(east: float, north: float, compass: float = math.nan) -> Pose | None:
    """`compass` is in degrees clockwise from north, or NaN.

    Height is left at zero: a receiver's is off by tens of metres, which would part two visits
    to one place. None is for a point that the zone cannot hold, on the other side of the Earth.
    """
    if not math.isfinite(east + north):
        return None
    if not math.isfinite(compass):
        return Pose((east, north, 0.0))
    return Pose.planar(east, north, math.radians(90 - compass))
