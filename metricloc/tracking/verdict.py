"""From a belief to the best guesses, a confidence, and a status with its reason."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from metricloc.answer import Status
from metricloc.map.route import ELSEWHERE, SAME_PLACE, Doubles, nearness
from metricloc.matching.units import Rows

MATCH_CONFIDENCE = 0.9
_ON_MAP = 0.5  # below this, the frame is likelier to show no place of the map than any
_SHARPER = 0.25  # power of the frame's own odds: the filter is sure of a stretch, but may lag on it
_LOST = 0.15  # of the probability that the frame alone has on the map


@dataclass(frozen=True)
class Verdict:
    confidence: float
    status: Status
    reason: str


def best_first(mass: Doubles, steps: Doubles) -> Rows:
    """Orders candidates by their probabilities (K,), given the way between them (K, K).

    The best guess is the likeliest to be near the truth, which on a stretch of similar places is
    the one in the middle.
    """
    backing = nearness(steps) @ mass
    return np.argsort(-backing * mass**0.05, kind="stable")


def tracked_first(mass: Doubles, alone: Doubles, log_odds: Doubles, steps: Doubles) -> Rows:
    """`best_first` for the filter's `mass`. Where it is lost, the frame `alone` knows more."""
    if mass.sum() < _LOST * alone.sum():
        return best_first(alone, steps)
    return best_first(mass * np.exp(_SHARPER * log_odds), steps)


def judge(mass: Doubles, steps: Doubles, order: Rows, ids: list[int]) -> Verdict:
    away = steps[order[0]]
    confidence = float(min(mass[away <= SAME_PLACE].sum(), 1.0))
    if confidence >= MATCH_CONFIDENCE:
        return Verdict(confidence, Status.MATCH, "one place stands out")
    if mass.sum() < _ON_MAP:
        reason = "no place fits better than a look-alike would"
        return Verdict(confidence, Status.NO_MATCH, reason)
    rivals, stretch = mass * (away > ELSEWHERE), mass[away <= ELSEWHERE].sum() - confidence
    best, rival = ids[order[0]], ids[np.argmax(rivals)]
    doubts = {
        f"place {best} and the distant place {rival} look alike": rivals.sum(),
        f"a long stretch around place {best} fits": stretch,
        f"place {best} fits, but a place off the map could too": 1 - mass.sum(),
    }
    return Verdict(confidence, Status.AMBIGUOUS, max(doubts, key=doubts.__getitem__))
