"""Finds where the robot was in a bag, and chooses among the topics that claim to know."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from metricloc.errors import MetriclocError
from metricloc.geometry import Pose
from metricloc.sources.bag import Bag, Message, Topic
from metricloc.sources.cameras import find_topic
from metricloc.sources.frame import is_odometric
from metricloc.sources.geo import Utm, ground_pose, is_fix
from metricloc.sources.messages import frame_id, stamp_ns
from metricloc.sources.trajectory import Trajectory
from metricloc.sources.transforms import TransformTree, rigid, short

_TF = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
_ODOMETRY, _GPS = "nav_msgs/msg/Odometry", "sensor_msgs/msg/NavSatFix"
_POSES = (_ODOMETRY, "geometry_msgs/msg/PoseWithCovarianceStamped", "geometry_msgs/msg/PoseStamped")
# Poses of something else than the robot, or of where it should be.
_NOT_THE_ROBOT = re.compile(
    r"goal|initial_?pose|target|setpoint|waypoint|carrot|lookahead|dock|marker|aruco|apriltag"
    r"|object|origin|(^|[/_])(cmd|command|home|tag)($|[/_])"
)


@dataclass
class Way:
    """One account of the robot's way."""

    name: str  # what --poses calls it
    coordinate_frame: str
    at: Callable[[int], Pose | None]
    body: str  # the frame whose poses these are
    kind: str = "tf"

    @property
    def drifts(self) -> bool:
        return is_odometric(self.coordinate_frame)

    @property
    def rank(self) -> tuple[int, int]:
        """Lowest first: a map, then GPS, then odometry, and within each TF before topics."""
        kinds = ("tf", *_POSES, _GPS)
        named_map = self.kind != "tf" or short(self.coordinate_frame) == "map"
        tier = 2 if self.drifts else 1 if self.kind == _GPS else 0
        return tier, 2 * kinds.index(self.kind) + (not named_map)


@dataclass
class _Track:
    """The poses of one topic, as they are read."""

    kind: str
    poses: Trajectory = field(default_factory=Trajectory)
    frame: str | None = None
    child: str = ""
    utm: Utm | None = None

    def add(self, message: Any, time_ns: int) -> None:
        stamp, frame = stamp_ns(message.header) or time_ns, frame_id(message.header.frame_id)
        if self.kind == _GPS:
            fix = message.latitude, message.longitude
            if message.status.status >= 0 and is_fix(*fix):
                self.utm = self.utm or Utm.around(*fix)
                self.frame = self.utm.name
                self.poses.add(stamp, ground_pose(*self.utm.project(*fix)))
            return
        frame = frame or ("odom" if self.kind == _ODOMETRY else "map")
        self.frame = self.frame or frame
        self.child = frame_id(getattr(message, "child_frame_id", ""))
        if frame == self.frame:
            pose = getattr(message.pose, "pose", message.pose)
            self.poses.add(stamp, rigid(pose.position, pose.orientation))


