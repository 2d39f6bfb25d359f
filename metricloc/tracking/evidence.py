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
    "verified": (-0.25, 5.1, -1.7, -0.35, -2.55),
    "unverified": (-0.75, 4.05, -3.8, 0.55, -1.6),
}
_SOFT = 0.5  # added to a strength under the logarithm
_UNKNOWN_LOOKALIKE = 5.5  # where the map is too small to tell
_UNKNOWN_RIVAL = 3.0
_STRONG_LOOKALIKES = 90  # percentile that describes how self-similar a map is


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
        """(K, 5): one, and the logarithms of four strengths."""
        strength = shortlist.strength
        distant = strength[steps[np.argmax(strength)] > ELSEWHERE]
        rival = np.max(distant, initial=_UNKNOWN_RIVAL / (1 + len(distant) / 2))
        near = nearness(steps)
        terms = np.ones((len(strength), 5))
        terms[:, 1] = np.log(strength + _SOFT)
        terms[:, 2] = np.log(rival + _SOFT)
        terms[:, 3] = near @ self._lookalikes[shortlist.rows] / near.sum(axis=1)
        terms[:, 4] = self._self_similarity
        return terms
