"""What one frame says for each candidate, as log odds against being at none of them.

No score means the same at two sites, so a candidate is judged against the best distant rival in
this frame, and against what look-alikes scored when the map was asked about itself.
"""

from __future__ import annotations

import numpy as np

from metricloc.map.route import ELSEWHERE, Doubles, nearness
from metricloc.map.search import Shortlist
from metricloc.matching.units import Floats

# From `python -m benchmarks.confidence`. The columns are those of `Evidence.terms`.
WEIGHTS = {
    "verified": (0.95, 4.95, -3.1, -0.8, -2.05, 21.9),
    "unverified": (-1.1, 3.85, -3.5, 0.4, -1.2, 0.0),
}
_SOFT = 0.5  # added to a strength under the logarithm
_UNKNOWN_LOOKALIKE = 5.5  # where the map is too small to tell
_UNKNOWN_RIVAL = 3.0
_STRONG_LOOKALIKES = 90  # percentile that describes how self-similar a map is
_USUAL = 0.4


class Evidence:
    def __init__(self, lookalikes: Floats, verified: bool) -> None:
        """`lookalikes` is from the map's `Calibration`."""
        self.weights = np.array(WEIGHTS["verified" if verified else "unverified"])
        known = np.nan_to_num(lookalikes[:, 0 if verified else 1], nan=_UNKNOWN_LOOKALIKE)
        self._lookalikes = np.log(known + _SOFT)
        self._self_similarity = np.percentile(self._lookalikes, _STRONG_LOOKALIKES)

    def log_odds(self, shortlist: Shortlist, steps: Doubles) -> Doubles:
        """(K,), given the steps (K, K) between the candidates."""
        return self.terms(shortlist, steps) @ self.weights

    def terms(self, shortlist: Shortlist, steps: Doubles) -> Doubles:
        """(K, 6): one, the logarithms of four strengths, and how familiar the frame's parts are."""
        strength = shortlist.strength
        distant = strength[steps[np.argmax(strength)] > ELSEWHERE]
        rival = np.max(distant, initial=_UNKNOWN_RIVAL / (1 + len(distant) / 2))
        near = nearness(steps)
        terms = np.ones((len(strength), 6))
        terms[:, 1] = np.log(strength + _SOFT)
        terms[:, 2] = np.log(rival + _SOFT)
        terms[:, 3] = near @ self._lookalikes[shortlist.rows] / near.sum(axis=1)
        terms[:, 4] = self._self_similarity
        terms[:, 5] = 0 if shortlist.familiarity is None else shortlist.familiarity - _USUAL
        return terms
