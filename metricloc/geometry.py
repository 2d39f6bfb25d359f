"""Rigid poses in metres, in float64 so that UTM coordinates keep their centimetres."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

_FIELDS = ("x", "y", "z", "qx", "qy", "qz", "qw")


@dataclass(frozen=True)
class Pose:
    """A position, and an xyzw unit quaternion unless the heading is unknown (plain GPS)."""

    position: tuple[float, float, float]
    orientation: tuple[float, float, float, float] | None = None

    @classmethod
    def of(cls, position: Iterable[float], rotation: Rotation | None = None) -> Pose:
        x, y, z = map(float, position)
        if rotation is None:
            return cls((x, y, z))
        qx, qy, qz, qw = map(float, rotation.as_quat())
        return cls((x, y, z), (qx, qy, qz, qw))

    @classmethod
    def planar(cls, x: float, y: float, yaw: float) -> Pose:
        """A pose on the ground, with `yaw` in radians counter-clockwise from the x axis."""
        return cls((float(x), float(y), 0.0), (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)))

    @property
    def rotation(self) -> Rotation:
        """The orientation, or the identity where it is unknown."""
        return Rotation.from_quat(self.orientation or (0.0, 0.0, 0.0, 1.0))

    @property
    def yaw(self) -> float:
        x, y, z, w = self.orientation or (0.0, 0.0, 0.0, 1.0)
        return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))

    def __matmul__(self, other: Pose) -> Pose:
        """Chain transforms: `map_from_base @ base_from_camera` is `map_from_camera`."""
        rotation = self.rotation
        position = rotation.apply(other.position) + np.asarray(self.position)
        return Pose.of(position, rotation * other.rotation if self.orientation else None)

    def inverse(self) -> Pose:
        rotation = self.rotation.inv()
        return Pose.of(-rotation.apply(self.position), rotation)

    def distance(self, other: Pose) -> float:
        return math.dist(self.position, other.position)

    def angle(self, other: Pose) -> float:
        """Radians between the two orientations, or 0 where either is unknown."""
        if self.orientation is None or other.orientation is None:
            return 0.0
        cosine = abs(sum(a * b for a, b in zip(self.orientation, other.orientation, strict=True)))
        return 2 * math.acos(min(cosine, 1.0))

    def to_dict(self) -> dict[str, float | None]:
        return dict(zip(_FIELDS, (*self.position, *(self.orientation or [None] * 4)), strict=True))
