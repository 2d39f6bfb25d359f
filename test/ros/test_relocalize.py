import math
import time
from types import SimpleNamespace

from ros.robot import CompressedImage, PlaceMatch, jpeg

import numpy as np
import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped
from metricloc_ros.msg import Candidate

from metricloc import Map, MetriclocError, Pose
from metricloc_ros.convert import read_pose, to_time, write_pose
from metricloc_ros.parameters import Settings
from metricloc_ros.relocalize import Relocalizer, initial_pose


def refusal(robot):
    response = robot.call("relocalize")
    assert not response.success
    return response.message


def test_a_match_becomes_initialpose_once(robot, drive, site_map):
    camera = robot.camera()
    robot.set(max_match_age=30)
    match = robot.follow(camera, drive[5:12])[-1]
    assert "nobody listens" in refusal(robot)
    poses = robot.listen(PoseWithCovarianceStamped, "initialpose")
    assert robot.call("relocalize").success
    robot.follow(camera, drive[12:15])

    (message,) = poses
    assert (message.header.frame_id, message.header.stamp) == ("map", match.header.stamp)
    pose = read_pose(message.pose.pose)
    assert pose.distance(drive[11].pose) <= Map.open(site_map).radius
    assert pose.angle(drive[11].pose) < math.radians(15)
    assert np.flatnonzero(message.pose.covariance).tolist() == [0, 7, 35]


def test_nothing_else_becomes_initialpose(robot, drive):
    camera, poses = robot.camera(), robot.listen(PoseWithCovarianceStamped, "initialpose")
    robot.set(max_match_age=30)
    assert "no frame" in refusal(robot)
    assert robot.follow(camera, drive[5:12])[-1].status == "match"

    robot.set(global_frame="floor2")
    assert "in map, not in floor2" in refusal(robot)
    robot.set(global_frame="map", max_match_age=0.05)
    robot.pause(0.1)
    assert "stale" in refusal(robot)

    robot.set(max_match_age=30)
    assert "no_match" in (robot.ask(camera, CompressedImage()) and refusal(robot))
    robot.follow(camera, drive[50:52])
    assert "the latest answer is" in refusal(robot)

    robot.call("reset")
    for frame in drive[5:12]:  # as from a bag that somebody plays beside the robot
        match = robot.ask(camera, jpeg(frame.load(None)), to_time(frame.stamp_ns))
    assert match.status == "match" and "use_sim_time" in refusal(robot)
    robot.pause(0.1)
    assert not poses


def test_a_covered_second_camera_does_not_hide_the_match(robot, drive):
    robot.set(image_topics=["open", "covered"], max_match_age=30)
    cameras = [robot.publisher(CompressedImage, topic) for topic in ("open", "covered")]
    robot.listen(PoseWithCovarianceStamped, "initialpose")
    robot.follow(cameras[0], drive[5:12])
    assert not robot.ask(cameras[1], jpeg(drive[0].load(None) * 0)).candidates
    assert robot.call("relocalize").success


def test_a_second_camera_s_no_match_does_not_hide_the_match(new_robot):
    relocalizer = Relocalizer(new_robot.node, Settings())
    new_robot.listen(PoseWithCovarianceStamped, "initialpose")

    def after(topic, **changes):
        relocalizer.note(a_match(**changes), SimpleNamespace(topic=topic, at=time.monotonic()))
        return relocalizer.relocalize()[0]

    unmapped = {"status": "no_match", "has_pose": False, "candidates": [Candidate()]}
    assert after("front") and after("rear", **unmapped) and not after("front", **unmapped)
    assert after("front") and not after("rear", status="ambiguous", has_pose=False)


def test_on_start_it_waits_for_the_localiser_and_seeds_it_once(new_robot, drive, site_map):
    robot = new_robot
    robot.start("vpr", map=site_map, relocalize_on_start=True, max_match_age=30)
    camera = robot.publisher(CompressedImage, "camera/image_raw/compressed")
    assert robot.follow(camera, drive[5:12])[-1].status == "match"
    poses = robot.listen(PoseWithCovarianceStamped, "initialpose")
    matches = robot.follow(camera, drive[12:17])
    assert [pose.header.stamp for pose in poses] == [matches[0].header.stamp]


COVARIANCE = np.diag([0.5, 0.3, 1, 1, 1, 0.02])


def a_match(pose=None, covariance=COVARIANCE, **changes):
    fields = {"status": "match", "coordinate_frame": "map", "has_pose": True, "has_heading": True}
    match = PlaceMatch(**fields | changes)
    write_pose(pose or Pose((3.0, 4.0, 0.5), (0.0, 0.05, 0.6, 0.8)), match.pose.pose)
    match.pose.covariance = covariance.ravel()
    return match


def test_initialpose_is_flat_and_keeps_the_planar_variances():
    message = initial_pose(a_match(), "map")
    turn, covariance = message.pose.pose.orientation, np.reshape(message.pose.covariance, (6, 6))
    assert read_pose(message.pose.pose).position == (3, 4, 0)
    assert (turn.x, turn.y, math.hypot(turn.z, turn.w)) == (0, 0, pytest.approx(1))
    assert (covariance == np.diag([0.5, 0.3, 0, 0, 0, 0.02])).all()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"status": "ambiguous"}, "ambiguous"),
        ({"coordinate_frame": ""}, "no poses"),
        ({"coordinate_frame": "odom"}, "odometry"),
        ({"coordinate_frame": "utm_30N"}, "in utm_30N, not in map"),
        ({"has_pose": False}, "no pose for the camera"),
        ({"has_heading": False}, "no heading"),
        ({"pose": Pose((0, 0, 0), (-0.5, 0.5, -0.5, 0.5))}, "not upright"),  # optical axes
        ({"covariance": COVARIANCE * 0}, "covariance"),
    ],
)
def test_a_pose_that_amcl_would_misread_is_refused(changes, words):
    with pytest.raises(MetriclocError, match=words):
        initial_pose(a_match(**changes), "map")
