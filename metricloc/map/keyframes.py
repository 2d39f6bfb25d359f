"""Chooses the frames of a recording that become places."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from metricloc.errors import ImageError
from metricloc.matching.glance import Glance
from metricloc.model.encoder import prepare
from metricloc.model.spec import ModelSpec
from metricloc.sources.frame import Frame, Image, Source

# Between these distances, time sets the spacing, so that it suits both a vacuum cleaner and a car.
_NEAREST_M, _FARTHEST_M = 0.2, 5.0
_NEAREST_BY_GPS_M = 2.0
_PERIOD_NS = 300_000_000
_TURN = math.radians(12)
_NEW_VIEW = 0.45  # `Glance.change` that makes a keyframe where there are no poses
_SAME_VIEW = 0.15  # below this the robot stands still, however its poses wander
_NOTED = 3  # skipped frames that are named


@dataclass(frozen=True)
class Keyframe:
    index: int  # the frame's number in its source
    frame: Frame
    picture: Image  # as the model takes it
    aspect: float  # the camera's width over its height


@dataclass
class Tally:
    frames: int = 0
    skipped: int = 0  # unreadable frames, and blank photos
    cause: str = ""  # of the last skip
    notes: list[str] = field(default_factory=list)
    on_frame: Callable[[], object] = lambda: None

    def skip(self, cause: str) -> None:
        self.skipped, self.cause = self.skipped + 1, cause
        if self.skipped <= _NOTED:
            self.notes.append(f"Skipped {cause}")


def keyframes(source: Source, spec: ModelSpec, tally: Tally | None = None) -> Iterator[Keyframe]:
    """A folder's usable photos; of a bag or video, the frames where the robot or view moved on.

    A frame that the poses rule out is not decoded.
    """
    tally = tally or Tally()
    thinned = source.is_sequence
    posed = thinned and source.coordinate_frame is not None
    by_gps = (source.coordinate_frame or "").startswith("utm")
    last: tuple[Frame, Glance] | None = None
    for index, frame in enumerate(source):
        tally.frames += 1
        tally.on_frame()
        if posed and (frame.pose is None or (last and not _moved(last[0], frame, by_gps))):
            continue
        try:
            image = frame.load(spec.size)
        except ImageError as error:
            tally.skip(str(error))
            continue
        picture = prepare(image, spec)
        glance = Glance(picture)
        if fault := glance.fault():
            if not thinned:  # somebody took this photo, and expects a place of it
                tally.skip(f"{frame.name}: {fault}")
            continue
        if thinned and last and glance.change(last[1]) < (_SAME_VIEW if posed else _NEW_VIEW):
            continue
        last = frame, glance
        yield Keyframe(index, frame, picture, image.shape[1] / image.shape[0])


def _moved(last: Frame, frame: Frame, by_gps: bool) -> bool:
    assert last.pose is not None
    assert frame.pose is not None
    distance = frame.pose.distance(last.pose)
    if distance >= _FARTHEST_M or frame.pose.angle(last.pose) >= _TURN:
        return True
    early = 0 < (frame.stamp_ns or 0) - (last.stamp_ns or 0) < _PERIOD_NS
    return not early and distance >= (_NEAREST_BY_GPS_M if by_gps else _NEAREST_M)
