"""What the columns of a pose table mean."""

from __future__ import annotations

import math
import re
from decimal import Decimal

from scipy.spatial.transform import Rotation

from metricloc.errors import MetriclocError
from metricloc.geometry import Pose
from metricloc.sources.geo import Utm, ground_pose, is_fix
from metricloc.sources.table import Row, Table
from metricloc.sources.trajectory import checked_pose

_ANGLES = ("roll", "pitch", "yaw")
_QUATERNION = ("qx", "qy", "qz", "qw")
_TIME_UNITS = {"s": 9, "sec": 9, "seconds": 9, "ms": 6, "us": 3, "ns": 0}
_LENGTH_UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_ANGLE_UNITS = ("rad", "radians", "deg", "degrees")
_SPELLINGS = {
    "image": "image image_name image_path filename file_name file img photo path name frame",
    "time": "timestamp time_stamp stamp time t",
    "label": "label",
    "frame_id": "frame_id coordinate_frame",
    "x": "x tx px pos_x position_x p_x p_rs_r_x east easting utm_east",
    "y": "y ty py pos_y position_y p_y p_rs_r_y north northing utm_north",
    "z": "z tz pz pos_z position_z p_z p_rs_r_z",
    **{f"q{a}": f"q{a} q_{a} quat_{a} orientation_{a} q_rs_{a}" for a in "xyzw"},
    "roll": "roll",
    "pitch": "pitch",
    "yaw": "yaw theta",
    "compass": "compass bearing heading",
    "latitude": "latitude lat gpslatitude",
    "longitude": "longitude lon lng long gpslongitude",
}
_UNITS = {
    "time": tuple(_TIME_UNITS),
    **dict.fromkeys("xyz", tuple(_LENGTH_UNITS)),
    **dict.fromkeys(_ANGLES, _ANGLE_UNITS),
    **dict.fromkeys(("compass", "latitude", "longitude"), _ANGLE_UNITS[2:]),
}
# Column name -> meaning and unit. Of two names for one meaning, the earlier wins.
COLUMNS = {
    f"{spelling}_{unit}".rstrip("_"): (meaning, unit)
    for meaning, spellings in _SPELLINGS.items()
    for spelling in spellings.split()
    for unit in ("", *_UNITS.get(meaning, ()))
}


def nanoseconds(numeral: str, unit: str = "") -> int | None:
    """Without a unit, a stamp's size tells: no recording is 3,000 years from 1970."""
    value = Decimal(numeral)
    by_size = 9 - 3 * sum(abs(value) >= bound for bound in (10**11, 10**14, 10**17))
    stamp = round(value.scaleb(_TIME_UNITS.get(unit, by_size)))
    return stamp if abs(stamp) < 2**62 else None


