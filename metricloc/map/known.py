"""Tells the photos that a map already has, by their thumbnails and poses."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from metricloc.geometry import Pose
from metricloc.map.keyframes import Keyframe
from metricloc.map.reader import Map
from metricloc.map.table import pose_numbers


class Known:
    def __init__(self, old: Map | None) -> None:
        self._recordings: dict[bytes, str] = {}
        if old:
            for place, (start, stop) in zip(old.places(), pairwise(old.jpeg_offsets), strict=True):
                self._claim(old.jpegs[start:stop].tobytes(), place.pose, place.recording)

    def repeat(self, chunk: Sequence[Keyframe], jpegs: Sequence[bytes], recording: str) -> str:
        """Names a photo of these that another recording has, if there is one."""
        for keyframe, jpeg in zip(chunk, jpegs, strict=True):
            if (owner := self._claim(jpeg, keyframe.frame.pose, recording)) != recording:
                return f"{keyframe.frame.name} is already in the map, in {owner}"
        return ""

    def _claim(self, jpeg: bytes, pose: Pose | None, recording: str) -> str:
        """The first recording to have shown this picture. One with no thumbnail is always new."""
        if not jpeg:
            return recording
        key = hashlib.sha256(jpeg + np.array(pose_numbers(pose), float).tobytes()).digest()
        return self._recordings.setdefault(key, recording)
