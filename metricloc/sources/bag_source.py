"""One camera of a bag, with the robot's pose at each of its frames."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from metricloc.errors import MetriclocError
from metricloc.geometry import Pose
from metricloc.sources.bag import Bag, open_bag
from metricloc.sources.bag_poses import BagPoses, Way
from metricloc.sources.cameras import choose_camera
from metricloc.sources.frame import Frame, Source
from metricloc.sources.messages import frame_from_message, refuse
from metricloc.sources.pixels import BitDepth
from metricloc.sources.pose_file import PoseFile, read_pose_file
from metricloc.sources.posing import pose_recording

_PROBES = 100  # moments at which the ways are compared


def open_bag_source(path: Path, topic: str | None, poses: PoseFile | str | None) -> Source:
    """`poses` is a pose file, the name of a topic or TF frame, or None for the bag's best."""
    bag = open_bag(path)
    camera = choose_camera(bag, topic)
    source = Source(path, partial(_frames, bag, camera.name), camera.count, True, notes=bag.notes)
    frame_id, times = _probe(bag, camera.name)
    found = BagPoses(bag, camera.name, frame_id, poses if isinstance(poses, str) else None)
    replaced = isinstance(poses, PoseFile) and poses.coordinate_frame  # it may hold only labels
    way = None if replaced else found.choose(times)
    source.mounts = found.mounts(way.body if way else found.base)
    source.frames = partial(_posed, source.frames, way, found.odometry(times), found.swivels())
    if way:
        source.coordinate_frame = way.coordinate_frame
        source.notes.append(f"{path}: {_describe(way, found)}")
    elif found.ways and not replaced:
        source.notes.append(
            f"{path}: no poses are used: those of {', '.join(way.name for way in found.ways)} "
            "are too far apart, or on another clock than the images"
        )
    if isinstance(poses, PoseFile):
        return pose_recording(source, poses, (times[0], times[-1]))
    return source


def bag_trajectory(
    path: str | Path, stamps: Sequence[int], poses: str | Path | None = None
) -> Way | None:
    """The robot's way, for a bag without images. `stamps` are the times that will be asked for."""
    if poses and Path(poses).is_file():
        file = read_pose_file(Path(poses))
        if not file.columns.has("time"):
            raise MetriclocError(f"{poses}: it has no time column, and the bag has no frames")
        return Way(str(poses), file.coordinate_frame or "", file.trajectory().at, "")
    with open_bag(path) as bag:
        found = BagPoses(bag, "", "", str(poses) if poses else None)
    return found.choose(stamps[:: len(stamps) // _PROBES + 1])


def _frames(bag: Bag, topic: str) -> Iterator[Frame]:
    depth = BitDepth()
    for number, message in enumerate(bag.messages([topic])):
        try:
            frame = frame_from_message(message.decode(), str(number), depth)
        except MetriclocError as error:
            frame = Frame(str(number), partial(refuse, f"frame {number}: {error}"))
        yield frame if frame.stamp_ns else replace(frame, stamp_ns=message.time_ns)


def _probe(bag: Bag, topic: str) -> tuple[str, list[int]]:
    """The camera's frame id, and moments across the bag on the camera's own clock."""
    first = list(islice(_frames(bag, topic), 3))
    received = [message.time_ns for message in islice(bag.messages([topic]), len(first))]
    stamps = [frame.stamp_ns or 0 for frame in first]
    start, length = stamps[-1] - (received[-1] - received[0]), bag.end_ns - received[0]
    later = [start + length * step // _PROBES for step in range(1, _PROBES + 1)]
    return next((frame.camera for frame in first if frame.camera), ""), sorted(stamps + later)


def _posed(
    frames: Callable[[], Iterator[Frame]], way: Way | None, odometry: Way | None, swivels: bool
) -> Iterator[Frame]:
    for frame in frames():
        stamp = frame.stamp_ns or 0
        pose = way.at(stamp) if way else None
        if pose and swivels:  # the picture does not tell which way the base faces
            pose = Pose(pose.position)
        yield replace(frame, pose=pose, odometry=odometry.at(stamp) if odometry else None)


def _describe(way: Way, found: BagPoses) -> str:
    origin = "TF" if way.kind == "tf" else way.name
    text = f"poses of {way.body or 'the robot'} in {way.coordinate_frame}, from {origin}"
    if way.drifts:
        text += "; odometry drifts, and starts anew in each recording"
    if found.swivels():
        text += "; the camera moves on the base, so headings are left out"
    if others := [other.name for other in found.ways if other is not way]:
        text += f" (--poses also takes {', '.join(others)})"
    return text
