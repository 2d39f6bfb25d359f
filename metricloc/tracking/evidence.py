"""What one frame says for each candidate, as log odds against being at none of them.

No score means the same at two sites, so a candidate is judged against the best distant rival in
this frame, and against what look-alikes scored when the map was asked about itself.
"""

from __future__ import annotations

import numpy as np

from metricloc.map.calibrate import Calibration
from metricloc.map.route import ELSEWHERE, Doubles
from metricloc.map.search import Shortlist

# From `python -m benchmarks.confidence`. The columns are those of `Evidence.terms`.
WEIGHTS = {
    "verified": (-2.8, 5.55, -3.15, 2.95, -10.3, -5.1),
    "unverified": (-1.15, 3.9, -3.7, 0.55, -5.75, -7.45),
}
_SOFT = 0.25  # added to a strength under the logarithm
_UNKNOWN_RIVAL = 1.5  # its strength, where the map is too small to have one
# A map with weaker look-alikes than this is merely sparse: the world around it still has them.
_USUAL_LOOKALIKE = 2.5
_FEW_PLACES = 20  # a map of this many is half as naive as one of none


class Evidence:
    def __init__(self, calibration: Calibration, verified: bool) -> None:
        self._weights = np.array(WEIGHTS["verified" if verified else "unverified"])
        self._shares = calibration.shares
        self._self_similarity = np.log(max(calibration.lookalikes.mean() / _USUAL_LOOKALIKE, 1))
        # A small map has seen too little of the world to know what is common in it.
        self._naivety = _FEW_PLACES / (len(self._shares) + _FEW_PLACES)

    def log_odds(self, shortlist: Shortlist, steps: Doubles) -> Doubles:
        """(K,), given the steps (K, K) between the candidates."""
        return self.terms(shortlist, steps) @ self._weights

    def terms(self, shortlist: Shortlist, steps: Doubles) -> Doubles:
        """(K, 6): one; the logarithms of a candidate's strength, the rival's and the usual one;
        and the map's self-similarity and naivety.

        The usual strength is low in a frame from elsewhere, which fits a place only by accident.
        """
        strength = shortlist.strength
        distant = strength[steps[np.argmax(strength)] > ELSEWHERE]
        rival = np.max(distant, initial=_UNKNOWN_RIVAL / (1 + len(distant) / 2))
        own = np.log(strength + _SOFT)
        usual = np.average(own, weights=self._shares[shortlist.rows])
        row = [1, 0, np.log(rival + _SOFT), usual, self._self_similarity, self._naivety]
        terms = np.tile(row, (len(own), 1))
        terms[:, 1] = own
        return terms
