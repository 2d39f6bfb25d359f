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
    "verified": (-5.2, 5.15, -1.7, -0.1, -6.0),
    "unverified": (-1.75, 4.05, -4.65, 0.0, 0.0),
}
_SOFT = 0.5  # added to a strength under the logarithm
_UNKNOWN_LOOKALIKE = 5.5  # votes, where the map is too small to tell
_UNKNOWN_RIVAL = 3.0
_STRONG_LOOKALIKES = 90  # percentile that describes how self-similar a map is
# A map with weaker look-alikes than this is merely sparse: the world around it still has them.
_USUAL_LOOKALIKE = 7.0


class Evidence:
    def __init__(self, lookalikes: Floats, verified: bool) -> None:
        """`lookalikes` is from the map's `Calibration`."""
        self.weights = np.array(WEIGHTS["verified" if verified else "unverified"])
        self._lookalikes = np.log(np.nan_to_num(lookalikes, nan=_UNKNOWN_LOOKALIKE) + _SOFT)
        strong = np.percentile(self._lookalikes, _STRONG_LOOKALIKES)
        self._self_similarity = max(strong - np.log(_USUAL_LOOKALIKE + _SOFT), 0)

    def log_odds(self, shortlist: Shortlist, steps: Doubles) -> Doubles:
        """(K,), given the steps (K, K) between the candidates."""
        return self.terms(shortlist, steps) @ self.weights

    def terms(self, shortlist: Shortlist, steps: Doubles) -> Doubles:
        """(K, 5): one, and the logarithms of four strengths. The last two need votes."""
        strength = shortlist.strength
        distant = strength[steps[np.argmax(strength)] > ELSEWHERE]
        rival = np.max(distant, initial=_UNKNOWN_RIVAL / (1 + len(distant) / 2))
        terms = np.zeros((len(strength), 5))
        terms[:, 0] = 1
        terms[:, 1] = np.log(strength + _SOFT)
        terms[:, 2] = np.log(rival + _SOFT)
        if shortlist.votes is not None:
            near = nearness(steps)
            terms[:, 3] = near @ self._lookalikes[shortlist.rows] / near.sum(axis=1)
            terms[:, 4] = self._self_similarity
        return terms
