"""Chooses the frames that are worth showing, and fetches them small."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

import cv2
import numpy as np

from metricloc.errors import ImageError
from metricloc.evaluation.outcome import Outcome, Result
from metricloc.sources.frame import Image, Source

if TYPE_CHECKING:
    from metricloc.map.reader import Map

MOST_FAILURES = 12
_SIDE = 320  # px


def worst_failures(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Wrong matches, then wrong guesses, then right guesses that were not accepted.

    Each guessed place appears once, so that one long mistake does not hide the others.
    """
    failures = [outcome for outcome in outcomes if outcome.result in (Result.WRONG, Result.MISSED)]
    failures.sort(
        key=lambda o: (
            o.result is not Result.WRONG,
            o.rank == 1,
            o.confidence if o.rank == 1 else -o.confidence,
        )
    )
    by_place: dict[int | None, Outcome] = {}
    for outcome in failures:
        by_place.setdefault(outcome.best, outcome)
    return list(by_place.values())[:MOST_FAILURES]


def frame_pictures(source: Source, numbers: set[int]) -> dict[int, Image]:
    """By frame number. The source is read again, as keeping every picture would not scale."""
    pictures = {}
    for number, frame in enumerate(islice(source, max(numbers, default=-1) + 1)):
        if number in numbers:
            with suppress(ImageError):
                pictures[number] = _small(frame.load((_SIDE, _SIDE // 2)))
    return pictures


def place_picture(map: Map, place_id: int) -> Image | None:
    thumbnail = map.thumbnail(place_id)
    return None if thumbnail is None else _small(thumbnail)


def _small(picture: Image) -> Image:
    height, width = picture.shape[:2]
    scale = min(_SIDE / max(height, width), 1.0)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
