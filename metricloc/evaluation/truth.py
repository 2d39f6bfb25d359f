"""Which places of a map are right answers for a frame."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import cKDTree

from metricloc.errors import MetriclocError
from metricloc.evaluation.pairs import read_pairs
from metricloc.geometry import Pose
from metricloc.sources.frame import Source, is_odometric

if TYPE_CHECKING:
    from metricloc.map.reader import Map

_WITHOUT_POSES = (
    "pass --frames N if both walk one route frame by frame, or list the right answers in "
    "--pairs FILE"
)


class GroundTruth:
    """Right answers by distance (the default), by frame number, or from a file of pairs."""

    def __init__(
        self,
        map: Map,
        source: Source,
        radius: float | None = None,
        frames: int | None = None,
        pairs: str | Path | None = None,
    ) -> None:
        if sum(rule is not None for rule in (radius, frames, pairs)) > 1:
            raise MetriclocError("give one of radius, frames and pairs, not several")
        self.map, self.source = map, source
        self.radius, self.frames, self.pairs = radius, frames, pairs
        self.notes: list[str] = []
        obstacle = self._why_poses_differ()
        self.compares_poses = obstacle is None
        if pairs is not None:
            self._listed, self.notes = read_pairs(Path(pairs), map, source)
            self.tolerance = f"the pairs in {pairs}"
        elif frames is not None:
            if frames < 0:
                raise MetriclocError(f"a tolerance of {frames} frames is negative")
            self._index(np.array([[place.index] for place in map.places()], float), frames)
            self.tolerance = f"the same frame number, +-{frames}"
            if len(map.recordings) > 1:
                self.tolerance += f", in any of the map's {len(map.recordings)} recordings"
        elif obstacle:
            raise MetriclocError(obstacle)
        else:
            self._by_distance()

    def right_places(self, index: int, name: str, pose: Pose | None) -> list[int] | None:
        """The ids that are right for a frame, nearest first; None if that is not known."""
        if self.pairs is not None:
            return self._listed.get(name, [])
        if self.frames is not None:
            return self._near((index,))
        return None if pose is None else self._near(pose.position)

    def _why_poses_differ(self) -> str | None:
        map, source = self.map, self.source
        if map.coordinate_frame is None:
            return f"{map.path}: no ground truth, as the map has no poses; {_WITHOUT_POSES}"
        if source.coordinate_frame is None:
            return (
                f"{source.path}: no ground truth, as it has no poses; give them with --poses, "
                f"{_WITHOUT_POSES}"
            )
        if source.coordinate_frame != map.coordinate_frame:
            return (
                f"{source.path}: its poses are in the coordinate frame {source.coordinate_frame!r} "
                f"and the map's in {map.coordinate_frame!r}; choose others with --poses, "
                f"{_WITHOUT_POSES}"
            )
        if is_odometric(map.coordinate_frame) and self.radius is None:
            return (
                f"{source.path}: its poses are odometry, whose origin is wherever a run starts; "
                f"pass --radius M if this run and the map's share an origin, {_WITHOUT_POSES}"
            )
        return None

    def _by_distance(self) -> None:
        chosen = self.radius is None
        self.radius = self.map.radius if chosen else self.radius
        if self.radius is None:
            raise MetriclocError(f"{self.map.path}: too small to suggest a radius; pass --radius M")
        if not 0 < self.radius < math.inf:
            raise MetriclocError(f"a radius of {self.radius} m is not a positive distance")
        self._index(self.map.positions, self.radius)
        self.tolerance = f"within {self.radius:.3g} m in {self.map.coordinate_frame!r}"
        self.tolerance += ", chosen from the map's scale" if chosen else ""
        if unposed := len(self.map) - len(self._ids):
            self.notes.append(f"{unposed} places have no pose, and never count as right")

    def _index(self, points: np.ndarray, reach: float) -> None:
        known = np.isfinite(points).all(axis=1)
        self._tree, self._ids = cKDTree(points[known]), self.map.ids[known]
        self._reach = reach

    def _near(self, point: tuple[float, ...]) -> list[int]:
        rows = np.array(self._tree.query_ball_point(point, self._reach), int)
        order = np.linalg.norm(self._tree.data[rows] - point, axis=1).argsort()
        return self._ids[rows[order]].tolist()
