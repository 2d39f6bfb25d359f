import math

import ros.robot  # noqa: F401

import pytest
from nav_msgs.msg import Odometry

from metricloc import Pose
from metricloc_ros.convert import to_time, write_pose
from metricloc_ros.odometry import RecentOdometry

MS = 10**6


def add(odometry, milliseconds, x, yaw=0.0):
    message = Odometry()
    message.header.stamp = to_time(milliseconds * MS)
    write_pose(Pose.planar(x, 0, yaw), message.pose.pose)
    odometry.add(message)


def test_odometry_is_interpolated_at_the_stamp_and_held_only_briefly(new_robot):
    odometry = RecentOdometry(new_robot.node)
    add(odometry, 1000, 1.0, 3.0)
    add(odometry, 1050, math.nan)
    add(odometry, 1100, 2.0, -3.0)
    between = odometry.at(1025 * MS)
    assert between.position[0] == pytest.approx(1.25)
    assert between.yaw == pytest.approx(3.0 + (2 * math.pi - 6.0) / 4)
    assert odometry.at(1150 * MS).position[0] == 2.0
    assert odometry.at(1500 * MS) is None and odometry.at(900 * MS) is None


def test_a_clock_that_jumps_back_forgets_the_old_odometry(new_robot):
    odometry = RecentOdometry(new_robot.node)
    add(odometry, 5000, 9.0)
    add(odometry, 1000, 1.0)
    assert odometry.at(1000 * MS).position[0] == 1.0
    assert odometry.at(5000 * MS) is None