class PoseColumns:
    def __init__(self, table: Table) -> None:
        self.table = table
        self._names: dict[str, str] = {}
        for name, (meaning, _) in COLUMNS.items():
            if name in table.columns:
                self._names.setdefault(meaning, name)
        self._utm: Utm | None = None
        self._geographic = not self.has("x", "y") and self.has("latitude", "longitude")
        self._check()

    def has(self, *meanings: str) -> bool:
        return all(meaning in self._names for meaning in meanings)

    def text(self, row: Row, meaning: str) -> str:
        return row[self._names[meaning]] if self.has(meaning) else ""

    def coordinate_frame(self) -> str:
        """Valid once the poses have been read."""
        if self._utm:
            return self._utm.name
        stated = {self.text(row, "frame_id") for row in self.table} - {""}
        if all(name.isdigit() for name in stated):  # the number of a picture, not a TF frame
            return "map"
        if len(stated) > 1:
            raise self._error(f"it mixes the coordinate frames {' and '.join(sorted(stated)[:2])}")
        return stated.pop()

    def stamp(self, row: Row) -> int:
        name = self._names["time"]
        numeral = self.table.numeral(row, name)
        stamp = None if numeral is None else nanoseconds(numeral, COLUMNS[name][1])
        if stamp is None:
            raise self.table.error(row, f"{name} is {row[name]!r}, which is not a time stamp")
        return stamp

    def pose(self, row: Row) -> Pose | None:
        """None for a row whose position is left empty."""
        if self._geographic:
            fix = self._all(row, "latitude", "longitude")
            if fix is None or not any(fix):
                return None
            if not is_fix(*fix):
                raise self.table.error(row, f"{fix[0]}, {fix[1]} is no latitude and longitude")
            self._utm = self._utm or Utm.around(*fix)
            x, y = self._utm.project(*fix)
        elif self.has("x", "y") and (ground := self._all(row, "x", "y")):
            x, y = ground
        else:
            return None
        position = x, y, (self._all(row, "z") or [0.0])[0]
        if self.has("z", "qw") and not self._all(row, "z") and self._all(row, "qw"):
            raise self.table.error(row, f"{self._names['z']} has no value")
        if quaternion := self._all(row, *_QUATERNION):
            if abs((norm := math.hypot(*quaternion)) - 1) > 0.05 and norm:
                raise self.table.error(row, f"the quaternion has length {norm:.3g}, not 1")
            return checked_pose((*position, *quaternion))
        if self.has("yaw") and (angles := self._all(row, *_ANGLES)):
            return Pose.of(position, Rotation.from_euler("xyz", angles))
        pose = ground_pose(x, y, (self._all(row, "compass") or [math.nan])[0])
        return Pose(position, pose.orientation) if pose else None

    def _all(self, row: Row, *meanings: str) -> list[float] | None:
        """Values that belong together, in metres and radians. An absent column counts as zero."""
        values = {m: self._value(row, m) for m in meanings if self.has(m)}
        empty = [self._names[meaning] for meaning, value in values.items() if value is None]
        if len(empty) == len(values):
            return None
        if empty:
            raise self.table.error(row, f"{empty[0]} has no value")
        return [values.get(meaning) or 0.0 for meaning in meanings]

    def _value(self, row: Row, meaning: str) -> float | None:
        name = self._names[meaning]
        value, unit = self.table.number(row, name), COLUMNS[name][1]
        if value is None:
            return None
        if meaning not in _ANGLES:
            return value * _LENGTH_UNITS.get(unit, 1.0)
        if not unit and abs(value) > 2 * math.pi + 0.01:
            raise self.table.error(
                row,
                f"{name} is {row[name]}, which is over a full turn in radians; "
                f"name the column {meaning}_deg or {meaning}_rad",
            )
        return math.radians(value) if unit.startswith("deg") else value

    def _check(self) -> None:
        found = ", ".join(self.table.columns)
        only_labels = self.has("image", "label") and not self._names.keys() & {"x", "y", "latitude"}
        if not (self.has("x", "y") or self._geographic or only_labels):
            raise self._error(
                f"its header needs x and y, or latitude and longitude, but has {found}"
            )
        if "w" in self.table.columns and not self.has("qw"):
            raise self._error(
                "x, y, z and w could be a quaternion; name its columns qx, qy, qz, qw"
            )
        absent = [name for name in _QUATERNION if not self.has(name)]
        if 0 < len(absent) < 4 and absent != ["qx", "qy"]:  # qz and qw alone are a planar turn
            raise self._error(f"the quaternion lacks the column {absent[0]}")
        unread = [name for name in self.table.columns if name not in COLUMNS]
        for name in unread:
            if (odd := re.fullmatch(r"(z|yaw)_[a-z]+", name)) and not self.has(odd[1]):
                raise self._error(f"the unit of {name} is not known; use m, rad or deg")
        on_earth = self._geographic or "east" in self._names.get("x", "")
        turned = self.has("yaw") or self.has("qw")
        if self._names.get("compass", "").startswith("heading") and not (on_earth or turned):
            raise self._error(
                "heading could be either; name the column yaw (radians from x towards y), "
                "yaw_deg, or compass (degrees clockwise from north)"
            )

    def _error(self, cause: str) -> MetriclocError:
        return MetriclocError(f"{self.table.path}: {cause}")
