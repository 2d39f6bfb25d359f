"""The filter alone, on a synthetic straight route whose places lie one step apart."""

from types import SimpleNamespace

import numpy as np
import pytest

from metricloc import Pose
from metricloc.map.route import Route
from metricloc.matching.units import unit
from metricloc.tracking.filter import SequenceFilter, Sighting

WEAK, CLEAR = -1.0, 6.0  # log odds: on its own, a weak frame gives about a third


def site_of(positions, stations):
    route = Route(positions, np.ones(len(stations)), stations, stations)
    poses = np.column_stack([positions, np.tile([0, 0, 0, 1.0], (len(positions), 1))])
    return SimpleNamespace(
        route=route,
        positions=positions,
        spacing=1.0,
        table={"pose": poses},
        calibration=SimpleNamespace(shares=route.shares()),
    )


class Robot:
    def __init__(self, site=None):
        line = np.arange(200.0)
        self.site = site or site_of(np.outer(line, [1, 0, 0]), line)
        self.filter, self.views = SequenceFilter(self.site), 0

    def see(self, *places, odds=WEAK, view=None, camera="", odometry=None):
        """A frame that fits `places` equally. Gives the probability of being near the first."""
        self.views += 1
        rows = np.arange(len(self.site.positions))
        steps = self.site.route.steps(np.array(places), rows)
        log_odds = odds - np.minimum(1.5 * steps.min(axis=0) ** 2, 8 + max(odds, 0))
        random = np.random.default_rng(1000 + self.views if view is None else view)
        patches = unit(random.standard_normal((126, 96), np.float32))
        sighting = Sighting(rows, log_odds, patches, camera, odometry)
        mass = self.filter.update(self.filter.predict(odometry), sighting)
        return mass[steps[0] <= 3].sum()

    def drive(self, places, **options):
        return [self.see(place, **options) for place in places]


@pytest.mark.parametrize("pace", [1, 2, 3, -1])
def test_weak_frames_that_move_along_the_route_add_up(pace):
    beliefs = Robot().drive(range(100, 100 + 15 * pace, pace))
    assert beliefs[0] < 0.35
    assert beliefs[-1] > 0.9


@pytest.mark.parametrize("odds", [0, 0.5])
def test_weak_frames_that_all_fit_one_place_do_not(odds):
    assert max(Robot().drive([100] * 60, odds=odds)) < 0.9


def test_nor_do_stronger_ones_for_long():
    assert max(Robot().drive([100] * 60, odds=1)[15:]) < 0.9


def test_a_repeated_view_adds_nothing_even_between_passers_by():
    robot = Robot()
    first, *parked = robot.drive([100] * 50, odds=0.5, view=1)
    assert parked == pytest.approx([first] * 49, abs=0.01)
    for _ in range(20):
        robot.see(100, odds=0.5, view=2)
        assert robot.see(100, odds=0.5, view=1) <= first + 0.01


def test_the_way_there_tells_look_alikes_apart():
    robot = Robot()
    robot.drive(range(40, 50), odds=CLEAR)
    assert min(robot.see(place, place + 100, odds=CLEAR) for place in range(50, 60)) > 0.95
    assert Robot().see(50, 150, odds=CLEAR) == pytest.approx(0.5, abs=0.01)


def test_it_follows_a_reversal_and_a_carry():
    robot = Robot()
    assert min(robot.drive([*range(40, 50), *range(48, 38, -1)], odds=CLEAR)) > 0.9
    assert robot.drive(range(150, 153), odds=CLEAR)[-1] > 0.9


def test_an_earlier_view_is_not_taken_for_the_latest_place():
    robot = Robot()
    robot.see(20, odds=CLEAR + 4, view=1)
    robot.see(120, odds=CLEAR + 4, view=2)
    assert robot.see(20, odds=CLEAR + 4, view=1) > 0.9


def test_a_frame_that_shows_nothing_is_no_match_but_keeps_the_track():
    robot = Robot()
    robot.drive(range(40, 55))
    assert robot.see(55, odds=-12) < 0.9
    assert robot.drive(range(56, 60))[-1] > 0.9 > Robot().drive(range(56, 60))[-1]


def test_an_unmapped_camera_does_not_lose_the_track():
    robot = Robot()
    for place in range(40, 60):
        front = robot.see(place, camera="front")
        assert robot.see(place, odds=-12, camera="rear") < 0.9
    assert front > 0.9


def test_it_turns_into_another_recording_at_a_junction():
    line = np.arange(100.0)
    side_street = np.column_stack([np.full(100, 50.0), line + 1, 0 * line])
    positions = np.vstack([np.outer(line, [1, 0, 0]), side_street])
    robot = Robot(site_of(positions, np.r_[line, line + 1000]))
    assert min(robot.drive([*range(30, 51), *range(100, 110)], odds=-0.5)[15:]) > 0.9


def test_odometry_follows_a_leap_that_no_pace_explains():
    def belief(with_wheels):
        robot = Robot()
        for place in [*range(40, 55), 61]:
            last = robot.see(place, odometry=Pose.planar(place, 0, 0) if with_wheels else None)
        return last

    assert belief(True) > 0.6 > belief(False)


def test_a_clock_that_jumps_back_resets_it():
    robot = Robot()
    robot.filter.observe_clock("", 5 * 10**9)
    robot.drive(range(40, 55))
    robot.filter.observe_clock("other", 5 * 10**9 - 1000)
    assert robot.see(55) > 0.9
    robot.filter.observe_clock("", 0)
    assert robot.see(56) == pytest.approx(Robot().see(56))


def test_wheels_that_drive_on_leave_a_place_that_stays_in_view():
    robot = Robot()
    for place in range(190, 200):
        robot.see(place, odds=2, odometry=Pose.planar(place, 0, 0))
    beyond = [robot.see(199, odds=2, odometry=Pose.planar(199 + n / 2, 0, 0)) for n in range(1, 20)]
    assert max(beyond[7:]) < 0.9


def test_a_long_blindness_weakens_the_track():
    def belief(seconds):
        robot = Robot()
        robot.drive(range(40, 55))
        robot.filter.observe_clock("", seconds * 10**9)
        return robot.see(55)

    assert belief(1) > 0.9 > belief(60)
