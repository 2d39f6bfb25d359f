from dataclasses import replace

import numpy as np
import pytest
from map.drives import frame, picture, recording

from metricloc import ImageError, Pose
from metricloc.map.keyframes import Tally, keyframes
from metricloc.model.spec import ModelSpec

SPEC = ModelSpec("deit_tiny")
FRAME_NS = 100_000_000


def bag(frames, coordinate_frame="map"):
    stamped = [replace(each, stamp_ns=n * FRAME_NS) for n, each in enumerate(frames)]
    return recording("bag", stamped, coordinate_frame, is_sequence=True)


def chosen(source, tally=None):
    return [keyframe.index for keyframe in keyframes(source, SPEC, tally)]


@pytest.mark.parametrize(("coordinate_frame", "wander"), [(None, 0), ("map", 0.3), ("utm_30N", 4)])
def test_a_parked_robot_adds_nothing(coordinate_frame, wander):
    """Through sensor noise, changing exposure, a passer-by and poses that wander."""
    random, frames = np.random.default_rng(0), []
    for number in range(40):
        view = picture(0) * random.uniform(0.7, 1) + random.normal(0, 3, picture(0).shape)
        view[20:, 3 * number : 3 * number + 12] = 30
        view = view.clip(0, 255).astype(np.uint8)
        pose = Pose.planar(*random.normal(0, wander, 2), 0) if coordinate_frame else None
        frames.append(replace(frame(0, pose=pose), load=lambda _, view=view: view))
    assert chosen(bag(frames, coordinate_frame)) == [0]


def test_frames_that_poses_rule_out_are_not_decoded():
    decoded = []

    def watched(number, pose):
        def load(_):
            decoded.append(number)
            return picture(number)

        return replace(frame(number, pose=pose), load=load)

    standing, driving = [0] * 10, [0.1 * n for n in range(1, 10)]
    poses = [None, *(Pose.planar(x, 0, 0) for x in standing + driving), Pose.planar(0.9, 0, 0.5)]
    kept = chosen(bag([watched(number, pose) for number, pose in enumerate(poses)]))
    assert kept == decoded == [1, 12, 15, 18, 20]


def test_without_poses_each_new_view_counts_and_a_folder_keeps_all():
    frames = [frame(scene) for scene in (0, 0, 0, 1, 1, 2)]
    assert chosen(bag(frames, None)) == [0, 3, 5]
    assert chosen(recording("photos", frames)) == list(range(6))


def test_dark_and_broken_frames_are_passed_over():
    def broken(_):
        raise ImageError("1.jpg: cut short")

    dark = replace(frame(0), load=lambda _: np.zeros((96, 128, 3), np.uint8))
    tally = Tally()
    assert chosen(bag([dark, replace(frame(1), load=broken), frame(2)], None), tally) == [2]
    assert (tally.frames, tally.skipped, tally.notes) == (3, 1, ["Skipped 1.jpg: cut short"])
