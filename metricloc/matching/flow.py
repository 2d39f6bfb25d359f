"""How the picture moves from a frame to a place."""

from __future__ import annotations

import numpy as np

from metricloc.matching.twins import Twins, around, centres
from metricloc.matching.units import Floats

_BETWEEN = 0.25  # a neighbour's pull on a twin falls by e for each such step that it is less alike


def flow(twins: Twins) -> Floats:
    """(K, 6): the affine motion from the frame to each place, in shares of the picture.

    Its numbers are the shifts in x and y, then their change along x, then along y.
    """
    points = centres(*twins.grid)
    # A twin lies between patches: towards those of its neighbours that are also alike.
    pull = np.exp(twins.beside(np.arange(len(points))[:, None]) / _BETWEEN)
    pull /= pull.sum(axis=2, keepdims=True)
    moves = (pull[..., None, :] @ points[around(*twins.grid)][twins.best])[..., 0, :] - points
    design = np.column_stack([np.ones(len(points), np.float32), points])
    trust = np.maximum(twins.likeness, 0) ** 2 * twins.mutual
    misses = np.zeros_like(trust)
    # Each round fits the pairs that the last one explained. The first fit a shift alone, because
    # wrong twins lie about the middle, and would pass for a picture that shrinks.
    for terms, tolerance in ((1, np.inf), (1, 0.2), (1, 0.1), (3, 0.1), (3, 0.07)):
        basis, weights = design[:, :terms], trust / (1 + misses / tolerance**2) ** 2
        weighted = np.swapaxes(basis * weights[..., None], 1, 2)
        motion = np.linalg.solve(weighted @ basis + 0.003 * np.eye(terms), weighted @ moves)
        misses = np.sum((basis @ motion - moves) ** 2, axis=2)
    return np.asarray(motion.reshape(-1, 6), np.float32)
