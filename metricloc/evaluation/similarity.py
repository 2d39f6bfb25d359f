"""The query-by-place similarity matrix, pooled as it grows so that its size is bounded."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

SIDE = 512


class SimilarityMatrix:
    """Keeps each cell's maximum, so that the thin line of a followed route stays visible."""

    def __init__(self, places: int) -> None:
        self.places, self.queries = places, 0
        self.step = 1  # queries in a row of cells
        self._starts = np.linspace(0, places, min(places, SIDE), endpoint=False).astype(int)
        self._cells = np.full((SIDE, len(self._starts)), np.nan, np.float32)

    def add(self, similarities: NDArray[np.floating] | None) -> None:
        """One query's (places,) similarities, or None for an unusable frame."""
        if self.queries == SIDE * self.step:
            self._cells[: SIDE // 2] = np.fmax(self._cells[::2], self._cells[1::2])
            self._cells[SIDE // 2 :] = np.nan
            self.step *= 2
        if similarities is not None:
            row = self._cells[self.queries // self.step]
            np.fmax(row, np.fmax.reduceat(similarities, self._starts), out=row)
        self.queries += 1

    @property
    def cells(self) -> NDArray[np.float32]:
        """(up to SIDE queries, up to SIDE places); NaN where no frame was usable."""
        return self._cells[: -(-self.queries // self.step)]
