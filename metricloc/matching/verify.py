"""Patch verification: do a frame's patches find their twins in a place, and all move alike?"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from metricloc.matching.twins import Twins, around, centres
from metricloc.matching.units import Floats

_CONTEXT = 0.55  # share of a pair's likeness that comes from the eight pairs around it
# A patch's likeness to its twin in an unrelated picture, and the examples that this guess is worth:
_CHANCE, _CHANCE_SPREAD, _PRIOR = 0.25, 0.08, 2
_NEAR = 0.65  # of an example of a wrong place, that one near the favourite counts for
# A patch's vector holds some of its position, so any two pictures agree a little with no shift.
_SAME_SPOT, _SPOT = 0.03, 0.1
_USUAL_ECHO = 0.017  # variance of a patch's likeness to the rest of its own picture
_TRAFFIC = 0.2  # by which the top row outweighs the lowest, where things come and go
_SIDES = 1.2  # and twice that by which a side outweighs the middle, which stays while driving on
_SHIFTED = 0.7  # bonus of the largest shift, which leaves fewer patches in both pictures
# In shares of the picture. Parallax and driving forward scatter the shifts, so a vote is wide.
_MOST_ACROSS, _MOST_DOWN = 0.45, 0.3
_VOTE_WIDTH, _VOTE_HEIGHT = 0.22, 0.11


def votes(twins: Twins, distant: NDArray[np.bool_]) -> Floats:
    """(K,): the weight of the pairs that agree on one shift, per 100 patches.

    `distant` (K,) marks the places that lie far from the favourite.
    """
    patches, ballots = len(twins.query), _Ballots.of(*twins.grid)
    cells = np.arange(patches) * patches + twins.best
    context = twins.beside(around(*twins.grid)) @ ballots.context
    weights = _surprise(context - ballots.head_start.take(cells), distant)
    weights *= twins.mutual * _rarity(twins.query)
    down, across = ballots.down.take(cells, 0), ballots.across.take(cells, 0)
    tally = np.swapaxes(down * weights[..., None], 1, 2) @ across
    return tally.max(axis=(1, 2)) * np.float32(100 / patches)


def _surprise(likeness: Floats, distant: NDArray[np.bool_]) -> Floats:
    """(K, P): how much better each patch's twin is than those that it finds in wrong places.

    Sky, road and ceiling tiles find a twin everywhere, and so count for nothing.
    """
    wrong = np.where(distant, 1, _NEAR).astype(np.float32)
    count = wrong.sum() + np.float32(_PRIOR)
    excess = likeness - (wrong @ likeness + _PRIOR * _CHANCE) / count
    spread = np.sqrt((wrong @ excess**2 + _PRIOR * _CHANCE_SPREAD**2) / count)
    return np.maximum(excess, 0) * (_CHANCE_SPREAD / spread)


def _rarity(query: Floats) -> Floats:
    """(P,), about 1. A patch that is like many others of its picture repeats what they say."""
    return _USUAL_ECHO / np.maximum((query @ query.T).var(axis=1), np.float32(_USUAL_ECHO / 3))


@dataclass(frozen=True)
class _Ballots:
    """What each of the P * P pairs of patches means for the vote."""

    down: Floats  # (P * P, 7): its support for each vertical shift
    across: Floats  # (P * P, 7): and for each horizontal one
    head_start: Floats  # (P * P,): the likeness that it owes to its two positions alone
    context: Floats  # (9,): the weights of the pairs around it, and its own

    @classmethod
    @cache
    def of(cls, rows: int, cols: int) -> _Ballots:
        points = centres(rows, cols)
        dx, dy = (points[None] - points[:, None]).reshape(-1, 2).T[..., None]
        x, y = np.repeat(points, len(points), axis=0).T[..., None]
        shifts = np.linspace(-1, 1, 7, dtype=np.float32)
        bonus = 1 + _SHIFTED * np.abs(shifts)
        down = _bell(dy - _MOST_DOWN * shifts, _VOTE_HEIGHT) * bonus * (1 - _TRAFFIC * y)
        across = _bell(dx - _MOST_ACROSS * shifts, _VOTE_WIDTH) * bonus
        across *= 1 + _SIDES * (np.abs(x) - 0.25)
        head_start = _SAME_SPOT * _bell(np.hypot(dx, dy)[:, 0], _SPOT)
        context = np.insert(np.full(8, _CONTEXT / 8), 4, 1 - _CONTEXT)
        return cls(*(part.astype(np.float32) for part in (down, across, head_start, context)))


def _bell(offsets: Floats, width: float) -> Floats:
    return np.asarray(np.exp(-0.5 * (offsets / width) ** 2))
