from dataclasses import replace

import numpy as np
import pytest

from metricloc import MetriclocError, Pose
from metricloc.evaluation import GroundTruth, Reply, score_replies, summary
from metricloc.evaluation.similarity import SIDE, SimilarityMatrix


def score(street, source, answers):
    return score_replies(GroundTruth(street, source, radius=1), map(Reply, answers))


@pytest.fixture
def evaluation(street, walk, answer):
    """One frame of every kind, few enough to count by eye."""
    answers = [
        answer(0, [0], "no_match", 0.1),  # off the map, and declined
        answer(1, [5, 0], "ambiguous", 0.4, rankings={"retrieve": (0, 5)}),
        answer(2, [1], "match", 0.9, rankings={"retrieve": (7, 6, 5, 4, 3, 2, 1)}),
        answer(3, [7, 6], "match", 0.8),  # the wrong place
        answer(4, [], "no_match", 0.0),  # unusable
        answer(5, [4], "ambiguous", 0.4),  # right, but not accepted
        answer(6, [7], "match", 0.7),  # accepted off the map
        answer(7, [7], "match", 0.99),  # no ground truth
    ]
    return score(street, walk(-9, 4, 7, 10, 13, 16, 90, None, 25), answers)


def test_counts(evaluation):
    figures = evaluation.to_dict()
    expected = {
        "queries": 8,
        "queries_on_map": 5,
        "queries_off_map": 2,
        "queries_without_truth": 1,
        "unusable": 1,
        "dropped": 1,
        "recall_at_1": 2 / 5,
        "recall_at_5": 3 / 5,
        "stages": {"retrieve": {"recall_at_1": 1 / 5, "recall_at_5": 1 / 5, "recall_at_10": 2 / 5}},
        "accepted": 3,
        "accepted_wrong": 2,
        "false_accepts_off_map": 1,
        "accepted_precision": 1 / 3,
        "accepted_recall": 1 / 5,
        "first_fix": {"frames": 2, "seconds": 1.0},
    }
    assert {key: figures[key] for key in expected} == expected
    assert "5 of 8 queries" in summary(evaluation)


def test_the_curve_has_one_point_for_each_confidence(evaluation):
    precision, recall = evaluation.precision_recall()
    assert precision == pytest.approx([1, 1 / 2, 1 / 3, 2 / 5, 2 / 6])
    assert recall == pytest.approx([0.2, 0.2, 0.2, 0.4, 0.4])


def test_a_share_of_nothing_is_not_zero(street, walk, answer):
    evaluation = score(street, walk(90), [answer(0, [0], "no_match")])
    figures = evaluation.to_dict()
    assert figures["recall_at_1"] is figures["accepted_precision"] is figures["first_fix"] is None
    assert "never" in summary(evaluation)
    assert "coordinate frames differ" in figures["notes"][-1]


def test_pose_error_and_its_ellipse(street, walk, answer):
    covariance = np.eye(6) * 0.01  # the 95% ellipse reaches 0.245 m
    answers = [
        answer(0, [0], pose=Pose.planar(4.5, 0.24, 0.1), covariance=covariance),
        answer(1, [1], pose=Pose.planar(7.5, 0.26, -0.1), covariance=covariance),
    ]
    error = score(street, walk(4.5, 7.5), answers).to_dict()["pose_error"]
    assert error["position_m"]["median"] == pytest.approx(0.25)
    assert error["keyframe_position_m"]["median"] == pytest.approx(0.5)
    assert error["rotation_deg"]["max"] == pytest.approx(np.degrees(0.1))
    assert error["within_95_ellipse"] == 0.5


def test_latencies(street, walk, answer):
    replies = [
        Reply(answer(n, [0], timings_ms={"encode": 10.0 * n, "verify": 1.0}), age_ms=50.0 + n)
        for n in range(3)
    ]
    figures = score_replies(GroundTruth(street, walk(4, 4, 4)), replies).to_dict()
    assert figures["latency_ms"]["encode"] == pytest.approx({"median": 10, "p95": 19, "max": 20})
    assert figures["latency_ms"]["total"]["median"] == 11
    assert figures["end_to_end_ms"]["median"] == 51


def test_replies_find_their_frames_in_any_order(street, walk, answer):
    replies = [Reply(answer(1, [1])), Reply(answer(0, [5]), "rear"), Reply(answer(0, [0]))]
    figures = score_replies(GroundTruth(street, walk(4, 7), radius=1), replies).to_dict()
    assert (figures["queries"], figures["recall_at_1"], figures["dropped"]) == (2, 1.0, 0)
    assert "1 answers" in figures["notes"][0]


def test_answers_to_another_recording_or_from_another_map_are_refused(street, walk, answer):
    with pytest.raises(MetriclocError, match="none of 1 answers"):
        score(street, walk(4), [answer(9, [0])])
    (candidate,) = answer(0, [0]).candidates
    for change in ({"place_id": 99}, {"recording": "other"}):
        foreign = replace(answer(0, [0]), candidates=(replace(candidate, **change),))
        with pytest.raises(MetriclocError, match="not the map that the node used"):
            score(street, walk(4), [foreign])


def test_the_similarity_matrix_is_the_pooled_maximum():
    full = np.random.default_rng(0).random((3 * SIDE, 2 * SIDE), np.float32)
    matrix = SimilarityMatrix(2 * SIDE)
    for number, row in enumerate(full):
        matrix.add(None if number == 5 else row)
    full[5] = 0
    np.testing.assert_array_equal(matrix.cells, full.reshape(-1, 4, SIDE, 2).max(axis=(1, 3)))
