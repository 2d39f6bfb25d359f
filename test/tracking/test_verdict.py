import numpy as np
import pytest

from metricloc import Status
from metricloc.tracking.verdict import best_first, judge, tracked_first

STATIONS = np.array([0, 1, 2, 6, 50.0])
STEPS = np.abs(STATIONS[:, None] - STATIONS)


@pytest.mark.parametrize(
    ("mass", "status", "confidence", "reason"),
    [
        ([0.3, 0.35, 0.3, 0, 0.01], Status.MATCH, 0.95, "stands out"),
        ([0, 0.55, 0, 0, 0.44], Status.AMBIGUOUS, 0.55, "place 11 and the distant place 14"),
        ([0, 0.6, 0, 0.39, 0], Status.AMBIGUOUS, 0.6, "long stretch"),
        ([0, 0.7, 0, 0, 0.01], Status.AMBIGUOUS, 0.7, "off the map"),
        ([0, 0.2, 0, 0, 0.1], Status.NO_MATCH, 0.2, "no place fits"),
    ],
)
def test_each_status_comes_with_its_reason(mass, status, confidence, reason):
    mass = np.array(mass)
    verdict = judge(mass, STEPS, best_first(mass, STEPS), [10, 11, 12, 13, 14])
    assert (verdict.status, verdict.confidence) == (status, pytest.approx(confidence))
    assert reason in verdict.reason


def test_the_middle_of_a_stretch_beats_a_lone_place():
    assert best_first(np.array([0.22, 0.2, 0.22, 0, 0.3]), STEPS)[0] == 1


def test_the_frame_picks_within_the_tracked_stretch_and_guesses_once_the_track_is_lost():
    line, log_odds = np.array([0.0, 1, 50]), np.array([0.0, 2, 3])
    steps, alone = np.abs(line[:, None] - line), np.exp(log_odds) / (1 + np.exp(log_odds).sum())
    tracked = np.array([0.5, 0.4, 0.02])
    assert tracked_first(tracked, alone, log_odds, steps)[0] == 1
    assert tracked_first(tracked / 20, alone, log_odds, steps)[0] == 2
