"""What one frame says for each candidate, as log odds against being at none of them.

No score means the same at two sites, so a candidate is judged against the best distant rival in
this frame, and against what look-alikes scored when the map was asked about itself.
"""

from __future__ import annotations

import numpy as np
from scipy.ndimage import uniform_filter1d

from metricloc.map.calibrate import Calibration
from metricloc.map.route import ELSEWHERE, Doubles
from metricloc.map.search import Shortlist

# From `python -m benchmarks.confidence`. The columns are those of `Evidence.terms`.
WEIGHTS = {
    "verified": (-2.8, 5.35, -3.7, 4.25, -9.7, -4.5),
    "unverified": (-1.65, 3.8, -4.05, -2.3, -3.65, -5.3),
}
_SOFT = 0.25  # added to a strength under the logarithm
_UNKNOWN_RIVAL = 1.5  # its strength, where the map is too small to have one
# A map with weaker look-alikes than this is merely sparse: the world around it still has them.
_USUAL_LOOKALIKE = 2.5
_STRETCH = 100  # sampled places. Varied parts of a map must not vouch for a self-similar one.
_FEW_STEPS = 10  # a map of this many is half as naive as one of none


class Evidence:
    def __init__(self, calibration: Calibration, verified: bool) -> None:
        self._weights = np.array(WEIGHTS["verified" if verified else "unverified"])
        self._shares = calibration.shares
        lookalikes = uniform_filter1d(calibration.lookalikes, _STRETCH)
        least = max(calibration.lookalikes.mean(), _USUAL_LOOKALIKE)
        self._self_similarity = np.log(np.maximum(lookalikes, least) / _USUAL_LOOKALIKE)
        # A small map has seen too little of the world to know what is common in it.
        self._naivety = _FEW_STEPS / (self._shares.sum() + _FEW_STEPS)

    def log_odds(self, shortlist: Shortlist, steps: Doubles) -> Doubles:
        """(K,), given the steps (K, K) between the candidates."""
        return self.terms(shortlist, steps) @ self._weights

    def terms(self, shortlist: Shortlist, steps: Doubles) -> Doubles:
        """(K, 6): one; the logarithms of a candidate's strength, the rival's and the usual one;
        the map's self-similarity around the favourite; and its naivety.

        The usual strength is low in a frame from elsewhere, which fits a place only by accident.
        """
        strength = shortlist.strength
        favourite = np.argmax(strength)
        distant = strength[steps[favourite] > ELSEWHERE]
        rival = np.max(distant, initial=_UNKNOWN_RIVAL / (1 + len(distant) / 2))
        own = np.log(strength + _SOFT)
        usual = np.average(own, weights=self._shares[shortlist.rows])
        sample = shortlist.rows[favourite] * len(self._self_similarity) // len(self._shares)
        row = [1, 0, np.log(rival + _SOFT), usual, self._self_similarity[sample], self._naivety]
        terms = np.tile(row, (len(own), 1))
        terms[:, 1] = own
        return terms
