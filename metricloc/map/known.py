"""Tells the photos that a map already has, by their thumbnails and poses."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from metricloc.geometry import Pose
from metricloc.map.keyframes import Keyframe
from metricloc.map.reader import Map
from metricloc.map.table import pose_numbers


class Known:
    def __init__(self, old: Map | None) -> None:
        self._old = old

    def repeat(self, chunk: Sequence[Keyframe], jpegs: Sequence[bytes], recording: str) -> str:
        """Names a photo of these that another recording has, if there is one."""
        for keyframe, jpeg in zip(chunk, jpegs, strict=True):
            if not jpeg:  # with no thumbnail, it counts as new
                continue
            owner = self._owners.setdefault(_key(jpeg, keyframe.frame.pose), recording)
            if owner != recording:
                return f"{keyframe.frame.name} is already in the map, in {owner}"
        return ""

    @cached_property
    def _owners(self) -> dict[bytes, str]:
        """The first recording to show each picture. This reads every thumbnail of the map."""
        owners: dict[bytes, str] = {}
        if old := self._old:
            for place, (start, stop) in zip(old.places(), pairwise(old.jpeg_offsets), strict=True):
                key = _key(old.jpegs[start:stop].tobytes(), place.pose)
                owners.setdefault(key, place.recording)
        return owners


def _key(jpeg: bytes, pose: Pose | None) -> bytes:
    return hashlib.sha256(jpeg + np.array(pose_numbers(pose), float).tobytes()).digest()
