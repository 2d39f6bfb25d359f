"""Tells the pictures that a map already has, by their thumbnails and poses."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from metricloc.geometry import Pose
from metricloc.map.keyframes import Keyframe
from metricloc.map.reader import Map
from metricloc.map.table import pose_numbers

Pictured = tuple[Keyframe, bytes]  # with its thumbnail, which may be empty


class Known:
    def __init__(self, old: Map | None) -> None:
        self._recordings: dict[bytes, str] = {}
        if old and old.manifest.thumbnails:
            for place, (start, stop) in zip(old.places(), pairwise(old.jpeg_offsets), strict=True):
                self._recordings[_key(old.jpegs[start:stop].tobytes(), place.pose)] = (
                    place.recording
                )

    def new_among(
        self, pictured: Iterable[Pictured], recording: str, repeated: Counter[str]
    ) -> Iterator[Pictured]:
        """Those that no other recording has. `repeated` counts the rest, by their recording."""
        for keyframe, jpeg in pictured:
            key = _key(jpeg, keyframe.frame.pose)
            owner = self._recordings.setdefault(key, recording) if jpeg else recording
            if owner == recording:
                yield keyframe, jpeg
            else:
                repeated[owner] += 1


def _key(jpeg: bytes, pose: Pose | None) -> bytes:
    return hashlib.sha256(jpeg + np.array(pose_numbers(pose), float).tobytes()).digest()
