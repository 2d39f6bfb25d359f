"""Turns the latest match into `initialpose`, for AMCL and slam_toolbox, or says why not."""

from __future__ import annotations

import math
import time

from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.node import Node

from metricloc.errors import MetriclocError
from metricloc.geometry import Pose
from metricloc.sources.frame import is_odometric
from metricloc.sources.messages import stamp_ns
from metricloc_ros.convert import read_pose, write_pose
from metricloc_ros.msg import PlaceMatch
from metricloc_ros.parameters import Settings
from metricloc_ros.worker import Arrival

_MOST_TILT = math.radians(30)  # steeper than any ramp: such a pose is a camera's, not a base's
_PLANAR = (0, 7, 35)  # the variances of x, y and yaw, in the row-major 6 x 6 covariance
_MOST_VARIANCE = 1e9  # AMCL rejects more


class Relocalizer:
    def __init__(self, node: Node, settings: Settings) -> None:
        self._node = node
        self._settings = settings
        self._publisher = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        self._latest: tuple[PlaceMatch, str, float] | None = None  # with its topic and arrival
        self._seeded = False

    def note(self, match: PlaceMatch, arrival: Arrival) -> None:
        # A camera that is covered, unmapped or of unknown mount does not contradict another one.
        mute = match.status != PlaceMatch.AMBIGUOUS and not match.has_pose
        if not (mute and self._latest and self._latest[1] != arrival.topic):
            self._latest = match, arrival.topic, arrival.at
        if self._settings.relocalize_on_start and not self._seeded:
            done, outcome = self.relocalize()
            if not done:
                waits = f"relocalize_on_start waits: {outcome}"
                self._node.get_logger().info(waits, throttle_duration_sec=10)

    def forget(self) -> None:
        self._latest = None

    def relocalize(self) -> tuple[bool, str]:
        if (latest := self._latest) is None:
            return False, "no frame has been answered yet"
        match, _, arrived = latest
        if why := self._stale(match, arrived):
            return False, why
        try:
            message = initial_pose(match, self._settings.global_frame)
        except MetriclocError as error:
            return False, str(error)
        if not self._publisher.get_subscription_count():
            return False, f"nobody listens on {self._publisher.topic_name}: is AMCL running?"
        self._publisher.publish(message)
        self._seeded = True
        at = message.pose.pose.position
        outcome = (
            f"published x {at.x:.2f} m, y {at.y:.2f} m, from place {match.place_id} at confidence "
            f"{match.confidence:.2f}"
        )
        self._node.get_logger().info(f"{self._publisher.topic_name}: {outcome}")
        return True, outcome

    def _stale(self, match: PlaceMatch, arrived: float) -> str | None:
        limit = self._settings.max_match_age
        if (age := time.monotonic() - arrived) > limit:
            return f"the latest answer is stale: {age:.1f} s old, and max_match_age is {limit:g} s"
        stamp = stamp_ns(match.header)  # 0 from a driver that does not stamp
        if stamp and abs(age := (self._node.get_clock().now().nanoseconds - stamp) / 1e9) > limit:
            return (
                f"the latest answer is stale: its image is stamped {age:.1f} s before the node's "
                f"clock. Check use_sim_time and the camera's clock"
            )
        return None


def initial_pose(match: PlaceMatch, global_frame: str) -> PoseWithCovarianceStamped:
    """The match on the ground plane. Raises why a planar localiser must not start from it."""
    if why := _unfit(match, global_frame):
        raise MetriclocError(why)
    pose = read_pose(match.pose.pose)
    if pose is None or pose.angle(flat := Pose.planar(*pose.position[:2], pose.yaw)) > _MOST_TILT:
        raise MetriclocError("the map's pose is not upright, so it is not that of a robot's base")
    message = PoseWithCovarianceStamped()
    message.header.stamp = match.header.stamp  # AMCL adds the odometry since then
    message.header.frame_id = global_frame
    write_pose(flat, message.pose.pose)
    for entry in _PLANAR:
        if not 0 < match.pose.covariance[entry] <= _MOST_VARIANCE:
            raise MetriclocError("the pose has no usable covariance")
        message.pose.covariance[entry] = match.pose.covariance[entry]
    return message


def _unfit(match: PlaceMatch, global_frame: str) -> str | None:
    if match.status != PlaceMatch.MATCH:
        return f"the latest answer is {match.status}: {match.reason}"
    if not match.coordinate_frame:
        return "the map has no poses"
    if is_odometric(match.coordinate_frame):
        return (
            f"the map's poses are odometry ({match.coordinate_frame}), which starts anew each run"
        )
    if match.coordinate_frame != global_frame:
        return f"the map's poses are in {match.coordinate_frame}, not in {global_frame}"
    if not match.has_pose:
        return f"place {match.place_id} has no pose for the camera. The answer says: {match.reason}"
    if not match.has_heading:
        return "the match has no heading: the map holds none, or places that face apart both fit"
    return None
