"""Finds the places without poses that are one place, seen twice.

A second pass and a look-alike differ only in how long they last. So a pass is a long stretch that
runs beside an earlier one, or a short recording of which most is found again.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from metricloc.map.calibrate import best_twin, distant_places
from metricloc.map.route import ELSEWHERE, SAME_PLACE, Doubles, Route
from metricloc.map.search import Search
from metricloc.matching.units import Rows

Recordings = NDArray[np.int32]  # (N,), ascending: each place's

_SECOND_PASS = 15.0  # steps for which two stretches must run side by side
_MISSES = 3.0  # steps in a row for which they may fail to
_TRAIL = 2 * ELSEWHERE  # the steps just behind a place resemble it too, and also keep pace with it
_SHORT = 1.5 * _SECOND_PASS  # steps of a recording that can hardly hold such a stretch
_FEWEST = 3  # places: fewer can be found again by chance
_FOUND, _TWIN = 3.4, 2.0  # votes: the median of a short second pass, and the least of its places


def link_passes(search: Search, recordings: Recordings, known: Route | None = None) -> Route:
    """The route, with unposed places aliased to the pass that they retrace.

    The first places keep the stretches that are `known` of them.
    """
    route, settled = search.route, known.aliases if known else np.empty(0)
    aliases = np.concatenate([settled, route.stations[len(settled) :]])
    unposed = np.flatnonzero(np.isnan(route.positions[:, 0]))
    _link_stretches(search, recordings, unposed[unposed >= len(settled)], aliases)
    _link_short_recordings(search, recordings, unposed, aliases)
    return replace(route, aliases=aliases)


def _link_stretches(search: Search, recordings: Recordings, rows: Rows, aliases: Doubles) -> None:
    stations = search.route.stations
    runs: list[list[tuple[int, int]]] = []  # each: places and their earlier twins, side by side
    for row in rows.tolist():
        earlier = distant_places(search, row, partial(np.greater, row))
        if not earlier:
            continue
        twin = int(earlier.rows[0])
        if stations[row] - stations[twin] <= _TRAIL:
            continue
        runs = [run for run in runs if _is_alive(run, row, recordings, stations)]
        run = next((run for run in runs if _extends(run, row, twin, stations, aliases)), [])
        if not run:
            runs.append(run)
        run.append((row, twin))
        ours, twins = np.array(run).T
        if min(np.ptp(stations[ours]), 2 * np.ptp(aliases[twins])) >= _SECOND_PASS:
            span = np.arange(ours[0], row + 1)
            aliases[span] = np.interp(span, ours, aliases[twins])


def _is_alive(
    run: list[tuple[int, int]], row: int, recordings: Recordings, stations: Doubles
) -> bool:
    last = run[-1][0]
    return bool(recordings[last] == recordings[row] and stations[row] - stations[last] <= _MISSES)


def _extends(
    run: list[tuple[int, int]], row: int, twin: int, stations: Doubles, aliases: Doubles
) -> bool:
    last, last_twin = run[-1]
    reach = SAME_PLACE + stations[row] - stations[last]
    return bool(abs(aliases[twin] - aliases[last_twin]) <= reach)


def _link_short_recordings(
    search: Search, recordings: Recordings, unposed: Rows, aliases: Doubles
) -> None:
    """Their places may come in any order, as when each room is photographed once more."""
    stations = search.route.stations
    groups = np.split(unposed, np.flatnonzero(np.diff(recordings[unposed])) + 1)
    short = [rows for rows in groups if len(rows) >= _FEWEST and np.ptp(stations[rows]) < _SHORT]
    final = np.ones(len(stations), bool)  # a twin's alias must not change afterwards
    for rows in short:
        final[rows] = False
    for rows in short:
        twins, votes = rows.copy(), np.zeros(len(rows))
        for at, row in enumerate(rows.tolist()):
            if others := distant_places(search, row, final.take):
                twins[at], votes[at] = best_twin(search, row, others)
        if np.median(votes) >= _FOUND:
            aliases[rows[votes >= _TWIN]] = aliases[twins[votes >= _TWIN]]
        final[rows] = True
