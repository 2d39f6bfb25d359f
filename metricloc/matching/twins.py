"""Finds each of a frame's patches again in some places."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray

from metricloc.matching.units import Floats, Packed, unpack

Patches = NDArray[np.intp]
"""Positions in a picture's grid, row by row."""

_MUTUAL = 0.09  # a pair's weight falls by e for each such step that a rival is closer to its twin


class Twins:
    """For each of K places and each of the frame's P patches, the place's most similar patch.

    What all patches of one picture share, such as its weather, is taken out first.
    """

    def __init__(self, query: Floats, places: Packed, grid: tuple[int, int]) -> None:
        """`query` is (P, D) and `places` (K, P, D)."""
        count, patches, dimensions = places.shape
        self.grid, self.query = grid, query - query.mean(axis=0)
        theirs = unpack(places)
        theirs -= np.full((1, patches), 1 / patches, np.float32) @ theirs
        self._table = (self.query @ theirs.reshape(-1, dimensions).T).reshape(-1, count, patches)
        self.best: Patches = self._table.argmax(axis=2).T  # (K, P)
        place = np.arange(count)[:, None]
        self.likeness: Floats = self._table[np.arange(patches), place, self.best]  # (K, P)
        # (K, P): 1 where the twin has no better partner, else less
        self.mutual = np.exp((self.likeness - self._table.max(axis=0)[place, self.best]) / _MUTUAL)

    def beside(self, ours: Patches) -> Floats:
        """(K, P, 9): the likeness of the patches `around` each twin to `ours`, (P, 9) or (P, 1)."""
        _, count, patches = self._table.shape
        cells = around(*self.grid).take(self.best, axis=0)
        cells += ours * (count * patches)
        cells += np.arange(count)[:, None, None] * patches
        return self._table.take(cells)


@cache
def centres(rows: int, cols: int) -> Floats:
    """(P, 2): each patch's x and y from the picture's middle, in shares of its width and height."""
    y, x = np.divmod(np.arange(rows * cols), cols)
    return np.column_stack([(x + 0.5) / cols - 0.5, (y + 0.5) / rows - 0.5]).astype(np.float32)


@cache
def around(rows: int, cols: int) -> Patches:
    """(P, 9): the 3 x 3 patches around each. The border stands in for what lies beyond it."""
    padded = np.pad(np.arange(rows * cols).reshape(rows, cols), 1, mode="edge")
    return np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).reshape(-1, 9)
