"""The stages that need no map: decode a frame, and encode it."""

from __future__ import annotations

import time
from dataclasses import dataclass

from metricloc.matching.glance import Glance
from metricloc.model.encoder import Encoder, Features, prepare
from metricloc.sources.frame import Frame, Image
from metricloc.sources.limits import MAX_CAMERAS


@dataclass(frozen=True)
class Look:
    frame: Frame
    picture: Image  # perhaps at a reduced size
    features: Features | str  # a batch of one, or why the picture can show no place
    timings_ms: dict[str, float]


class Eye:
    """Several threads may `look` at once. With `skips`, a frame that has not changed is free."""

    def __init__(self, encoder: Encoder, skips: bool) -> None:
        self._encoder, self._skips = encoder, skips
        self._latest: dict[str, tuple[Glance, Features]] = {}  # by camera

    def forget(self) -> None:
        self._latest.clear()

    def look(self, frame: Frame) -> Look:
        start = time.perf_counter()
        picture = frame.load(self._encoder.spec.size)
        prepared = prepare(picture, self._encoder.spec)
        glance = Glance(prepared)
        decoded = time.perf_counter()
        timings = {"decode": (decoded - start) * 1e3}
        if fault := glance.fault():
            return Look(frame, picture, fault, timings)
        if self._skips:
            features = self._encode_if_new(prepared, glance, frame.camera)
        else:
            features = self._encoder.encode(prepared[None])
        timings["encode"] = (time.perf_counter() - decoded) * 1e3
        return Look(frame, picture, features, timings)

    def _encode_if_new(self, prepared: Image, glance: Glance, camera: str) -> Features:
        latest = self._latest.get(camera)
        if latest and glance.is_same(latest[0]):
            return latest[1]
        if len(self._latest) > MAX_CAMERAS:
            self.forget()
        features = self._encoder.encode(prepared[None])
        self._latest[camera] = glance, features
        return features
