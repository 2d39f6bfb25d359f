"""Dynamic time warping between two sequences of strips, for any number of pairs at once.

A camera that turns or moves sideways loses strips at one border and gains them at the other. So a
path starts on the first row or column and ends on the last, up to `SLACK` strips from the corner.
Its distance is its mean cost.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray

SLACK = 2


def costs(query: NDArray[np.floating], places: NDArray[np.floating]) -> NDArray[np.float32]:
    """Euclidean distances (..., n, m) from unit strips (n, D) to unit strips (..., m, D)."""
    cosines = np.swapaxes(places @ query.T, -1, -2)
    return np.sqrt(np.maximum(2 - 2 * cosines, 0), dtype=np.float32)


def align(cost: NDArray[np.floating]) -> NDArray[np.float32]:
    """The DTW distance (...) of each cost matrix (..., n, m)."""
    total, length = _accumulate(cost)
    ends = _ends(*cost.shape[-2:])
    return np.min(total[ends] / length[ends], axis=0).reshape(cost.shape[:-2])


def paths(cost: NDArray[np.floating]) -> NDArray[np.bool_]:
    """The cells (..., n, m) that `align` averages."""
    total, length = _accumulate(cost)
    n, m = cost.shape[-2:]
    ends = _ends(n, m)
    cell = ends[np.argmin(total[ends] / length[ends], axis=0)]
    pair = np.arange(len(cell))
    mask = np.zeros(total.shape, bool)
    for _ in range(n + m - 1):
        mask[cell, pair] = True
        before = cell - np.array([m + 2, m + 1, 1])[:, None]
        step = before[np.argmin(total[before, pair], axis=0), pair]
        cell = np.where(length[cell, pair] > 1, step, cell)
    return np.moveaxis(mask.reshape(n + 1, m + 1, -1)[1:, 1:], -1, 0).reshape(cost.shape)


def _accumulate(cost: NDArray[np.floating]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The least total cost into each cell, and that path's length: ((n + 1) * (m + 1), pairs).

    The grid has a border above and to the left, and is flat, so an anti-diagonal is one slice.
    """
    n, m = cost.shape[-2:]
    grid = np.full((n + 1, m + 1, cost.size // (n * m)), np.inf, np.float32)
    grid[1:, 1:] = np.moveaxis(cost.reshape(-1, n, m), 0, -1)
    grid[0, : SLACK + 1] = grid[: SLACK + 1, 0] = 0
    total = grid.reshape((n + 1) * (m + 1), -1)
    length = np.zeros_like(total)
    for cells, diagonal, above, left in _diagonals(n, m):
        side = np.minimum(total[above], total[left])
        by_side = np.where(total[above] <= total[left], length[above], length[left])
        length[cells] = np.where(total[diagonal] <= side, length[diagonal], by_side) + 1
        total[cells] += np.minimum(total[diagonal], side)
    return total, length


@cache
def _diagonals(n: int, m: int) -> list[tuple[slice, ...]]:
    """Each anti-diagonal's cells, then their neighbours up-left, above and to the left."""
    spans = [(max(1, k - m) * m + k, min(n, k - 1) * m + k + 1) for k in range(2, n + m + 1)]
    return [
        tuple(slice(first - back, stop - back, m) for back in (0, m + 2, m + 1, 1))
        for first, stop in spans
    ]


@cache
def _ends(n: int, m: int) -> NDArray[np.intp]:
    last_row = [n * (m + 1) + column for column in range(m, max(m - SLACK - 1, 0), -1)]
    last_column = [row * (m + 1) + m for row in range(n - 1, max(n - SLACK - 1, 0), -1)]
    return np.array(last_row + last_column)