class BagPoses:
    """Reads all poses in one pass before the images, as an image needs the pose after it."""

    def __init__(self, bag: Bag, image_topic: str, camera: str, wanted: str | None) -> None:
        self._bag, self._camera, self._tree = bag, camera, TransformTree()
        self._wanted, self._topic = wanted, find_topic(bag, wanted) if wanted else None
        trees = [
            name
            for name, topic in bag.topics.items()
            if topic.type in _TF and (short(name) in ("tf", "tf_static") or topic == self._topic)
        ]
        self._tracks = {
            name: _Track(topic.type)
            for name, topic in sorted(bag.topics.items(), key=partial(_remoteness, image_topic))
            if topic.type in (*_POSES, _GPS)
            and (topic == self._topic or not _NOT_THE_ROBOT.search(name.lower()))
        }
        own = _own_tree(trees, self._topic.name if self._topic else image_topic)
        for message in bag.messages([*own, *self._tracks]):
            with suppress(MetriclocError):  # one damaged message is only a gap
                self._read(message)
        children = [track.child for track in self._tracks.values() if track.child]
        self.base = self._tree.base(camera) or ""
        # A camera driver's own little tree may be all the TF there is.
        if children and not (
            self._tree.worlds(self.base) or self._tree.fixed(self.base, children[0])
        ):
            self.base = children[0]
        self.ways = sorted(self._ways(), key=lambda way: way.rank)

    def _read(self, message: Message) -> None:
        if message.type in _TF:
            static = message.topic.endswith("tf_static")
            self._tree.add(message.decode(), message.time_ns, static=static)
        else:
            self._tracks[message.topic].add(message.decode(), message.time_ns)

    def _ways(self) -> list[Way]:
        ways = [
            Way(world, world, partial(self._tree.lookup, world, self.base), self.base)
            for world in self._tree.worlds(self.base)
        ]
        for name, track in self._tracks.items():
            if not track.frame or not len(track.poses):
                continue
            on_board = self._camera, self.base
            if track.frame in on_board or self.base in self._tree.ancestors(track.frame):
                continue  # something that the robot sees
            way = Way(name, track.frame, track.poses.at, track.child or self.base, track.kind)
            if way.body != self.base and (base_on_body := self._tree.fixed(way.body, self.base)):
                way.at, way.body = partial(_moved, track.poses, base_on_body), self.base
            ways.append(way)
        return ways

    def choose(self, times: Sequence[int]) -> Way | None:
        """The way that was asked for, or the best of those that cover most of `times`."""
        topic, wanted = self._topic, self._wanted
        if not wanted:
            return _best(self.ways, times)
        if topic and topic.type in _TF:
            ways = [way for way in self.ways if way.kind == "tf"]
        else:
            ways = [way for way in self.ways if way.name.strip("/") == wanted.strip("/")]
            # "/odom" is the topic, and "odom" the frame.
            ways = [way for way in ways if way.name == wanted] or ways
        if not ways:
            offered = ", ".join(way.name for way in self.ways) or "none"
            raise MetriclocError(
                f"{self._bag.path}: {wanted} is neither a pose file nor a topic or TF frame with "
                f"poses; the bag offers: {offered}"
            )
        if way := _best(ways, times):
            return way
        raise MetriclocError(
            f"{self._bag.path}: the poses of {wanted} do not cover the images' stamps; "
            "they are too far apart, or on another clock"
        )

    def odometry(self, times: Sequence[int]) -> Way | None:
        return _best([w for w in self.ways if w.drifts and w.body == self.base], times)

    def mounts(self, body: str) -> dict[str, Pose]:
        return self._tree.mounts(body) if body else {}

    def swivels(self) -> bool:
        return self._tree.swivels(self.base, self._camera)


def _own_tree(trees: list[str], near: str) -> list[str]:
    """Robots in namespaces use the same frame names, so their trees must not be merged."""
    spaces = {name.rpartition("/")[0] for name in trees} - {""}
    own = max((space for space in spaces if near.startswith(f"{space}/")), key=len, default="")
    if not own and len(spaces) < 2:
        return trees
    return [name for name in trees if name.rpartition("/")[0] in (own, "")]


def _remoteness(image_topic: str, entry: tuple[str, Topic]) -> tuple[bool, str]:
    """Topics in the camera's namespace come first: the others may be another robot's."""
    name = entry[0]
    return name.strip("/").split("/")[0] != image_topic.strip("/").split("/")[0], name


def _moved(poses: Trajectory, offset: Pose, stamp: int) -> Pose | None:
    pose = poses.at(stamp)
    return pose @ offset if pose else None


def _best(ways: list[Way], times: Sequence[int]) -> Way | None:
    """A localiser that ran for only a moment must not win over odometry that ran throughout."""
    covered = [sum(way.at(time) is not None for time in times) for way in ways]
    enough = max(1, max(covered, default=0) / 2)
    return next((way for way, count in zip(ways, covered, strict=True) if count >= enough), None)
