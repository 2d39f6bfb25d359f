"""The table of places: what is known of each keyframe, apart from its looks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metricloc.geometry import Pose
from metricloc.map.keyframes import Keyframe

Table = NDArray[Any]  # records, which NumPy 1 cannot type by column

_NO_STAMP = np.iinfo(np.int64).min
_TEXT = {"encoding": "utf-8", "errors": "surrogateescape"}  # a file name need not be valid UTF-8


@dataclass(frozen=True)
class Place:
    id: int  # never changes, and is never given to another place of this map
    image: str  # the file's name, or the frame's number
    recording: str
    index: int  # the frame's number in its recording
    label: str
    stamp_ns: int | None
    pose: Pose | None  # the robot's base
    camera: str  # the camera's frame id, where the recording has one


def table_of(
    chunk: Sequence[Keyframe], first_id: int, recording: int, thumbnails: Sequence[bytes]
) -> Table:
    rows: list[tuple[Any, ...]] = [
        (
            first_id + number,
            recording,
            keyframe.index,
            _NO_STAMP if keyframe.frame.stamp_ns is None else keyframe.frame.stamp_ns,
            pose_numbers(keyframe.frame.pose),
            len(thumbnails[number]),
            keyframe.frame.name.encode(**_TEXT),
            keyframe.frame.camera.encode(**_TEXT),
        )
        for number, keyframe in enumerate(chunk)
    ]
    return np.array(rows, _columns(*(max(len(row[at]) for row in rows) for at in (-2, -1))))


def joined(tables: Sequence[Table]) -> Table:
    widths = (max(table.dtype[text].itemsize for table in tables) for text in ("image", "camera"))
    columns = _columns(*widths)
    return np.concatenate([table.astype(columns) for table in tables])


def place_of(row: np.void, recordings: Sequence[str], labels: dict[str, str]) -> Place:
    columns: Any = row.item()
    place_id, recording, index, stamp_ns, pose, _, image, camera = columns
    return Place(
        place_id,
        image.decode(**_TEXT),
        recordings[recording],
        index,
        labels.get(str(place_id), ""),
        None if stamp_ns == _NO_STAMP else stamp_ns,
        pose_from(pose.tolist()),
        camera.decode(**_TEXT),
    )


def pose_numbers(pose: Pose | None) -> list[float]:
    """x, y, z, qx, qy, qz, qw, with NaN for what is unknown."""
    if pose is None:
        return [math.nan] * 7
    return [*pose.position, *(pose.orientation or [math.nan] * 4)]


def pose_from(numbers: Sequence[float]) -> Pose | None:
    x, y, z, qx, qy, qz, qw = numbers
    return None if math.isnan(x) else Pose((x, y, z), None if math.isnan(qw) else (qx, qy, qz, qw))


def _columns(image: int, camera: int) -> np.dtype[Any]:
    numbers = [("id", "<i8"), ("recording", "<i4"), ("index", "<i8"), ("stamp_ns", "<i8")]
    texts = [("image", f"S{max(image, 1)}"), ("camera", f"S{max(camera, 1)}")]
    return np.dtype([*numbers, ("pose", "<f8", 7), ("thumbnail_bytes", "<i4"), *texts])
