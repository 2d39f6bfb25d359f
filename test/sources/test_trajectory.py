import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp
from sources.bags import START, close, route

from metricloc.geometry import Pose
from metricloc.sources.trajectory import SECOND, Trajectory


def trajectory(samples):
    result = Trajectory()
    for seconds, pose in samples:
        result.add(START + round(seconds * SECOND), pose)
    return lambda seconds: result.at(START + round(seconds * SECOND))


@settings(derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 10**6), share=st.floats(0.001, 1))
def test_interpolation_agrees_with_scipy(seed, share):
    random = np.random.default_rng(seed)
    ends, turns = random.normal(5e6, 10, (2, 3)), Rotation.from_quat(random.normal(size=(2, 4)))
    at = trajectory([(n, Pose.of(ends[n], turns[n])) for n in (1, 0)])
    expected = Pose.of(ends[0] + share * (ends[1] - ends[0]), Slerp([0, 1], turns)(share))
    assert close(at(share), expected)


def test_the_longest_gap_follows_the_rate_up_to_a_bound():
    every_second = trajectory([(t, route(t)) for t in (0, 1, 2, 3, 5, 6, 7, 11)])
    assert close(every_second(4), route(4)) and every_second(9) is None
    every_minute = trajectory([(t, route(t)) for t in (0, 60, 120)])
    assert every_minute(30) is None and close(every_minute(60.0004), route(60))


def test_times_that_a_reset_clock_passed_twice_have_no_pose():
    at = trajectory([(t, route(t)) for t in range(20)] + [(t + 0.5, route(-t)) for t in range(8)])
    assert at(4) is None and close(at(15.5), route(15.5))


def test_one_stray_stamp_costs_nothing_else():
    at = trajectory([(t, route(t)) for t in (900, 0, 1, 2, -900, 3, 4, 4)])
    assert close(at(0.5), route(0.5)) and close(at(2.5), route(2.5))
