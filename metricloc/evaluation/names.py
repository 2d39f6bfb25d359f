"""Finds an image by the name that a user typed for it."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Generic, TypeVar

from metricloc.errors import MetriclocError

if TYPE_CHECKING:
    from metricloc.map.reader import Map

Value = TypeVar("Value")


class ImageNames(Generic[Value]):
    """Knows `lap1/7.jpg` also as `7.jpg`, `7` and `C:\\site\\lap1\\7.JPG`."""

    def __init__(self, images: Iterable[tuple[str, str, Value]]) -> None:
        """`images` holds (recording, image name, what `find` returns for it)."""
        self._values: dict[tuple[str, ...], dict[Value, str]] = defaultdict(dict)
        for recording, image, value in images:
            full = f"{recording}/{image}"
            parts = _parts(full)
            for last in (parts[-1], PureWindowsPath(parts[-1]).stem):
                for start in range(len(parts)):
                    self._values[(*parts[start:-1], last)][value] = full
        self._folders = {key[-2] for key in self._values if len(key) > 1}

    def find(self, name: str, where: str) -> Value | None:
        """None for an unknown name. `where` starts the error for one that fits several images."""
        parts = _parts(name)
        for start in range(len(parts)):
            found = self._values.get(parts[start:], {})
            if len(found) > 1:
                first, second, *_ = found.values()
                raise MetriclocError(f"{where}: {name!r} could be {first} or {second}; write which")
            if found:
                return next(iter(found))
            if start == len(parts) - 2 and parts[start] in self._folders:
                break  # that recording lacks the image; another one's namesake is not it
        return None


def place_names(map: Map) -> ImageNames[int]:
    return ImageNames((place.recording, place.image, place.id) for place in map.places())


def _parts(name: str) -> tuple[str, ...]:
    return PureWindowsPath(unicodedata.normalize("NFC", name).casefold()).parts
