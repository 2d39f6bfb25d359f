"""Asks a map about its own places: which are one place seen twice, and which only look alike."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from metricloc.map.arrays import spread
from metricloc.map.route import ELSEWHERE, SAME_PLACE, Doubles, Route
from metricloc.map.search import DEEPER, Search, Shortlist
from metricloc.matching.presets import DEFAULT_PRESET, PRESETS
from metricloc.matching.units import Floats

_PRESET = PRESETS[DEFAULT_PRESET]
_DEPTH = DEEPER * _PRESET.shortlist  # retrieved, as the place's own neighbours come first
_SAMPLE = 600  # places
_FEW = 8  # a place with no more distant ones than this says too little about look-alikes
# Without poses, a second pass over a route and a look-alike differ only in how long they last.
_SECOND_PASS = 15.0  # steps for which both must run side by side
_MISSES = 3.0  # steps in a row for which they may fail to
_TRAIL = 2 * ELSEWHERE  # the steps just behind a place resemble it too, and also keep pace with it


@dataclass(frozen=True)
class Calibration:
    shares: Floats  # (N,): see `Route.shares`
    lookalikes: Floats  # for a sample of places, the most votes of a distant one


def calibrate(search: Search, progress: bool) -> Calibration:
    """Places query the map with their own surroundings left out, as a place off it would."""
    rows = spread(len(search.descriptors), _SAMPLE).tolist()
    lookalikes = np.zeros(len(rows), np.float32)
    for at, row in enumerate(tqdm(rows, "Calibrating", disable=not progress, leave=False)):
        distant = _distant(search, row)
        if distant and len(distant.rows) > _FEW:
            verified = search.verify(search.view_of(row), distant, _PRESET.verified)
            lookalikes[at] = verified.strength.max()
    return Calibration(search.route.shares(), lookalikes)


def link_passes(search: Search, recordings: NDArray[np.int32], known: Route | None = None) -> Route:
    """The route, with unposed places aliased to the earlier pass that they retrace.

    The first places keep what is `known` of them.
    """
    route, settled = search.route, known.aliases if known else np.empty(0)
    aliases = np.concatenate([settled, route.stations[len(settled) :]])
    unposed = np.flatnonzero(np.isnan(route.positions[:, 0]))
    runs: list[list[tuple[int, int]]] = []  # each: places and their earlier twins, side by side
    for row in unposed[unposed >= len(settled)].tolist():
        earlier = _distant(search, row, before=row)
        if not earlier:
            continue
        twin = int(earlier.rows[0])
        if route.stations[row] - route.stations[twin] <= _TRAIL:
            continue
        runs = [run for run in runs if _is_alive(run, row, recordings, route.stations)]
        run = next((run for run in runs if _extends(run, row, twin, route.stations, aliases)), [])
        if not run:
            runs.append(run)
        run.append((row, twin))
        rows, twins = np.array(run).T
        if min(np.ptp(route.stations[rows]), 2 * np.ptp(aliases[twins])) >= _SECOND_PASS:
            span = np.arange(rows[0], row + 1)
            aliases[span] = np.interp(span, rows, aliases[twins])
    return replace(route, aliases=aliases)


def _distant(search: Search, row: int, before: int | None = None) -> Shortlist | None:
    view = search.view_of(row)
    found = Shortlist(*search.index.search(view.descriptor, _DEPTH))
    wanted = search.route.elsewhere(row, found.rows)
    if before is not None:
        wanted &= found.rows < before
    chosen = np.flatnonzero(wanted)[: _PRESET.shortlist]
    return search.rerank(view, found[chosen]) if len(chosen) else None


def _is_alive(
    run: list[tuple[int, int]], row: int, recordings: NDArray[np.int32], stations: Doubles
) -> bool:
    last = run[-1][0]
    return bool(recordings[last] == recordings[row] and stations[row] - stations[last] <= _MISSES)


def _extends(
    run: list[tuple[int, int]], row: int, twin: int, stations: Doubles, aliases: Doubles
) -> bool:
    last, last_twin = run[-1]
    reach = SAME_PLACE + stations[row] - stations[last]
    return bool(abs(aliases[twin] - aliases[last_twin]) <= reach)
