"""What one frame says for each candidate, as log odds against being at none of them."""

from __future__ import annotations

import numpy as np

from metricloc.map.reader import Map
from metricloc.map.route import Doubles
from metricloc.map.search import Shortlist


def log_odds(site: Map, shortlist: Shortlist, steps: Doubles) -> Doubles:
    score = shortlist.reranked if shortlist.votes is None else shortlist.votes
    z = (score - score.mean()) / (score.std() + 1e-6)
    far = steps[np.argmax(score)] > 6
    rival = score[far].max() if far.any() else 0
    return np.asarray(
        z - z.max() + 6 * np.log((abs(score.max()) + 0.5) / (abs(rival) + 0.5)) - 3, float
    )
