"""What every source yields, and what every source offers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from metricloc.geometry import Pose

Image = NDArray[np.uint8]
"""(height, width, 3), RGB."""

Size = tuple[int, int]
"""(width, height) in pixels."""


@dataclass(frozen=True)
class Frame:
    """One picture, not yet decoded.

    `load(at_least)` decodes it or raises `ImageError`. Given a size, it may return a reduced
    picture that is no smaller than that, where reducing is cheaper than decoding in full.
    """

    name: str  # the file name, or the frame's number in its recording
    load: Callable[[Size | None], Image]
    stamp_ns: int | None = None
    pose: Pose | None = None  # the robot's base in the source's coordinate frame
    odometry: Pose | None = None  # the robot's base in a smooth frame that may drift
    camera: str = ""  # the camera's frame id
    label: str = ""


@dataclass
class Source:
    """A folder, bag or video. Iterating streams its frames in order, and can be repeated."""

    path: Path
    frames: Callable[[], Iterator[Frame]]
    count: int | None  # frames, where that is known without reading them
    is_sequence: bool  # true for bags and videos, false for folders
    coordinate_frame: str | None = None  # "map", "odom", "utm_30N", ...; None without poses
    mounts: dict[str, Pose] = field(default_factory=dict)  # frame id -> its pose on the base
    notes: list[str] = field(default_factory=list)  # for the user; complete after iterating

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()


def is_odometric(coordinate_frame: str) -> bool:
    """Whether a frame starts anew in each recording, so that two of one name are not the same."""
    return "odom" in coordinate_frame.rpartition("/")[2].lower()
