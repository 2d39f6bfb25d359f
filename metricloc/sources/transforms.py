"""The TF tree of a bag, reduced to what places need: the base's way, and the mounts on it."""

from __future__ import annotations

import math
from collections import defaultdict
from functools import reduce
from operator import matmul
from typing import Any

from metricloc.geometry import Pose
from metricloc.sources.messages import frame_id, stamp_ns
from metricloc.sources.trajectory import Trajectory, checked_pose

IDENTITY = Pose.planar(0, 0, 0)
_BASES = ("base_link", "base_footprint", "base", "body")
_PLAY = 0.05, math.radians(3)  # metres and radians that a joint may give and still be a mount


def short(frame: str) -> str:
    """Without a robot's prefix: "robot1/odom" is "odom"."""
    return frame.rpartition("/")[2]


def rigid(position: Any, rotation: Any) -> Pose | None:
    return checked_pose(
        (position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w)
    )


class TransformTree:
    def __init__(self) -> None:
        self.parents: dict[str, str] = {}
        self._first: dict[str, Pose] = {}  # by child, as are the next two
        self._moved: set[str] = set()
        self._ways: dict[str, Trajectory] = defaultdict(Trajectory)
        self._timed: set[str] = set()

    def add(self, message: Any, time_ns: int, *, static: bool) -> None:
        for link in message.transforms:
            parent, child = frame_id(link.header.frame_id), frame_id(link.child_frame_id)
            pose = rigid(link.transform.translation, link.transform.rotation)
            if pose is None or pose.orientation is None:
                continue
            if child not in self.parents and child not in self.ancestors(parent):
                self.parents[child] = parent
            if self.parents.get(child) != parent:  # a second parent, or a loop
                continue
            if static:
                self._first[child] = pose
                continue
            first = self._first.setdefault(child, pose)
            self._timed.add(child)
            if first.distance(pose) > _PLAY[0] or first.angle(pose) > _PLAY[1]:
                self._moved.add(child)
            # Wheels and arms would fill the memory, and no place depends on them.
            if not any(short(frame) == _BASES[0] for frame in self.ancestors(parent)):
                self._ways[child].add(stamp_ns(link.header) or time_ns, pose)

    def ancestors(self, frame: str) -> list[str]:
        """The frame itself, its parent, and so on to the root."""
        chain = [frame]
        while chain[-1] in self.parents:
            chain.append(self.parents[chain[-1]])
        return chain

    def base(self, camera: str) -> str | None:
        """The frame that stands for the robot: REP 105's, or else the one that carries the rest."""
        chain = self.ancestors(camera)
        frames = chain if len(chain) > 1 else []
        everywhere = {*self.parents, *self.parents.values()}
        for name in _BASES:
            if named := [frame for frame in frames if short(frame) == name]:
                return named[-1]  # an arm has a base_link of its own
        for name in _BASES:  # the camera is not linked, so only one robot may be there
            if len(named := [frame for frame in everywhere if short(frame) == name]) == 1:
                return named[0]
        moving = [frame for frame in frames if frame in self._moved]
        timed = [frame for frame in frames if frame in self._timed]
        return next(iter(moving + timed + frames[::-1]), None)

    def mounts(self, base: str) -> dict[str, Pose]:
        """Every frame that is fixed to the base, and its pose on it."""
        found = {frame: self.fixed(base, frame) for frame in sorted({base, *self.parents})}
        return {frame: pose for frame, pose in found.items() if pose}

    def fixed(self, base: str, frame: str) -> Pose | None:
        """`frame` on `base`, if the two are linked and nothing between them moves."""
        up, down = self.ancestors(base), self.ancestors(frame)
        if up[-1] != down[-1]:
            return None
        above, below = [f for f in up if f not in down], [f for f in down if f not in up]
        if self._moved.intersection(above + below) or self._timed.intersection(above):
            return None
        start, end = (
            reduce(matmul, [self._first[child] for child in chain[::-1]], IDENTITY)
            for chain in (above, below)
        )
        return start.inverse() @ end

    def swivels(self, base: str, camera: str) -> bool:
        """Whether the camera is on the base but moves there, as on a gimbal or an arm."""
        return base in self.ancestors(camera) and self.fixed(base, camera) is None

    def worlds(self, base: str) -> list[str]:
        """The frames in which the base has a way, from the nearest to the root."""
        chain = self.ancestors(base)
        timed = [index for index, frame in enumerate(chain) if frame in self._ways]
        return chain[timed[0] + 1 :] if timed else []

    def lookup(self, world: str, base: str, stamp: int) -> Pose | None:
        chain = self.ancestors(base)
        links = [
            self._ways[child].at(stamp) if child in self._ways else self._first[child]
            for child in reversed(chain[: chain.index(world)])
        ]
        known = [link for link in links if link]
        return reduce(matmul, known) if len(known) == len(links) else None
