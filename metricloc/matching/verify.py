"""Patch verification: do a frame's patches find their twins in a place, and all move alike?"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from metricloc.matching.units import Floats, Packed, unpack

_MUTUAL = 0.06  # a pair's weight falls by e for each such step that a rival is closer to its twin
_BETWEEN = 0.25  # and a neighbour's pull on a twin, for each such step that it is less alike
# A patch's cosine to its twin in an unrelated picture, and the examples that this guess is worth:
_CHANCE, _CHANCE_SPREAD, _PRIOR = 0.45, 0.12, 2
_NEAR = 0.5  # of an example of a wrong place, that one near the favourite counts for
# A patch's vector holds some of its position, so any two pictures agree a little with no shift.
_SAME_SPOT, _SPOT = 0.05, 0.1
_TRAFFIC = 0.4  # by which the top row outweighs the lowest, where things come and go
_SHIFTED = 0.3  # bonus of the largest shift, which leaves fewer patches in both pictures
# In shares of the picture. Parallax and driving forward scatter the shifts, so a vote is wide.
_MOST_ACROSS, _MOST_DOWN = 0.45, 0.3
_VOTE_WIDTH, _VOTE_HEIGHT = 0.16, 0.14


@dataclass(frozen=True)
class Pairs:
    """For each of K places and each of the frame's P patches, the place's most similar patch."""

    twins: NDArray[np.intp]  # (K, P)
    cosines: Floats  # (K, P)
    mutual: Floats  # (K, P): 1 where the twin has no better partner, else less

    @classmethod
    def of(cls, table: Floats) -> Pairs:
        """`table` is from `compare`."""
        twins = table.argmax(axis=2).T
        place = np.arange(table.shape[1])[:, None]
        cosines = table[np.arange(len(table)), place, twins]
        return cls(twins, cosines, np.exp((cosines - table.max(axis=0)[place, twins]) / _MUTUAL))


def compare(query: Floats, places: Packed) -> Floats:
    """(P, K, P): the cosines of a frame's patches (P, D) to those of some places (K, P, D)."""
    count, patches, dimensions = places.shape
    return (query @ unpack(places).reshape(-1, dimensions).T).reshape(-1, count, patches)


def votes(pairs: Pairs, distant: NDArray[np.bool_], grid: tuple[int, int]) -> Floats:
    """(K,): the weight of the pairs that agree on one shift, per 100 patches.

    `distant` (K,) marks the places that lie far from the favourite.
    """
    patches, ballots = pairs.twins.shape[1], _Ballots.of(*grid)
    cells = np.arange(patches) * patches + pairs.twins
    weights = _surprise(pairs.cosines - ballots.head_start.take(cells), distant) * pairs.mutual
    down, across = ballots.down.take(cells, 0), ballots.across.take(cells, 0)
    tally = np.swapaxes(down * weights[..., None], 1, 2) @ across
    return tally.max(axis=(1, 2)) * np.float32(100 / patches)


def _surprise(cosines: Floats, distant: NDArray[np.bool_]) -> Floats:
    """(K, P): how much better each patch's twin is than those that it finds in wrong places.

    Sky, road and ceiling tiles find a twin everywhere, and so count for nothing.
    """
    wrong = np.where(distant, 1, _NEAR).astype(np.float32)
    count = wrong.sum() + np.float32(_PRIOR)
    excess = cosines - (wrong @ cosines + _PRIOR * _CHANCE) / count
    spread = np.sqrt((wrong @ excess**2 + _PRIOR * _CHANCE_SPREAD**2) / count)
    return np.maximum(excess, 0) * (_CHANCE_SPREAD / spread)


def flow(query: Floats, places: Packed, grid: tuple[int, int]) -> Floats:
    """(K, 6): the affine motion from the frame to each place, in shares of the picture.

    Its numbers are the shifts in x and y, then their change along x, then along y.
    """
    points, table = centres(*grid), compare(query, places)
    pairs = Pairs.of(table)
    # A twin lies between patches: towards those of its neighbours that are also alike.
    pull = np.exp(np.swapaxes(table, 0, 1) / _BETWEEN) * _neighbours(*grid)[pairs.twins]
    moves = pull @ points / pull.sum(axis=2, keepdims=True) - points
    design = np.column_stack([np.ones(len(points), np.float32), points])
    trust = np.maximum(pairs.cosines, 0) ** 2 * pairs.mutual
    misses = np.zeros_like(trust)
    # Each round fits the pairs that the last one explained. The first fit a shift alone, because
    # wrong twins lie about the middle, and would pass for a picture that shrinks.
    for terms, tolerance in ((1, np.inf), (1, 0.2), (1, 0.1), (3, 0.1), (3, 0.07)):
        basis, weights = design[:, :terms], trust / (1 + misses / tolerance**2) ** 2
        weighted = np.swapaxes(basis * weights[..., None], 1, 2)
        motion = np.linalg.solve(weighted @ basis + 0.003 * np.eye(terms), weighted @ moves)
        misses = np.sum((basis @ motion - moves) ** 2, axis=2)
    return np.asarray(motion.reshape(-1, 6), np.float32)


@cache
def centres(rows: int, cols: int) -> Floats:
    """(P, 2): each patch's x and y from the picture's middle, in shares of its width and height."""
    y, x = np.divmod(np.arange(rows * cols), cols)
    return np.column_stack([(x + 0.5) / cols - 0.5, (y + 0.5) / rows - 0.5]).astype(np.float32)


@cache
def _neighbours(rows: int, cols: int) -> NDArray[np.bool_]:
    """(P, P): the 3 x 3 patches around each."""
    points = centres(rows, cols) * (cols, rows)
    return np.asarray(np.abs(points[:, None] - points).max(axis=2) < 1.5)


@dataclass(frozen=True)
class _Ballots:
    """What each of the P * P pairs of patches means for the vote."""

    down: Floats  # (P * P, 7): its support for each vertical shift
    across: Floats  # (P * P, 7): and for each horizontal one
    head_start: Floats  # (P * P,): the cosine that it owes to its two positions alone

    @classmethod
    @cache
    def of(cls, rows: int, cols: int) -> _Ballots:
        points = centres(rows, cols)
        dx, dy = (points[None] - points[:, None]).reshape(-1, 2).T[..., None]
        heights = np.repeat(points[:, 1], len(points))[:, None]
        shifts = np.linspace(-1, 1, 7, dtype=np.float32)
        bonus = 1 + _SHIFTED * np.abs(shifts)
        down = _bell(dy - _MOST_DOWN * shifts, _VOTE_HEIGHT) * bonus * (1 - _TRAFFIC * heights)
        across = _bell(dx - _MOST_ACROSS * shifts, _VOTE_WIDTH) * bonus
        head_start = _SAME_SPOT * _bell(np.hypot(dx, dy)[:, 0], _SPOT)
        return cls(*(part.astype(np.float32) for part in (down, across, head_start)))


def _bell(offsets: Floats, width: float) -> Floats:
    return np.asarray(np.exp(-0.5 * (offsets / width) ** 2))
