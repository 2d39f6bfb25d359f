"""Finds an image by the name that a user typed for it, in a file of poses, pairs or labels."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from metricloc.errors import MetriclocError
from metricloc.sources.listing import IMAGE_SUFFIXES

Value = TypeVar("Value")


class ImageNames(Generic[Value]):
    """Knows `lap1/007.jpg` also as `007.jpg`, `7` and `C:\\site\\lap1\\007.JPG`."""

    def __init__(self, images: Iterable[tuple[str, str, Value]]) -> None:
        """`images` holds (recording, image name, what `find` returns for it)."""
        # By the spelling's rank and text: each image's recording, full name and value.
        self._images: dict[tuple[int, str], list[tuple[str, str, Value]]] = defaultdict(list)
        self._recordings: set[str] = set()
        for recording, image, value in images:
            entry = _folded(recording), f"{recording}/{image}", value
            self._recordings.add(entry[0])
            for key in enumerate(_spellings(image)):
                self._images[key].append(entry)

    def find(self, name: str, where: str) -> Value | None:
        """None for an unknown name. `where` starts the error for one that fits several images."""
        folder, image = _split(name)
        anywhere = folder not in self._recordings
        for key in enumerate(_spellings(image)):
            found = [entry for entry in self._images.get(key, ()) if anywhere or entry[0] == folder]
            if len(found) > 1:
                raise MetriclocError(
                    f"{where}: {name!r} could be {found[0][1]} or {found[1][1]}; write which"
                )
            if found:
                return found[0][2]
        return None


def belong_to(folder: str, names: Sequence[str]) -> list[bool]:
    """One file may serve several folders that use the same names: day/1.jpg and night/1.jpg."""
    own, stated = _folded(folder), [_split(name)[0] for name in names]
    shared = own in stated
    return [not shared or each in (own, "", ".") for each in stated]


def _split(name: str) -> tuple[str, str]:
    """The last folder of a path, or "", and its file."""
    *_, folder, image = ["", *name.replace("\\", "/").split("/")]
    return _folded(folder), image


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _spellings(name: str) -> tuple[str, str, str]:
    """A file's name as it is, in any case, and as a spreadsheet leaves it: "0007.jpg" is "7"."""
    folded = _folded(name)
    stem, dot, suffix = folded.rpartition(".")
    bare = stem if dot + suffix in IMAGE_SUFFIXES else folded
    short = (bare.lstrip("0") or "0") if bare.isdigit() else bare
    return unicodedata.normalize("NFC", name), folded, short
