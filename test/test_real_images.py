"""Recall and wrong matches on public sets of real images, with the default settings."""

import numpy as np
import pytest

from benchmarks import trials
from benchmarks.trials import FLOOR_12, LEFT, NIGHT, VAL_QUERY, Trial
from metricloc import Localizer, Status
from metricloc.evaluation import GroundTruth, evaluate

WALK, HALF = (Trial("", "", (mapped,), NIGHT) for mapped in (LEFT, LEFT.part(100)))
OFFICE = Trial("", "", (trials.LAP_1,), trials.LAP_2)
KITCHEN = Trial("", "", (trials.KITCHEN.part(0, 250, 2),), trials.KITCHEN_QUERY)
TWICE = Trial("", "", (LEFT.part(40), NIGHT.part(40)), NIGHT)


@pytest.fixture(scope="module")
def maps(data):
    with trials.maps_of([WALK, HALF, OFFICE, KITCHEN, TWICE]) as built:
        yield built


def run(site, queries, sequence=True):
    answers = list(Localizer(site, sequence=sequence).localize_all(queries.source()))
    return answers, np.array([answer.status is Status.MATCH for answer in answers])


def frames_off(answers):
    return np.array([abs(a.candidates[0].place_id - int(a.image[5:8])) for a in answers])


# int8 rounds differently on each kind of processor, which moves these by about 2 points.
@pytest.mark.parametrize(("sequence", "recall"), [(False, 0.88), (True, 0.96)])
def test_night_against_day_from_the_other_side_of_the_path(maps, sequence, recall):
    answers, _ = run(maps[WALK], NIGHT, sequence)
    assert np.mean(frames_off(answers) <= 2) >= recall


def test_a_walk_that_leaves_the_map(maps):
    answers, accepted = run(maps[HALF], NIGHT)
    assert accepted.sum() >= 80
    assert np.sum(frames_off(answers)[accepted] > 5) <= 1


def test_being_carried(maps):
    answers, accepted = run(maps[WALK], NIGHT.part(41).part(150, 162))
    off, accepted = frames_off(answers)[41:], accepted[41:]
    assert off[4:].max() <= 2
    assert off[accepted].max() <= 2


@pytest.mark.parametrize("sequence", [False, True])
def test_other_sites_never_match(maps, sequence):
    for queries in (VAL_QUERY.part(60), FLOOR_12.part(60)):
        assert not run(maps[WALK], queries, sequence)[1].any()


def test_look_alike_corridors(maps):
    answers, accepted = run(maps[OFFICE], OFFICE.queries)
    assert accepted.mean() >= 0.8
    assert trials.right_answers(answers, OFFICE.truth(maps[OFFICE]))[accepted].all()


def test_two_passes_without_poses_are_one_route_and_one_pass_is_not_two(maps):
    rows = np.arange(40)
    assert np.mean(np.diag(maps[TWICE].route.steps(rows, rows + 40)) <= 3) >= 0.55
    assert np.array_equal(maps[WALK].route.aliases, maps[WALK].route.stations)


def test_the_pose_beats_the_keyframes(maps):
    truth = GroundTruth(maps[KITCHEN], KITCHEN.queries.source())
    error = evaluate(Localizer(truth.map), truth).to_dict()["pose_error"]
    assert error["count"] >= 10
    assert error["position_m"]["median"] < error["keyframe_position_m"]["median"]
    assert error["within_95_ellipse"] >= 0.9
