"""How far apart places are, in steps. A step is the way over which the view becomes a new one.

Steps make one setting serve a kitchen filmed at 30 Hz and a city photographed every ten metres.
Posed places are measured by their positions. The others have a station: the steps along their
recording.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from metricloc.matching.units import Floats, Packed, Rows, unpack

Doubles = NDArray[np.float64]

SAME_PLACE = 3.0  # steps within which an answer counts as right
ELSEWHERE = 6.0  # steps beyond which a place that looks the same is a rival
_WIDEST_RADIUS_M = 25.0  # the field's tolerance for streets
_SHORTEST_STEP_M = 0.2  # a camera that swings about renews its view without going anywhere
_JUMP = 4.0  # times the gap to the nearest place, at most: photos in no order of travel jump about
_SAME_VIEW = 0.6  # median cosine of the patches in the same spots of two pictures
_BLUR = 2.0  # steps
_STRETCH = 9.0  # steps within which two places can be on one stretch of a recording
_GAP = 1000.0  # steps between the stations of two recordings
_NEAR = 8  # places to each side that `around` gives


@dataclass(frozen=True)
class Route:
    positions: Doubles  # (N, 3) metres; NaN where a place has no pose
    strides: Doubles  # (N,) metres in a step at each place
    stations: Doubles  # (N,)
    aliases: Doubles  # (N,) the station at which an earlier pass saw the same place

    def steps(self, these: Rows, those: Rows) -> Doubles:
        """(len(these), len(those))."""
        offsets = self.positions[these, None] - self.positions[those]
        metres = np.sqrt(np.einsum("abd,abd->ab", offsets, offsets))
        steps = metres / np.maximum(self.strides[these, None], self.strides[those])
        if not np.isnan(steps).any():
            return steps
        return np.where(np.isnan(steps), np.abs(self.along(these, those)), steps)

    def elsewhere(self, row: int, rows: Rows) -> NDArray[np.bool_]:
        """Which of `rows` lie so far from `row` that they would be its rivals."""
        return self.steps(np.array([row]), rows)[0] > ELSEWHERE

    def along(self, these: Rows, those: Rows) -> Doubles:
        """(len(these), len(those)): the steps forwards along a recording, or a pass beside it."""
        own, beside = (s[those] - s[these, None] for s in (self.stations, self.aliases))
        return np.where(np.abs(own) < np.abs(beside), own, beside)

    def ways(self, these: Rows, those: Rows) -> tuple[Doubles, NDArray[np.bool_]]:
        """The steps to drive, and whether they lie along one recording and so have a sign.

        Along a recording they count views, and so also cover turning on the spot.
        """
        steps, along = self.steps(these, those), self.along(these, those)
        signed = (np.abs(along) < _STRETCH) & (steps < _STRETCH)
        return np.where(signed, along, steps), signed

    def widths(self, rows: Rows) -> Doubles:
        """The part of a step from each place to the next of its recording."""
        gaps = self.stations.take(rows + 1, mode="clip") - self.stations[rows]
        return np.where(gaps > 0, np.minimum(gaps, 1), 1)

    def around(self, rows: Rows) -> Rows:
        """The places next to these: along their recordings, across junctions, in other passes."""
        offsets, last = np.arange(-_NEAR, _NEAR + 1), len(self.stations) - 1
        along = np.clip(rows[:, None] + offsets, 0, last)
        posed, tree = self._tree
        points = self.positions[rows][~np.isnan(self.positions[rows, 0])]
        if not len(points):
            order, ranks = self._by_alias
            return np.union1d(along, order[np.clip(ranks[rows, None] + offsets, 0, last)])
        _, found = tree.query(points, min(2 * _NEAR, len(posed)))
        return np.union1d(along, posed[found])

    def shares(self) -> Floats:
        """(N,): how much of a step each place stands for, so that crowds outvote no one."""
        shares = np.ones(len(self.stations), np.float32)
        for first in range(0, len(shares), _NEAR):
            rows = np.arange(first, min(first + _NEAR, len(shares)))
            crowd = np.maximum(1 - self.steps(rows, self.around(rows)), 0).sum(axis=1)
            shares[rows] = 1 / crowd
        return shares

    @cached_property
    def _by_alias(self) -> tuple[Rows, Rows]:
        order = np.argsort(self.aliases, kind="stable")
        return order, np.argsort(order)

    @cached_property
    def _tree(self) -> tuple[Rows, cKDTree]:
        posed = np.flatnonzero(~np.isnan(self.positions[:, 0]))
        return posed, cKDTree(self.positions[posed], balanced_tree=False)


def nearness(steps: Doubles) -> Doubles:
    """From 1 to 0: how much a place that many steps away speaks for another."""
    return np.exp(-0.5 * (steps / _BLUR) ** 2)


def same_view(these: Floats, those: Floats) -> NDArray[np.bool_]:
    """Whether whitened patches (..., P, D) show one view, whatever passes through a part of it."""
    cosines = np.einsum("...pd,...pd->...p", these, those)
    middle = cosines.shape[-1] // 2
    return np.partition(cosines, middle, axis=-1)[..., middle] >= _SAME_VIEW


def survey(
    patches: Packed, recordings: NDArray[np.int32], positions: Doubles
) -> tuple[Route, float | None]:
    """The route, with no aliases yet, and its usual step in metres."""
    firsts = [0]  # the places at which the view is a new one
    anchor = unpack(patches[0])
    for row in range(1, len(patches)):
        view = unpack(patches[row])
        if recordings[row] != recordings[row - 1] or not same_view(anchor, view):
            firsts.append(row)
            anchor = view
    everything = np.arange(len(patches))
    stations = np.interp(everything, [*firsts, len(patches)], np.arange(len(firsts) + 1))
    stations += recordings * _GAP
    spacing = spacing_of(positions[firsts]) or spacing_of(positions)
    strides = np.full(len(patches), spacing or 1.0)
    posed = np.array([row for row in firsts if not np.isnan(positions[row, 0])], np.intp)
    if spacing and len(posed) > 9:  # where the robot went much faster than usual, a step is longer
        points = positions[posed]
        moves = np.linalg.norm(np.diff(points, axis=0), axis=1)
        moves = np.minimum(moves, _JUMP * _gaps(points)[1:])
        local = np.median(np.lib.stride_tricks.sliding_window_view(moves, 9), axis=1)
        strides = np.maximum(strides, np.interp(everything, posed[4:-5], local / 2))
    strides = np.minimum(strides, _WIDEST_RADIUS_M / SAME_PLACE)
    return Route(positions, strides, stations, stations), spacing


def spacing_of(positions: Doubles) -> float | None:
    """The usual metres from one position (N, 3) to the next, or None if they are all one."""
    known = positions[~np.isnan(positions[:, 0])]
    moves = np.linalg.norm(np.diff(known, axis=0), axis=1)
    if not moves.any():
        return None
    limit = _JUMP * float(np.median(_gaps(np.unique(known, axis=0))))
    return max(min(_usual(moves[moves > 0]), limit), _SHORTEST_STEP_M)


def _usual(moves: Doubles) -> float:
    """The mean of the middle half.

    Moves span whole numbers of keyframes, so their median would leap from one to two of those.
    """
    return float(np.quantile(moves, np.linspace(0.25, 0.75, 21)).mean())


def _gaps(points: Doubles) -> Doubles:
    """From each point (N, 3) to the nearest other."""
    return np.asarray(cKDTree(points).query(points, 2)[0][:, 1])


def radius_of(spacing: float) -> float:
    """Metres within which an answer counts as right, to two digits."""
    return float(f"{min(SAME_PLACE * spacing, _WIDEST_RADIUS_M):.2g}")
