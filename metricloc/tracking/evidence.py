"""What one frame says for each candidate, as log odds against being at none of them.

No score means the same at two sites, so a candidate is judged against the best distant rival in
this frame, and against what look-alikes scored when the map was asked about itself.
"""

from __future__ import annotations

import numpy as np

from metricloc.map.route import ELSEWHERE, Doubles
from metricloc.map.search import Shortlist
from metricloc.matching.units import Floats

# From `python -m benchmarks.confidence`. The columns are those of `Evidence.terms`.
WEIGHTS = {
    "verified": (-6.9, 6.05, -1.5, -11.0),
    "unverified": (-1.55, 4.1, -4.95, 0.0),
}
_SOFT = 0.5  # added to a strength under the logarithm
_UNKNOWN_RIVAL = 3.0  # its strength, where the map is too small to have one
_STRONG_LOOKALIKES = 90  # percentile that describes how self-similar a map is
# A map with weaker look-alikes than this is merely sparse: the world around it still has them.
_USUAL_LOOKALIKE = 7.0


class Evidence:
    def __init__(self, lookalikes: Floats, verified: bool) -> None:
        """`lookalikes` is from the map's `Calibration`."""
        self.weights = np.array(WEIGHTS["verified" if verified else "unverified"])
        strong = np.percentile(lookalikes, _STRONG_LOOKALIKES)
        self._self_similarity = max(np.log((strong + _SOFT) / (_USUAL_LOOKALIKE + _SOFT)), 0)

    def log_odds(self, shortlist: Shortlist, steps: Doubles) -> Doubles:
        """(K,), given the steps (K, K) between the candidates."""
        return self.terms(shortlist, steps) @ self.weights

    def terms(self, shortlist: Shortlist, steps: Doubles) -> Doubles:
        """(K, 4): one, and the logarithms of three strengths. The last needs votes."""
        strength = shortlist.strength
        distant = strength[steps[np.argmax(strength)] > ELSEWHERE]
        rival = np.max(distant, initial=_UNKNOWN_RIVAL / (1 + len(distant) / 2))
        terms = np.ones((len(strength), 4))
        terms[:, 1] = np.log(strength + _SOFT)
        terms[:, 2] = np.log(rival + _SOFT)
        terms[:, 3] = 0 if shortlist.votes is None else self._self_similarity
        return terms
