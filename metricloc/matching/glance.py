"""What a few hundred grey pixels tell before any network runs: is it usable, and is it new?"""

from __future__ import annotations

import cv2
import numpy as np

from metricloc.sources.frame import Image

_SIZE = (28, 22)
_DARK, _BRIGHT = 40, 235  # mean grey levels that name the cause of a featureless picture
_LEAST_DETAIL = 0.6  # grey levels left once shading is taken out
_NOISE = 3.0  # grey levels by which sensor noise and JPEG move a cell of a still picture


class Glance:
    def __init__(self, picture: Image) -> None:
        """`picture` is already small, as from `prepare`."""
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
        self._cells = cv2.resize(grey, _SIZE, interpolation=cv2.INTER_AREA)
        self._detail = self._cells - cv2.GaussianBlur(self._cells, (0, 0), 2.0)

    def fault(self) -> str | None:
        """Why the picture can show no place, if it cannot."""
        inner = self._detail[2:-2, 2:-2]  # vignetting is strongest at the border
        if inner.std() >= _LEAST_DETAIL:
            return None
        mean = self._cells.mean()
        if mean < _DARK:
            return "the frame is dark, or the lens is covered"
        if mean > _BRIGHT:
            return "the frame is blank: it is overexposed"
        return "the frame is blank, or the lens is covered"

    def change(self, other: Glance) -> float:
        """0 for the same view at any exposure, and about 1 for unrelated views.

        The most changed third of the picture is left out, so a passer-by is no change.
        """
        ours, theirs = (g._detail / (np.abs(g._detail).mean() + 1e-3) for g in (self, other))
        gaps, sizes = np.abs(ours - theirs), np.abs(ours) + np.abs(theirs)
        by_column = gaps.sum(axis=0) / (0.7 * sizes.sum(axis=0) + 1e-3)
        return float(np.sort(by_column)[: 2 * len(by_column) // 3].mean())

    def is_same(self, other: Glance) -> bool:
        """Whether nothing but noise differs, anywhere in the picture."""
        allowed = min(_NOISE, float(self._detail.std()) / 4)
        return bool(np.abs(self._cells - other._cells).max() <= allowed)
