"""Asks a map about its own places, to learn what a mere look-alike scores in it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from metricloc.map.arrays import spread
from metricloc.map.search import DEEPER, Search, Shortlist
from metricloc.matching.presets import DEFAULT_PRESET, PRESETS
from metricloc.matching.units import Floats, Rows

_PRESET = PRESETS[DEFAULT_PRESET]
_DEPTH = DEEPER * _PRESET.shortlist  # retrieved, as the place's own neighbours come first
_SAMPLE = 600  # places
_FEW = 8  # a place with no more distant ones than this says too little about look-alikes


@dataclass(frozen=True)
class Calibration:
    shares: Floats  # (N,): see `Route.shares`
    lookalikes: Floats  # for a sample of places, the most votes of a distant one


def calibrate(search: Search, progress: bool) -> Calibration:
    """Places query the map with their own surroundings left out, as a place off it would."""
    rows = spread(len(search.descriptors), _SAMPLE).tolist()
    lookalikes = np.zeros(len(rows), np.float32)
    for at, row in enumerate(tqdm(rows, "Calibrating", disable=not progress, leave=False)):
        distant = distant_places(search, row)
        if distant and len(distant.rows) > _FEW:
            _, lookalikes[at] = best_twin(search, row, distant)
    return Calibration(search.route.shares(), lookalikes)


def distant_places(
    search: Search, row: int, allowed: Callable[[Rows], NDArray[np.bool_]] | None = None
) -> Shortlist | None:
    """The re-ranked shortlist that a place finds beyond its own surroundings."""
    view = search.view_of(row)
    found = Shortlist(*search.index.search(view.descriptor, _DEPTH))
    wanted = search.route.elsewhere(row, found.rows)
    if allowed:
        wanted &= allowed(found.rows)
    chosen = np.flatnonzero(wanted)[: _PRESET.shortlist]
    return search.rerank(view, found[chosen]) if len(chosen) else None


def best_twin(search: Search, row: int, distant: Shortlist) -> tuple[int, float]:
    """The row of `distant` that verification likes best for a place, and its votes."""
    verified = search.verify(search.view_of(row), distant, _PRESET.verified)
    return int(verified.rows[verified.strength.argmax()]), float(verified.strength.max())
