"""One synthetic frame, against maps that differ only in their calibration."""

import numpy as np
import pytest

from metricloc.map.calibrate import Calibration
from metricloc.map.search import Shortlist
from metricloc.tracking.evidence import Evidence


def log_odds(lookalikes, share=1.0, rival=1.0):
    """Of the favourite, which is the map's first place."""
    rows, votes = np.arange(3), np.array([6, 2, rival], np.float32)
    steps = np.abs(np.subtract.outer([0.0, 1, 50], [0.0, 1, 50]))
    calibration = Calibration(np.full(len(lookalikes), share), np.array(lookalikes, np.float32))
    return Evidence(calibration, True).log_odds(Shortlist(rows, votes, votes=votes), steps)[0]


def test_a_distant_rival_and_a_self_similar_map_each_cost_odds():
    plain = log_odds([2] * 200)
    assert log_odds([2] * 200, rival=5) < plain - 2
    assert log_odds([4] * 200) < plain - 2


def test_varied_recordings_do_not_vouch_for_a_self_similar_one():
    assert log_odds([4] * 200 + [1] * 400) == pytest.approx(log_odds([4] * 200), abs=0.2)


def test_more_pictures_of_the_same_few_views_make_a_map_no_wiser():
    assert log_odds([0] * 150, share=1 / 30) == pytest.approx(log_odds([0] * 5))
    assert log_odds([0] * 5) < log_odds([0] * 150) - 2
