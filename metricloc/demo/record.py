"""Records drives through the synthetic site as rosbag2 bags, as a robot with a localiser would."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from tqdm import tqdm

from metricloc.demo.camera import DUSK, NOON, Camera, Light
from metricloc.demo.site import DETOUR, STREET, build_site, drive
from metricloc.geometry import Pose

IMAGE_TOPIC = "/camera/image_raw/compressed"
CAMERA_FRAME = "camera_optical_frame"
MOUNT = Pose((0.3, 0.0, 1.3), (-0.5, 0.5, -0.5, 0.5))  # the camera on the base, optical axes
PERIOD_NS = 200_000_000
_STEP = 0.6  # metres a frame
_NOON_NS = 1_750_075_200 * 10**9
_DUSK_NS = _NOON_NS + 8 * 3600 * 10**9

_TYPES = get_typestore(Stores.ROS2_HUMBLE)
_FOREVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST, 1, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL,
    _FOREVER, _FOREVER, QosLiveliness.AUTOMATIC, _FOREVER, False,
)  # fmt: skip


@dataclass(frozen=True)
class DemoBags:
    map_bag: Path
    query_bag: Path


def record_demo(folder: Path, *, short: bool = False, progress: bool = False) -> DemoBags:
    """Record the street at noon, then again at dusk, 0.7 m to the left and by way of the wood.

    `short` keeps 36 frames of one street, and 60 frames that follow it and go on into the wood.
    """
    first, second = drive(STREET, _STEP), drive(DETOUR, _STEP, sidestep=0.7)
    if short:
        first, second = first[14:50], [*second[16:49], *second[49:130:3]]
    bags = DemoBags(Path(folder) / "noon", Path(folder) / "dusk")
    record_drive(bags.map_bag, first, NOON, _NOON_NS, progress=progress)
    record_drive(bags.query_bag, second, DUSK, _DUSK_NS, progress=progress)
    return bags


def record_drive(
    path: Path,
    poses: Sequence[Pose],
    light: Light = NOON,
    start_ns: int = _NOON_NS,
    *,
    progress: bool = False,
) -> None:
    """Write one picture for each pose of the base. Odometry drifts; map -> odom corrects it."""
    camera = Camera(build_site(), light)
    frames = tqdm(poses, f"Rendering {path.name}", unit="frame", disable=not progress, leave=False)
    # sqlite3 under version 8 of the metadata is what every distribution since Humble plays.
    with Writer(path, version=8) as writer:
        connections = {}

        def write(topic: str, stamp_ns: int, message: Any, *qos: Qos) -> None:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, kind, typestore=_TYPES, offered_qos_profiles=qos
                )
            writer.write(connections[topic], stamp_ns, _TYPES.serialize_cdr(message, kind))

        write("/tf_static", start_ns, _tf(start_ns, ("base_link", CAMERA_FRAME, MOUNT)), _LATCHED)
        for number, (pose, odometry) in enumerate(zip(frames, _drifting(poses), strict=True)):
            stamp_ns = start_ns + number * PERIOD_NS
            links = ("map", "odom", pose @ odometry.inverse()), ("odom", "base_link", odometry)
            write("/tf", stamp_ns, _tf(stamp_ns, *links))
            write("/odom", stamp_ns, _odometry(stamp_ns, odometry))
            eye = Pose((pose @ MOUNT).position, pose.orientation)
            write(IMAGE_TOPIC, stamp_ns, _jpeg(stamp_ns, camera.render(eye)))


def _drifting(poses: Sequence[Pose]) -> Iterator[Pose]:
    """Wheel odometry from the origin that runs 2% long and veers left by 0.06 degrees a metre."""
    odometry, previous = Pose.planar(0, 0, 0), poses[0]
    for pose in poses:
        step = previous.inverse() @ pose
        x, y, _ = step.position
        odometry @= Pose.planar(1.02 * x, 1.02 * y, step.yaw + 0.001 * pose.distance(previous))
        previous = pose
        yield odometry


def _new(kind: str, *fields: Any) -> Any:
    return _TYPES.types[kind.replace("/", "/msg/")](*fields)


def _header(stamp_ns: int, frame: str) -> Any:
    return _new("std_msgs/Header", _new("builtin_interfaces/Time", *divmod(stamp_ns, 10**9)), frame)


def _rigid(kind: str, position_kind: str, pose: Pose) -> Any:
    rotation = _new("geometry_msgs/Quaternion", *pose.rotation.as_quat())
    return _new(kind, _new(position_kind, *pose.position), rotation)


def _tf(stamp_ns: int, *links: tuple[str, str, Pose]) -> Any:
    transforms = [
        _new(
            "geometry_msgs/TransformStamped",
            _header(stamp_ns, parent),
            child,
            _rigid("geometry_msgs/Transform", "geometry_msgs/Vector3", pose),
        )
        for parent, child, pose in links
    ]
    return _new("tf2_msgs/TFMessage", transforms)


def _odometry(stamp_ns: int, pose: Pose) -> Any:
    rigid = _rigid("geometry_msgs/Pose", "geometry_msgs/Point", pose)
    still = _new("geometry_msgs/Vector3", 0.0, 0.0, 0.0)
    twist = _new("geometry_msgs/Twist", still, still)
    return _new(
        "nav_msgs/Odometry",
        _header(stamp_ns, "odom"),
        "base_link",
        _new("geometry_msgs/PoseWithCovariance", rigid, np.zeros(36)),
        _new("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
    )


def _jpeg(stamp_ns: int, image: Any) -> Any:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    _, data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])
    header = _header(stamp_ns, CAMERA_FRAME)
    return _new("sensor_msgs/CompressedImage", header, "rgb8; jpeg compressed bgr8", data.ravel())
