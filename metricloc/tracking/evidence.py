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
    "verified": (0.5, 5.05, -1.9, -0.4, -2.65, 6.9),
    "unverified": (-0.75, 4.05, -3.8, 0.55, -1.6, 0.0),
}
_SOFT = 0.5  # added to a strength under the logarithm
_UNKNOWN = (5.5, 5.5, 0.41)  # a place's `lookalikes`, where the map is too small to tell
_UNKNOWN_RIVAL = 3.0
_STRONG_LOOKALIKES = 90  # percentile that describes how self-similar a map is


class Evidence:
    def __init__(self, lookalikes: Floats, verified: bool) -> None:
        """`lookalikes` is from the map's `Calibration`."""
        self.weights = np.array(WEIGHTS["verified" if verified else "unverified"])
        known = np.where(np.isnan(lookalikes), _UNKNOWN, lookalikes)
        self._lookalikes = np.log(known[:, 0 if verified else 1] + _SOFT)
        self._familiarity = float(np.median(known[:, 2]))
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
        terms = np.zeros((len(strength), 6))
        terms[:, 0] = 1
        terms[:, 1] = np.log(strength + _SOFT)
        terms[:, 2] = np.log(rival + _SOFT)
        terms[:, 3] = near @ self._lookalikes[shortlist.rows] / near.sum(axis=1)
        terms[:, 4] = self._self_similarity
        if shortlist.familiarity is not None:
            terms[:, 5] = shortlist.familiarity - self._familiarity
        return terms
