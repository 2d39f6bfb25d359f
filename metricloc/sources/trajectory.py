"""Poses over time, kept in flat arrays and interpolated on demand."""

from __future__ import annotations

import math
from array import array
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from metricloc.geometry import Pose

SECOND = 10**9
_SAME_TIME = SECOND // 1000  # text files round their stamps
# The longest gap that is bridged: three usual periods, but within these bounds.
_GAP_PERIODS, _GAP_BOUNDS = 3, (SECOND, 5 * SECOND)
_NO_HEADING = (0.0, 0.0, 0.0, 0.0)


class Trajectory:
    """64 bytes a pose. Add all of them, then ask."""

    def __init__(self) -> None:
        self._stamps = array("q")
        self._values = array("d")

    def __len__(self) -> int:
        return len(self._stamps)

    def add(self, stamp_ns: int, pose: Pose | None) -> None:
        if pose is not None:
            self._stamps.append(stamp_ns)
            self._values.extend((*pose.position, *(pose.orientation or _NO_HEADING)))

    @property
    def span(self) -> tuple[int, int]:
        return min(self._stamps, default=0), max(self._stamps, default=0)

    def at(self, stamp_ns: int) -> Pose | None:
        """The pose at that time, or None before the first, after the last and in a long gap."""
        stamps, values, longest_gap = self._ordered
        after = int(np.searchsorted(stamps, stamp_ns))
        if 0 < after < len(stamps):
            start, end = int(stamps[after - 1]), int(stamps[after])
            if end - start <= longest_gap:
                share = (stamp_ns - start) / (end - start)
                return _blend(values[after - 1].tolist(), values[after].tolist(), share)
        for index in (after, after - 1):
            if 0 <= index < len(stamps) and abs(int(stamps[index]) - stamp_ns) <= _SAME_TIME:
                return checked_pose(values[index].tolist())
        return None

    @cached_property
    def _ordered(self) -> tuple[NDArray[np.int64], NDArray[np.float64], float]:
        stamps = np.frombuffer(self._stamps, np.int64)
        values = np.frombuffer(self._values, np.float64).reshape(-1, 7)
        if (np.diff(stamps) <= 0).any():
            usable = np.flatnonzero(~_passed_twice(stamps))
            stamps, first = np.unique(stamps[usable], return_index=True)
            values = values[usable[first]]
        period = float(np.median(np.diff(stamps))) if len(stamps) > 1 else 0.0
        return stamps, values, float(np.clip(_GAP_PERIODS * period, *_GAP_BOUNDS))


def _passed_twice(stamps: NDArray[np.int64]) -> NDArray[np.bool_]:
    """After a clock is set back, a stamp names two poses, and neither can be trusted."""
    steps = np.diff(stamps)
    starts = np.r_[0, np.flatnonzero((steps < -2 * SECOND) | (steps > _GAP_BOUNDS[1])) + 1]
    firsts = np.sort(np.minimum.reduceat(stamps, starts))
    lasts = np.sort(np.maximum.reduceat(stamps, starts))
    return np.searchsorted(firsts, stamps, "right") - np.searchsorted(lasts, stamps, "left") > 1


def checked_pose(values: Sequence[float]) -> Pose | None:
    """From x, y, z, qx, qy, qz, qw. None if one is not finite; no heading if q is zero."""
    if not math.isfinite(sum(values)):
        return None
    x, y, z, qx, qy, qz, qw = values
    norm = math.hypot(qx, qy, qz, qw)
    return Pose((x, y, z), (qx / norm, qy / norm, qz / norm, qw / norm) if norm > 1e-6 else None)


def _blend(first: list[float], second: list[float], share: float) -> Pose | None:
    """Linear in position and spherical in rotation. SciPy's Slerp costs 30 times as much."""
    if share == 1:
        return checked_pose(second)
    position = [a + share * (b - a) for a, b in zip(first[:3], second[:3], strict=True)]
    if not (any(first[3:]) and any(second[3:])):
        return checked_pose([*position, *_NO_HEADING])
    pairs = list(zip(first[3:], second[3:], strict=True))
    cosine = sum(a * b for a, b in pairs)
    angle = max(math.acos(min(abs(cosine), 1.0)), 1e-4)
    near, far = math.sin((1 - share) * angle), math.copysign(math.sin(share * angle), cosine)
    return checked_pose([*position, *((near * a + far * b) / angle for a, b in pairs)])
