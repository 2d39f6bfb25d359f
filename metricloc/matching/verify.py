"""Patch verification: do a frame's patches find their twins in a place, and all move alike?"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from metricloc.matching.units import Floats, Packed, unpack

_MUTUAL = 0.06  # a pair's weight falls by e for each such step that a rival is closer to its twin
_CHANCE = 0.45  # cosine of a patch to its twin in an unrelated picture, for want of examples
# Parallax and driving forward scatter shifts sideways, so a vote is wide. Shares of the picture:
_VOTE_WIDTH, _VOTE_HEIGHT = 0.25, 0.11


@dataclass(frozen=True)
class Pairs:
    """For each of K places and each of the frame's P patches, the place's most similar patch."""

    twins: NDArray[np.intp]  # (K, P)
    cosines: Floats  # (K, P)
    mutual: Floats  # (K, P): 1 where the twin has no better partner, else less

    def __getitem__(self, which: NDArray[np.intp]) -> Pairs:
        return Pairs(self.twins[which], self.cosines[which], self.mutual[which])

    @classmethod
    def find(cls, query: Floats, places: Packed) -> Pairs:
        """`query` is (P, D) and `places` is (K, P, D)."""
        count, patches, dimensions = places.shape
        table = (query @ unpack(places).reshape(-1, dimensions).T).reshape(-1, count, patches)
        twins = table.argmax(axis=2).T
        place = np.arange(count)[:, None]
        cosines = table[np.arange(len(query)), place, twins]
        return cls(twins, cosines, np.exp((cosines - table.max(axis=0)[place, twins]) / _MUTUAL))


def usual_cosines(pairs: Pairs, distant: NDArray[np.bool_]) -> Floats:
    """(P,): how good a twin each patch finds in a wrong place.

    Places that are not `distant` from the favourite may be right, and so count for less.
    """
    weights = np.where(distant, 1, 0.25).astype(np.float32)
    return (weights @ pairs.cosines + 2 * _CHANCE) / (weights.sum() + np.float32(2))


def votes(pairs: Pairs, usual: Floats, grid: tuple[int, int]) -> Floats:
    """(K,): the weight of the pairs that agree on one shift, per 100 patches.

    A pair weighs what its cosine exceeds `usual` (P,), the cosine that this patch finds in any
    place. Sky, road and ceiling tiles find a twin everywhere, and so count for nothing.
    """
    weights = np.maximum(pairs.cosines - usual, 0) * pairs.mutual
    down, across = _ballots(*grid)
    cells = np.arange(pairs.twins.shape[1]) * pairs.twins.shape[1] + pairs.twins
    tally = np.swapaxes(down.take(cells, 0) * weights[..., None], 1, 2) @ across.take(cells, 0)
    return tally.max(axis=(1, 2)) * np.float32(100 / pairs.twins.shape[1])


def flow(pairs: Pairs, grid: tuple[int, int]) -> Floats:
    """(K, 6): the affine motion from the frame to each place, in shares of the picture.

    Its numbers are the shifts in x and y, then their change along x, then along y.
    """
    points = centres(*grid)
    design = np.column_stack([np.ones(len(points), np.float32), points])
    moves = points[pairs.twins] - points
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
def _ballots(rows: int, cols: int) -> tuple[Floats, Floats]:
    """(P * P, 7) twice: how each pair of patches supports each vertical and horizontal shift."""
    points = centres(rows, cols)
    dx, dy = (points[None] - points[:, None]).reshape(-1, 2).T[..., None]
    options = np.linspace(-1, 1, 7, dtype=np.float32)
    down = np.exp(-0.5 * ((dy - 0.27 * options) / _VOTE_HEIGHT) ** 2)
    return down, np.exp(-0.5 * ((dx - 0.45 * options) / _VOTE_WIDTH) ** 2)
